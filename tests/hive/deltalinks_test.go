package hive

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format/delta/deltalog"
	"github.com/tarn-catalog/tarn/storage/files"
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

func TestALinkedDeltaBranchStartsFromTheRecentPartOfALongLog(t *testing.T) {
	l := startLinkedDelta(t)
	main := l.open(l.main)
	for version := 1; version <= 103; version++ {
		require.NoError(t, os.WriteFile(main.CommitPath(version), []byte(`{"commitInfo":{}}`), 0o666))
	}
	require.NoError(t, os.Remove(main.CommitPath(1))) // so that it is recorded in one commit
	writeCheckpoint(t, main, 2, filepath.Base(dataFilesIn(t, main)[0]))
	other := l.open(l.branch("other"))
	require.NoFileExists(t, other.CommitPath(2))
	require.FileExists(t, other.CommitPath(3))

	appendRow(t, other, 104, "b")
	l.record("other")
	require.ElementsMatch(t, []string{"a", "b"}, l.recordedRows("other"))
	l.revertHead("other")
	require.Equal(t, other.Path, l.open(l.on("other")).Path)
	require.FileExists(t, other.CommitPath(105))
	appendRow(t, other, 106, "c")
	require.ElementsMatch(t, []string{"a", "c"}, l.recordedRows("other"))
}

func TestACheckpointOfACommitThatWasTakenBackIsNotRecorded(t *testing.T) {
	l := startLinkedDelta(t)
	dev := l.open(l.dev)
	inherited := firstPathIn(t, dev)
	require.NoError(t, os.WriteFile(dev.CommitPath(1), []byte(`{"add":{"path":"missing"}}`), 0o666))
	writeCheckpoint(t, dev, 1, inherited, "missing")
	require.Contains(t, l.record("dev")[0].Problem, "which is missing")

	appendRow(t, dev, 1, "b")
	writeCheckpoint(t, dev, 1, inherited, "part-b")
	require.NoError(t, os.Remove(dev.CommitPath(0)))
	require.ElementsMatch(t, []string{"a", "b"}, l.recordedRows("dev"))
}

func TestAJobCleansALinkedLogWhileItMissesAMerge(t *testing.T) {
	l := startLinkedDelta(t)
	main := l.open(l.main)
	main.Insert("b")
	job := l.open(l.branch("job"))
	main.Insert("c")
	main.Insert("d")
	main.CleanLog()
	_, err := l.API.Merge(t.Context(), client.MergeRequest{Source: "main", Target: "job"})
	require.NoError(t, err)

	job.Insert("e")
	job.CleanLog()
	require.ElementsMatch(t, []string{"a", "b", "c", "d", "e"}, l.recordedRows("job"))
}

func TestRowsOfCleanedUpCommitsAreNotUndoneWithAMissedRevert(t *testing.T) {
	l := startLinkedDelta(t)
	job := l.open(l.dev)
	job.Insert("bad")
	l.record("dev")
	l.revertHead("dev")
	job.Insert("b")
	job.Insert("c")
	job.CleanLog()

	_, err := l.API.Sync(t.Context(), client.SyncRequest{Revision: "dev"})
	require.ErrorContains(t, err, "cleaned up")
}

func (l *deltaLake) revertHead(branch string) {
	_, err := l.API.Revert(l.t.Context(), client.RevertRequest{Commit: branch, Branch: branch})
	require.NoError(l.t, err)
}

// recordedRows reads a branch's rows through a new linked directory, without the stand-in, which knows no checkpoint.
func (l *deltaLake) recordedRows(branch string) (rows []string) {
	l.record(branch)
	name := "read" + strings.ToLower(rand.Text())
	l.Tag(name, branch)
	folder := l.open(l.on(name)).Path + "/" + deltalog.LogFolder
	entries, err := os.ReadDir(folder)
	require.NoError(l.t, err)
	log := deltalog.Log{}
	for _, entry := range entries {
		log[deltalog.LogFolder+entry.Name()] = "file://" + folder + entry.Name()
	}
	storage, err := files.Open(l.t.Context(), files.Config{Warehouse: folder})
	require.NoError(l.t, err)
	state, err := deltalog.Read(l.t.Context(), storage, log)
	require.NoError(l.t, err)
	for _, file := range state.Files {
		row, err := os.ReadFile(stack.LocalPath(file.Path))
		require.NoError(l.t, err)
		rows = append(rows, string(row))
	}
	return rows
}

func appendRow(t *testing.T, table *stack.Delta, version int, row string) {
	require.NoError(t, os.WriteFile(table.Path+"/part-"+row, []byte(row), 0o666))
	require.NoError(t, os.WriteFile(table.CommitPath(version), fmt.Appendf(nil, `{"add":{"path":"part-%s"}}`, row), 0o666))
}

func firstPathIn(t *testing.T, table *stack.Delta) string {
	first, err := os.ReadFile(table.CommitPath(0))
	require.NoError(t, err)
	_, path, _ := strings.Cut(string(first), `"path":"`)
	path, _, _ = strings.Cut(path, `"`)
	return path
}

func writeCheckpoint(t *testing.T, table *stack.Delta, version int, paths ...string) {
	text := `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}{"metaData":{"id":"t","schemaString":"{}"}}`
	for _, path := range paths {
		text += fmt.Sprintf(`{"add":{"path":%q}}`, path)
	}
	name := strings.TrimSuffix(table.CommitPath(version), "json") + "checkpoint.00000000-0000-0000-0000-000000000000.json"
	require.NoError(t, os.WriteFile(name, []byte(text), 0o666))
}

func TestAMergeBringsBackNoFileThatMainHasVacuumed(t *testing.T) {
	l := startLinkedDelta(t)
	main := l.open(l.main)
	main.Overwrite("b")
	other := l.branch("other")
	main.Vacuum()
	_, err := l.API.Sync(t.Context(), client.SyncRequest{Revision: "other"})
	require.NoError(t, err)
	main.Insert("c")
	_, err = l.API.Merge(t.Context(), client.MergeRequest{Source: "main", Target: "other"})
	require.NoError(t, err)

	l.open(other).Insert("d")
	l.merge("other")
	l.sees(l.main, "b", "c", "d")
	require.Len(t, dataFilesIn(t, main), 3)
}
