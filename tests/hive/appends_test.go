package hive

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
)

// put adds a file of some name to t.
func (e *engine) put(value, name, row string) {
	e.t.Helper()
	folder := e.folder("t", value)
	require.NoError(e.t, os.MkdirAll(folder, 0o777))
	require.NoError(e.t, os.WriteFile(filepath.Join(folder, name), []byte(row), 0o666))
	require.NoError(e.t, os.WriteFile(filepath.Join(folder, "."+name+".crc"), []byte(row), 0o666))
	e.insert("t", value)
}

// insertAsHive takes the first free one of Hive's names, so that every branch uses the same.
func (e *engine) insertAsHive(value, row string) {
	e.t.Helper()
	folder, name := e.folder("t", value), "000000_0"
	for n := 1; ; n++ {
		if _, err := os.Stat(filepath.Join(folder, name)); err != nil {
			break
		}
		name = fmt.Sprintf("000000_0_copy_%d", n)
	}
	e.put(value, name, row)
}

// committed records a branch, and returns its head.
func (l *lake) committed(branch string) string {
	l.record(branch)
	return l.Head(branch).ID
}

func (l *lake) pick(commit, branch string) {
	l.t.Helper()
	_, err := l.API.CherryPick(l.t.Context(), client.CherryPickRequest{Commit: commit, Branch: branch})
	require.NoError(l.t, err)
}

func (l *lake) mergeMainInto(branch string) {
	l.t.Helper()
	_, err := l.API.Merge(l.t.Context(), client.MergeRequest{Source: "main", Target: branch})
	require.NoError(l.t, err)
}

func TestAppendsOfOneNameArriveOnceAndRevert(t *testing.T) {
	for value, keys := range map[string][]string{"": nil, "1": {"p"}} {
		t.Run(value, func(t *testing.T) {
			l := start(t)
			l.main.create("t", keys...)
			l.main.insert("t", value, "a")
			dev := l.branch("dev")
			dev.insertAsHive(value, "x")
			l.main.insertAsHive(value, "m")
			l.pick(l.committed("dev"), "main")
			picked := l.Head("main").ID
			l.main.sees("t", "a", "m", "x")

			dev.insertAsHive(value, "y")
			_, err := l.tryMerge("dev", client.MergeOptions{Strict: true})
			require.ErrorContains(t, err, "the merge is strict")
			merged := l.merge("dev")
			require.Empty(t, merged.Notes)
			l.main.sees("t", "a", "m", "x", "y")

			dev.insertAsHive(value, "z")
			l.mergeMainInto("dev")
			dev.sees("t", "a", "m", "x", "y", "z")
			l.main.insertAsHive(value, "n")
			l.merge("dev")
			l.main.sees("t", "a", "m", "n", "x", "y", "z")

			l.revert(merged.Commit.ID)
			l.revert(picked)
			l.main.sees("t", "a", "m", "n", "z")
			l.revert("main")
			l.main.sees("t", "a", "m", "n", "x", "z")
		})
	}
}

func TestANameThatAMergeBackReusesLosesItsChecksum(t *testing.T) {
	l, dev := forked(t)
	dev.put("1", "000000_0.gz", "x")
	l.main.put("1", "000000_0.gz", "m")
	l.merge("dev")
	l.mergeMainInto("dev")
	dev.sees("t", "a", "b", "m", "x")
	require.NoFileExists(t, dev.folder("t", "1")+"/.000000_0.gz.crc")
}

func TestAPartitionThatBothSidesMade(t *testing.T) {
	l, dev := forked(t)
	dev.insert("t", "3", "x")
	l.main.insert("t", "3", "m")
	made := l.Head("main").ID
	l.requireConflict("dev", "nothing tells two appends from two overwrites")
	_, err := l.tryMerge("dev", client.MergeOptions{Prefer: map[string]client.Side{"sales.t": client.Both}})
	require.NoError(t, err)
	l.main.sees("t", "a", "b", "m", "x")
	l.revert(made)
	l.main.sees("t", "a", "b", "x")
}

func TestAPickedFileThatWasRewrittenDoesNotArriveAgain(t *testing.T) {
	for _, rewriter := range []string{"main", "dev"} {
		t.Run(rewriter, func(t *testing.T) {
			l, dev := forked(t)
			dev.insert("t", "3", "x")
			l.pick("dev", "main")
			l.on(rewriter).overwrite("t", "3", "x, compacted")
			l.requireConflict("dev", "may have overwritten files that a cherry-pick")
		})
	}
}

func TestAppendsAfterAPickedOverwriteMerge(t *testing.T) {
	l, dev := forked(t)
	dev.overwrite("t", "1", "A")
	l.pick(l.committed("dev"), "main")
	dev.insert("t", "1", "x")
	l.main.insert("t", "1", "m")
	l.merge("dev")
	l.main.sees("t", "A", "b", "m", "x")
}

func TestARevertKeepsLaterAppendsAndRefusesAfterAnOverwrite(t *testing.T) {
	l, _ := forked(t)
	l.main.overwrite("t", "1", "A")
	overwrite := l.committed("main")
	l.main.insert("t", "1", "x")
	appended := l.committed("main")
	l.revert(overwrite)
	l.main.sees("t", "a", "b", "x")

	l.main.overwrite("t", "1", "a and x")
	l.record("main")
	l.main.overwrite("t", "1")
	truncated := l.committed("main")
	l.main.insert("t", "1", "reloaded")
	for _, commit := range []string{appended, truncated} {
		_, err := l.API.Revert(t.Context(), client.RevertRequest{Commit: commit, Branch: "main"})
		require.ErrorContains(t, err, "overwrote or removed files")
	}
}

func TestALoadThatRanTwiceConflictsUnlessEqualRowsAreWanted(t *testing.T) {
	l, dev := forked(t)
	dev.insert("t", "1", "x")
	l.main.insert("t", "1", "x", "m")
	l.requireConflict("dev", "one load may have run twice")
	dev.alter("t", func(table *ms.Table) { table.Parameters["tarn.merge.equal-rows"] = "keep" })
	l.merge("dev")
	l.main.sees("t", "a", "b", "m", "x", "x")
}

func TestAppendsKeepParametersAndLoseStatistics(t *testing.T) {
	l, dev := forked(t)
	for name, e := range map[string]*engine{"dev": dev, "main": l.main} {
		e.insert("t", "1", name)
		e.alterPartition("t", "1", func(p *ms.Partition) {
			p.Parameters = map[string]string{name: "set", "numRows": "2", "numFiles": "2", "COLUMN_STATS_ACCURATE": "true", "trino_query_id": name}
			p.Storage.SerDe.Name = name
		})
		e.Do("update_partition_column_statistics", ms.Statistics{
			Of:      ms.StatisticsSubject{Database: "sales", Table: "t", Partition: "p=1"},
			Columns: []ms.ColumnStatistics{{Name: "row", Type: "string", Data: ms.StatisticsData{String: &ms.StringStatistics{Distinct: 2}}}},
		})
	}
	l.merge("dev")
	parameters := l.main.partitions("t")[0].Parameters
	delete(parameters, "transient_lastDdlTime")
	require.Equal(t, map[string]string{"dev": "set", "main": "set", "trino_query_id": "main"}, parameters)
	l.main.Throws(ms.NoSuchObject, "get_partition_column_statistics", "sales", "t", "p=1", "row")
}

func TestFilesKeepTheirBuckets(t *testing.T) {
	hive := func(table *ms.Table) { table.Storage.Buckets, table.Storage.BucketColumns = 4, []string{"row"} }
	spark := func(table *ms.Table) {
		table.Parameters = map[string]string{"spark.sql.sources.provider": "csv", "spark.sql.sources.schema.numBuckets": "4"}
	}
	for name, test := range map[string]struct {
		define                        func(*ms.Table)
		source, target, file, refusal string
	}{
		"Hive":           {hive, "000003_0_copy_1.gz", "000003_0_copy_1.gz", "000003_0_copy_[1-9]?????.gz", ""},
		"Hive, by order": {hive, "first", "second", "", "do not tell their buckets"},
		"Spark":          {spark, "part-x_00003.c000.csv", "part-m_00003.c000.csv", "part-x_00003.c000.csv", ""},
		"Spark, alike":   {spark, "part_00003.c000.csv", "part_00003.c000.csv", "", "have one name"},
	} {
		t.Run(name, func(t *testing.T) {
			l, table := start(t), definition("t")
			test.define(&table)
			l.main.Do("create_table", table)
			l.main.put("", "000000_0_00000.csv", "a")
			l.branch("dev").put("", test.source, "x")
			l.main.put("", test.target, "m")
			if test.refusal != "" {
				l.requireConflict("dev", test.refusal)
				return
			}
			l.merge("dev")
			l.main.sees("t", "a", "m", "x")
			found, err := filepath.Glob(l.main.folder("t", "") + "/" + test.file)
			require.NoError(t, err)
			require.Len(t, found, 1)
		})
	}
}

func TestAPartitionThatEachSideRenamedDoesNotArriveTwice(t *testing.T) {
	l, dev := forked(t)
	for value, side := range map[string]*engine{"8": dev, "9": l.main} {
		renamed := side.partitions("t")[0]
		renamed.Values = []string{value}
		side.Do("rename_partition", "sales", "t", []string{"1"}, renamed)
	}
	l.requireConflict("dev", "the same rows under different partition names")
}
