package cli_test

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/cmd/tarn/internal/cli"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
)

var update = flag.Bool("update", false, "rewrite the output in testdata")

func TestMain(m *testing.M) { pgtest.Main(m) }

// isolate hides the settings of whoever runs the tests, and gives serve an empty catalog.
func isolate(t *testing.T) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "TARN_") && !strings.HasPrefix(name, "TARN_TEST_") && name != "TARN_POSTGRES_BIN" {
			t.Setenv(name, "")
		}
	}
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("TARN_AUTHOR", "ada")
	t.Setenv("TARN_DATABASE_URL", pgtest.NewDatabase(t))
	t.Setenv("TARN_WAREHOUSE", t.TempDir())
	t.Setenv("TARN_LISTEN", "127.0.0.1:0")
}

// serve runs tarn serve and points later commands at it. Stopping it returns all that it printed.
func serve(t *testing.T, args ...string) (stop func() string) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	reader, writer := io.Pipe()
	var status int
	go func() {
		status = cli.Run(ctx, append([]string{"serve"}, args...), writer, t.Output())
		writer.Close()
	}()
	stdout := bufio.NewReader(reader)
	first, err := stdout.ReadString('\n')
	rest := make(chan []byte)
	go func() {
		data, _ := io.ReadAll(stdout)
		rest <- data
	}()
	stop = sync.OnceValue(func() string { cancel(); return first + string(<-rest) })
	t.Cleanup(func() { stop(); require.Zero(t, status) })
	require.NoError(t, err)
	require.Regexp(t, `^Tarn is listening on http://127\.0\.0\.1:[1-9]\d*\n$`, first)
	t.Setenv("TARN_SERVER", strings.Fields(first)[4])
	return stop
}

var word = regexp.MustCompile(`'[^']*'|\S+`)

// run runs a line such as "NAME=VALUE tarn log 'a b'". It returns stdout, then stderr with each line
// marked, then any exit status but 0.
func run(t *testing.T, line string) string {
	words := word.FindAllString(line, -1)
	for i := range words {
		words[i] = strings.ReplaceAll(strings.Trim(words[i], "'"), "$WAREHOUSE", os.Getenv("TARN_WAREHOUSE"))
	}
	for ; words[0] != "tarn"; words = words[1:] {
		name, value, _ := strings.Cut(words[0], "=")
		defer t.Setenv(name, os.Getenv(name))
		t.Setenv(name, value)
	}
	var stdout, stderr strings.Builder
	status := cli.Run(t.Context(), words[1:], &stdout, &stderr)
	for line := range strings.Lines(stderr.String()) {
		stdout.WriteString("! " + line)
	}
	if status != 0 {
		fmt.Fprintf(&stdout, "[exit %d]\n", status)
	}
	return stdout.String()
}

// masks hide what differs from run to run.
var masks = []struct {
	pattern *regexp.Regexp
	with    string
}{
	{regexp.MustCompile(`file:/\S+`), "LOCATION"},
	{regexp.MustCompile(`\d+ \(append`), "SNAPSHOT (append"},
	{regexp.MustCompile(`\b[0-9a-f]{8,}\b`), "ID"},
	{regexp.MustCompile(`\d{4}-\d\d-\d\d[ T][\d:.]+( UTC|Z)`), "TIME"},
	{regexp.MustCompile(`on \d{4}-\d\d-\d\d`), "on DATE"},
	{regexp.MustCompile(`[\d.]+ (Ki)?B\b`), "SIZE"},
	{regexp.MustCompile(`(SIZE|delete|deleted) +(\d+ files|waiting)`), "$1 $2"},
}

func masked(output string) string {
	for _, mask := range masks {
		output = mask.pattern.ReplaceAllString(output, mask.with)
	}
	return output
}

// TestScripts runs the lines that start with $ in each file of testdata against the demo, and compares
// the rest of the file, but for comments, with their output.
func TestScripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			script, err := os.ReadFile(path)
			require.NoError(t, err)
			isolate(t)
			serve(t, "--demo")
			var transcript strings.Builder
			for line := range strings.Lines(string(script)) {
				if command, ok := strings.CutPrefix(line, "$ "); ok {
					transcript.WriteString(line + masked(run(t, command)) + "\n")
				} else if strings.HasPrefix(line, "# ") {
					transcript.WriteString(line)
				}
			}
			got := strings.TrimSuffix(transcript.String(), "\n")
			if *update {
				require.NoError(t, os.WriteFile(path, []byte(got), 0o644))
			} else {
				require.Equal(t, string(script), got, "if the new output is right, run this test with -update")
			}
		})
	}
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}
