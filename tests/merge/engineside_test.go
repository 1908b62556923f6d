package merge_test

import (
	"fmt"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
)

// These are about what engines do to snapshots that Tarn wrote.
func TestEnginesOnTarnsSnapshots(t *testing.T) {
	runScenarios(t, []scenario{
		{"an engine's cherry-pick of a copy is the same change", formatTwo, func(t *testing.T, main, dev *branch) {
			picked := dev.append(4)
			main.append(103)
			before := main.load().CurrentSnapshot().SnapshotID
			main.gives(main.pick(picked), 1, 2, 3, 4, 101, 102, 103)
			copied := main.load().CurrentSnapshot().SnapshotID
			tasks, err := main.load().NewIncrementalAppendScan().FromSnapshotExclusive(before).PlanFiles(t.Context())
			require.NoError(t, err)
			main.change(func(_ *table.Table, txn *table.Transaction) error { return txn.RollbackToSnapshot(before) })
			main.change(func(_ *table.Table, txn *table.Transaction) error {
				return txn.AddDataFiles(t.Context(), []iceberg.DataFile{tasks[0].File}, iceberg.Properties{"source-snapshot-id": fmt.Sprint(copied)})
			})
			main.compact("a")
			main.gives(main.merge(dev), 1, 2, 3, 4, 101, 102, 103)
		}},
	})
}
