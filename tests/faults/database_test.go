//go:build faults

package faults

import (
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/postgres/private"
)

// database is a durable Postgres of one test's own.
type database struct {
	*private.Cluster
	t   *testing.T
	dir string
	// door is a TCP port that lasts across restarts.
	door *link
}

func startDatabase(t *testing.T) *database {
	d := &database{t: t, dir: t.TempDir(), door: newLink(t, spotMoves)}
	d.start()
	t.Cleanup(func() { require.NoError(t, d.Stop()) })
	return d
}

func (d *database) start() {
	cluster, err := private.Start(d.t.Context(), private.Config{Dir: d.dir, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(d.t, err)
	d.Cluster = cluster
	config, err := pgconn.ParseConfig(d.URL())
	require.NoError(d.t, err)
	d.door.leadTo(pgconn.NetworkAddress(config.Host, config.Port))
}

func databaseURL(address string) string {
	return "postgres://tarn@" + address + "/postgres?sslmode=disable"
}

func (d *database) connect() *pgx.Conn {
	conn, err := pgx.Connect(d.t.Context(), d.URL())
	require.NoError(d.t, err)
	d.t.Cleanup(func() { _ = conn.Close(d.t.Context()) })
	return conn
}

func (d *database) read(name string) string {
	text, err := os.ReadFile(filepath.Join(d.dir, name))
	require.NoError(d.t, err)
	return string(text)
}

// logged counts a text in the log of the present run.
func (d *database) logged(text string) int { return strings.Count(d.read("postgres.log"), text) }

// kill ends every process of the cluster, so that none writes out what it has in memory.
func (d *database) kill() {
	postmaster, err := strconv.Atoi(strings.Fields(d.read("data/postmaster.pid"))[0])
	require.NoError(d.t, err)
	// Stopped, it neither starts children nor reaps them, so their ids stay theirs.
	require.NoError(d.t, syscall.Kill(postmaster, syscall.SIGSTOP))
	processes, listing := exec.Command("ps", "-A", "-o", "pid=", "-o", "ppid=").Output()
	for line := range strings.Lines(string(processes)) {
		var pid, parent int
		if _, err := fmt.Sscan(line, &pid, &parent); err == nil && parent == postmaster {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have exited
		}
	}
	require.NoError(d.t, syscall.Kill(postmaster, syscall.SIGKILL))
	require.NoError(d.t, listing)
	<-d.Done()
	require.ErrorContains(d.t, d.Stop(), "killed")
}
