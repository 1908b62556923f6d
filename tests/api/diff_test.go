package api

import (
	"net/http"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func diff(t *testing.T, s *stack.Server, query client.DiffQuery) []client.Difference {
	t.Helper()
	return stack.Collect(t, s.API.Diff(t.Context(), query))
}

func lastChange(t *testing.T, s *stack.Server) client.Difference {
	t.Helper()
	differences := diff(t, s, client.DiffQuery{From: "main~1", To: "main"})
	require.Len(t, differences, 1)
	return differences[0]
}

func TestDiffSaysWhatChanged(t *testing.T) {
	s, main, dev := fork(t, "db.changed", "db.old", "db.replaced", "db.same", "db.theirs")
	touch(dev, "db.changed", "dev")
	dev.Rename("db.old", "db.renamed")
	dev.Drop("db.replaced")
	dev.CreateTable("db.replaced")
	touch(main, "db.theirs", "main")
	summaries := func(query client.DiffQuery) []string {
		query.From, query.To = "main", "dev"
		return each(diff(t, s, query), func(d client.Difference) string { return summary(d.Change) })
	}

	onDev := []string{"changed db.changed", "renamed db.renamed", "removed db.replaced", "added db.replaced"}
	require.Equal(t, onDev, summaries(client.DiffQuery{MergeBase: true}))
	require.Equal(t, append(onDev, "changed db.theirs"), summaries(client.DiffQuery{}))
	require.Equal(t, []string{"renamed db.renamed"}, summaries(client.DiffQuery{Table: "db.old"}))
	require.Empty(t, summaries(client.DiffQuery{Table: "db.same"}))
}

func TestDiffOfDefinitions(t *testing.T) {
	s, main := start(t, "db.t")
	main.Update("db.t",
		stack.Object{"action": "add-schema", "schema": stack.Object{"type": "struct", "fields": []stack.Object{
			{"id": 1, "name": "key", "type": "long", "required": false}, {"id": 2, "name": "at", "type": "date", "required": false},
		}}},
		stack.Object{"action": "set-current-schema", "schema-id": -1},
		stack.Object{"action": "add-spec", "spec": stack.Object{"spec-id": 1, "fields": []stack.Object{
			{"source-id": 1, "field-id": 1000, "name": "b", "transform": "bucket[8]"},
		}}},
		stack.Object{"action": "set-default-spec", "spec-id": -1},
		stack.SetProperties("owner", "ann"),
	).OK()
	changed := lastChange(t, s)
	require.Equal(t, []client.ColumnChange{
		{From: &client.Column{Name: "id", Type: "long"}, To: &client.Column{Name: "key", Type: "long"}},
		{To: &client.Column{Name: "at", Type: "date"}},
	}, changed.Columns)
	require.Equal(t, []client.ValueChange{{Name: "owner", To: new("ann")}}, changed.Properties)
	require.Equal(t, []client.ValueChange{{Name: "partitioning", To: new("bucket(8, key)")}}, changed.Settings)
	require.Nil(t, changed.Data)

	main.Do(http.MethodPost, "/namespaces/db/properties", stack.Object{"updates": stack.Object{"team": ""}}).OK()
	require.Equal(t, []client.ValueChange{{Name: "team", To: new("")}}, lastChange(t, s).Properties)
	main.CreateView("db.v", "SELECT 1")
	require.Contains(t, lastChange(t, s).Settings, client.ValueChange{Name: "sql (spark)", To: new("SELECT 1")})
}

func TestDiffOfData(t *testing.T) {
	s, main := start(t)
	orders := createOrders(t, s, iceberg.Properties{"write.delete.mode": "merge-on-read"})
	appended := lastChange(t, s).Data
	require.Positive(t, appended.Added.Bytes)
	require.Equal(t, &client.DataChange{
		Added: client.FileCounts{DataFiles: 2, Rows: 3, FileRows: 3, Bytes: appended.Added.Bytes}, Partitions: []string{"region=eu", "region=us"}, PartitionCount: 2,
		Rows: &client.RowCounts{Added: 3},
	}, appended)
	require.Equal(t, appended.Added, diff(t, s, client.DiffQuery{From: "main", To: "main~1"})[0].Data.Removed)

	deleteID(t, orders, 1)
	deleted := lastChange(t, s).Data
	require.Equal(t, &client.DataChange{
		Added: client.FileCounts{DeleteFiles: 1, Deletes: 1, Bytes: deleted.Added.Bytes}, Partitions: []string{"region=eu"}, PartitionCount: 1,
		Removed: client.FileCounts{Rows: 1}, Rows: &client.RowCounts{Removed: 1},
	}, deleted)

	main.Append("db.orders")
	require.Contains(t, lastChange(t, s).Problem, ".avro", "a missing file must not hide the change")
}

func TestDiffOfAColumnWithANegativeID(t *testing.T) {
	s, main := start(t, "db.t")
	main.Update("db.t",
		stack.Object{"action": "add-schema", "schema": stack.Object{"type": "struct", "fields": []stack.Object{
			{"id": 1, "name": "id", "type": "long", "required": false}, {"id": -1, "name": "at", "type": "date", "required": false},
		}}},
		stack.Object{"action": "set-current-schema", "schema-id": -1},
	).OK()
	require.Equal(t, []client.ColumnChange{{To: &client.Column{Name: "at", Type: "date"}}}, lastChange(t, s).Columns)
}
