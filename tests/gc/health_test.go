package gc

import (
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func (l *lake) health(revision string) client.Health {
	l.t.Helper()
	table, err := l.API.Table(l.t.Context(), revision, orders)
	require.NoError(l.t, err)
	return *table.Health
}

// written returns what a change adds to the warehouse.
func (l *lake) written(change func()) (added client.Amount) {
	before := l.Files()
	change()
	for _, path := range l.Files() {
		info, err := os.Stat(path)
		require.NoError(l.t, err)
		if !slices.Contains(before, path) {
			added.Files++
			added.Bytes += info.Size()
		}
	}
	return added
}

func TestHealthCountsTheCurrentSnapshot(t *testing.T) {
	l := start(t, "write.delete.mode", "merge-on-read")
	l.main.Append(`{"id":2},{"id":3}`).Delete(2)
	two, three := new(int64(2)), new(int64(3))
	require.Equal(t, client.Health{
		Compaction: "on",
		Snapshots:  3, TargetFileSize: 512 << 20, Manifests: three, DataFiles: two, SmallFiles: two, DeleteFiles: new(int64(1)),
	}, l.health("main"))

	_, err := l.API.Compact(t.Context(), client.CompactRequest{Table: orders})
	require.NoError(t, err)
	compacted := l.health("main")
	require.Equal(t, []int64{1, 0}, []int64{*compacted.SmallFiles, *compacted.DeleteFiles})
	require.Equal(t, l.main.Load().CurrentSnapshot().TimestampMs, compacted.LastCompaction.UnixMilli())

	l.REST("main").Update(orders, stack.SetProperties("write.target-file-size-bytes", "100")).OK()
	require.Zero(t, *l.health("main").SmallFiles)

	for _, list := range l.filesWith("/snap-") {
		require.NoError(t, os.Remove(list))
	}
	damaged := l.health("main")
	require.Nil(t, damaged.SmallFiles)
	require.Contains(t, damaged.Problem, "/snap-")
}

func TestACollectionMeasuresWhoHoldsATablesBytes(t *testing.T) {
	l := start(t)
	onDev := l.written(func() { l.fork("dev").Append(`{"id":2}`) })
	l.fork("shared").Append(`{"id":3}`)
	l.Tag("twin", "shared")
	l.fork("idle")
	collection := l.collect()
	health := l.health("main")
	require.Equal(t, []client.RefUse{{Ref: "dev", Kind: "branch", Amount: onDev}}, health.Storage.OnlyOn)
	require.Equal(t, int64(1), health.Storage.History.Files, "the metadata file of the empty table")
	require.Equal(t, collection.StartedAt.Unix(), health.LastCollection.Unix())

	l.delete(client.Branch, "dev")
	l.delete(client.Branch, "shared")
	l.collect()
	later := l.health("main").Storage
	require.Equal(t, health.Storage.History.Bytes+onDev.Bytes, later.History.Bytes)
	require.Len(t, later.OnlyOn, 1)
	require.Equal(t, "tag", later.OnlyOn[0].Kind)
}
