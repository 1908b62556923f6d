package gc

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func (l *lake) snapshots(branch string) int {
	return len(l.Rows(branch, orders).Load().Metadata().Snapshots())
}

// stream appends two ids from first on. The empty batches between them are more snapshots than stay for a merge that
// is long in coming.
func (l *lake) stream(branch string, first int) {
	rows := l.Rows(branch, orders).Append(fmt.Sprintf(`{"id":%d}`, first))
	head := rows.Load().CurrentSnapshot()
	var updates []stack.Object
	for i := range int64(100) {
		empty := stack.Snapshot{
			ID: head.SnapshotID + i + 1, Parent: new(head.SnapshotID + i), SequenceNumber: head.SequenceNumber + i + 1,
			TimestampMS: head.TimestampMs, ManifestList: head.ManifestList, Summary: map[string]string{"operation": "append"},
		}
		updates = append(updates,
			stack.Object{"action": "add-snapshot", "snapshot": empty},
			stack.Object{"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": empty.ID})
	}
	l.REST(branch).Update(orders, updates...).OK()
	rows.Append(fmt.Sprintf(`{"id":%d}`, first+1))
}

func TestABranchThatIsMergedAgainAndAgainExpiresItsSnapshots(t *testing.T) {
	l := start(t)
	l.main.Append(`{"id":2}`)
	etl := l.fork("etl").Append(`{"id":3}`).Append(`{"id":4}`)
	l.merge("etl", "main")
	l.Branch("child", "etl")
	l.fork("idle")
	idle := []string{l.Head("child").ID, l.Head("idle").ID}

	l.age()
	require.Equal(t, []int{1, 1}, []int{l.snapshots("main"), l.snapshots("etl")})
	require.Equal(t, idle, []string{l.Head("child").ID, l.Head("idle").ID})

	etl.Delete(1).Append(`{"id":5}`)
	l.age()
	require.Equal(t, 2, l.snapshots("etl")) // those that are yet to be merged
	l.merge("etl", "main")
	l.main.Has(2, 3, 4, 5)
	require.LessOrEqual(t, l.snapshots("main"), 3)
}

func TestABranchThatIsNeverMergedHoldsOnlySoManySnapshots(t *testing.T) {
	l := start(t)
	l.main.Append(`{"id":2}`)
	l.fork("dev").Delete(1)
	l.stream("dev", 1000)
	l.stream("main", 2000)

	l.wait(29 * day)
	require.Zero(t, l.collect().ExpiredSnapshots)
	l.wait(2 * day)
	l.collect()
	require.Equal(t, []int{1, 1}, []int{l.snapshots("main"), l.snapshots("dev")})

	l.merge("dev", "main")
	l.main.Has(2, 1000, 1001, 2000, 2001)
}

func TestSnapshotsThatTellOfACherryPickStayForTheMerge(t *testing.T) {
	l := start(t)
	l.fork("dev").Append(`{"id":2}`)
	l.main.Append(`{"id":3}`)
	_, err := l.API.CherryPick(t.Context(), client.CherryPickRequest{Commit: "dev", Branch: "main"})
	require.NoError(t, err)
	l.main.Delete(2)
	l.stream("main", 1000)

	l.wait(31 * day)
	l.collect()
	l.merge("dev", "main")
	require.NotContains(t, l.main.Read(), "2")
	require.Greater(t, l.snapshots("main"), 102)
}
