package merge_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// The load tag raises these.
var merges, tables = 10, 15

func TestMergesDoNotStarveOnABusyTable(t *testing.T) {
	const writers = 8
	server := stack.New(t)
	server.REST("main").CreateNamespace("db")
	main := open(t, server, "main", table.Identifier{"db", "busy"})
	main.create(shape{version: 2})
	main.append(0)
	servers := []*stack.Server{server, server.Another()}

	var lastID, acknowledged atomic.Int64
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var group errgroup.Group
	for i := range writers {
		writer := open(t, servers[i%2], "main", main.table)
		group.Go(func() error {
			for ctx.Err() == nil {
				if err := writer.fastAppend(1, int(lastID.Add(1))); err != nil {
					return err
				}
				acknowledged.Add(1)
			}
			return nil
		})
	}
	for i := range merges {
		dev := main.fork(fmt.Sprint("dev", i))
		require.NoError(t, dev.fastAppend(1, int(lastID.Add(1))))
		result, err := server.API.Merge(t.Context(), client.MergeRequest{Source: dev.name, Target: "main"})
		require.NoError(t, err)
		require.NotNil(t, result.Commit)
	}
	stop()
	require.NoError(t, group.Wait())
	require.Len(t, main.read(), 1+merges+int(acknowledged.Load()))

	replayed := 0
	for _, snapshot := range server.REST("main").Load("db.busy").Metadata.Snapshots {
		if snapshot.Summary["tarn.origin"] != "" {
			replayed++
		}
	}
	t.Logf("the writers made %d appends, and %d merges met one", acknowledged.Load(), replayed)
	require.Positive(t, replayed)
}

func TestOneRevertUndoesAMergeOfManyTables(t *testing.T) {
	server := stack.New(t)
	server.REST("main").CreateNamespace("db")
	onEach := func(name string, step int, fn func(*branch) error) {
		first := open(t, server, name, nil)
		var group errgroup.Group
		group.SetLimit(8)
		for i := 0; i < tables; i += step {
			b := *first
			b.table = table.Identifier{"db", fmt.Sprint("t", i)}
			group.Go(func() error { return fn(&b) })
		}
		require.NoError(t, group.Wait())
	}
	onEach("main", 1, func(b *branch) error {
		b.create(shape{version: 2})
		return b.fastAppend(1, 1)
	})
	server.Branch("bad", "main")
	onEach("bad", 1, func(b *branch) error { return b.fastAppend(1, 2) })
	onEach("main", 5, func(b *branch) error { return b.fastAppend(1, 3) })
	merged, err := server.API.Merge(t.Context(), client.MergeRequest{Source: "bad", Target: "main"})
	require.NoError(t, err)
	require.Len(t, merged.Changes, tables)
	onEach("main", 5, func(b *branch) error { return b.fastAppend(1, 4) })

	before := server.Head("main")
	reverted, err := server.API.Revert(t.Context(), client.RevertRequest{Commit: merged.Commit.ID, Branch: "main"})
	require.NoError(t, err)
	require.Len(t, reverted.Changes, tables)
	require.Equal(t, []string{before.ID}, server.Head("main").Parents)
	main := open(t, server, "main", nil)
	for i := range tables {
		if main.table = (table.Identifier{"db", fmt.Sprint("t", i)}); i%5 == 0 {
			main.has(1, 3, 4)
		} else {
			main.has(1)
		}
	}
}
