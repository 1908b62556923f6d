//go:build faults

package faults

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// process is a program that runs until the test ends.
type process struct {
	*os.Process
	t      *testing.T
	log    string
	exited chan struct{}
	exit   error // set before exited is closed
}

func launch(t *testing.T, env []string, name string, arguments ...string) *process {
	dir := t.TempDir()
	log, err := os.Create(filepath.Join(dir, "log"))
	require.NoError(t, err)
	defer log.Close()
	cmd := exec.Command(name, arguments...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.Env = dir, log, log, environment(append(env, "HOME="+dir)...)
	require.NoError(t, cmd.Start(), "tests/run faults installs %s", name)
	p := &process{Process: cmd.Process, t: t, log: log.Name(), exited: make(chan struct{})}
	go func() { p.exit = cmd.Wait(); close(p.exited) }()
	t.Cleanup(func() {
		_ = p.Kill() // it may have exited
		<-p.exited
		if output := p.output(); t.Failed() {
			t.Logf("%s (%d) ended with:\n%s", filepath.Base(name), p.Pid, output[max(0, len(output)-2000):])
		}
	})
	return p
}

func (p *process) output() string {
	text, err := os.ReadFile(p.log)
	require.NoError(p.t, err)
	return string(text)
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) awaitOutput(text string) {
	await(p.t, text, func() bool {
		require.False(p.t, p.hasExited(), "it exited before it said %q", text)
		return strings.Contains(p.output(), text)
	})
}

func (p *process) awaitExit() error {
	await(p.t, "an exit", p.hasExited)
	return p.exit
}

// freeAddress is for programs that cannot pick a port themselves.
func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}
