package merge_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

// hide takes files away for a time, so that whatever opens one fails.
func hide(t *testing.T, paths []string) (putBack func()) {
	for _, path := range paths {
		require.NoError(t, os.Rename(path, path+".hidden"))
	}
	return func() {
		for _, path := range paths {
			require.NoError(t, os.Rename(path+".hidden", path))
		}
	}
}

// mergedFiles returns the data and delete files that row merges have stored.
func (c cells) mergedFiles() []string {
	return slices.DeleteFunc(c.dataFiles(), func(path string) bool { return !strings.Contains(path, "/merged-") })
}

func TestARowMergeReadsAgainOnlyWhatTheTargetChanged(t *testing.T) {
	server := serverWithNamespace(t)
	gated := server.Gated()
	type move struct {
		name string
		make func(main cells)
		// isRedone means that the move undoes the merge's work. Otherwise no earlier file may be opened again.
		isRedone bool
		conflict string
		rows     []string
	}
	// try moves a copy of the target while its merge waits to commit. No side has changed the file that is idle.
	try := func(target, dev cells, idle []string, m move) {
		t.Log(target.table, m.name)
		main := target.fork(m.name)
		hidden := main.dataFiles()
		var finish func() error
		require.NotEmpty(t, main.writtenBy(func() { finish = gated.HoldMerge(gated.API, dev.branch, main.branch) }))
		stored := main.mergedFiles()
		m.make(main)
		head := server.Head(main.branch).ID
		if m.isRedone {
			hidden = idle
		}

		putBack := hide(t, hidden)
		err := finish()
		putBack()

		if m.conflict != "" {
			require.ErrorContains(t, err, m.conflict)
			require.Equal(t, head, server.Head(main.branch).ID)
			return
		}
		require.NoError(t, err)
		require.Equal(t, m.isRedone, len(main.mergedFiles()) > len(stored), "whether it wrote its files again")
		main.holds(m.rows...)
	}
	start := func(name string, properties ...string) (main, dev cells, idle []string) {
		base := emptyCells(t, server, name, properties...)
		base.insert("1 p a b", "2 p a b", "3 p a b")
		idle = base.writtenBy(func() { base.insert("4 q a b") })
		require.Len(t, idle, 1)
		return base.fork("target" + name), base.fork("source" + name), idle
	}

	for version, mode := range map[string]string{"2": copyOnWrite, "3": mergeOnRead} {
		main, dev, idle := start("v"+version, "format-version", version, "write.delete.mode", mode, "tarn.merge.key", "id")
		dev.Delete(3)
		dev.update("1 p dev b")
		dev.insert("6 p dev b")
		main.update("1 p a main")
		try(main, dev, idle, move{
			name: "other-keys", make: func(main cells) { main.insert("5 p a b", "7 p a b") },
			rows: []string{"1 p dev main", "2 p a b", "4 q a b", "5 p a b", "6 p dev b", "7 p a b"},
		})
		try(main, dev, idle, move{
			name: "inserted-key", make: func(main cells) { main.insert("5 p a b", "6 p main b") },
			isRedone: true, conflict: "both sides inserted it, differently",
		})
		try(main, dev, idle, move{
			name: "edited-file", make: func(main cells) { main.update("2 p main b") },
			isRedone: true, rows: []string{"1 p dev main", "2 p main b", "4 q a b", "6 p dev b"},
		})
	}

	main, dev, idle := start("keyless")
	dev.Delete(1)
	dev.insert("6 p a b")
	main.Delete(2)
	try(main, dev, idle, move{
		name: "other-rows", make: func(main cells) { main.insert("5 p a b", "7 p a b") },
		rows: []string{"3 p a b", "4 q a b", "5 p a b", "6 p a b", "7 p a b"},
	})
	try(main, dev, idle, move{
		name: "equal-row", make: func(main cells) { main.insert("6 p a b") },
		isRedone: true, conflict: "both added the same 1 row",
	})
}

func TestACollectionBeforeTheCommitCostsAMergeNoFile(t *testing.T) {
	server := serverWithNamespace(t)
	gated := server.Gated()
	target := emptyCells(t, server, "t", "tarn.merge.key", "id")
	target.insert("1 p a b", "2 p a b")
	dev := target.fork("dev")
	dev.update("1 p dev b")
	target.update("1 p a main")

	for _, c := range []struct {
		name           string
		grace          *int64
		movesTheTarget bool
	}{{"usual-grace", nil, false}, {"no-grace", new(int64), false}, {"no-grace-and-a-move", new(int64), true}} {
		t.Log(c.name)
		main, rows := target.fork(c.name), []string{"1 p dev main", "2 p a b"}
		var finish func() error
		stored := main.writtenBy(func() { finish = gated.HoldMerge(gated.API, dev.branch, main.branch) })
		require.NotEmpty(t, stored)
		collection, err := server.API.Collect(t.Context(), client.CollectRequest{GraceSeconds: c.grace, Confirm: true})
		require.NoError(t, err)
		require.Equal(t, client.CollectionDone, collection.State, collection.Error)
		if c.movesTheTarget {
			main.insert("9 q a b")
			rows = append(rows, "9 q a b")
		}

		require.NoError(t, finish())

		main.holds(rows...)
		verdict, err := server.API.Verify(t.Context(), main.branch)
		require.NoError(t, err)
		require.Empty(t, verdict.Problems)
		isKept := slices.Contains(main.liveFiles(), "file://"+stored[0])
		require.Equal(t, c.grace == nil, isKept, "only without a grace period do the files go, and the merge writes others")
	}
}
