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

// stream appends the ids from first on, in more snapshots than stay for a merge that is long in coming.
func stream(rows *stack.Rows, first int) {
	for id := first; id <= first+101; id++ {
		rows.Append(fmt.Sprintf(`{"id":%d}`, id))
	}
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
	l := start(t, "commit.manifest-merge.enabled", "true", "commit.manifest.min-count-to-merge", "5")
	l.main.Append(`{"id":2}`)
	dev := l.fork("dev").Delete(1)
	stream(dev, 1000)
	stream(l.main, 2000)

	l.wait(29 * day)
	require.Zero(t, l.collect().ExpiredSnapshots)
	l.wait(2 * day)
	l.collect()
	require.Equal(t, []int{1, 1}, []int{l.snapshots("main"), l.snapshots("dev")})

	l.merge("dev", "main")
	require.Len(t, l.main.Read(), 1+2*102)
	require.NotContains(t, l.main.Read(), "1")
}

func TestSnapshotsThatTellOfACherryPickStayForTheMerge(t *testing.T) {
	l := start(t, "commit.manifest-merge.enabled", "true", "commit.manifest.min-count-to-merge", "5")
	l.fork("dev").Append(`{"id":2}`)
	l.main.Append(`{"id":3}`)
	_, err := l.API.CherryPick(t.Context(), client.CherryPickRequest{Commit: "dev", Branch: "main"})
	require.NoError(t, err)
	stream(l.main.Delete(2), 1000)

	l.wait(31 * day)
	l.collect()
	l.merge("dev", "main")
	require.NotContains(t, l.main.Read(), "2")
	require.Greater(t, l.snapshots("main"), 102)
}
