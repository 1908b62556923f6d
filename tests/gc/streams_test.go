package gc

import (
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestExpiryKeepsEachStreamsLastMarker(t *testing.T) {
	l := start(t)
	deliver := func() {
		for i, s := range stack.Streams {
			l.main.Deliver(s, 7, []string{`{"id":10}`, `{"id":11}`, `{"id":12}`, `{"id":13}`}[i])
		}
	}
	deliver()
	l.main.Delete(1)
	data := len(l.filesWith(".parquet"))
	l.age()
	l.age()
	require.Len(t, l.filesWith(".parquet"), data-1, "the markers keep no deleted file")
	require.Len(t, l.main.Load().Metadata().Snapshots(), len(stack.Streams))
	deliver()
	l.main.Has(10, 11, 12, 13)

	head := l.Head("main").ID
	l.age()
	require.Equal(t, head, l.Head("main").ID, "an idle table comes to rest")

	l.main.Append(`{"id":2}`)
	l.age()
	deliver()
	l.main.Has(2, 10, 11, 12, 13)
}

func TestExpiryKeepsTheMarkersOfATablesOwnBranch(t *testing.T) {
	l := start(t)
	s := stack.Streams[1]
	before := l.main.Load().CurrentSnapshot().SnapshotID
	after := l.main.Deliver(s, 7, `{"id":2}`).Append(`{"id":3}`).Load().CurrentSnapshot().SnapshotID
	l.REST("main").Update(orders,
		stack.Object{"action": "set-snapshot-ref", "ref-name": "staging", "type": "branch", "snapshot-id": after},
		stack.Object{"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": before}).OK()
	l.age()

	l.main.Has(1)
	loaded := l.main.Load()
	last, err := s.LastBatch(loaded, loaded.SnapshotByName("staging"))
	require.NoError(t, err)
	require.Equal(t, 7, last)
	rows, err := loaded.Scan(table.WithSnapshotID(loaded.SnapshotByName("staging").SnapshotID)).ToArrowTable(t.Context())
	require.NoError(t, err)
	require.EqualValues(t, 3, rows.NumRows())
}

func TestARestoreRewindsAMarkerThatExpiryMoved(t *testing.T) {
	l := start(t)
	s := stack.Streams[0]
	l.main.Deliver(s, 0, `{"id":10}`)
	l.Tag("early", "main")
	l.main.Deliver(s, 1, `{"id":11}`).Append(`{"id":2}`).Append(`{"id":3}`)
	l.age()
	_, err := l.API.Restore(t.Context(), client.RestoreRequest{Name: orders, From: "early", Branch: "main"})
	require.NoError(t, err)
	l.main.Deliver(s, 0, `{"id":10}`).Deliver(s, 1, `{"id":11}`).Has(1, 10, 11)
}

func TestABranchThatOnlyTookAStreamsRowsHoldsUpNoExpiry(t *testing.T) {
	l := start(t)
	s := stack.Streams[0]
	l.fork("dev")
	l.main.Deliver(s, 0, `{"id":10}`)
	l.merge("main", "dev")
	l.main.Deliver(s, 1, `{"id":11}`).Deliver(s, 2, `{"id":12}`).Deliver(s, 3, `{"id":13}`)
	l.age()
	require.Len(t, l.main.Load().Metadata().Snapshots(), 1)
	l.merge("dev", "main")
	l.main.Deliver(s, 3, `{"id":13}`).Has(1, 10, 11, 12, 13)
}

func TestErasureKeepsMarkers(t *testing.T) {
	l := start(t)
	s := stack.Streams[0]
	l.main.Deliver(s, 0, `{"id":10}`).Delete(1)
	_, err := l.API.Erase(t.Context(), client.EraseRequest{Table: orders, Confirm: true})
	require.NoError(t, err)
	l.main.Deliver(s, 0, `{"id":10}`).Has(10)
	l.isWhole()
}

func TestAnEnginesExpiryKeepsMarkers(t *testing.T) {
	l := start(t)
	s := stack.Streams[0]
	l.main.Deliver(s, 0, `{"id":10}`).Append(`{"id":2}`)
	rest := l.REST("main")
	rest.Update(orders, stack.Object{"action": "remove-snapshots", "snapshot-ids": rest.Load(orders).Lineage()[1:]}).OK()
	l.main.Deliver(s, 0, `{"id":10}`).Has(1, 2, 10)
	l.isWhole()
}

func TestSnapshotsThatKeepMarkersDoNotLowerTheCount(t *testing.T) {
	l := start(t)
	l.main.Deliver(stack.Streams[0], 0, `{"id":10}`).Append(`{"id":2}`)
	l.wait(31 * day)
	require.Equal(t, 2, l.try(client.CollectRequest{DryRun: true}).ExpiredSnapshots)
	require.Equal(t, 2, l.collect().ExpiredSnapshots)
	require.Len(t, l.main.Load().Metadata().Snapshots(), 2, "the last, and one for the marker")
}
