package linkplan

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
	"github.com/tarn-catalog/tarn/storage/files"
)

const (
	metricsPrefix = "write.metadata.metrics."
	// defaultInferredColumns is how many columns get statistics in a table that sets no default.
	defaultInferredColumns = 100
)

// checkORCPartitions refuses ORC files that lack or contradict an identity partition column which did not become a
// partition key. Tarn cannot open them, so it goes by the statistics in the manifests.
func (p *planner) checkORCPartitions(ctx context.Context, storage *files.Store, data []*manifest.Entry) error {
	table := p.table
	// Only files that were taken over from Hive lack such a column, and those need a name mapping.
	hasMigratedFiles := table.Properties[datatype.NameMappingProperty] != ""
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
			hasStatistics := s.Nulls >= 0 || s.Lower != nil
			if !hasStatistics && (hasMigratedFiles || hasMetrics(table, column)) {
				return catalog.Invalidf(
					"nothing shows that %s holds the partition column %s, which a link would read as NULL: "+
						"rewrite the file with the column's metrics on, or use `tarn export iceberg`",
					entry.Path, column.Path)
			}
			if hasStatistics && datafile.Contradicts(table, entry, id, s) {
				return catalog.Invalidf("%s has other values of %s than its partition, and a link would read those: "+
					"use `tarn export iceberg`", entry.Path, column.Path)
			}
		}
	}
	return nil
}

// hasMetrics reports whether the table's writers record statistics of a column.
func hasMetrics(table *metadata.Table, column datatype.Column) bool {
	for _, key := range []string{"column." + column.Path, "default"} {
		if mode := table.Properties[metricsPrefix+key]; mode != "" {
			return !strings.EqualFold(mode, "none")
		}
	}
	limit, err := strconv.Atoi(table.Properties[metricsPrefix+"max-inferred-column-defaults"])
	if err != nil {
		limit = defaultInferredColumns
	}
	schema := table.CurrentSchema()
	position := slices.Index(schema.Fields, column.Field)
	if position < 0 { // writers differ in which nested fields they count
		return len(schema.Columns()) <= limit
	}
	return position < limit
}
