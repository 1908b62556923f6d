package preview

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"github.com/tarn-catalog/tarn/catalog/internal/isolated"
)

const maxRowsBytes = 16 << 20

// hostIO cannot delete.
type hostIO struct{ host *isolated.Host }

func (h hostIO) Open(location string) (icebergio.File, error) { return h.host.Open(location) }
func (hostIO) Remove(string) error                            { return errors.ErrUnsupported }

// scanRows does a job, in the child process.
func scanRows(host *isolated.Host, job scanJob) (outcome scanOutcome, err error) {
	meta, err := table.ParseMetadataBytes(job.Metadata)
	if err != nil {
		return outcome, err
	}
	open := func(context.Context) (icebergio.IO, error) { return hostIO{host}, nil }
	batches, err := readAll(context.Background(), table.New(nil, meta, "", open, nil).Scan(table.WithLimit(int64(job.Limit)), table.WithMaxConcurrency(1)))
	if err != nil {
		return outcome, err
	}
	size := 0
	for batch, err := range batches {
		if err != nil {
			return outcome, err
		}
		for i := range int(batch.NumRows()) {
			row := make([]json.RawMessage, batch.NumCols())
			for j, values := range batch.Columns() {
				if row[j], err = json.Marshal(jsonValue(values, i)); err != nil {
					return outcome, err
				}
				size += len(row[j])
			}
			if outcome.TooLarge = size > maxRowsBytes; outcome.TooLarge {
				return outcome, nil
			}
			if outcome.Rows = append(outcome.Rows, row); len(outcome.Rows) == job.Limit {
				return outcome, nil
			}
		}
		batch.Release()
	}
	return outcome, nil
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
