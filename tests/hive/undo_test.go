package hive

import (
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestARestoreDoesNotClaimTheRowsOfASharedTable(t *testing.T) {
	l := start(t)
	l.createAt("t", "old")
	l.main.insert("t", "", "a")
	l.tag("v1")
	l.main.overwrite("t", "", "b")

	_, err := l.API.Restore(t.Context(), client.RestoreRequest{Name: "sales.t", From: "v1", Branch: "main"})
	require.ErrorContains(t, err, "the rows of sales.t cannot be restored")
	for _, request := range []client.RestoreRequest{{Name: "sales"}, {All: true}} {
		request.From, request.Branch = "v1", "main"
		result, err := l.API.Restore(t.Context(), request)
		require.NoError(t, err)
		require.Len(t, result.Notes, 1)
		require.Contains(t, result.Notes[0], "The rows of sales.t are not restored")
	}
}

func TestAfterALoadNoDirectoryIsRecordedUnasked(t *testing.T) {
	old := start(t)
	for _, name := range []string{"same", "merged", "kept"} {
		old.main.createAs(name, "a")
	}
	load := old.backup()
	old.main.Do("truncate_table", "sales", "merged")
	old.main.insert("kept", "", "b")

	l := load()

	head := l.Head("main").ID
	l.requireNoTag("restored from a backup")
	require.Contains(t, l.main.Throws(ms.Meta, "get_table", "sales", "merged"), "restored from a backup")
	require.Equal(t, head, l.Head("main").ID)

	l.main.insert("same", "", "b")
	_, err := l.API.Sync(t.Context(), client.SyncRequest{Tables: []string{"sales.merged"}, Discard: true})
	require.NoError(t, err)
	l.main.insert("merged", "", "c")
	_, err = l.API.Record(t.Context(), client.RecordRequest{Tables: []string{"sales.kept"}, Force: true})
	require.NoError(t, err)
	tag := l.tag("v1")
	tag.sees("same", "a", "b")
	tag.sees("merged", "a", "c")
	tag.sees("kept", "a", "b")
}

func TestABranchIsRecordedBeforeItExpires(t *testing.T) {
	var ahead atomic.Int64
	l := startWith(t, stack.Config{Now: func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }})
	l.main.createAs("t", "a")
	for _, name := range []string{"busy", "done"} {
		_, err := l.API.CreateRef(t.Context(), client.Branch, client.NewRef{Name: name, TTLSeconds: 3600})
		require.NoError(t, err)
		l.on(name).insert("t", "", name)
	}
	staging := l.on("busy").folder("t", "") + "/_temporary"
	write(t, staging, "half")
	ahead.Store(int64(2 * time.Hour))

	deleted, err := l.Operations.Refs.DeleteExpired(t.Context())
	require.ErrorContains(t, err, "busy stays for now")
	require.Len(t, deleted, 1)
	l.on(deleted[0].Head.String()).sees("t", "a", "done")

	require.NoError(t, os.RemoveAll(staging))
	deleted, err = l.Operations.Refs.DeleteExpired(t.Context())
	require.NoError(t, err)
	l.on(deleted[0].Head.String()).sees("t", "a", "busy")
}

func TestADirectoryThatIsGoneIsNeverTheTable(t *testing.T) {
	l, dev := forked(t)
	dev.insert("t", "3", "c")
	require.NoError(t, os.RemoveAll(l.main.folder("t", "")))
	require.Contains(t, l.main.Throws(ms.Meta, "get_table", "sales", "t"), "is gone")
	l.main.Do("drop_table", "sales", "t", true)
	l.revert("main")
	l.main.sees("t", "a", "b")

	require.NoError(t, os.RemoveAll(dev.folder("t", "")))
	l.force("dev")
	require.Empty(t, rowsIn(t, dev.folder("t", "")))
}

func TestATableThatIsCopiedFromATagCanBeWritten(t *testing.T) {
	l := start(t)
	table := definition("t")
	table.Storage.SerDe.Parameters = map[string]string{"partitionoverwritemode": "dynamic"}
	l.main.Do("create_table", table)
	like := l.tag("v1").table("t")
	require.Contains(t, like.Storage.SerDe.Parameters["partitionOverwriteMode"], "read-only")

	like.Name, like.Type, like.Storage.Location = "u", ms.ManagedTable, ""
	l.main.Do("create_table", like)
	require.Equal(t, table.Storage.SerDe.Parameters, l.main.table("u").Storage.SerDe.Parameters)
}

func TestTheLogOfATagEndsInACommitThatWritersRefuse(t *testing.T) {
	l := startDelta(t)
	tag := l.tag("v1")
	l.sees(tag, "a")
	require.Equal(t, 1, l.open(tag).Version())
	text, err := os.ReadFile(l.open(tag).CommitPath(1))
	require.NoError(t, err)
	require.JSONEq(t, `{"protocol": {"minReaderVersion": 1, "minWriterVersion": 7,
		"writerFeatures": ["appendOnly", "invariants", "readOnlyTagOrCommit-writeToABranch"]}}`,
		strings.Split(string(text), "\n")[1])

	l.Branch("again", "v1")
	require.Equal(t, 0, l.open(l.on("again")).Version())
}

func TestAnUnknownExpectedHeadRecordsNothing(t *testing.T) {
	l := start(t)
	l.main.createAs("t", "a")
	l.branch("dev").insert("t", "", "b")
	head := l.Head("dev").ID

	_, err := l.tryMerge("dev", client.MergeOptions{ExpectedHead: "deadbeef"})
	require.ErrorContains(t, err, "deadbeef")
	restore := client.RestoreRequest{All: true, From: "dev", Branch: "main", ExpectedHead: "deadbeef"}
	_, err = l.API.Restore(t.Context(), restore)
	require.ErrorContains(t, err, "deadbeef")

	require.Equal(t, head, l.Head("dev").ID)
	require.Len(t, l.record("dev"), 1, "the files were pending all along")
}
