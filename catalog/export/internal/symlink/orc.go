package symlink

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows/datafile"
	"github.com/tarn-catalog/tarn/storage/files"
)

// checkORCPartitions refuses ORC files whose statistics contradict an identity partition column that did not
// become a partition key. Tarn cannot open them. Files that lack the column are refused for their name mapping.
func (p *Plan) checkORCPartitions(
	ctx context.Context, storage *files.Store, table *metadata.Table, data []*manifest.Entry,
) error {
	for _, column := range table.CurrentSchema().Columns() {
		id := column.Field.ID
		if slices.Contains(p.keyIDs, id) {
			continue
		}
		partitioned := slices.DeleteFunc(slices.Clone(data), func(entry *manifest.Entry) bool {
			return identityPosition(table.Spec(int(entry.Partition.SpecID)), id) < 0
		})
		statistics, err := manifest.NewWorkspace(storage).Statistics(ctx, partitioned, []int{id})
		if err != nil {
			return err
		}
		for _, entry := range partitioned {
			s := statistics[entry][id]
			if s.Nulls >= 0 && datafile.Contradicts(table, entry, id, s) {
				return invalid("%s has other values of %s than its partition, and a link would read those: "+
					"use `tarn export iceberg`", entry.Path, column.Path)
			}
		}
	}
	return nil
}
