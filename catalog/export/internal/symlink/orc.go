package symlink

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/internal/manifest"
	"github.com/tarn-catalog/tarn/catalog/internal/metadata"
	"github.com/tarn-catalog/tarn/storage/files"
)

// checkORCPartitions refuses ORC files that may lack an identity partition column which did not become a partition
// key. Tarn cannot open them, so only the statistics in the manifest show that the column is there.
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
			if s := statistics[entry][id]; s.Nulls < 0 && s.Lower == nil {
				return invalid("nothing shows that %s holds the partition column %s, which a link would read as NULL: "+
					"use `tarn export iceberg`", entry.Path, column.Path)
			}
		}
	}
	return nil
}
