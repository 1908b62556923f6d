package api

import (
	"strconv"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/operations"
)

var healthColumns = stateColumns("name data_files:long small_files:long delete_files:long manifests:long " +
	"snapshots:long target_file_size:long history_bytes:long single_ref_bytes:long bytes_by_ref:map " +
	"measured_at:timestamptz last_compaction:timestamptz last_collection:timestamptz compaction problem")

// healthRow has the healthColumns. What is not known is NULL.
func healthRow(table operations.TableHealth) catalog.StateRow {
	var snapshots, target, history, singleRef, byRef, measuredAt any
	if !table.IsUnreadable {
		snapshots, target = table.Snapshots, table.TargetFileSize
	}
	if storage := table.Storage; storage != nil {
		var total int64
		bytes := map[string]string{}
		for _, use := range storage.OnlyOn {
			total += use.Bytes
			bytes[use.Ref] = strconv.FormatInt(use.Bytes, 10)
		}
		history, singleRef, byRef, measuredAt = storage.History.Bytes, total, bytes, storage.MeasuredAt
	}
	return catalog.StateRow{
		table.Name.String(), valueOrNull(table.DataFiles), valueOrNull(table.SmallFiles),
		valueOrNull(table.DeleteFiles), valueOrNull(table.Manifests), snapshots, target, history, singleRef, byRef,
		measuredAt, valueOrNull(table.LastCompaction), valueOrNull(table.LastCollection), orNull(table.Compaction),
		orNull(table.Problem),
	}
}

func valueOrNull[T any](value *T) any {
	if value == nil {
		return nil
	}
	return *value
}
