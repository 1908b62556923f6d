// Package process tests the built tarn program: how it starts, stops and comes back from a crash.
package process

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// patience ends a test that hangs. Nothing that works comes near it.
const patience = 2 * time.Minute

func TestMain(m *testing.M) { pgtest.Main(stack.WithProgram{M: m}) }

func serveCommand(t testing.TB, dir string, flags ...string) *exec.Cmd {
	limit := patience
	if _, isBenchmark := t.(*testing.B); isBenchmark {
		limit = time.Hour
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, stack.Program, append([]string{"serve", "--data-dir", dir, "--listen", "127.0.0.1:0"}, flags...)...)
	cmd.Env = append(environment(), "TARN_SECRET_TEST=a test's secret")
	return cmd
}

// environment leaves out the developer's own settings, which could point the program at other data.
func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "TARN_") && !strings.HasPrefix(variable, "TARN_POSTGRES")
	})
}

// failToServe runs a server that must not start, and returns what it says.
func failToServe(t *testing.T, dir string, flags ...string) string {
	t.Helper()
	stdout, err := serveCommand(t, dir, flags...).Output()
	exit, ok := errors.AsType[*exec.ExitError](err)
	require.True(t, ok, "%v", err)
	require.Equal(t, 1, exit.ExitCode(), "%s", exit.Stderr)
	require.Empty(t, string(stdout))
	return string(exit.Stderr)
}

type server struct {
	*stack.Client
	cmd *exec.Cmd
	dir string
	// output is what it prints after its first line.
	output    *bufio.Reader
	metastore string
}

// serve returns once the server says that it listens.
func serve(t testing.TB, dir string, flags ...string) *server {
	t.Helper()
	return launch(t, dir, serveCommand(t, dir, flags...))
}

// launch is serve for a serveCommand that the caller has changed.
func launch(t testing.TB, dir string, cmd *exec.Cmd) *server {
	t.Helper()
	s := &server{cmd: cmd, dir: dir}
	s.cmd.Stderr = t.Output()
	stdout, err := s.cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, s.cmd.Start())
	t.Cleanup(func() {
		if s.cmd.ProcessState == nil {
			require.NoError(t, s.signal(syscall.SIGTERM))
		}
	})
	s.output = bufio.NewReader(stdout)
	line, err := s.output.ReadString('\n')
	require.NoError(t, err)
	require.Regexp(t, `^Tarn is listening on http://127\.0\.0\.1:[1-9][0-9]*\n$`, line)
	s.Client = stack.Connect(t, strings.Fields(line)[4])
	return s
}

// thrift connects to the first metastore that the server has announced.
func (s *server) thrift(t *testing.T) *stack.Thrift {
	for s.metastore == "" {
		line, err := s.output.ReadString('\n')
		require.NoError(t, err)
		s.metastore = regexp.MustCompile(`thrift://\S+`).FindString(line)
	}
	return stack.DialThrift(t, s.metastore)
}

// signal returns how the server exited after it.
func (s *server) signal(signal os.Signal) error {
	if err := s.cmd.Process.Signal(signal); err != nil {
		return err
	}
	return s.cmd.Wait()
}

// postgres returns the process ids of the server's database, the postmaster's first.
func (s *server) postgres(t *testing.T) []int {
	t.Helper()
	pidFile, err := os.ReadFile(filepath.Join(s.dir, "postgres", "data", "postmaster.pid"))
	require.NoError(t, err)
	postmaster, err := strconv.Atoi(strings.Fields(string(pidFile))[0])
	require.NoError(t, err)
	pids := []int{postmaster}
	parents := liveProcesses(t)
	require.Equal(t, s.cmd.Process.Pid, parents[postmaster], "the database is not this server's child")
	for pid, parent := range parents {
		if parent == postmaster {
			pids = append(pids, pid)
		}
	}
	require.Greater(t, len(pids), 1)
	return pids
}

// liveProcesses maps the id of each process, except zombies, to its parent's.
func liveProcesses(t *testing.T) map[int]int {
	t.Helper()
	output, err := exec.Command("ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "stat=").Output()
	require.NoError(t, err)
	parents := map[int]int{}
	for line := range strings.Lines(string(output)) {
		var pid, parent int
		var state string
		_, err := fmt.Sscan(line, &pid, &parent, &state)
		require.NoError(t, err)
		if state[0] != 'Z' {
			parents[pid] = parent
		}
	}
	return parents
}

// untilKilledMidway tries again if the server finished its work before the kill, as it can on a busy machine.
func untilKilledMidway(t *testing.T, attempt func() (wasMidway bool)) {
	for range 5 {
		if attempt() {
			return
		}
	}
	t.Fatal("the work was always over before the kill")
}
