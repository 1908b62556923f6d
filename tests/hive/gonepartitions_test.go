package hive

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAWipedPartitionIsNotRecordedAsEmpty(t *testing.T) {
	l, _ := forked(t)
	require.NoError(t, os.RemoveAll(l.main.folder("t", "1")))
	l.requireNoTag("p=1/ is gone")
	l.discard("main")
	l.tagged().sees("t", "a", "b")

	require.NoError(t, os.RemoveAll(l.main.folder("t", "2")))
	l.main.Do("drop_partition", "sales", "t", []string{"2"}, true)
	l.tagged().sees("t", "a")
	l.revert("main")
	l.main.sees("t", "a", "b")
}

func TestAPartitionThatAStatementEmptiedIsRecorded(t *testing.T) {
	l, _ := forked(t)
	l.main.overwrite("t", "1") // as TRUNCATE, which makes the folder again
	l.tagged().sees("t", "b")

	require.NoError(t, os.RemoveAll(l.main.folder("t", "2"))) // as Spark's overwrite with no rows
	success, later := l.main.folder("t", "")+"/_SUCCESS", time.Now().Add(time.Second)
	require.NoError(t, os.WriteFile(success, nil, 0o666))
	require.NoError(t, os.Chtimes(success, later, later))
	l.tagged().sees("t")
}
