package exports

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func follow(r *client.ExportRequest) {
	r.Follow, r.IntervalSeconds, r.Keep, r.Namespaces = true, 1, 2, []string{"sales"}
}

// caughtUp waits until the follow has run on the head of main.
func (l *lake) caughtUp() (found client.Follow) {
	l.t.Helper()
	l.eventually("the follow never ran", func() bool {
		follows, err := l.API.Follows(l.t.Context())
		require.NoError(l.t, err)
		found = follows[0]
		return found.LastCommit == l.Head("main").ID && l.exports()[0].State != client.ExportRunning
	})
	return found
}

func TestAFollowKeepsUpAcrossServersAndRestarts(t *testing.T) {
	l := start(t)
	l.create("orders", true)
	l.insert("orders", "1/eu")
	byHand := l.export()
	first := l.export(follow)
	l.Another()

	l.REST("main").CreateNamespace("unrelated")
	require.Equal(t, first.ID, l.caughtUp().LastExport)

	l.insert("orders", "2/us")
	require.Equal(t, first.ID+1, l.caughtUp().LastExport)
	l.sees("orders", "1/eu", "2/us")
	require.Len(t, l.exports(), 3)

	l.Jobs.Stop()
	l.insert("orders", "3/us")
	l.Server = l.Another()
	require.Equal(t, first.ID+2, l.caughtUp().LastExport)
	l.eventually("the oldest export stays", func() bool { return len(l.exports()) == 3 })
	require.Equal(t, byHand.ID, l.exports()[2].ID)
	l.sees("orders", "1/eu", "2/us", "3/us")

	_, err := l.API.Unfollow(t.Context(), l.to+"/")
	require.NoError(t, err)
	_, err = l.API.Unfollow(t.Context(), l.to)
	require.ErrorContains(t, err, "no branch is being exported")
}

func TestAFollowShowsItsFailureAndRecovers(t *testing.T) {
	l := start(t)
	l.create("orders", false, "write.delete.mode", "merge-on-read")
	l.insert("orders", "1/eu", "2/eu")
	good := l.export(follow)

	l.deleteID("orders", 1)
	l.eventually("no failure", func() bool { return l.caughtUp().LastError != "" })
	failed := l.caughtUp()
	require.Contains(t, failed.LastError, "row-level deletes")
	require.Equal(t, good.ID, failed.LastExport)
	l.sees("orders", "1/eu", "2/eu")

	l.REST("main").Drop("sales.orders")
	l.create("orders", false)
	l.insert("orders", "9/us")
	require.Empty(t, l.caughtUp().LastError)
	l.sees("orders", "9/us")
}

func TestARefusedExportStartsNoFollow(t *testing.T) {
	l := start(t)
	l.refused("does not exist", follow, func(r *client.ExportRequest) { r.Tables = []string{"sales.nope"} })
	follows, err := l.API.Follows(t.Context())
	require.NoError(t, err)
	require.Empty(t, follows)
}

func TestAFollowRegistersAgainWhatWasUnregistered(t *testing.T) {
	l := start(t)
	l.create("still", false)
	l.create("busy", false)
	l.export(follow)
	l.insert("busy", "1/eu")
	l.caughtUp()
	require.NoError(t, l.delete(l.exports()[0], true))
	l.insert("busy", "2/eu")
	l.caughtUp()
	l.sees("still")
	l.sees("busy", "1/eu", "2/eu")
}

func TestAFollowLeavesAnEarlierOnesExportsAndOutlivesATable(t *testing.T) {
	l := start(t)
	l.create("a", false)
	l.create("b", false)
	earlier := l.export(follow, unregistered)
	second := l.export(follow, func(r *client.ExportRequest) { r.Keep, r.Namespaces, r.Tables = 1, nil, []string{"sales.a", "sales.b"} })
	require.Contains(t, second.Notes[0], "replaces")
	require.Contains(t, l.export().Notes[0], "switches its tables back")

	l.REST("main").Drop("sales.b")
	l.insert("a", "1/eu")
	require.Empty(t, l.caughtUp().LastError)
	l.sees("a", "1/eu")
	l.athena.Throws(ms.NoSuchObject, "get_table", "sales", "b")
	require.FileExists(t, stack.LocalPath(earlier.DDL))
}

func TestAFollowListsSharedFilesAtEveryCommit(t *testing.T) {
	l := start(t)
	folder := stack.LocalPath(l.Config.Files.Warehouse) + "/outside"
	l.Thrift("main").Do("create_table", ms.Table{Database: "sales", Name: "t", Type: ms.ExternalTable, Storage: ms.Storage{
		Location: folder, Columns: []ms.Column{{Name: "id", Type: "int"}}, SerDe: ms.SerDe{Library: "org.apache.hadoop.hive.ql.io.orc.OrcSerde"},
	}})
	l.export(follow)
	require.NoError(t, os.WriteFile(folder+"/new", []byte("rows"), 0o666))
	l.REST("main").CreateNamespace("unrelated")
	l.caughtUp()
	links := 0
	l.eachLink("t", func(string, []string) { links++ })
	require.Equal(t, 1, links)
}
