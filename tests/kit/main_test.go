//go:build kit

// Package kit has Apache Iceberg's own Java code judge a real tarn serve. Run it with tests/run kit,
// which sets the variables that TestMain needs. It may import anything but cmd.
package kit

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

type object = stack.Object

func TestMain(m *testing.M) {
	for _, name := range []string{"TARN_BIN", "JAVA_HOME", "KIT_JARS", "KIT_CLASSES"} {
		if os.Getenv(name) == "" {
			log.Fatalf("%s is not set: run these tests with tests/run kit", name)
		}
	}
	pgtest.Main(m)
}

// isolated hides the user's settings for Tarn and for the kit, which could name another server.
func isolated(t *testing.T, cmd *exec.Cmd) *exec.Cmd {
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "TARN_") || strings.HasPrefix(pair, "CATALOG_")
	})
	cmd.Env = append(cmd.Env, "XDG_CONFIG_HOME="+t.TempDir())
	cmd.Dir, cmd.Stderr = t.TempDir(), t.Output()
	return cmd
}

func tarn(t *testing.T, args ...string) *exec.Cmd {
	return isolated(t, exec.Command(os.Getenv("TARN_BIN"), args...))
}

// java runs one of the classes in the java folder. It keeps its temporary files under temp.
func java(t *testing.T, temp, class string, args ...string) *exec.Cmd {
	classPath := os.Getenv("KIT_CLASSES") + ":" + filepath.Join(os.Getenv("KIT_JARS"), "*")
	options := []string{"-Xmx1g", "-XX:TieredStopAtLevel=1", "-Djava.io.tmpdir=" + temp, "-cp", classPath, "org.apache.iceberg.rest." + class}
	return isolated(t, exec.Command(filepath.Join(os.Getenv("JAVA_HOME"), "bin", "java"), append(options, args...)...))
}

// listen starts a server that ends its first line with its URL, and stops it when the test ends.
func listen(t *testing.T, cmd *exec.Cmd, stop func() error) *stack.Client {
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		require.NoError(t, stop())
		require.NoError(t, cmd.Wait())
	})
	first, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	require.Regexp(t, `http://127\.0\.0\.1:\d+\n$`, first)
	words := strings.Fields(first)
	return stack.Connect(t, words[len(words)-1])
}

func serve(t *testing.T, allowed ...string) *stack.Client {
	args := []string{"serve", "--listen", "127.0.0.1:0", "--data-dir", t.TempDir(), "--warehouse", t.TempDir(), "--database-url", pgtest.NewDatabase(t)}
	for _, root := range allowed {
		args = append(args, "--allow-location", root)
	}
	cmd := tarn(t, args...)
	return listen(t, cmd, func() error { return cmd.Process.Signal(syscall.SIGTERM) })
}

// sample is a reply for Java to parse as one of Iceberg's response classes.
type sample struct {
	class  string
	body   []byte
	origin string
}

// requireJavaParses reports the first sample of each kind of failure.
func requireJavaParses(t *testing.T, samples []sample, args ...string) {
	var input bytes.Buffer
	for _, s := range samples {
		input.WriteString(s.class + " ")
		require.NoError(t, json.Compact(&input, s.body), s.origin)
		input.WriteByte('\n')
	}
	cmd := java(t, t.TempDir(), "ParseReplies", args...)
	cmd.Stdin = &input
	output, err := cmd.Output()
	require.NoError(t, err)
	verdicts := slices.Collect(strings.Lines(string(output)))
	require.Len(t, verdicts, len(samples))
	var failures []string
	seen := map[string]bool{"ok\n": true}
	for i, verdict := range verdicts {
		if kind := fmt.Sprintf("%.90s", verdict); !seen[kind] {
			seen[kind] = true
			failures = append(failures, fmt.Sprintf("%.400s\nafter %s", strings.TrimSpace(verdict), samples[i].origin))
		}
	}
	require.Zero(t, len(failures), strings.Join(failures, "\n\n"))
}
