//go:build faults

package faults

import (
	"os/exec"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// server is tarn serve, with links to its clients and its database that outlast a restart.
type server struct {
	*process
	*stack.Client
	t                      *testing.T
	flags, env             []string
	rest, thrift, postgres *link
	// addresses are those of the present process: HTTP and Thrift.
	addresses []string
}

func newServer(t *testing.T, databaseAddress string, env []string, flags ...string) *server {
	s := &server{t: t, env: env, rest: newLink(t, spotText("POST /")), thrift: newLink(t, spotText("alter_table")), postgres: newLink(t, spotMoves)}
	s.postgres.leadTo("tcp", databaseAddress)
	s.flags = append([]string{
		"serve", "--data-dir", t.TempDir(), "--database-url", databaseURL(s.postgres.address), "--listen", "127.0.0.1:0", "--hms-listen", "127.0.0.1:0",
	}, flags...)
	s.Client = stack.Connect(t, "http://"+s.rest.address)
	s.launch()
	return s
}

func (s *server) launch() { s.process = launch(s.t, s.env, stack.Program, s.flags...) }

func (s *server) awaitReady() {
	s.awaitOutput("Warehouse")
	found := regexp.MustCompile(`(?s)listening on http://(\S+).*?thrift://(\S+)`).FindStringSubmatch(s.output())
	require.NotNil(s.t, found)
	s.addresses = found[1:]
	s.rest.leadTo("tcp", s.addresses[0])
	s.thrift.leadTo("tcp", s.addresses[1])
}

// restart follows a kill.
func (s *server) restart() {
	// Its ports are free for anyone now.
	s.rest.leadTo("", "")
	s.thrift.leadTo("", "")
	require.EqualError(s.t, s.awaitExit(), "signal: killed")
	s.launch()
	s.awaitReady()
}

// tarn runs a command that must succeed, and returns what it prints.
func (s *server) tarn(arguments ...string) string {
	cmd := exec.CommandContext(s.t.Context(), stack.Program, arguments...)
	cmd.Env = environment("TARN_SERVER=" + s.URL)
	output, err := cmd.CombinedOutput()
	require.NoError(s.t, err, "%s", output)
	return string(output)
}
