package stack

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
)

// Rows is an Iceberg table at one revision, whose real files iceberg-go writes and reads.
type Rows struct {
	tb     testing.TB
	tables catalog.Catalog
	name   table.Identifier
}

// Rows names a table, which need not exist yet.
func (c *Client) Rows(revision, name string) *Rows {
	return &Rows{c.tb, c.IcebergGo(revision), strings.Split(name, ".")}
}

// Create takes columns such as "id long, part string", and partitions by one that is called part.
// Properties are keys and values in turn.
func (r *Rows) Create(columns string, properties ...string) *Rows {
	r.tb.Helper()
	var fields []iceberg.NestedField
	spec := *iceberg.UnpartitionedSpec
	for i, column := range strings.Split(columns, ",") {
		var field iceberg.NestedField
		words := strings.Fields(column)
		text := fmt.Appendf(nil, `{"id":%d,"name":%q,"type":%q,"required":false}`, i+1, words[0], words[1])
		require.NoError(r.tb, field.UnmarshalJSON(text))
		fields = append(fields, field)
		if field.Name == "part" {
			spec = iceberg.NewPartitionSpec(iceberg.PartitionField{
				SourceIDs: []int{field.ID}, FieldID: 1000, Name: "part", Transform: iceberg.IdentityTransform{},
			})
		}
	}
	_, err := r.tables.CreateTable(r.tb.Context(), r.name, iceberg.NewSchema(0, fields...),
		catalog.WithPartitionSpec(&spec), catalog.WithProperties(pairs(properties)))
	require.NoError(r.tb, err)
	return r
}

// TryLoad loads the table.
func (r *Rows) TryLoad() (*table.Table, error) { return r.tables.LoadTable(r.tb.Context(), r.name) }

// Load is TryLoad for a table that must load.
func (r *Rows) Load() *table.Table {
	r.tb.Helper()
	loaded, err := r.TryLoad()
	require.NoError(r.tb, err)
	return loaded
}

// Folder returns the table's real location.
func (r *Rows) Folder() string { return folderOf(r.Load().Location()) }

// TryChange commits what edit does.
func (r *Rows) TryChange(edit func(*table.Table, *table.Transaction) error) error {
	loaded, err := r.TryLoad()
	if err != nil {
		return err
	}
	txn := loaded.NewTransaction()
	err = edit(loaded, txn)
	if err == nil {
		_, err = txn.Commit(r.tb.Context())
	}
	return err
}

// TryAppend appends JSON objects, with commas between them.
func (r *Rows) TryAppend(rows string) error {
	return r.TryChange(func(t *table.Table, txn *table.Transaction) error {
		data, err := arrowTable(t, "["+rows+"]")
		if err != nil {
			return err
		}
		defer data.Release()
		return txn.AppendTable(r.tb.Context(), data, data.NumRows(), nil)
	})
}

// Append is TryAppend for an append that must succeed.
func (r *Rows) Append(rows string) *Rows {
	r.tb.Helper()
	require.NoError(r.tb, r.TryAppend(rows))
	return r
}

// TryDelete deletes rows in the mode that the table's write.delete.mode names.
func (r *Rows) TryDelete(filter iceberg.BooleanExpression) error {
	return r.TryChange(func(_ *table.Table, txn *table.Transaction) error {
		return txn.Delete(r.tb.Context(), filter, nil)
	})
}

// Delete deletes the row with an id.
func (r *Rows) Delete(id int64) *Rows {
	r.tb.Helper()
	require.NoError(r.tb, r.TryDelete(iceberg.EqualTo(iceberg.Reference("id"), id)))
	return r
}

// Alter changes the schema.
func (r *Rows) Alter(edit func(*table.UpdateSchema)) *Rows {
	r.tb.Helper()
	require.NoError(r.tb, r.TryChange(func(_ *table.Table, txn *table.Transaction) error {
		update := txn.UpdateSchema(true, true)
		edit(update)
		return update.Commit()
	}))
	return r
}

// TryRead returns each row's values of some columns, id by default, with spaces between them. It sorts the rows.
func (r *Rows) TryRead(columns ...string) (rows []string, err error) {
	loaded, err := r.TryLoad()
	if err != nil || loaded.CurrentSnapshot() == nil {
		return nil, err
	}
	if columns == nil {
		columns = []string{"id"}
	}
	schema, batches, err := loaded.Scan().ToArrowRecords(r.tb.Context())
	if err != nil {
		return nil, err
	}
	for batch, err := range batches {
		if err != nil {
			return nil, err
		}
		for i := range int(batch.NumRows()) {
			var cells []string
			for _, column := range columns {
				value := batch.Column(schema.FieldIndices(column)[0]).GetOneForMarshal(i)
				cells = append(cells, fmt.Sprint(cmp.Or(value, any("NULL"))))
			}
			rows = append(rows, strings.Join(cells, " "))
		}
	}
	slices.Sort(rows)
	return rows, nil
}

// Read is TryRead for a table that must be whole.
func (r *Rows) Read(columns ...string) []string {
	r.tb.Helper()
	rows, err := r.TryRead(columns...)
	require.NoError(r.tb, err)
	return rows
}

// Has requires the rows to have just these ids.
func (r *Rows) Has(ids ...any) {
	r.tb.Helper()
	require.ElementsMatch(r.tb, strings.Fields(fmt.Sprintln(ids...)), r.Read(), "the rows of %s", r.name)
}

// TryAppendEach is TryAppend with a file for each argument, in one commit.
func (r *Rows) TryAppendEach(files ...string) error {
	return r.TryChange(func(loaded *table.Table, txn *table.Transaction) error {
		written, err := r.writeFiles(loaded, files)
		if err != nil {
			return err
		}
		return txn.AddDataFiles(r.tb.Context(), written, nil)
	})
}

// Write writes rows of one partition to a data file, and does not commit it.
func (r *Rows) Write(rows string) iceberg.DataFile {
	r.tb.Helper()
	written, err := r.writeFiles(r.Load(), []string{rows})
	require.NoError(r.tb, err)
	return written[0]
}

func (r *Rows) writeFiles(loaded *table.Table, files []string) (written []iceberg.DataFile, _ error) {
	for _, rows := range files {
		data, err := arrowTable(loaded, "["+rows+"]")
		if err != nil {
			return nil, err
		}
		batches := array.IterFromReader(array.NewTableReader(data, -1))
		for file, err := range table.WriteRecords(r.tb.Context(), loaded, data.Schema(), batches) {
			if err != nil {
				return nil, err
			}
			written = append(written, file)
		}
	}
	return written, nil
}
