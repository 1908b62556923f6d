package datafile

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
	"github.com/tarn-catalog/tarn/storage/files"
)

const (
	defaultFileBytes = 512 << 20
	// maxTargetBytes leaves room below the 5 GB that object stores take in one request.
	maxTargetBytes = 4 << 30
)

// TargetFileBytes returns the size that a table wants its data files to have.
func TargetFileBytes(table *metadata.Table) int64 {
	return min(cmp.Or(sizeProperty(table, "write.target-file-size-bytes"), defaultFileBytes), maxTargetBytes)
}

// IsSmall reports whether a data file has under three quarters of its table's target size.
func IsSmall(file *manifest.Entry, targetBytes int64) bool { return 4*file.Bytes < 3*targetBytes }

// sizeProperty returns zero unless the table has a positive number there.
func sizeProperty(table *metadata.Table, name string) int64 {
	size, _ := strconv.ParseInt(strings.TrimSpace(table.Properties[name]), 10, 64)
	return max(size, 0)
}

// OutputOf reads from a table's properties how its files are written.
func OutputOf(table *metadata.Table) *rows.Output {
	properties := table.Properties
	out := &rows.Output{
		Codec:     strings.ToLower(properties["write.parquet.compression-codec"]),
		Level:     int(sizeProperty(table, "write.parquet.compression-level")),
		FileBytes: TargetFileBytes(table), GroupBytes: sizeProperty(table, "write.parquet.row-group-size-bytes"),
		BoundWidths: map[int]int{},
	}
	if strings.EqualFold(properties["write.delete.mode"], "merge-on-read") {
		out.Deletes = DeleteFilesOf(table)
	}
	for id, mode := range metricsModes(table) {
		width := 0
		if mode == "full" {
			width = rows.WholeBounds
		}
		_, _ = fmt.Sscanf(mode, "truncate(%d)", &width) // any other mode has no bounds
		out.BoundWidths[id] = max(width, 0)
	}
	for _, column := range table.CurrentSchema().Columns() {
		if strings.EqualFold(properties["write.parquet.bloom-filter-enabled.column."+column.Path], "true") {
			out.BloomFilters = append(out.BloomFilters, column.Field.ID)
		}
	}
	return out
}

// DeleteFilesOf returns the kind of position deletes that a table's format has, if any.
func DeleteFilesOf(table *metadata.Table) rows.DeleteMode {
	return []rows.DeleteMode{rows.CopyOnWrite, rows.PositionDeletes, rows.DeletionVectors}[table.FormatVersion-1]
}

// metricsModes says which statistics each column gets. People turn them off to keep values out of manifests.
func metricsModes(table *metadata.Table) map[int]string {
	const prefix = "write.metadata.metrics."
	modes, usual := map[int]string{}, cmp.Or(table.Properties[prefix+"default"], "truncate(16)")
	for _, column := range table.CurrentSchema().Columns() {
		mode := cmp.Or(table.Properties[prefix+"column."+column.Path], usual)
		modes[column.Field.ID] = strings.ToLower(strings.TrimSpace(mode))
	}
	return modes
}

// LimitStatistics holds files to the table's metrics modes, which Trino does not read.
func LimitStatistics(table *metadata.Table, files []manifest.NewFile) {
	modes, widths := metricsModes(table), OutputOf(table).BoundWidths
	isCut := map[int]bool{}
	for _, column := range table.CurrentSchema().Columns() {
		isCut[column.Field.ID] = column.Field.Type.Primitive == "string" || column.Field.Type.Primitive == "binary"
	}
	for _, file := range files {
		maps.DeleteFunc(file.Columns, func(id int, _ datatype.Statistics) bool { return modes[id] == "none" })
		for id, column := range file.Columns {
			if widths[id] == 0 || isCut[id] && max(len(column.Lower), len(column.Upper)) > widths[id] {
				column.Lower, column.Upper = nil, nil
				file.Columns[id] = column
			}
		}
	}
}

// NewFile gives a written file a location, whose name starts with a word. deletesOf is empty for a data file, and
// otherwise the data file whose rows it deletes.
func NewFile(
	table *metadata.Table, word string, written rows.WrittenFile, partition manifest.Partition, deletesOf string,
) manifest.NewFile {
	file := manifest.NewFile{
		Path: metafile.NewDataPath(table, word), Rows: written.Rows, Bytes: written.Bytes, Partition: partition,
		Referenced: deletesOf, IsVector: written.VectorBytes > 0,
		Offset: written.Offset, VectorBytes: written.VectorBytes,
	}
	switch {
	case file.IsVector:
		file.Content, file.Path = manifest.PositionDeletes, file.Path+"-deletes.puffin"
	case deletesOf != "":
		file.Content, file.Path = manifest.PositionDeletes, file.Path+"-deletes.parquet"
	default:
		file.Path += ".parquet"
		file.Columns, file.SplitOffsets = written.Columns, written.GroupOffsets
		modes := metricsModes(table)
		maps.DeleteFunc(file.Columns, func(id int, _ datatype.Statistics) bool {
			return cmp.Or(modes[id], "none") == "none"
		})
	}
	return file
}

// Store puts staged files at the locations that NewFile has given them.
func Store(
	ctx context.Context, storage *files.Store, staged *rows.Staged, written []rows.WrittenFile,
	named []manifest.NewFile,
) error {
	const parallelFiles = 8
	return parallel.For(ctx, parallelFiles, len(named), func(ctx context.Context, i int) error {
		content := staged.Open(written[i].Number)
		return storage.WriteFrom(ctx, named[i].Path, content, content.Size())
	})
}
