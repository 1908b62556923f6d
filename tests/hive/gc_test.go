package hive

import (
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// collect keeps no history.
func (l *lake) collect() {
	l.t.Helper()
	for range 2 {
		done, err := l.API.Collect(l.t.Context(), client.CollectRequest{KeepSeconds: new(int64), GraceSeconds: new(int64), Confirm: true})
		require.NoError(l.t, err)
		require.Equal(l.t, client.CollectionDone, done.State, done.Error)
	}
	verdict, err := l.API.Verify(l.t.Context(), "")
	require.NoError(l.t, err)
	require.Empty(l.t, verdict.Problems)
}

// holding returns the files whose content is a row.
func (l *lake) holding(row string) []string {
	return slices.DeleteFunc(l.Files(), func(path string) bool {
		data, err := os.ReadFile(path)
		require.NoError(l.t, err)
		return string(data) != row
	})
}

func (l *lake) deleteRef(kind client.RefKind, name string) {
	_, err := l.API.DeleteRef(l.t.Context(), kind, name)
	require.NoError(l.t, err)
}

func TestCollectionTakesOverwrittenFilesAndUnusedDirectories(t *testing.T) {
	l := start(t)
	l.main.create("t", "p")
	l.main.insert("t", "1", "tagged")
	l.main.insert("t", "2", "kept")
	v1 := l.tag("v1")
	l.main.overwrite("t", "1", "overwritten")
	l.record("main")
	l.main.overwrite("t", "1", "new")
	dev, gone := l.branch("dev"), l.branch("gone")
	gone.insert("t", "3", "abandoned")
	l.deleteRef(client.Branch, "gone")
	dev.insert("t", "4", "merged")
	write(t, dev.folder("t", "4"), "unrecorded")
	l.main.create("dropped")
	l.main.insert("dropped", "", "dropped")
	l.main.Do("drop_table", "sales", "dropped", true)

	l.collect()
	for _, row := range []string{"overwritten", "abandoned", "dropped"} {
		require.Empty(t, l.holding(row), row)
	}
	v1.sees("t", "tagged", "kept")
	l.branch("fresh").sees("t", "new", "kept")
	l.merge("dev")
	l.main.sees("t", "new", "kept", "merged", "unrecorded")

	l.deleteRef(client.Tag, "v1")
	l.deleteRef(client.Branch, "dev")
	l.deleteRef(client.Branch, "fresh")
	l.collect()
	require.Empty(t, l.holding("tagged"))
	require.Len(t, l.holding("kept"), 2, "one in the store, and one in main's directory")
	l.branch("dev").sees("t", "new", "kept", "merged", "unrecorded")
}

func TestCollectionTakesTheDirectoryOfATableThatAMergeDropped(t *testing.T) {
	l := start(t)
	l.main.create("t")
	l.main.insert("t", "", "row")
	l.branch("dev").Do("drop_table", "sales", "t", true)
	l.merge("dev")
	l.collect()
	require.Empty(t, l.holding("row"))
}

func TestCollectionLeavesTheFilesOfAnExternalTable(t *testing.T) {
	l := start(t)
	table := definition("t")
	table.Type, table.Parameters, table.Storage.Location = ms.ExternalTable, map[string]string{"EXTERNAL": "TRUE"}, l.Config.Files.Warehouse+"/theirs/data"
	write(t, table.Storage.Location, "row")
	l.main.Do("create_table", table)
	l.collect()
	l.main.Do("drop_table", "sales", "t", true)
	l.collect()
	require.Len(t, l.holding("row"), 1)
}

func TestCollectionKeepsADeltaTableWholeAcrossARevert(t *testing.T) {
	l := startDelta(t)
	l.open(l.dev).Overwrite("b")
	l.merge("dev")
	l.sees(l.main, "b")
	l.revert("main")
	l.sees(l.main, "a")
	l.deleteRef(client.Branch, "dev")
	l.collect()
	l.open(l.main).Insert("c")
	l.sees(l.tag("v1"), "a", "c")
	l.collect()
	l.sees(l.branch("later"), "a", "c")
	require.Equal(t, 3, stack.OpenDelta(t, l.main.table("t").Storage.Location).Version())
}
