package cli_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/cmd/tarn/internal/cli"
)

func succeed(t *testing.T, line string) string {
	t.Helper()
	output := run(t, line)
	require.NotContains(t, output, "[exit ", line)
	return output
}

func TestTheDemosSuggestionsWork(t *testing.T) {
	isolate(t)
	t.Setenv("TARN_WAREHOUSE", t.TempDir()+"/José/Application Support/#1")
	suggestions := regexp.MustCompile(`(?m)^  tarn .*`).FindAllString(serve(t, "--demo")(), -1)
	require.Len(t, suggestions, 10)

	stop := serve(t, "--demo")
	orders := func(revision string) int {
		var rows client.Rows
		require.NoError(t, json.Unmarshal([]byte(succeed(t, "tarn table head shop.orders --json -n 1000 --at "+revision)), &rows))
		return len(rows.Rows)
	}
	for _, line := range suggestions[:5] {
		require.NotEmpty(t, succeed(t, line))
	}
	shared, onDev, onMain := orders("v1"), orders("dev"), orders("main~2")
	require.Less(t, shared, min(onDev, onMain))
	require.Equal(t, onDev+onMain-shared, orders("main~1"), "the merge")
	require.Equal(t, onMain, orders("main"), "its revert")

	byRows := suggestions[5:]
	require.Contains(t, succeed(t, byRows[0]), "0 rows added, 0 removed, 2 changed")
	succeed(t, byRows[1])
	require.Regexp(t, `(?s)1 conflicting row.*44\.99.*39\.99.*47\.50.*\[exit 3]`, run(t, byRows[2]))
	succeed(t, byRows[3])
	require.Regexp(t, `(?s)Ridge tent.*259\.00.*39\.99.*9\.90.*Waterproof map.*4 changed`, succeed(t, byRows[4]))
	require.Contains(t, stop(), "The demo was not loaded")
}

func TestAnInterruptedDemoIsRetriedUnlessSomeoneElseWrote(t *testing.T) {
	isolate(t)
	serve(t)
	succeed(t, "tarn branch create demo-loading/earlier --author tarn-demo")
	succeed(t, "tarn branch create dev --author tarn-demo")
	succeed(t, "tarn tag create mine")
	require.Contains(t, serve(t, "--demo")(), "The demo was not loaded")

	serve(t)
	require.Contains(t, succeed(t, "tarn branch list"), "demo-loading/earlier")
	succeed(t, "tarn tag delete mine")
	serve(t, "--demo")
	require.NotContains(t, succeed(t, "tarn branch list"), "demo-loading")
	require.Contains(t, succeed(t, "tarn table list --at dev"), "shop.returns")
}

func TestTimeToLive(t *testing.T) {
	isolate(t)
	serve(t)
	for text, want := range map[string]time.Duration{"90m": 90 * time.Minute, "2w": 14 * 24 * time.Hour, "1d12h": 36 * time.Hour} {
		var ref client.Ref
		require.NoError(t, json.Unmarshal([]byte(succeed(t, "tarn branch create --json b"+text+" --ttl "+text)), &ref))
		require.Equal(t, want, ref.ExpiresAt.Sub(ref.CreatedAt))
	}
}

func TestACheckoutBelongsToOneServer(t *testing.T) {
	isolate(t)
	serve(t)
	succeed(t, "tarn branch create etl")
	succeed(t, "tarn checkout etl")
	require.Equal(t, "etl\n", succeed(t, "tarn checkout --server "+strings.Replace(os.Getenv("TARN_SERVER"), "127.0.0.1", "localhost", 1)+"/"))
	serve(t)
	require.Equal(t, "main\n", succeed(t, "tarn checkout"))
}

func TestAClosedPipeIsQuiet(t *testing.T) {
	isolate(t)
	serve(t)
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer writer.Close()
	require.NoError(t, reader.Close())
	var stderr strings.Builder
	require.Zero(t, cli.Run(t.Context(), []string{"log"}, writer, &stderr))
	require.Empty(t, stderr.String())
}

func TestAStoppedServerIsNamedButNotItsPassword(t *testing.T) {
	isolate(t)
	serve(t)()
	address := strings.TrimPrefix(os.Getenv("TARN_SERVER"), "http://")
	for _, line := range []string{"tarn log --server http://ada:secret@" + address, "tarn serve --database-url postgres://ada:secret@" + address + "/tarn"} {
		output := run(t, line)
		require.Contains(t, output, address)
		require.Contains(t, output, "[exit 1]")
		require.NotContains(t, output, "secret")
	}
}

func TestEveryHelpHasExamples(t *testing.T) {
	listed := regexp.MustCompile(`(?m)^  ([a-z-]+) +[A-Z]`)
	var seen []string
	for commands := []string{"tarn"}; len(commands) > 0; commands = commands[1:] {
		help := succeed(t, commands[0]+" --help")
		require.Contains(t, help, "Examples:\n  tarn", commands[0])
		seen = append(seen, commands[0])
		for _, sub := range listed.FindAllStringSubmatch(help, -1) {
			if sub[1] != "help" && sub[1] != "completion" {
				commands = append(commands, commands[0]+" "+sub[1])
			}
		}
	}
	require.Contains(t, seen, "tarn branch create")
}

func TestBashCompletesWithoutTheCompletionPackage(t *testing.T) {
	script := succeed(t, "tarn completion bash")
	for line, want := range map[string]string{"tarn merge d": "merge|d|", "tarn merge ": "merge||", "tarn merge --into=m": "merge|--into=m|"} {
		// This tarn only shows what it is asked to complete.
		bash := exec.CommandContext(t.Context(), "bash", "--norc", "-c", script+`
			exec 3>&1
			tarn() { printf '%s|' "${@:2}" >&3; }
			COMP_LINE=$0 COMP_POINT=${#0}
			__start_tarn; true`, line)
		output, err := bash.Output()
		require.NoError(t, err)
		require.Equal(t, want, string(output))
	}
}
