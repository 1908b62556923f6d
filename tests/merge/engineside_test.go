package merge_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// These are about what engines do to snapshots that Tarn wrote.
func TestEnginesOnTarnsSnapshots(t *testing.T) {
	runScenarios(t, []scenario{
		{"expiry stays off once files have come back", formatTwo, func(t *testing.T, main, dev *branch) {
			_, err := main.server.API.DeleteRef(t.Context(), client.Branch, dev.name)
			require.NoError(t, err)
			main.set("gc.enabled", "true")
			deletion := main.delete(copyOnWrite, 3)
			deleting := main.load().CurrentSnapshot().SnapshotID
			require.Equal(t, "true", main.load().Properties()["gc.enabled"])

			main.gives(main.revert(deletion), 1, 2, 3, 101, 102)
			require.Equal(t, "false", main.load().Properties()["gc.enabled"])
			main.server.REST(main.name).Update(main.tableName(), stack.Object{"action": "remove-snapshots", "snapshot-ids": []int64{deleting}}).
				Fails(http.StatusBadRequest, "BadRequestException", "a second time")
		}},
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
