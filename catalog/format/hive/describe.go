package hive

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/partition"
	"github.com/tarn-catalog/tarn/catalog/rows"
)

// Describe gives an isolated table the location of its working directory.
func (f *Format) Describe(ctx context.Context, version format.Version) (client.Table, error) {
	table, err := hivetable.Of(version.Reader, version.Entry)
	if err != nil {
		return client.Table{}, err
	}
	directory, _, err := f.service.dirs.Locate(ctx, table)
	return f.describe(table, directory), err
}

func (f *Format) describe(table *hivetable.Table, directory string) client.Table {
	described := client.Table{
		Location: table.Location(), Properties: table.Parameters,
		Columns: []client.Column{}, Partitioning: []string{},
	}
	if f.logs.Of(&table.Definition) == nil { // a log has the true columns
		for _, c := range slices.Concat(table.Storage.Columns, table.PartitionKeys) {
			column := client.Column{Name: c.Name, Type: c.Type}
			if c.Comment != nil {
				column.Doc = *c.Comment
			}
			described.Columns = append(described.Columns, column)
		}
	}
	for _, key := range table.PartitionKeys {
		described.Partitioning = append(described.Partitioning, key.Name)
	}
	switch {
	case table.IsView():
		dialect, text := hivetable.SQL(&table.Table)
		described.SQL = map[string]string{dialect: text}
	case table.IsIsolated():
		described.Files, described.Location = client.Isolated, directory
	default:
		described.Files = client.Shared
	}
	return described
}

// Outline reads the definition alone.
func (f *Format) Outline(_ context.Context, version format.Version) (string, []client.Column, error) {
	table, err := hivetable.Of(version.Reader, version.Entry)
	if err != nil {
		return "", nil, err
	}
	return table.Parameters["comment"], f.describe(table, "").Columns, nil
}

// Snapshots returns none.
func (*Format) Snapshots(context.Context, format.Version, int) (client.SnapshotList, error) {
	return client.SnapshotList{Snapshots: []client.Snapshot{}}, nil
}

// Partitions names them, and counts no files.
func (*Format) Partitions(
	ctx context.Context, version format.Version, _ *fileaccess.Guard, from []byte, limit int,
) ([]client.Partition, []byte, error) {
	table, err := hivetable.Of(version.Reader, version.Entry)
	if err != nil {
		return nil, nil, err
	}
	const space = hivetable.PartitionSpace
	page, scheme := []client.Partition{}, table.Scheme()
	for part, err := range table.Reader.Parts(ctx, table.Entry.ID, space, space+string(from)) {
		if err != nil {
			return nil, nil, err
		}
		key := part.Key[len(space):]
		if len(page) == limit {
			return page, []byte(key), nil
		}
		page = append(page, client.Partition{Name: scheme.Name(partition.Values(key))})
	}
	return page, nil, nil
}

// Head is refused.
func (*Format) Head(_ context.Context, table format.Version, _ *fileaccess.Guard, _ int) (client.Rows, error) {
	return client.Rows{}, catalog.Invalidf("%s is a Hive table: only an engine can read it", table.Entry.Name)
}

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

// CountRows refuses.
func (*Format) CountRows(
	context.Context, format.Version, format.Version, *fileaccess.Guard,
) (client.RowCounts, error) {
	return client.RowCounts{}, format.ErrRowsUnreadable
}

// CompareRows refuses, as Head does.
func (*Format) CompareRows(_ context.Context, query format.RowQuery) (client.RowDiff, error) {
	name := cmp.Or(query.To.Entry, query.From.Entry).Name
	return client.RowDiff{}, catalog.Invalidf(
		"%s is not an Iceberg table, and Tarn compares only the rows of those", name)
}
