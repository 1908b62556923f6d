package hive

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// endSparkJob leaves what Spark does in a table's directory.
func (e *engine) endSparkJob(name string) {
	success, now := e.folder(name, "")+"/_SUCCESS", time.Now()
	require.NoError(e.t, os.WriteFile(success, nil, 0o666))
	require.NoError(e.t, os.Chtimes(success, now, now)) // the kernel's own times are coarse
}

// beginSparkJob asks for partitions as Spark does before it writes. An empty value stands for all.
func (e *engine) beginSparkJob(name, value string) {
	e.Do("get_partitions_ps_with_auth", "sales", name, []string{value}, all)
}

func TestASparkJobExplainsOnlyThePartitionThatItNamed(t *testing.T) {
	for name, value := range map[string]string{"another": "2", "none": ""} {
		t.Run(name, func(t *testing.T) {
			l, _ := forked(t)
			l.main.beginSparkJob("t", "1")
			l.main.endSparkJob("t")
			l.tagged()

			l.main.beginSparkJob("t", value)
			l.main.endSparkJob("t")
			require.NoError(t, os.RemoveAll(l.main.folder("t", "1")))
			l.requireNoTag("p=1/ is gone")
		})
	}
}

func TestAWipedPartitionIsNotRecordedAsEmpty(t *testing.T) {
	l, _ := forked(t)
	l.main.endSparkJob("t")
	l.tagged()
	require.NoError(t, os.RemoveAll(l.main.folder("t", "1")))
	l.requireNoTag("p=1/ is gone")
	l.discard("main")
	l.tagged().sees("t", "a", "b")
}

func TestAWipedPartitionCanBeDropped(t *testing.T) {
	for _, deleteData := range []bool{true, false} {
		t.Run("", func(t *testing.T) {
			l, _ := forked(t)
			require.NoError(t, os.RemoveAll(l.main.folder("t", "1")))
			l.main.Do("drop_partition", "sales", "t", []string{"1"}, deleteData)
			l.main.insert("t", "1", "new")
			l.tagged().sees("t", "new", "b")
		})
	}
}

func TestAPartitionThatAStatementEmptiedIsRecorded(t *testing.T) {
	l, _ := forked(t)
	l.main.overwrite("t", "1") // as TRUNCATE, which makes the folder again
	l.tagged().sees("t", "b")

	l.main.beginSparkJob("t", "2")
	require.NoError(t, os.RemoveAll(l.main.folder("t", "2"))) // as Spark's overwrite with no rows
	l.main.endSparkJob("t")
	l.main.insert("t", "3", "c")
	l.tagged().sees("t", "c")
}
