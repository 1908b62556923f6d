package api

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	icebergcatalog "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// createWith creates db.NAME through iceberg-go, from the JSON of its fields.
func createWith(t *testing.T, s *stack.Server, name, fields string, options ...icebergcatalog.CreateTableOpt) *table.Table {
	t.Helper()
	var schema iceberg.Schema
	require.NoError(t, json.Unmarshal([]byte(`{"type": "struct", "fields": [`+fields+`]}`), &schema))
	created, err := s.IcebergGo("main").CreateTable(t.Context(), []string{"db", name}, &schema, options...)
	require.NoError(t, err)
	return created
}

// createOrders creates db.orders, by region, with three rows.
func createOrders(t *testing.T, s *stack.Server, properties iceberg.Properties) *table.Table {
	t.Helper()
	spec := iceberg.NewPartitionSpec(iceberg.PartitionField{SourceIDs: []int{2}, FieldID: 1000, Name: "region", Transform: iceberg.IdentityTransform{}})
	orders := createWith(t, s, "orders",
		`{"id": 1, "name": "id", "type": "int", "required": true, "doc": "The key"}, {"id": 2, "name": "region", "type": "string", "required": false}`,
		icebergcatalog.WithPartitionSpec(&spec), icebergcatalog.WithProperties(properties))
	return stack.AppendRows(t, orders, `[{"id": 1, "region": "eu"}, {"id": 2, "region": "eu"}, {"id": 3, "region": "us"}]`)
}

func deleteID(t *testing.T, from *table.Table, id int32) {
	t.Helper()
	_, err := from.Delete(t.Context(), iceberg.EqualTo(iceberg.Reference("id"), id), nil)
	require.NoError(t, err)
}

func rowsOf(t *testing.T, s *stack.Server, name string, limit int) []string {
	t.Helper()
	rows, err := s.API.Rows(t.Context(), "", name, limit)
	require.NoError(t, err)
	return each(rows.Rows, func(row []json.RawMessage) string {
		return strings.Join(each(row, func(value json.RawMessage) string { return string(value) }), " ")
	})
}

func TestListingGivesNamesThatRequestsTake(t *testing.T) {
	s, main := start(t, "db.b", "db.A c", "db.a`b")
	main.CreateNamespace("db.inner")
	main.CreateView("db.inner.v", "SELECT 1")
	main.CreateNamespace("dbx")
	main.CreateTable("dbx.100%&+")
	inDB := []string{"db.`A c`", "db.`a``b`", "db.b", "db.inner.v"}
	require.Equal(t, inDB, tableNames(t, s, "", "db"))
	require.Equal(t, append(inDB, "dbx.100%&+"), tableNames(t, s, "main", ""))
	for _, entry := range stack.Collect(t, s.API.Tables(t.Context(), "", "")) {
		described, err := s.API.Table(t.Context(), "", entry.Name)
		require.NoError(t, err)
		require.Equal(t, entry, described.Entry)
	}
}

func TestDescribe(t *testing.T) {
	s, main := start(t)
	orders := createOrders(t, s, nil)
	described, err := s.API.Table(t.Context(), "main", "db.orders")
	require.NoError(t, err)
	require.Equal(t, s.Head("main").ID, described.Commit)
	require.Equal(t, orders.MetadataLocation(), described.MetadataLocation)
	require.Equal(t, []client.Column{{Name: "id", Type: "int", Required: true, Doc: "The key"}, {Name: "region", Type: "string"}}, described.Columns)
	require.Equal(t, []string{"region"}, described.Partitioning)
	require.Equal(t, orders.CurrentSnapshot().SnapshotID, described.Snapshot.ID)
	require.Equal(t, []int64{3, 2}, []int64{*described.Snapshot.Rows, *described.Snapshot.DataFiles})

	main.CreateView("db.v", "SELECT 1")
	view, err := s.API.Table(t.Context(), "", "db.v")
	require.NoError(t, err)
	require.Equal(t, map[string]string{"spark": "SELECT 1"}, view.SQL)
	_, err = s.API.Rows(t.Context(), "", "db.v", 1)
	refused(t, err, "invalid", "is a view")
}

func TestRowsOfEveryType(t *testing.T) {
	s, _ := start(t)
	created := createWith(t, s, "t", `
		{"id": 1, "name": "long", "type": "long", "required": false},
		{"id": 2, "name": "decimal", "type": "decimal(38, 10)", "required": false},
		{"id": 3, "name": "double", "type": "double", "required": false},
		{"id": 4, "name": "date", "type": "date", "required": false},
		{"id": 5, "name": "time", "type": "time", "required": false},
		{"id": 6, "name": "local", "type": "timestamp", "required": false},
		{"id": 7, "name": "instant", "type": "timestamptz", "required": false},
		{"id": 8, "name": "uuid", "type": "uuid", "required": false},
		{"id": 9, "name": "binary", "type": "binary", "required": false},
		{"id": 10, "name": "list", "type": {"type": "list", "element-id": 13, "element": "float", "element-required": false}, "required": false},
		{"id": 11, "name": "struct", "type": {"type": "struct", "fields": [{"id": 14, "name": "d", "type": "decimal(9, 2)", "required": false}]}, "required": false},
		{"id": 12, "name": "map", "required": false,
			"type": {"type": "map", "key-id": 15, "key": "string", "value-id": 16, "value": "double", "value-required": false}}`)
	require.Empty(t, rowsOf(t, s, "db.t", 10))
	stack.AppendRows(t, created, `[{}, {
		"long": "9007199254740993", "decimal": "-9876543210987654321098765432.0123456789", "double": "NaN",
		"date": "2026-03-01", "time": "14:30:05.000250", "local": "2026-03-01T14:30:05.5", "instant": "2026-03-01T14:30:05+02:00",
		"uuid": "f79c3e09-677c-4bbd-a479-3f349cb785e7", "binary": "AP8=", "list": [0.1, null, "-Inf"], "struct": {"d": "1.50"},
		"map": [{"key": "é", "value": "+Inf"}]
	}]`)
	require.Equal(t, []string{
		strings.TrimSpace(strings.Repeat("null ", 12)),
		`9007199254740993 "-9876543210987654321098765432.0123456789" "NaN" "2026-03-01" "14:30:05.00025" "2026-03-01T14:30:05.5" "2026-03-01T12:30:05Z" ` +
			`"f79c3e09-677c-4bbd-a479-3f349cb785e7" "AP8=" [0.1,null,"-Inf"] {"d":"1.50"} [{"key":"é","value":"+Inf"}]`,
	}, rowsOf(t, s, "db.t", 10))
}

func TestRowsLeaveOutWhatWasDeleted(t *testing.T) {
	for name, properties := range map[string]iceberg.Properties{
		"copy on write":    {},
		"position deletes": {"write.delete.mode": "merge-on-read"},
		"deletion vectors": {"write.delete.mode": "merge-on-read", "format-version": "3"},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := start(t)
			deleteID(t, createOrders(t, s, properties), 1)
			require.ElementsMatch(t, []string{`2 "eu"`, `3 "us"`}, rowsOf(t, s, "db.orders", 2))
			require.Len(t, rowsOf(t, s, "db.orders", 1), 1)
			require.Len(t, rowsOf(t, s, "db.orders@main~1", 10), 3)
		})
	}
}

func TestRowsOfAMissingFile(t *testing.T) {
	s, _ := start(t)
	createOrders(t, s, nil)
	for _, path := range s.Files() {
		if strings.HasSuffix(path, ".parquet") {
			require.NoError(t, os.Remove(path))
		}
	}
	_, err := s.API.Rows(t.Context(), "", "db.orders", 10)
	refused(t, err, "not_found", ".parquet")
}

func TestDropKeepsFilesAndOtherBranches(t *testing.T) {
	s, _, _ := fork(t, "db.t")
	files := s.Files()
	commit, err := s.API.Drop(t.Context(), client.DropRequest{Table: "db.t", Branch: "dev"})
	require.NoError(t, err)
	require.Equal(t, s.Head("dev"), commit)
	require.Empty(t, tableNames(t, s, "dev", ""))
	require.Equal(t, []string{"db.t"}, tableNames(t, s, "main", ""))
	require.Equal(t, files, s.Files())
}

func TestImportReportsEachEntry(t *testing.T) {
	s, main := start(t, "db.t")
	s.Branch("empty", "main~2")
	result, err := s.API.Import(t.Context(), client.ImportRequest{Branch: "empty", Source: "old", Entries: []client.ImportEntry{
		{Kind: client.KindNamespace, Path: []string{"db"}},
		{Kind: client.KindTable, Path: []string{"db", "t"}, Format: "iceberg", MetadataLocation: main.Load("db.t").MetadataLocation},
		{Kind: client.KindTable, Path: []string{"db", "csv"}, Format: "csv"},
	}})
	require.NoError(t, err)
	name := func(line client.Imported) string { return line.Name }
	require.Equal(t, []string{"db", "db.t"}, each(result.Added, name))
	require.Equal(t, []string{"db.csv"}, each(result.Skipped, name))
	require.Equal(t, s.Head("empty"), *result.Commit)
}
