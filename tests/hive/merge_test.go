package hive

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// forked returns a lake whose table t has the rows a and b in two partitions, and its branch dev.
func forked(t *testing.T) (*lake, *engine) {
	l := start(t)
	l.main.create("t", "p")
	l.main.insert("t", "1", "a")
	l.main.insert("t", "2", "b")
	return l, l.branch("dev")
}

func addColumn(name string) func(*ms.Table) {
	return func(table *ms.Table) {
		table.Storage.Columns = append(table.Storage.Columns, ms.Column{Name: name, Type: "int"})
	}
}

func count(rows string) func(*ms.Partition) {
	return func(p *ms.Partition) { p.Parameters["numRows"] = rows }
}

func TestTablesMergeByPartition(t *testing.T) {
	l, dev := forked(t)
	dev.insert("t", "3", "c")
	dev.Do("drop_partition", "sales", "t", []string{"1"}, true)
	l.main.alter("t", addColumn("x"))
	l.main.overwrite("t", "2", "B")
	l.main.insert("t", "4", "d")
	l.main.rename("t", "u")

	require.Equal(t, client.Changed, l.merge("dev").Changes[0].Change)
	l.main.sees("u", "B", "c", "d")
	dev.sees("t", "b", "c")
	require.Len(t, l.main.table("u").Storage.Columns, 2)
	require.NoDirExists(t, l.main.folder("u", "1"))

	merge := l.Head("main").ID
	l.main.insert("u", "5", "e")
	l.revert(merge)
	l.main.sees("u", "a", "B", "d", "e")
}

func TestConflicts(t *testing.T) {
	drop := func(e *engine) { e.Do("drop_partition", "sales", "t", []string{"1"}, true) }
	alterPartition := func(change func(*ms.Partition)) func(*engine) {
		return func(e *engine) { e.alterPartition("t", "1", change) }
	}
	for name, test := range map[string]struct {
		source, target func(*engine)
		reason         string
	}{
		"append and overwrite": {func(e *engine) { e.insert("t", "1", "x") }, func(e *engine) { e.overwrite("t", "1", "y") }, "the partition p=1, and one of them overwrote"},
		"truncate and append":  {func(e *engine) { e.overwrite("t", "1") }, func(e *engine) { e.insert("t", "1", "y") }, "the partition p=1, and one of them overwrote"},
		"overwrite twice":      {func(e *engine) { e.overwrite("t", "1", "x") }, func(e *engine) { e.overwrite("t", "1", "y") }, "the partition p=1, and one of them overwrote"},
		"parameters differ":    {alterPartition(func(p *ms.Partition) { p.Parameters["k"] = "x" }), alterPartition(func(p *ms.Partition) { p.Parameters["k"] = "y" }), "or parameters"},
		"partition's format":   {alterPartition(func(p *ms.Partition) { p.Storage.InputFormat = "Orc" }), func(e *engine) { e.insert("t", "1", "y") }, "partition's columns, format"},
		"drop and append":      {drop, func(e *engine) { e.insert("t", "1", "y") }, "the partition p=1"},
		"append and drop":      {func(e *engine) { e.overwrite("t", "1", "x") }, drop, "the partition p=1"},
		"counts differ":        {func(e *engine) { e.alterPartition("t", "1", count("5")) }, func(e *engine) { e.alterPartition("t", "1", count("6")) }, "p=1"},
		"columns":              {func(e *engine) { e.alter("t", addColumn("x")) }, func(e *engine) { e.alter("t", addColumn("y")) }, "its columns"},
		"dropped table":        {func(e *engine) { e.Do("drop_table", "sales", "t", true) }, func(e *engine) { e.overwrite("t", "1", "y") }, "drops it"},
		"format and write":     {func(e *engine) { e.alter("t", func(t *ms.Table) { t.Storage.InputFormat = "Orc" }) }, func(e *engine) { e.insert("t", "3", "y") }, "format"},
	} {
		t.Run(name, func(t *testing.T) {
			l, dev := forked(t)
			test.source(dev)
			test.target(l.main)
			before := l.main.rows("t")
			l.requireConflict("dev", test.reason)
			require.Equal(t, before, l.main.rows("t"))

			_, err := l.tryMerge("dev", client.MergeOptions{Take: map[string]client.Side{"sales.t": client.Source}})
			require.NoError(t, err)
			if name == "dropped table" {
				l.main.Throws(ms.NoSuchObject, "get_table", "sales", "t")
			} else {
				require.Equal(t, dev.rows("t"), l.main.rows("t"))
			}
		})
	}
}

func TestStatisticsFollowTheData(t *testing.T) {
	l, dev := forked(t)
	for _, value := range []string{"1", "2"} {
		l.main.alterPartition("t", value, count("1"))
		l.main.Do("update_partition_column_statistics", ms.Statistics{
			Of:      ms.StatisticsSubject{Database: "sales", Table: "t", Partition: "p=" + value},
			Columns: []ms.ColumnStatistics{{Name: "row", Type: "string", Data: ms.StatisticsData{String: &ms.StringStatistics{Distinct: 1}}}},
		})
	}
	l.main.alter("t", func(table *ms.Table) { table.Parameters["numRows"] = "2" })
	dev.overwrite("t", "1", "x", "y")
	l.merge("dev")

	partitions := l.main.partitions("t")
	require.NotContains(t, partitions[0].Parameters, "numRows")
	require.Equal(t, "1", partitions[1].Parameters["numRows"])
	require.NotContains(t, l.main.table("t").Parameters, "numRows")
	l.main.Throws(ms.NoSuchObject, "get_partition_column_statistics", "sales", "t", "p=1", "row")
	l.main.Do("get_partition_column_statistics", "sales", "t", "p=2", "row")
}

func TestACherryPickedChangeMergesOnce(t *testing.T) {
	l, dev := forked(t)
	dev.alter("t", addColumn("x"))
	l.main.alter("t", addColumn("x"))
	dev.insert("t", "3", "c")
	dev.insert("t", "4", "d")
	// The picked partition needs the stored list of columns that the one before it brought.
	_, err := l.API.CherryPick(t.Context(), client.CherryPickRequest{Commit: "dev", Branch: "main"})
	require.NoError(t, err)
	l.main.sees("t", "a", "b", "d")
	l.merge("dev")
	l.main.sees("t", "a", "b", "c", "d")
}

func TestRestoreBringsADroppedTableBackWhole(t *testing.T) {
	l, _ := forked(t)
	write(t, l.main.folder("t", "1"), "unrecorded")
	l.main.Do("drop_database", "sales", true, true)
	_, err := l.API.Restore(t.Context(), client.RestoreRequest{Name: "sales", From: "main~1", Branch: "main"})
	require.NoError(t, err)
	l.main.sees("t", "a", "b", "unrecorded")
}

func TestARestoreOrResetTakesTheUnrecordedFilesOfItsSource(t *testing.T) {
	l, dev := forked(t)
	dev.overwrite("t", "1", "A")
	_, err := l.API.Restore(t.Context(), client.RestoreRequest{Name: "sales.t", From: "dev", Branch: "main"})
	require.NoError(t, err)
	l.main.sees("t", "A", "b")

	dev.overwrite("t", "2", "B")
	_, err = l.API.Reset(t.Context(), client.ResetRequest{To: "dev", Branch: "main"})
	require.NoError(t, err)
	l.main.sees("t", "A", "B")
}

func TestFunctionsMergeWhole(t *testing.T) {
	l, dev := forked(t)
	dev.Do("create_function", ms.Function{Database: "sales", Name: "t", Class: "A"})
	require.Equal(t, client.KindFunction, l.merge("dev").Changes[0].Kind)
	require.Equal(t, "A", stack.Ask[ms.Function](l.main.Thrift, "get_function", "sales", "t").Class)
	dev.Do("alter_function", "sales", "t", ms.Function{Class: "B"})
	l.main.Do("alter_function", "sales", "t", ms.Function{Class: "C"})
	l.requireConflict("dev", "changed the function")
}

func TestDiffAndLog(t *testing.T) {
	l, dev := forked(t)
	dev.create("other")
	dev.insert("t", "3", "cc")
	dev.Do("drop_partition", "sales", "t", []string{"1"}, true)
	dev.alter("t", addColumn("x"))
	dev.overwrite("t", "2", "BBB")
	l.record("dev")
	dev.rename("t", "u")

	difference := stack.Collect(t, l.API.Diff(t.Context(), client.DiffQuery{From: "main", To: "dev", Table: "sales.u"}))[0]
	require.Equal(t, []client.ColumnChange{{To: &client.Column{Name: "x", Type: "int"}}}, difference.Columns)
	require.Equal(t, &client.DataChange{
		Added: client.FileCounts{Partitions: 1, DataFiles: 2, Bytes: 5}, Removed: client.FileCounts{Partitions: 1, DataFiles: 2, Bytes: 2},
		Partitions: []string{"p=1", "p=2", "p=3"}, PartitionCount: 3,
	}, difference.Data)
	require.Equal(t, client.Renamed, stack.Collect(t, l.API.Diff(t.Context(), client.DiffQuery{From: "dev~1", To: "dev"}))[0].Change.Change)

	var messages []string
	for _, commit := range stack.Collect(t, l.API.Log(t.Context(), client.LogQuery{Revision: "dev", Table: "sales.u"})) {
		messages = append(messages, commit.Message)
	}
	require.Equal(t, []string{
		"Rename table sales.t to sales.u", "Record changed files of sales.t", "Change the schema of sales.t", "Drop partition p=1 of sales.t",
		"Add partition p=3 to sales.t", "Add partition p=2 to sales.t", "Add partition p=1 to sales.t", "Create table sales.t",
	}, messages)

	shown, err := l.API.Table(t.Context(), "dev", "sales.u")
	require.NoError(t, err)
	require.Equal(t, client.Isolated, shown.Files)
	require.Equal(t, dev.table("u").Storage.Location, shown.Location)
}
