package datafile

import (
	"context"
	"encoding/json"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// appendWithIcebergGo makes a table with identity partitions, and leaves the transaction open.
func (l *lake) appendWithIcebergGo(schema, rows string, partitionBy ...int) *table.Transaction {
	columns := l.icebergSchema(schemaOf(schema))
	var fields []iceberg.PartitionField
	for _, id := range partitionBy {
		name, _ := columns.FindColumnName(id)
		fields = append(fields, iceberg.PartitionField{SourceIDs: []int{id}, FieldID: 999 + id, Name: name, Transform: iceberg.IdentityTransform{}})
	}
	meta, err := table.NewMetadata(columns, new(iceberg.NewPartitionSpec(fields...)), table.UnsortedSortOrder, l.storage.Warehouse()+"/t", nil)
	require.NoError(l, err)
	local := func(context.Context) (icebergio.IO, error) { return icebergio.LocalFS{}, nil }
	tx := table.New([]string{"t"}, meta, "", local, nil).NewTransaction()
	batch := l.batch(l.arrowSchema(schemaOf(schema), false), rows)
	require.NoError(l, tx.AppendTable(l.ctx, array.NewTableFromRecords(batch.Schema(), []arrow.RecordBatch{batch}), 100, nil))
	return tx
}

// staged returns a transaction's table and its files, data first.
func (l *lake) staged(tx *table.Transaction) (*metadata.Table, []*manifest.Entry) {
	staged, err := tx.StagedTable()
	require.NoError(l, err)
	text, err := json.Marshal(staged.Metadata())
	require.NoError(l, err)
	meta, err := metadata.ParseTable(text)
	require.NoError(l, err)
	workspace := manifest.NewWorkspace(l.storage)
	list, err := workspace.List(l.ctx, meta.CurrentSnapshot())
	require.NoError(l, err)
	entries, err := workspace.Entries(l.ctx, list)
	require.NoError(l, err)
	slices.SortFunc(entries, func(a, b *manifest.Entry) int { return int(a.Content - b.Content) })
	return meta, entries
}

func TestATableThatIcebergGoWrote(t *testing.T) {
	l := newLake(t)
	tx := l.appendWithIcebergGo(flat, flatRows)
	keys := l.batch(l.arrowSchema(schemaOf("2:b:int"), true), `[{"b":2}]`)
	require.NoError(t, tx.CommitEqualityDeletes(t.Context(), []int{2}, func(yield func(arrow.RecordBatch, error) bool) { yield(keys, nil) }, nil))
	require.NoError(t, tx.UpdateSchema(true, false).AddColumn([]string{"c"}, iceberg.PrimitiveTypes.String, "", false, nil).Commit())
	meta, entries := l.staged(tx)
	require.Empty(t, l.misread(meta, entries[0]))
	require.JSONEq(t, `[{"a":null,"b":-3,"c":null}]`, l.rewrite(meta, entries[0], entries[1:]...))
}

func TestIdentityValuesOfMigratedFiles(t *testing.T) {
	const (
		schema = "1:n:int 2:s:string 3:d:date 4:m:decimal(20,2) 5:b:boolean 6:t:timestamptz 7:x:binary 8:f:float 9:none:int"
		rows   = `[{"n":1,"s":"a/b","d":"1969-01-02","m":"-1.25","b":true,"t":"2024-01-02T03:04:05Z","x":"Cv8=","f":0.1,"none":null}]`
	)
	l := newLake(t)
	meta, entries := l.staged(l.appendWithIcebergGo(schema, rows, 2, 3, 4, 5, 6, 7, 8, 9))

	meta.CurrentSchema().Fields[8].InitialDefault = json.RawMessage("5") // the partition's null comes first
	migrated := l.write("1:n:int", `[{"n":1}]`)
	migrated.Partition = entries[0].Partition
	require.Equal(t, "the column d is not stored, and has its value from the Iceberg partition", l.misread(meta, migrated, 2))
	require.Empty(t, l.misread(meta, migrated, 2, 3, 4, 5, 6, 7, 8))
	require.JSONEq(t, rows, l.rewrite(meta, migrated))
}
