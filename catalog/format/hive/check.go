package hive

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/rows"
)

// Columns refuses a table for which Spark has declared only its placeholder.
func (*Format) Columns(_ context.Context, entry *catalog.Entry, _ bool) (current, dropped []format.Column, err error) {
	table, err := hivetable.Of(nil, entry)
	if err != nil {
		return nil, nil, err
	}
	declared := slices.Concat(table.Storage.Columns, table.PartitionKeys)
	if len(declared) == 0 || declared[0].Name == "col" && declared[0].Type == "array<string>" {
		return nil, nil, format.ErrHiddenColumns
	}
	for _, column := range declared {
		current = append(current, format.HiveColumns(column.Name, column.Type)...)
	}
	return current, nil, nil
}

// OnlyAppended cannot tell, and so says no.
func (*Format) OnlyAppended(_ context.Context, _, _ *catalog.Entry) (bool, error) { return false, nil }

// InTrino takes any table with a query for a view.
func (*Format) InTrino(entry *catalog.Entry) (format.TrinoTable, error) {
	table, err := hivetable.Of(nil, entry)
	return format.TrinoTable{IsView: table.OriginalText != "", NeedsHiveCatalog: true}, err
}

// NewRowReader refuses.
func (*Format) NewRowReader(*fileaccess.Guard, *rows.Scanner) (format.RowReader, error) {
	return nil, format.ErrRowsUnreadable
}
