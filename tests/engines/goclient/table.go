package main

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// batchRows is more rows than any test has.
const batchRows = 1024

func read(ctx context.Context, tbl *table.Table, req request) ([][]any, error) {
	scan := tbl.Scan(table.WithSnapshotID(req.Snapshot))
	if req.Snapshot == 0 {
		var err error
		if scan, err = tbl.Scan().UseRef(req.Ref); err != nil {
			return nil, err
		}
	}
	found, err := scan.ToArrowTable(ctx)
	if err != nil {
		return nil, err
	}
	return rowsOf(array.NewTableReader(found, batchRows))
}

func rowsOf(reader array.RecordReader) ([][]any, error) {
	rows := [][]any{}
	for reader.Next() {
		batch := reader.RecordBatch()
		for i := range int(batch.NumRows()) {
			var row []any
			for _, column := range batch.Columns() {
				row = append(row, column.GetOneForMarshal(i))
			}
			rows = append(rows, row)
		}
	}
	return rows, reader.Err()
}

func change(ctx context.Context, tbl *table.Table, tx *table.Transaction, req request) error {
	switch req.Action {
	case "append", "overwrite":
		return write(ctx, tbl, tx, req)
	case "delete":
		return tx.Delete(ctx, hasID(req.ID), nil)
	case "delete-equal":
		return deleteEqual(ctx, tbl, tx, req)
	case "add-column":
		return tx.UpdateSchema(true, false).
			AddColumn([]string{req.Name}, iceberg.PrimitiveTypes.String, "", false, nil).Commit()
	case "partition-by":
		return tx.UpdateSpec(true).AddIdentity(req.Name).Commit()
	case "compact":
		return compact(ctx, tbl, tx)
	case "expire":
		return tx.ExpireSnapshots(table.WithRetainLast(1), table.WithOlderThan(time.Millisecond))
	}
	return fmt.Errorf("unknown action %q", req.Action)
}

func hasID(id int64) iceberg.BooleanExpression {
	return iceberg.EqualTo(iceberg.Reference("id"), id)
}

func write(ctx context.Context, tbl *table.Table, tx *table.Transaction, req request) error {
	schema, err := table.SchemaToArrowSchema(tbl.Schema(), nil, false, false)
	if err != nil {
		return err
	}
	rows, err := array.TableFromJSON(memory.DefaultAllocator, schema, []string{string(req.Rows)})
	if err != nil {
		return err
	}
	if req.Action == "overwrite" {
		return tx.OverwriteTable(ctx, rows, batchRows, nil, table.WithOverwriteFilter(hasID(req.ID)))
	}
	return tx.AppendTable(ctx, rows, batchRows, nil)
}

// deleteEqual writes equality deletes.
func deleteEqual(ctx context.Context, tbl *table.Table, tx *table.Transaction, req request) error {
	compared, err := tbl.Schema().Select(true, req.Columns...)
	if err != nil {
		return err
	}
	var ids []int
	for _, field := range compared.Fields() {
		ids = append(ids, field.ID)
	}
	schema, err := table.SchemaToArrowSchema(compared, nil, true, false)
	if err != nil {
		return err
	}
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, bytes.NewReader(req.Rows))
	if err != nil {
		return err
	}
	batches := func(yield func(arrow.RecordBatch, error) bool) { yield(batch, nil) }
	files, err := tx.WriteEqualityDeletes(ctx, ids, batches)
	if err != nil {
		return err
	}
	return tx.NewRowDelta(nil).AddDeletes(files...).Commit(ctx)
}

func compact(ctx context.Context, tbl *table.Table, tx *table.Transaction) error {
	tasks, err := tbl.Scan().PlanFiles(ctx)
	if err != nil {
		return err
	}
	_, err = tx.RewriteDataFiles(ctx, []table.CompactionTaskGroup{{Tasks: tasks}}, table.RewriteDataFilesOptions{})
	return err
}
