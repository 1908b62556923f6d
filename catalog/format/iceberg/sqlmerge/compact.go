package sqlmerge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/rowdelta"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// MaxPartitions is how many one Compact may write to. Trino keeps 100 open at most.
const MaxPartitions = 64

// codecs has Trino's name for each of Iceberg's that it writes.
var codecs = map[string]string{"": "ZSTD", "zstd": "ZSTD", "snappy": "SNAPPY", "gzip": "GZIP", "uncompressed": "NONE"}

// Compact writes the live rows of some data files of the default spec again. deletes has all that apply to them. It
// refuses a table whose rows, row ids or order Trino would not keep.
func (e *Engine) Compact(
	ctx context.Context, table *metadata.Table, data, deletes []*manifest.Entry, guard *fileaccess.Guard,
) ([]manifest.NewFile, error) {
	fields, output := table.CurrentSchema().Fields, datafile.OutputOf(table)
	schema := rows.Schema{Fields: fields, NameMapping: table.Properties[datatype.NameMappingProperty]}
	m := &merge{Engine: e, branch: e.Hidden.Create(table.UUID), Input: Input{
		Delta:      &rowdelta.Delta{Fields: fields, Versions: []rowdelta.Version{{Table: table}}},
		Comparison: &rows.Comparison{Schemas: []rows.Schema{schema}}, Result: table, Guard: guard,
	}}
	for _, entry := range data {
		m.Files = append(m.Files, &rowdelta.File{Entry: entry, In: rows.InTarget})
	}
	entries := slices.Concat(data, deletes)
	if err := cmp.Or(checkWriting(table, output), m.checkFiles(ctx, targetVersion, entries)); err != nil {
		return nil, err
	}
	if err := m.checkColumns(ctx); err != nil {
		return nil, err
	}
	prefix := strings.ToLower(e.Trino.Catalog)
	m.session = []string{
		fmt.Sprintf("%s.target_max_file_size=%dB", prefix, output.FileBytes),
		fmt.Sprintf("%s.compression_codec=%s", prefix, codecs[output.Codec]),
		prefix + ".sorted_writing_enabled=true",
	}
	defer e.remove(m.branch.Folder())
	folder := metafile.NewDataPath(table, "compacted")
	files, err := m.copyRows(ctx, entries, folder)
	if err != nil {
		e.remove(folder)
		return nil, err
	}
	datafile.LimitStatistics(table, files)
	return files, nil
}

func checkWriting(table *metadata.Table, output *rows.Output) error {
	isUnsupported := func(key metadata.SortField) bool {
		isSource := func(field *datatype.Field) bool { return field.ID == key.SourceID }
		return key.Transform != "identity" || !slices.ContainsFunc(table.CurrentSchema().Fields, isSource)
	}
	switch {
	case table.FormatVersion > highestFormat:
		return catalog.Invalidf("it cannot keep the row ids of format version 3")
	case codecs[output.Codec] == "":
		return catalog.Invalidf("it cannot write the codec %s", output.Codec)
	case len(output.BloomFilters) > 0:
		return catalog.Invalidf("it would not write the table's bloom filters")
	case slices.ContainsFunc(table.SortOrder(table.DefaultSortOrderID).Fields, isUnsupported):
		return catalog.Invalidf("it sorts only by whole top-level columns")
	}
	return nil
}

func (m *merge) copyRows(ctx context.Context, entries []*manifest.Entry, folder string) ([]manifest.NewFile, error) {
	input := versionName(targetVersion)
	if err := m.addEntries(ctx, input, targetVersion, entries); err != nil {
		return nil, err
	}
	totals := manifest.Sum(entries)
	expected := totals.Rows
	if totals.DeleteFiles > 0 {
		counts, err := m.run(ctx, 0, "SELECT count(*) FROM "+m.table(input))
		if err == nil && len(counts) == 1 {
			err = scan(counts[0], &expected)
		}
		if err != nil {
			return nil, err
		}
	}
	result := m.resultTable(resultTable, folder)
	result.DefaultSortOrderID = m.Result.DefaultSortOrderID
	result.SortOrders = []*metadata.SortOrder{m.Result.SortOrder(result.DefaultSortOrderID)}
	if err := m.fill(ctx, 1, resultTable, result, "SELECT "+m.values()+" FROM "+m.table(input)); err != nil {
		return nil, err
	}
	return m.describeResult(ctx, resultTable, folder, expected)
}
