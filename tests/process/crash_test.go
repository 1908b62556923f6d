package process

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAcknowledgedCommitsSurviveASignalUnderLoad(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := serve(t, dir)
	s.REST("main").CreateNamespace("db")
	lineages := make([][]int64, 8)
	for i := range lineages {
		s.REST("main").CreateTable(tableName(i))
	}

	for _, end := range []struct {
		name         string
		signal       syscall.Signal
		withPostgres bool
	}{
		{"SIGKILL", syscall.SIGKILL, false},
		{"SIGKILL with Postgres", syscall.SIGKILL, true},
		{"SIGTERM", syscall.SIGTERM, false},
	} {
		awaitWriters := startWriters(t, s, lineages)
		var victims []int
		if end.withPostgres {
			victims = s.postgres(t)
			// Stopped, Tarn cannot exit in good order when it sees its database die.
			require.NoError(t, s.cmd.Process.Signal(syscall.SIGSTOP))
		}
		for _, pid := range victims {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have followed its parent already
		}
		if exit := s.signal(end.signal); end.signal == syscall.SIGTERM {
			require.NoError(t, exit)
		} else {
			require.EqualError(t, exit, "signal: killed")
		}
		awaitWriters()

		s = serve(t, dir)
		for i, acknowledged := range lineages {
			found := s.REST("main").Load(tableName(i)).Lineage()
			// The append that was in flight may have landed without a reply.
			extra := len(found) - len(acknowledged)
			require.Contains(t, []int{0, 1}, extra, end.name)
			require.True(t, slices.Equal(acknowledged, found[extra:]), "%s: acknowledged %v, found %v", end.name, acknowledged, found)
			lineages[i] = found
		}
	}
}

func tableName(i int) string { return fmt.Sprint("db.t", i) }

// startWriters appends to each table until the server goes, and puts each acknowledged snapshot at
// the front of its lineage. It returns once the load is well under way.
func startWriters(t *testing.T, s *server, lineages [][]int64) (await func()) {
	const enough = 100
	var writers sync.WaitGroup
	var acknowledged atomic.Int64
	underWay := make(chan error, len(lineages)+1)
	rest := s.REST("main")
	for i := range lineages {
		writers.Go(func() {
			for {
				id, err := rest.TryAppend(tableName(i))
				if err != nil {
					underWay <- err
					return
				}
				lineages[i] = slices.Insert(lineages[i], 0, id)
				if acknowledged.Add(1) == enough {
					underWay <- nil
				}
			}
		})
	}
	require.NoError(t, <-underWay)
	return writers.Wait
}
