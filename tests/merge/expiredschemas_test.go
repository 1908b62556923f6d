package merge_test

import (
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func (c cells) withColumn(name string) {
	c.Alter(func(u *table.UpdateSchema) {
		u.AddColumn([]string{name}, iceberg.PrimitiveTypes.String, "", false, nil)
	})
}

// withoutColumn returns the commit that drops it.
func (c cells) withoutColumn(name string) string {
	c.Alter(func(u *table.UpdateSchema) { u.DeleteColumn([]string{name}) })
	return c.server.Head(c.branch).ID
}

func TestAColumnWhoseSchemasExpiredShowsInNoOther(t *testing.T) {
	main := emptyCells(t, serverWithNamespace(t), "t", "tarn.merge.key", "id")
	main.insert("1 p a b")
	dev := main.fork("dev")
	dev.withColumn("secret")
	dev.Append(`{"id":2,"part":"p","a":"a","b":"b","secret":"s"}`)
	written := dev.Load().CurrentSnapshot().SnapshotID
	dev.withoutColumn("secret")
	dev.insert("3 p a b")
	dev.rest().Update(dev.table, stack.Object{"action": "remove-snapshots", "snapshot-ids": []int64{written}})
	dev.rest().Update(dev.table, stack.Object{"action": "remove-schemas", "schema-ids": []int{1}})
	require.Len(t, dev.Load().Metadata().Schemas(), 1)
	main.withColumn("note")
	main.Append(`{"id":4,"part":"p","a":"a","b":"b","note":"n"}`)

	query := client.RowDiffQuery{From: dev.branch, To: main.branch, Table: main.table, Limit: 1}
	diff, err := main.server.API.DiffRows(t.Context(), query)
	require.NoError(t, err)
	require.JSONEq(t, "null", string(diff.Rows[0].Before["note"]))
	main.merges(dev, asItIs, "1 p a b", "2 p a b", "3 p a b", "4 p a b")
	require.ElementsMatch(t, []string{"1 NULL", "2 NULL", "3 NULL", "4 n"}, main.Read("id", "note"))

	dev.Delete(2)
	main.merges(dev, asItIs, "1 p a b", "3 p a b", "4 p a b")
	dev.merges(main, asItIs, "1 p a b", "3 p a b", "4 p a b")
}

func TestAColumnIsNotTakenForANamesakeWhoseSchemasExpired(t *testing.T) {
	main := emptyCells(t, serverWithNamespace(t), "t", "tarn.merge.key", "id")
	main.insert("1 p a old", "2 p a old")
	first := main.Load().CurrentSnapshot().SnapshotID
	before := main.fork("before")
	main.withoutColumn("b")
	main.withColumn("b")
	main.insert("3 p a new", "4 p a new")
	after := main.fork("after")
	main.insert("5 p a new")
	main.rest().Update(main.table, stack.Object{"action": "remove-snapshots", "snapshot-ids": []int64{first}})
	main.rest().Update(main.table, stack.Object{"action": "remove-schemas", "schema-ids": []int{0, 1}})
	before.Delete(1)
	after.Delete(3)

	main.conflicts(before, asItIs, "may mean different columns by b")
	main.merges(after, asItIs, "1 p a NULL", "2 p a NULL", "4 p a new", "5 p a new")
}
