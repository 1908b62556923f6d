package hive

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
)

// query writes as Trino does on an object store: straight to the final paths, under its id.
type query struct {
	*engine
	id string
}

func (e *engine) query(number int) query {
	return query{e, fmt.Sprintf("%s_%05d_abc12", time.Now().UTC().Format("20060102_150405"), number)}
}

func (q query) write(value, row string) {
	folder := q.folder("t", value)
	require.NoError(q.t, os.MkdirAll(folder, 0o777))
	require.NoError(q.t, os.WriteFile(folder+"/"+q.id+"_"+rand.Text(), []byte(row), 0o666))
}

// endAppend raises a partition's size, which is all that Trino tells a metastore of an append.
func (q query) endAppend(value string, bytes int) {
	q.alterPartition("t", value, func(p *ms.Partition) {
		if size, err := strconv.Atoi(p.Parameters["totalSize"]); err == nil {
			p.Parameters["totalSize"] = strconv.Itoa(size + bytes)
		}
	})
}

// endOverwrite deletes a partition's other files, and tells the metastore nothing.
func (q query) endOverwrite(value string) {
	paths, err := filepath.Glob(q.folder("t", value) + "/*")
	require.NoError(q.t, err)
	for _, path := range paths {
		if !strings.Contains(path, q.id) {
			require.NoError(q.t, os.Remove(path))
		}
	}
}

// tagged returns main as a new tag has it.
func (l *lake) tagged() *engine { return l.tag("v" + strings.ToLower(rand.Text())) }

func (l *lake) force(branch string) {
	l.t.Helper()
	status, err := l.API.Record(l.t.Context(), client.RecordRequest{Branch: branch, Force: true})
	require.NoError(l.t, err)
	for _, directory := range status.Directories {
		require.Empty(l.t, directory.Problem)
	}
}

func TestAQueryIsRecordedOnlyOnceItHasEnded(t *testing.T) {
	l := start(t)
	l.main.createAs("t", "a")
	q := l.main.query(1)
	q.write("", "first")
	l.tagged().sees("t", "a")
	l.main.alter("t", func(table *ms.Table) { table.Parameters["comment"] = "not the end of a job" })
	l.tagged().sees("t", "a")
	require.Equal(t, []string{""}, l.record("main")[0].Busy)
	renamed := l.main.table("t")
	renamed.Name = "u"
	require.Contains(t, l.main.Throws(ms.InvalidOperation, "alter_table", "sales", "t", renamed), "a Trino query")

	q.write("", "second")
	l.main.alter("t", func(*ms.Table) {})
	l.tagged().sees("t", "a", "first", "second")
}

func TestAnOverwriteInPlaceIsRecordedWholeOrNotAtAll(t *testing.T) {
	l, _ := forked(t)
	q := l.main.query(1)
	q.write("1", "A")
	q.write("2", "B")
	l.tagged().sees("t", "a", "b")
	q.endOverwrite("1")
	l.tagged().sees("t", "a", "b")
	q.endOverwrite("2")
	l.tagged().sees("t", "A", "B")
}

func TestTheEndOfOneQueryIsNotThatOfAnother(t *testing.T) {
	l, _ := forked(t)
	l.main.alterPartition("t", "1", func(p *ms.Partition) { p.Parameters["totalSize"] = "1" })
	slow, quick := l.main.query(1), l.main.query(2)
	slow.write("1", "slow")
	quick.write("1", "quick")
	quick.endAppend("1", len("quick"))
	l.tagged().sees("t", "a", "b", "quick")
	slow.endAppend("1", len("slow"))
	l.tagged().sees("t", "a", "b", "quick", "slow")

	// This partition has no size, so nothing says which of the two has ended.
	slow, quick = l.main.query(3), l.main.query(4)
	slow.write("2", "x")
	quick.write("2", "y")
	quick.endAppend("2", 1)
	l.requireNoTag("which of them has ended")
	slow.endAppend("2", 1)
	l.tagged().sees("t", "a", "b", "quick", "slow", "x", "y")
}

func TestAQueryThatHasCommittedSomePartitionsIsNotTagged(t *testing.T) {
	l, _ := forked(t)
	q := l.main.query(1)
	q.write("1", "x")
	q.write("2", "y")
	q.endAppend("1", 1)
	_, err := l.API.CreateRef(t.Context(), client.Tag, client.NewRef{Name: "half"})
	require.ErrorContains(t, err, "only some of its partitions")
	q.endAppend("2", 1)
	l.tagged().sees("t", "a", "b", "x", "y")
}

func TestAQueryWithoutAnEndCanBeForcedOrDropped(t *testing.T) {
	l, _ := forked(t)
	l.main.query(1).write("1", "forced")
	l.force("main")
	l.main.query(2).write("2", "half")
	l.main.Do("drop_partition", "sales", "t", []string{"2"}, true)
	l.revert("main")
	l.main.sees("t", "a", "b", "forced")
	require.Equal(t, []string{"half"}, l.setAside())
}

func TestAnOverwriteOfAnEmptyPartitionIsNotLeftOutInSilence(t *testing.T) {
	l, dev := forked(t)
	dev.insert("t", "3")
	dev.query(1).write("3", "c")
	l.requireConflict("dev", "nothing will show its end")
	l.force("dev")
	l.merge("dev")
	l.main.sees("t", "a", "b", "c")
}

func TestAnAnalysisDoesNotEndAQuery(t *testing.T) {
	type counts = map[string]string
	for name, change := range map[string]struct{ before, after counts }{
		"with a size":   {counts{"totalSize": "1", "numRows": "1"}, counts{"totalSize": "1", "numRows": "2"}},
		"the size goes": {counts{"totalSize": "1", "numRows": "1"}, counts{"numRows": "2"}},
		"the first":     {counts{}, counts{"numRows": "2"}},
		"repeated":      {counts{"numRows": "1"}, counts{"numRows": "1"}},
		"Spark's":       {counts{}, counts{"spark.sql.statistics.totalSize": "2"}},
	} {
		t.Run(name, func(t *testing.T) {
			l, _ := forked(t)
			l.main.alterPartition("t", "1", func(p *ms.Partition) { p.Parameters = change.before })
			l.main.query(1).write("1", "half")
			l.main.alterPartition("t", "1", func(p *ms.Partition) { p.Parameters = change.after })
			l.tagged().sees("t", "a", "b")
		})
	}
}

func TestAnotherEnginesOverwriteDoesNotEndAQuery(t *testing.T) {
	l, _ := forked(t)
	l.main.overwrite("t", "1", "A")
	q := l.main.query(1)
	q.write("1", "first")
	l.tagged().sees("t", "a", "b")
	q.write("1", "second")
	q.endAppend("1", 1)
	l.tagged().sees("t", "A", "b", "first", "second")
}

func TestAnAppendDoesNotHideTheOverwriteOfAnEmptyPartition(t *testing.T) {
	l, _ := forked(t)
	l.main.insert("t", "3")
	l.main.alterPartition("t", "3", func(p *ms.Partition) { p.Parameters["totalSize"] = "0" })
	l.main.query(1).write("3", "overwritten")
	q := l.main.query(2)
	q.write("3", "x")
	q.endAppend("3", 1)
	l.force("main")
	l.on("main~1").sees("t", "a", "b")
	l.tagged().sees("t", "a", "b", "overwritten", "x")
}

func TestOnlyADropThatDeletesTakesAQuerysFilesAway(t *testing.T) {
	l, _ := forked(t)
	l.main.query(1).write("1", "held")
	renamed := ms.Partition{Values: []string{"3"}}
	require.Contains(t, l.main.Throws(ms.InvalidOperation, "rename_partition", "sales", "t", []string{"1"}, renamed), "a Trino query")
	folder := l.main.folder("t", "1")
	l.main.Do("drop_partition", "sales", "t", []string{"1"}, false)
	require.Equal(t, []string{"a", "held"}, rowsIn(t, folder))
	require.Empty(t, l.setAside())
}

func TestACommentDuringSparksOverwriteCommitsNoEmptyTable(t *testing.T) {
	l := start(t)
	l.main.createAs("t", "a")
	l.main.overwrite("t", "")
	write(t, l.main.folder("t", "")+"/_temporary/0", "b")
	l.main.alter("t", func(table *ms.Table) { table.Parameters["comment"] = "loading" })
	l.tagged().sees("t", "a")
}

func TestDeletingABranchKeepsWhatCannotBeRecorded(t *testing.T) {
	l, dev := forked(t)
	dev.insert("t", "3")
	dev.query(1).write("3", "c")
	deleted, err := l.API.DeleteRef(t.Context(), client.Branch, "dev")
	require.NoError(t, err)
	require.Contains(t, deleted.Notes[0], "/set-aside/")
	require.Equal(t, []string{"c"}, l.setAside())
}
