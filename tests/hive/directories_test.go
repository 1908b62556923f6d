package hive

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// createAs writes the files first, where the database's location says, as engines do.
func (e *engine) createAs(name string, rows ...string) {
	e.t.Helper()
	e.Throws(ms.NoSuchObject, "get_table", "sales", name)
	folder := stack.LocalPath(stack.Ask[ms.Database](e.Thrift, "get_database", "sales").Location) + "/" + name
	require.NoDirExists(e.t, folder)
	write(e.t, folder, rows...)
	table := definition(name)
	table.Storage.Location = "file:" + folder
	table.Storage.SerDe.Parameters, table.Parameters = map[string]string{"path": "file:" + folder}, map[string]string{"spark.sql.sources.provider": "parquet"}
	e.Do("create_table", table)
}

func (l *lake) setAside() (rows []string) {
	for _, path := range l.Files() {
		if strings.Contains(path, "/set-aside/") {
			rows = append(rows, rowsIn(l.t, path)...)
		}
	}
	return rows
}

func TestEachRevisionKeepsItsRows(t *testing.T) {
	l := start(t)
	l.main.createAs("t", "a")
	l.main.insert("t", "", "b")
	dev, v1 := l.branch("dev"), l.tag("v1")
	dev.overwrite("t", "", "x")
	l.main.sees("t", "a", "b")
	l.main.Do("drop_table", "sales", "t", true)
	l.main.createAs("t", "new")
	dev.sees("t", "x")
	v1.sees("t", "a", "b")
	table := dev.table("t")
	require.Equal(t, table.Storage.Location, table.Storage.SerDe.Parameters["path"])
}

func TestSwappingTablesTwice(t *testing.T) {
	l := start(t)
	l.main.createAs("t", "0")
	for _, night := range []string{"1", "2"} {
		dev := l.branch("night" + night)
		dev.createAs("t__tmp", night)
		dev.rename("t", "t__backup")
		dev.rename("t__tmp", "t")
		dev.Do("drop_table", "sales", "t__backup", true)
		l.merge("night" + night)
		l.tag("after"+night).sees("t", night)
		l.main.sees("t", night)
	}
	l.revert("main")
	l.main.sees("t", "1")
}

func TestAMergeThatSwapsTwoNames(t *testing.T) {
	l := start(t)
	l.main.createAs("a", "first")
	l.main.createAs("b", "second")
	dev := l.branch("dev")
	dev.rename("a", "c")
	dev.rename("b", "a")
	dev.rename("c", "b")
	stale := l.main.folder("a", "")
	l.merge("dev")
	write(t, stale, "late")
	l.main.sees("a", "second")
	l.main.sees("b", "first", "late")
}

func TestUnrecordedFilesSurviveADrop(t *testing.T) {
	l := start(t)
	l.main.createAs("t", "a")
	l.main.insert("t", "", "b")
	l.main.Do("drop_table", "sales", "t", true)
	l.revert("main")
	l.main.sees("t", "a", "b")

	l.main.insert("t", "", "c")
	stale := l.main.folder("t", "")
	_, err := l.API.Drop(t.Context(), client.DropRequest{Table: "sales.t"})
	require.NoError(t, err)
	l.on("main~1").sees("t", "a", "b", "c")
	write(t, stale, "too late")
	l.main.createAs("t", "new")
	l.main.sees("t", "new")
	require.Equal(t, []string{"too late"}, l.setAside())
}

func TestAStaleDirectoryNeverUndoesAMerge(t *testing.T) {
	l, dev := forked(t)
	dev.overwrite("t", "1", "A")
	stale := l.main.folder("t", "1")
	l.merge("dev")
	write(t, stale, "appended")
	l.tag("v1").sees("t", "A", "appended", "b")

	dev.insert("t", "2", "merged")
	stale = l.main.folder("t", "2")
	l.merge("dev")
	require.NoError(t, os.RemoveAll(stale))
	write(t, stale, "overwritten")
	require.Contains(t, l.main.Throws(ms.Meta, "get_table", "sales", "t"), "--discard")
	_, err := l.API.CreateRef(t.Context(), client.Tag, client.NewRef{Name: "v2"})
	require.True(t, client.IsConflict(err), "%v", err)

	_, err = l.API.Sync(t.Context(), client.SyncRequest{Discard: true})
	require.NoError(t, err)
	l.main.sees("t", "A", "appended", "b", "merged")
	require.Equal(t, []string{"overwritten"}, l.setAside())
}

func TestARunningJobIsNotRecorded(t *testing.T) {
	l, _ := forked(t)
	l.main.overwrite("t", "1", "half")
	staging := l.main.folder("t", "1") + "/_temporary"
	write(t, staging+"/0", "other half")
	l.main.overwrite("t", "2", "B")

	tag, err := l.API.CreateRef(t.Context(), client.Tag, client.NewRef{Name: "v1", Note: client.Note{Message: "mine"}})
	require.NoError(t, err)
	require.Contains(t, strings.Join(tag.Notes, " "), "writing p=1 of sales.t")
	require.Equal(t, "Record changed files of sales.t", tag.Head.Message)
	l.on("v1").sees("t", "a", "B")

	require.NoError(t, os.RemoveAll(staging))
	status, err := l.API.Status(t.Context(), "main")
	require.NoError(t, err)
	require.Equal(t, []int{1, 1}, []int{status.Directories[0].Added, status.Directories[0].Removed})
	require.NotNil(t, l.record("main")[0].Commit)
	require.Empty(t, l.record("main"))
}

func TestPartitionsTakeTheirFilesAlong(t *testing.T) {
	l, dev := forked(t)
	write(t, dev.folder("t", "1"), "unrecorded")
	renamed := dev.partitions("t")[0]
	renamed.Values = []string{"a/b"}
	dev.Do("rename_partition", "sales", "t", []string{"1"}, renamed)
	require.NoDirExists(t, dev.folder("t", "1"))
	require.Equal(t, []string{"a", "unrecorded"}, rowsIn(t, dev.folder("t", "a%2Fb")))

	dev.Do("drop_partition", "sales", "t", []string{"2"}, true)
	dev.insert("t", "2", "again")
	dev.Do("truncate_table", "sales", "t", []string{"p=a%2Fb"})
	dev.sees("t", "again")

	dev.Do("drop_partition", "sales", "t", []string{"2"}, false)
	l.merge("dev")
	l.main.sees("t")
	l.main.insert("t", "2")
	l.main.sees("t", "again")
}

func TestFilesOfUnknownOriginAreLeftAlone(t *testing.T) {
	l := start(t)
	dev := l.branch("dev")
	dev.createAs("t", "a")
	l.main.createAs("u", "b")
	foreign := filepath.Dir(l.main.folder("u", "")) + "/t"
	write(t, foreign, "precious")
	table := l.main.table("u")
	table.Name = "t"
	require.Contains(t, l.main.Throws(ms.InvalidOperation, "alter_table", "sales", "u", table), "move them away")
	l.merge("dev")
	require.Contains(t, l.main.Throws(ms.Meta, "get_table", "sales", "t"), "move them away")
	l.revert("main")
	l.main.Throws(ms.NoSuchObject, "get_table", "sales", "t")
	require.Equal(t, []string{"precious"}, rowsIn(t, foreign))
}

func TestADropThatKeepsTheDataLeavesTheDirectory(t *testing.T) {
	l := start(t)
	l.main.createAs("t", "a")
	folder := l.main.folder("t", "")
	l.main.alter("t", func(table *ms.Table) { table.Parameters["EXTERNAL"] = "TRUE" })
	l.main.Do("drop_table", "sales", "t", true)
	l.main.Throws(ms.NoSuchObject, "get_table", "sales", "t")
	require.Equal(t, []string{"a"}, rowsIn(t, folder))
}

// An update stops part-way here because a file is in the way of a folder. The state is that of a crash.
func TestAnInterruptedUpdateIsNotTakenForAWrite(t *testing.T) {
	l, dev := forked(t)
	dev.overwrite("t", "1", "A")
	dev.insert("t", "3", "c")
	obstacle := l.main.folder("t", "3")
	l.merge("dev")
	require.NoError(t, os.WriteFile(obstacle, nil, 0o666))
	l.main.Throws(ms.Meta, "get_table", "sales", "t")
	require.NoError(t, os.Remove(obstacle))

	l.revert("main")
	other := &engine{l.Another().Thrift("main"), t}
	other.sees("t", "a", "b")
	require.Empty(t, l.record("main"))
}

func TestALostStoredFileIsAnErrorAndNotAnEmptyPartition(t *testing.T) {
	l, dev := forked(t)
	dev.insert("t", "3", "lost")
	l.merge("dev")
	for _, path := range l.Files() {
		if content, _ := os.ReadFile(path); strings.Contains(path, "/hive-files/") && string(content) == "lost" {
			require.NoError(t, os.Remove(path))
		}
	}
	require.Contains(t, l.main.Throws(ms.Meta, "get_table", "sales", "t"), "missing or changed in storage")
	l.revert("main")
	l.main.sees("t", "a", "b")
}

func TestARemovedBranchFolderIsNotRecordedAsEmpty(t *testing.T) {
	l, dev := forked(t)
	require.NoError(t, os.RemoveAll(filepath.Dir(dev.folder("t", ""))))
	l.requireConflict("dev", "is gone")
	_, err := l.API.Sync(t.Context(), client.SyncRequest{Revision: "dev", Discard: true})
	require.NoError(t, err)
	dev.sees("t", "a", "b")
}

func TestListingsPutNoFilesInPlace(t *testing.T) {
	l, dev := forked(t)
	before := l.Files()
	dev.Do("get_partition_names", "sales", "t", all)
	dev.Do("get_fields", "sales", "t")
	require.Empty(t, stack.Ask[[]ms.Table](dev.Thrift, "get_table_objects_by_name", "sales", []string{"t"})[0].Storage.Location)
	require.Equal(t, before, l.Files())
}

func TestLocationsOutOfBounds(t *testing.T) {
	l, dev := forked(t)
	for location, reason := range map[string]string{
		t.TempDir(): "allow", "file://" + l.Config.Files.Warehouse + "/hive-files/x": "recorded files", l.main.folder("t", "9"): "directories of branches",
	} {
		partition := ms.Partition{Database: "sales", Table: "t", Values: []string{"9"}, Storage: ms.Storage{Location: location}}
		require.Contains(t, dev.Throws(ms.InvalidObject, "add_partition", partition), reason)
	}
	for _, name := range []string{"..", "../x", "a/../../b"} {
		dev.create(name)
		require.Equal(t, filepath.Dir(dev.folder("t", "")), filepath.Dir(dev.folder(name, "")))
	}
}

func TestNothingMovesADirectoryFromUnderAJob(t *testing.T) {
	l := start(t)
	l.main.createAs("t", "a")
	write(t, l.main.folder("t", "")+"/_temporary/0", "b")
	table := l.main.table("t")
	table.Name = "u"
	require.Contains(t, l.main.Throws(ms.InvalidOperation, "alter_table", "sales", "t", table), "a job seems to be writing")
	moved := ms.Database{Name: "sales", Location: l.Config.Files.Warehouse + "/elsewhere"}
	require.Contains(t, l.main.Throws(ms.Meta, "alter_database", "sales", moved), "sales.t would move")
}

func TestSyncGoesOnPastARefusedTable(t *testing.T) {
	l := start(t)
	l.main.createAs("a", "1")
	l.main.createAs("b", "2")
	database := stack.LocalPath(stack.Ask[ms.Database](l.branch("dev").Thrift, "get_database", "sales").Location)
	write(t, database+"/a", "foreign")
	_, err := l.API.Sync(t.Context(), client.SyncRequest{Revision: "dev"})
	require.ErrorContains(t, err, "1 of 2 tables are in place, but not:\nsales.a: ")
	require.Equal(t, []string{"2"}, rowsIn(t, database+"/b"))
}
