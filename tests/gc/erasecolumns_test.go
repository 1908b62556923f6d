package gc

import (
	"bytes"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func (l *lake) eraseWhere(filter string) client.Erasure {
	l.t.Helper()
	erasure, err := l.API.Erase(l.t.Context(), client.EraseRequest{Table: orders, Where: &filter, Confirm: true})
	require.NoError(l.t, err)
	return erasure
}

func addKey(s *table.UpdateSchema) {
	s.AddColumn([]string{"key"}, iceberg.PrimitiveTypes.String, "", false, nil)
}

func TestAnErasureSparesAColumnThatHasGivenUpTheName(t *testing.T) {
	l := start(t)
	l.main.Append(`{"id":2,"key":"x"}`)
	l.main.Alter(func(s *table.UpdateSchema) { s.RenameColumn([]string{"key"}, "old_key") }).Alter(addKey)
	l.main.Append(`{"id":3,"key":"x"},{"id":4,"old_key":"x"}`)

	erasure := l.eraseWhere("key = 'x'")
	l.main.Has(1, 2, 4)
	require.Contains(t, erasure.Pins, client.Pin{
		Kind: "column", Name: "old_key", Fate: "it was once called key, and is searched only if the filter names it too",
	})
	l.eraseWhere("old_key = 'x'")
	l.main.Has(1)
}

func TestAnErasureFollowsAColumnThatABranchHasAddedAgain(t *testing.T) {
	l := start(t)
	l.main.Append(`{"id":2,"key":"x"},{"id":3,"key":"y"}`)
	dev := l.fork("dev").Alter(func(s *table.UpdateSchema) { s.DeleteColumn([]string{"key"}) }).Alter(addKey)
	dev.Append(`{"id":4,"key":"x"},{"id":5,"key":"y"},{"id":6}`)

	l.eraseWhere("key = 'x'")
	dev.Has(1, 3, 5, 6)
	l.eraseWhere("key is null")
	dev.Has(3, 5)
	l.main.Has(3)

	// On main, a row matches as main shows it.
	l.main.Alter(func(s *table.UpdateSchema) { s.DeleteColumn([]string{"key"}) }).Alter(addKey).Append(`{"id":7,"key":"z"}`)
	l.eraseWhere("key is null")
	l.main.Has(7)
}

func TestAnErasureKnowsAColumnThatABranchHasForgotten(t *testing.T) {
	l := start(t)
	l.main.Append(`{"id":2,"key":"x"}`)
	l.fork("dev").Alter(func(s *table.UpdateSchema) { s.DeleteColumn([]string{"key"}) }).Append(`{"id":3}`)
	dev := l.REST("dev")
	dev.Update(orders, stack.Object{"action": "remove-snapshots", "snapshot-ids": dev.Load(orders).Lineage()[1:]}).OK()
	dev.Update(orders, stack.Object{"action": "remove-schemas", "schema-ids": []int{0}}).OK()

	l.eraseWhere("key is null")
	l.main.Has(2)
}

// replace does what CREATE OR REPLACE TABLE does, after which a column has its old id whatever its type.
func (l *lake) replace(idType string) {
	fields := []stack.Object{
		{"id": 1, "name": "id", "type": idType, "required": false}, {"id": 2, "name": "key", "type": "string", "required": false},
	}
	l.REST("main").Update(orders,
		stack.Object{"action": "remove-snapshot-ref", "ref-name": "main"},
		stack.Object{"action": "add-schema", "schema": stack.Object{"type": "struct", "fields": fields}},
		stack.Object{"action": "set-current-schema", "schema-id": -1}).OK()
}

func TestAnErasureReadsAReplacedTablesFilesWithTheirOwnTypes(t *testing.T) {
	l := start(t)
	l.main.Append(`{"id":7},{"id":70}`)
	l.Tag("numbers", "main")
	l.replace("string")
	l.main.Append(`{"id":"7"},{"id":"c-7"},{"id":"8"},{"id":"71"}`)
	matching, other := l.main.Write(`{"id":"c-7"}`), l.main.Write(`{"id":"9"}`)

	l.eraseWhere("id in ('7', 'c-7')")
	require.NoFileExists(t, stack.LocalPath(matching.FilePath()))
	require.FileExists(t, stack.LocalPath(other.FilePath()))
	l.main.Has(8, 71)
	l.Rows("numbers", orders).Has(1, 70)
	l.isWhole()
}

func TestAnErasureRefusesToOrderNumbersAsText(t *testing.T) {
	l := start(t)
	l.main.Append(`{"id":2},{"id":9}`)
	l.Tag("numbers", "main")
	l.REST("main").Drop(orders)
	l.main.Create("id string").Append(`{"id":"71"},{"id":"8"}`)

	for _, filter := range []string{"id like '7%'", "id < '09'"} {
		_, err := l.API.Erase(t.Context(), client.EraseRequest{Table: orders, Where: &filter, Confirm: true})
		l.Rows("numbers", orders).Has(1, 2, 9)
		require.ErrorContains(t, err, `only "=", "in" and "is null"`)
	}
}

func TestAnErasureSeesAColumnThatAnAddedFileHadBeforeTheTable(t *testing.T) {
	const mapping, mapped = "schema.name-mapping.default", `[{"field-id":1,"names":["id"]},{"field-id":2,"names":["key"]}`
	l := start(t, mapping, mapped+"]")
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "tier", Type: arrow.BinaryTypes.String, Nullable: true},
	}, nil)
	data, err := array.TableFromJSON(memory.DefaultAllocator, schema, []string{`[{"id":2,"tier":"gold"},{"id":3}]`})
	require.NoError(t, err)
	var content bytes.Buffer
	require.NoError(t, pqarrow.WriteTable(data, &content, 10, nil, pqarrow.DefaultWriterProps()))
	path := l.main.Folder() + "/data/added.parquet"
	require.NoError(t, stack.WriteFile(path, content.Bytes()))
	require.NoError(t, l.main.TryChange(func(loaded *table.Table, txn *table.Transaction) error {
		file, err := iceberg.NewDataFileBuilder(loaded.Spec(), iceberg.EntryContentData, path, iceberg.ParquetFile, nil, nil, nil, 2, int64(content.Len()))
		require.NoError(t, err)
		return txn.AddDataFiles(t.Context(), []iceberg.DataFile{file.Build()}, nil)
	}))
	l.main.Alter(func(s *table.UpdateSchema) {
		s.AddColumn([]string{"tier"}, iceberg.PrimitiveTypes.String, "", false, nil)
	})
	l.REST("main").Update(orders, stack.SetProperties(mapping, mapped+`,{"field-id":3,"names":["tier"]}]`)).OK()
	require.Equal(t, []string{"1 NULL", "2 gold", "3 NULL"}, l.main.Read("id", "tier"))

	l.eraseWhere("tier is null")
	l.main.Has(2)
}
