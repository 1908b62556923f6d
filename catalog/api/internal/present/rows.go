package present

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/internal/metafile"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/versioning"
)

const maxRowsBytes = 16 << 20

// Rows reads a table's first rows through Arrow, with its deletes applied.
func Rows(ctx context.Context, storage *files.Store, at *versioning.Commit, file *metafile.File, limit int) (client.Rows, error) {
	rows := client.Rows{Commit: at.ID.String(), Columns: topColumns(file.Table.CurrentSchema()), Rows: [][]json.RawMessage{}}
	if file.Table.CurrentSnapshot() == nil {
		return rows, nil
	}
	meta, err := table.ParseMetadataBytes(file.JSON)
	if err != nil {
		return rows, fmt.Errorf("cannot read the rows: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	open := func(ctx context.Context) (icebergio.IO, error) { return readOnlyIO{ctx, storage}, nil }
	scan := table.New(nil, meta, file.Location, open, nil).Scan(table.WithLimit(int64(limit)), table.WithMaxConcurrency(1))
	batches, err := readAll(ctx, scan)
	if err != nil {
		return rows, fmt.Errorf("cannot read the rows: %w", err)
	}
	size := 0
	for batch, err := range batches {
		if err != nil {
			return rows, fmt.Errorf("cannot read the rows: %w", err)
		}
		rows.Rows, err = appendRows(rows.Rows, batch, limit, &size)
		batch.Release()
		if err != nil || len(rows.Rows) == limit {
			return rows, err
		}
	}
	return rows, nil
}

// readAll mends the names of file formats on the way: the spec lets a writer, such as DuckDB, use
// lower case, and iceberg-go knows only upper case.
func readAll(ctx context.Context, scan *table.Scan) (iter.Seq2[arrow.RecordBatch, error], error) {
	tasks, err := scan.PlanFiles(ctx)
	if err != nil {
		return nil, err
	}
	for i := range tasks {
		task := &tasks[i]
		task.File = withKnownFormat(task.File)
		var positions []iceberg.DataFile
		for _, file := range task.DeleteFiles {
			if file = withKnownFormat(file); file.FileFormat() == iceberg.PuffinFile {
				task.DeletionVectorFiles = append(slices.Clip(task.DeletionVectorFiles), file)
			} else {
				positions = append(positions, file)
			}
		}
		task.DeleteFiles, task.EqualityDeleteFiles = positions, slices.Clone(task.EqualityDeleteFiles)
		for j, file := range task.EqualityDeleteFiles {
			task.EqualityDeleteFiles[j] = withKnownFormat(file)
		}
	}
	_, batches, err := scan.ReadTasks(ctx, tasks)
	return batches, err
}

type upperCaseFormat struct{ iceberg.DataFile }

func (f upperCaseFormat) FileFormat() iceberg.FileFormat {
	return iceberg.FileFormat(strings.ToUpper(string(f.DataFile.FileFormat())))
}

func withKnownFormat(file iceberg.DataFile) iceberg.DataFile {
	if mended := (upperCaseFormat{file}); mended.FileFormat() != file.FileFormat() {
		return mended
	}
	return file
}

func appendRows(rows [][]json.RawMessage, batch arrow.RecordBatch, limit int, size *int) ([][]json.RawMessage, error) {
	for i := 0; i < int(batch.NumRows()) && len(rows) < limit; i++ {
		row := make([]json.RawMessage, batch.NumCols())
		for j, values := range batch.Columns() {
			var err error
			if row[j], err = json.Marshal(jsonValue(values, i)); err != nil {
				return nil, err
			}
			*size += len(row[j])
		}
		if *size > maxRowsBytes {
			return nil, catalog.Errorf(catalog.TooLarge, "the rows are over the limit of %d bytes: ask for %d at most", maxRowsBytes, len(rows))
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// readOnlyIO confines iceberg-go to the allowed roots, and keeps it from deleting.
type readOnlyIO struct {
	ctx     context.Context
	storage *files.Store
}

func (r readOnlyIO) Open(location string) (icebergio.File, error) {
	return r.storage.OpenFile(r.ctx, location)
}

func (readOnlyIO) Remove(string) error { return errors.ErrUnsupported }
