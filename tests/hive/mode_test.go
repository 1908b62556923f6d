package hive

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func (l *lake) outside(folder string) string {
	return stack.LocalPath(l.Config.Files.Warehouse) + "/" + folder
}

func (l *lake) createAt(name, folder string, keys ...string) {
	table := definition(name, keys...)
	table.Type, table.Storage.Location = ms.ExternalTable, l.outside(folder)
	l.main.Do("create_table", table)
}

func (l *lake) tryAdopt(name string) (client.ModeResult, error) {
	return l.API.Adopt(l.t.Context(), client.AdoptRequest{ShareRequest: client.ShareRequest{Table: "sales." + name}})
}

func (l *lake) adopt(name string) []string {
	l.t.Helper()
	result, err := l.tryAdopt(name)
	require.NoError(l.t, err)
	return result.Notes
}

func TestAnAdoptedTableKeepsItsDirectory(t *testing.T) {
	l := start(t)
	l.createAt("t", "old", "p")
	l.main.insert("t", "1", "a")
	for value, folder := range map[string]string{"2": "old/custom", "3": "elsewhere"} {
		write(t, l.outside(folder), value)
		l.main.Do("add_partition", ms.Partition{Database: "sales", Table: "t", Values: []string{value}, Storage: ms.Storage{Location: l.outside(folder)}})
	}
	require.Contains(t, l.adopt("t")[0], "1 of its partitions")
	require.Contains(t, l.adopt("t")[0], "already")

	tag, dev := l.tag("v1"), l.branch("dev")
	dev.overwrite("t", "1", "A")
	l.main.sees("t", "a", "2", "3")
	l.merge("dev")
	l.main.rename("t", "u")
	require.Equal(t, l.outside("old"), l.main.folder("u", ""))
	l.main.sees("u", "A", "2", "3")
	tag.sees("t", "a", "2", "3")

	_, err := l.API.Drop(t.Context(), client.DropRequest{Table: "sales.u"})
	require.NoError(t, err)
	l.createAt("again", "old")
	l.main.sees("again", "A", "2")
}

func TestUndoingAnAdoptionLeavesTheFiles(t *testing.T) {
	l := start(t)
	l.createAt("t", "old")
	l.main.insert("t", "", "a")
	l.adopt("t")
	l.revert("main")
	l.main.insert("t", "", "b")
	l.main.sees("t", "a", "b")
	l.adopt("t")
	l.branch("dev").sees("t", "a", "b")
	l.main.sees("t", "a", "b")
}

func TestAnAdoptedDeltaTable(t *testing.T) {
	l := &deltaLake{lake: start(t), handles: map[string]*stack.Delta{}}
	table := l.at(l.outside("old"))
	table.Insert("a")
	l.main.Do("create_table", table.Definition("sales", "t"))
	l.branch("early").Throws(ms.Meta, "get_table", "sales", "t")
	l.adopt("t")
	l.open(l.branch("dev")).Overwrite("b")
	l.merge("dev")
	l.sees(l.main, "b")
	require.Equal(t, []string{"b"}, table.Rows())
}

func TestWhatCannotBeAdopted(t *testing.T) {
	l := start(t)
	l.createAt("outer", "a")
	l.createAt("inner", "a/b")
	l.createAt("busy", "busy")
	require.NoError(t, os.MkdirAll(l.outside("busy/_temporary"), 0o777))
	write(t, l.outside("busy/_temporary/0"), "half")
	l.createAt("hudi", "hudi")
	l.main.alter("hudi", func(table *ms.Table) { table.Storage.InputFormat = "org.apache.hudi.hadoop.HoodieParquetInputFormat" })
	head := l.Head("main").ID
	for name, reason := range map[string]string{
		"outer": "where sales.inner has files", "inner": "where sales.outer has files", "busy": "a job seems", "hudi": "Hudi", "nope": "does not exist",
	} {
		_, err := l.tryAdopt(name)
		require.ErrorContains(t, err, reason)
	}
	require.Equal(t, head, l.Head("main").ID)
	l.main.sees("busy")
}

func TestSharingKeepsTheRowsAndHistory(t *testing.T) {
	l, dev := forked(t)
	l.main.overwrite("t", "1", "A")
	l.share("t")
	l.main.sees("t", "A", "b")
	dev.sees("t", "a", "b")
	require.Equal(t, l.main.partitions("t")[0].Storage.Location, l.branch("late").partitions("t")[0].Storage.Location)

	l.revert("main")
	l.branch("isolated").overwrite("t", "1", "other")
	l.main.sees("t", "A", "b")
}

func (l *lake) share(name string) {
	l.t.Helper()
	_, err := l.API.Share(l.t.Context(), client.ShareRequest{Table: "sales." + name})
	require.NoError(l.t, err)
}

func TestNoNewTableTakesTheDirectoryOfARenamedSharedOne(t *testing.T) {
	l := start(t)
	l.main.create("made")
	l.share("made")
	born := definition("born")
	born.Parameters = map[string]string{"tarn.files": "shared"}
	l.main.Do("create_table", born)
	for _, name := range []string{"made", "born"} {
		l.main.insert(name, "", "a")
		l.main.rename(name, name+"_old")
		require.Contains(t, l.main.Throws(ms.AlreadyExists, "create_table", definition(name)), "another table has the directory")
		l.main.sees(name+"_old", "a")
		l.adopt(name + "_old")
		l.branch(name).sees(name+"_old", "a")
	}
}

func TestWhatWasWrittenWhileSharedNeverPassesForARecordedVersion(t *testing.T) {
	l := start(t)
	l.createAt("t", "old")
	l.main.insert("t", "", "a")
	l.adopt("t")
	l.tag("v1")
	restore := func() {
		_, err := l.API.Restore(t.Context(), client.RestoreRequest{Name: "sales.t", From: "v1", Branch: "main"})
		require.NoError(t, err)
		require.Contains(t, l.main.Throws(ms.Meta, "get_table", "sales", "t"), "while sales.t was shared")
	}
	l.revert("main")
	l.main.overwrite("t", "", "b")
	restore()
	l.discard("main")
	l.main.sees("t", "a")

	l.share("t")
	l.main.insert("t", "", "c")
	restore()
	l.share("t")
	l.adopt("t")
	l.tag("v2").sees("t", "a", "c")
}

func TestAnAdoptedDirectoryFollowsBeforeItIsSharedAgain(t *testing.T) {
	l := start(t)
	l.createAt("t", "old")
	l.main.insert("t", "", "a")
	l.adopt("t")
	adoption := l.Head("main").ID
	l.main.overwrite("t", "", "b")
	l.record("main")
	l.revert("main")
	l.revert(adoption)
	l.main.sees("t", "a")
}
