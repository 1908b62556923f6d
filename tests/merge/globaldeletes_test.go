package merge_test

import (
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
)

func TestADiffSeesGlobalDeletesUnderASpecIDThatBothSidesUse(t *testing.T) {
	main := emptyCells(t, serverWithNamespace(t), "t")
	main.insert("1 p a b", "2 q a b")
	dev := main.fork("dev")
	require.NoError(t, main.TryChange(func(_ *table.Table, txn *table.Transaction) error {
		return txn.UpdateSpec(true).AddIdentity("a").Commit()
	}))
	require.NoError(t, dev.TryChange(func(_ *table.Table, txn *table.Transaction) error {
		return txn.UpdateSpec(true).RemoveField("part").Commit()
	}))
	require.NoError(t, dev.TryChange(func(loaded *table.Table, txn *table.Transaction) error {
		keys, err := loaded.Schema().Select(true, "id")
		require.NoError(t, err)
		deletes, err := txn.WriteEqualityDeletes(t.Context(), []int{1}, once(batchOf(t, keys, []row{{"id": 1}})))
		require.NoError(t, err)
		return txn.NewRowDelta(nil).AddDeletes(deletes...).Commit(t.Context())
	}))
	dev.holds("2 q a b")

	diff, err := main.diff(dev)
	require.NoError(t, err)
	require.EqualValues(t, 1, diff.Removed)
}
