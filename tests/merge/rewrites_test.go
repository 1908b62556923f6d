package merge_test

import (
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
)

// lastTwo returns the current snapshot's parent, and the snapshot itself.
func (b *branch) lastTwo() (parent, current *table.Snapshot) {
	t := b.load()
	return t.SnapshotByID(*t.CurrentSnapshot().ParentSnapshotID), t.CurrentSnapshot()
}

// isFenced requires what makes Java's validation fail, before the current snapshot. tests/engines has Java itself.
func (b *branch) isFenced(rowsBefore int) {
	b.tb.Helper()
	fence, undo := b.lastTwo()
	require.Equal(b.tb, "fence", fence.Summary.Properties["tarn.action"])
	require.Equal(b.tb, "1", fence.Summary.Properties["added-delete-files"])
	require.Less(b.tb, fence.SequenceNumber, undo.SequenceNumber)
	rows, err := b.load().Scan(table.WithSnapshotID(fence.SnapshotID)).ToArrowTable(b.tb.Context())
	require.NoError(b.tb, err)
	require.EqualValues(b.tb, rowsBefore, rows.NumRows())
}

func TestAnUndoFencesOffRewrites(t *testing.T) {
	runScenarios(t, []scenario{
		{"position deletes go", withDeletes, func(t *testing.T, main, _ *branch) {
			main.gives(main.revert(main.delete(mergeOnRead, 1)), 1, 2, 3, 101, 102)
			main.isFenced(4)
			require.False(t, main.hasDeleteFiles())
			require.Equal(t, "0", main.load().CurrentSnapshot().Summary.Properties["total-delete-files"])
			main.compact("a")
			main.has(1, 2, 3, 101, 102)
		}},
		{"equality deletes go, and come back", withDeletes, func(_ *testing.T, main, _ *branch) {
			before, after := main.head(), main.upsert(11)
			main.gives(main.restore(before), 1, 2, 3, 101, 102)
			main.isFenced(5)
			main.gives(main.restore(after), 2, 3, 11, 101, 102)
			main.isFenced(5)
		}},
		{"a file comes back without the deletes that it had", withDeletes, func(_ *testing.T, main, _ *branch) {
			before := main.head()
			main.delete(mergeOnRead, 1)
			main.compact("a")
			main.gives(main.restore(before), 1, 2, 3, 101, 102)
			main.isFenced(4)
		}},
		{"a merge brings the undo", withDeletes, func(_ *testing.T, main, _ *branch) {
			deletion := main.delete(mergeOnRead, 1)
			dev := main.fork(main.name + "x")
			dev.gives(dev.revert(deletion), 1, 2, 3, 101, 102)
			main.append(103)
			main.gives(main.merge(dev), 1, 2, 3, 101, 102, 103)
			main.isFenced(5)
		}},
		{"an append needs none", formatTwo, func(t *testing.T, main, _ *branch) {
			main.delete(mergeOnRead, 1)
			main.gives(main.revert(main.append(4)), 2, 3, 101, 102)
			parent, _ := main.lastTwo()
			require.Empty(t, parent.Summary.Properties["tarn.action"])
		}},
	})
}

func (b *branch) tryDropDeletes(deletes []iceberg.DataFile) error {
	txn := b.load().NewTransaction()
	rewrite := txn.NewRewrite(nil)
	for _, file := range deletes {
		rewrite.DeleteFile(file)
	}
	require.NoError(b.tb, rewrite.Commit(b.tb.Context()))
	_, err := txn.Commit(b.tb.Context())
	return err
}

func TestDeletesThatNoLongerDangleStay(t *testing.T) {
	runScenarios(t, []scenario{
		{"after the compaction is reverted", formatTwo, func(t *testing.T, main, _ *branch) {
			main.delete(mergeOnRead, 1)
			compaction, dangling := main.compactAsSpark("a")
			main.gives(main.revert(compaction), 2, 3, 101, 102)
			require.ErrorContains(t, main.tryDropDeletes(dangling), "Run the rewrite again")
			main.has(2, 3, 101, 102)

			main.compactAsSpark("a")
			require.NoError(t, main.tryDropDeletes(dangling))
			main.has(2, 3, 101, 102)
		}},
	})
}
