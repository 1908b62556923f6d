package private

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/postgres/internal/programs"
)

// childVariable turns the test binary into a Tarn process that a test can kill.
const childVariable = "TARN_TEST_CHILD_DIR"

var (
	quiet     = slog.New(slog.DiscardHandler)
	installed programs.Install
)

func TestMain(m *testing.M) {
	run := func() error { return runTests(m) }
	if os.Getenv(childVariable) != "" {
		run = runChild
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

// runTests finds the programs first, so that they are downloaded once at most.
func runTests(m *testing.M) error {
	dir, err := os.MkdirTemp("/tmp", "tarn-test-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	installed, err = programs.Find(context.Background(), dir, 0, slog.Default())
	if err = errors.Join(err, os.Chmod(dir, 0o755), os.Setenv("TARN_POSTGRES_BIN", installed.Bin)); err == nil {
		m.Run()
	}
	return err
}

// runChild prints the URL and each interrupt, and serves until its input ends.
func runChild() error {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	go func() { fmt.Println(<-interrupts) }()
	cluster, err := Start(context.Background(), Config{Dir: os.Getenv(childVariable), Logger: quiet})
	if err != nil {
		return err
	}
	fmt.Println(cluster.URL())
	_, err = io.Copy(io.Discard, os.Stdin)
	return errors.Join(err, cluster.Stop())
}

type child struct {
	*exec.Cmd
	input  io.Closer
	output *bufio.Scanner
}

func startChild(t *testing.T, binary, dir string, credential *syscall.Credential) child {
	cmd := exec.Command(binary)
	cmd.Env = append(os.Environ(), childVariable+"="+dir)
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: credential}
	input, err := cmd.StdinPipe()
	require.NoError(t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	c := child{cmd, input, bufio.NewScanner(output)}
	t.Cleanup(func() { _ = c.stop() })
	return c
}

func (c child) line(t *testing.T) string {
	require.True(t, c.output.Scan(), "the child exited")
	return c.output.Text()
}

func (c child) stop() error { return errors.Join(c.input.Close(), c.Wait()) }

func (c child) kill(t *testing.T) {
	require.NoError(t, c.Process.Kill())
	require.Error(t, c.Wait())
}

func start(t *testing.T, dir string) *Cluster {
	cluster, err := Start(t.Context(), Config{Dir: dir, Logger: quiet})
	require.NoError(t, err)
	t.Cleanup(func() { _ = cluster.Stop() })
	return cluster
}

// query runs statements, and returns the single value of the last.
func query(t *testing.T, url string, statements ...string) (value string) {
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	last := len(statements) - 1
	for _, statement := range statements[:last] {
		_, err := conn.Exec(t.Context(), statement)
		require.NoError(t, err)
	}
	require.NoError(t, conn.QueryRow(t.Context(), statements[last]).Scan(&value))
	return value
}

func commitRow(t *testing.T, url string) {
	query(t, url, "CREATE TABLE IF NOT EXISTS kept (n int)", "INSERT INTO kept VALUES (1) RETURNING n::text")
}

func requireRows(t *testing.T, url string, want int) {
	require.Equal(t, strconv.Itoa(want), query(t, url, "SELECT count(*)::text FROM kept"))
}

func serverPID(t *testing.T, dir string) int {
	pid, err := strconv.Atoi((&home{dir: dir}).pidFileLines()[0])
	require.NoError(t, err)
	return pid
}

func replaceFirstLine(t *testing.T, path, line string) {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	_, rest, _ := strings.Cut(string(text), "\n")
	require.NoError(t, os.WriteFile(path, []byte(line+"\n"+rest), 0o600))
}

func copyProgram(t *testing.T, from, dir string) string {
	content, err := os.ReadFile(from)
	require.NoError(t, err)
	to := filepath.Join(dir, filepath.Base(from))
	// A process forked meanwhile would hold the copy open for writing, and it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	require.NoError(t, os.WriteFile(to, content, 0o755))
	return to
}
