package hive

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/versioning"
)

// begin asks for a partition, as Trino does before it writes one.
func (q query) begin(value string) { q.Do("get_partition", "sales", "t", []string{value}) }

func (l *lake) lastMessage() string {
	l.t.Helper()
	main, err := l.Catalog.Read(l.t.Context(), catalog.Server, versioning.Revision{})
	require.NoError(l.t, err)
	return main.Commit.Message
}

func TestAnAppendAfterATruncateIsNotTakenForAnOverwrite(t *testing.T) {
	l, _ := forked(t)
	l.main.overwrite("t", "1")
	q := l.main.query(1)
	q.begin("1")
	q.write("1", "first")
	l.requireNoTag("has written to an empty partition")
	q.write("1", "second")
	q.endAppend("1", 1)
	l.on("main~1").sees("t", "b")
	l.tagged().sees("t", "b", "first", "second")
}

func TestAskingForAPartitionRecordsNeitherAWipeNorARunningOverwrite(t *testing.T) {
	l, _ := forked(t)
	before := l.lastMessage()
	require.NoError(t, os.RemoveAll(l.main.folder("t", "1")))
	l.main.query(1).begin("1")
	l.main.overwrite("t", "2")
	write(t, l.main.folder("t", "")+"/_temporary/0", "B")
	l.main.query(1).begin("2")
	require.Equal(t, before, l.lastMessage())
}

func TestRedefiningAPartitionDoesNotEndAQuery(t *testing.T) {
	for name, change := range map[string]func(*ms.Partition){
		"a parameter": func(p *ms.Partition) { p.Parameters["comment"] = "loading" },
		"the format":  func(p *ms.Partition) { p.Storage.InputFormat = "another" },
	} {
		t.Run(name, func(t *testing.T) {
			l, _ := forked(t)
			q := l.main.query(1)
			q.write("1", "first")
			l.main.alterPartition("t", "1", change)
			l.tagged().sees("t", "a", "b")
			q.write("1", "second")
			q.endAppend("1", 1)
			l.tagged().sees("t", "a", "b", "first", "second")
		})
	}
}

func TestACommitOfPartOfAQueryIsReported(t *testing.T) {
	l, _ := forked(t)
	q := l.main.query(1)
	q.write("1", "first")
	l.main.alterPartition("t", "1", func(*ms.Partition) {}) // just what ends an append
	require.NotContains(t, l.lastMessage(), q.id)
	q.write("1", "second")
	l.requireNoTag("only part of the Trino query " + q.id)
	q.endAppend("1", 1)
	require.Contains(t, l.lastMessage(), "only part of what Trino wrote to sales.t in the query "+q.id)
	l.tagged().sees("t", "a", "b", "first", "second")
}

func TestAFolderThatWentAfterASparkJobIsReported(t *testing.T) {
	l, _ := forked(t)
	l.main.beginSparkJob("t", "1")
	l.main.endSparkJob("t")
	require.NoError(t, os.RemoveAll(l.main.folder("t", "1")))
	const warning = "their folders are gone: p=1/."
	status, err := l.API.Status(t.Context(), "main")
	require.NoError(t, err)
	require.Contains(t, strings.Join(status.Directories[0].Warnings, ""), warning)

	tag, err := l.API.CreateRef(t.Context(), client.Tag, client.NewRef{Name: "v1"})
	require.NoError(t, err)
	require.Contains(t, strings.Join(tag.Notes, ""), warning)
	require.Contains(t, l.lastMessage(), warning)
	l.revert("main")
	l.main.sees("t", "a", "b")
}
