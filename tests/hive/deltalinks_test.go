package hive

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func dataFilesIn(t *testing.T, table *stack.Delta) []string {
	found, err := filepath.Glob(table.Path + "/part-*")
	require.NoError(t, err)
	return found
}

func TestALinkedDeltaBranchHoldsOnlyWhatItWrote(t *testing.T) {
	l := startLinkedDelta(t)
	main, dev := l.open(l.main), l.open(l.dev)
	require.Empty(t, dataFilesIn(t, dev))
	dev.Insert("b")
	l.sees(l.dev, "a", "b")
	require.Len(t, dataFilesIn(t, dev), 1)
	tag := l.tag("v1")
	l.sees(tag, "a")
	require.Empty(t, dataFilesIn(t, l.open(tag)))

	// Main gets the branch's own commits, and its own paths in them.
	dev.Overwrite("c")
	dev.Vacuum()
	l.merge("dev")
	l.sees(l.main, "c")
	require.Equal(t, 2, main.Version())
	commit, err := os.ReadFile(main.CommitPath(2))
	require.NoError(t, err)
	require.NotContains(t, string(commit), "hive-files")
	l.sees(tag, "a")
}

func TestAnInheritedFileIsRemovedByThePathThatAddedIt(t *testing.T) {
	l := startLinkedDelta(t)
	main := l.open(l.main)
	require.NoError(t, os.WriteFile(main.Path+"/x=1", []byte("odd"), 0o666))
	require.NoError(t, os.WriteFile(main.CommitPath(1), []byte(`{"add":{"path":"x%3d1"}}`), 0o666))

	other := l.branch("other")
	l.open(other).Overwrite("b")
	l.merge("other")
	l.sees(l.main, "b")
}

func TestALinkedDeltaBranchOutlivesTheCleanUpOfItsLog(t *testing.T) {
	l := startLinkedDelta(t)
	dev := l.open(l.dev)
	dev.Insert("b")
	dev.Insert("c")
	dev.CleanLog()
	l.merge("dev")

	l.sees(l.main, "a", "b", "c")
	require.Empty(t, l.record("dev"))
}

func TestAPropertyGivesADeltaBranchCopies(t *testing.T) {
	l := startLinkedDelta(t)
	l.open(l.dev).Insert("b")
	l.record("dev")
	l.setBranchFiles("dev", "neither")
	_, err := l.API.Sync(t.Context(), client.SyncRequest{Revision: "dev", Discard: true})
	require.ErrorContains(t, err, "must be link or copy")

	l.setBranchFiles("dev", "Copy")
	l.discard("dev")
	l.sees(l.dev, "a", "b")
	require.Len(t, dataFilesIn(t, l.open(l.dev)), 2)
}

func TestTheSourceOfLinkedFilesCannotBeListedOrDropped(t *testing.T) {
	l := startLinkedDelta(t)
	first, err := os.ReadFile(l.open(l.dev).CommitPath(0))
	require.NoError(t, err)
	_, name, _ := strings.Cut(string(first), "tarn.tarn_stored_files.")
	name, _, _ = strings.Cut(name, `"`)

	source := stack.Ask[ms.Table](l.main.Thrift, "get_table", "tarn_stored_files", name)
	require.Contains(t, string(first), source.Storage.Location+"/")
	l.main.Throws(ms.NoSuchObject, "drop_table", "tarn_stored_files", name, true)
	require.NotContains(t, stack.Ask[[]string](l.main.Thrift, "get_all_databases"), "tarn_stored_files")
}

func TestEachDeltaCommitIsATarnCommit(t *testing.T) {
	for name, start := range map[string]func(*testing.T) *deltaLake{"copied": startDelta, "linked": startLinkedDelta} {
		t.Run(name, func(t *testing.T) {
			l := start(t)
			dev := l.open(l.dev)
			dev.Insert("b")
			dev.Insert("vacuumed")
			dev.Overwrite("c")
			dev.Insert("d")
			for _, file := range dataFilesIn(t, dev) {
				if row, _ := os.ReadFile(file); string(row) == "vacuumed" {
					require.NoError(t, os.Remove(file))
				}
			}
			l.record("dev")

			for back, rows := range [][]string{{"c", "d"}, {"c"}, {"a", "b"}, {"a"}} {
				l.Tag(fmt.Sprint("back", back), fmt.Sprint("dev~", back))
				l.sees(l.on(fmt.Sprint("back", back)), rows...)
			}
		})
	}
}
