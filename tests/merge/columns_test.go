package merge_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
)

// appendRow adds a row that has these values, and no others, in its further columns.
func (b *branch) appendRow(id int, values row) string {
	b.tb.Helper()
	values["id"], values["part"], values["key"] = id, partOf(id), id%10
	return b.change(func(t *table.Table, txn *table.Transaction) error {
		batch := batchOf(b.tb, t.Schema(), []row{values})
		return txn.AppendTable(b.tb.Context(), array.NewTableFromRecords(batch.Schema(), []arrow.RecordBatch{batch}), 100, nil)
	})
}

func (b *branch) addField(kind iceberg.Type, path ...string) string {
	return b.alter(func(u *table.UpdateSchema) { u.AddColumn(path, kind, "", false, nil) })
}

func TestNoColumnGoesWithValuesThatNobodySaw(t *testing.T) {
	const lost = "wrote values to the column c1"
	text := iceberg.PrimitiveTypes.String
	address := &iceberg.StructType{FieldList: []iceberg.NestedField{{ID: 1, Name: "city", Type: text}}}
	runScenarios(t, []scenario{
		{"reverting the column", allFormats, func(t *testing.T, main, _ *branch) {
			column := main.addColumn("c1")
			rows := main.append(4)
			main.refuses(main.revert(column), lost)
			require.Equal(t, "c1", main.read()[4]["c1"])

			main.gives(main.revert(rows), 1, 2, 3, 101, 102)
			main.gives(main.revert(column), 1, 2, 3, 101, 102)
			require.Len(t, main.columns(), 3)
		}},
		{"reverting a column that stayed empty", formatTwo, func(t *testing.T, main, _ *branch) {
			column := main.addColumn("c1")
			main.appendRow(4, row{})
			main.compact("a")
			main.gives(main.revert(column), 1, 2, 3, 4, 101, 102)
			require.Len(t, main.columns(), 3)
		}},
		{"reverting a column without statistics", formatTwo, func(_ *testing.T, main, _ *branch) {
			main.set("write.metadata.metrics.default", "none")
			column := main.addColumn("c1")
			main.append(4)
			main.refuses(main.revert(column), lost)
		}},
		{"reverting a nested field", formatTwo, func(t *testing.T, main, _ *branch) {
			main.addField(address, "address")
			zip, street := main.addField(text, "address", "zip"), main.addField(text, "address", "street")
			main.appendRow(4, row{"address": row{"city": "Oslo", "zip": "0150"}})
			main.refuses(main.revert(zip), "wrote values to the column address.zip")
			require.Empty(t, main.revert(street).conflict)
		}},
		{"reverting a list", formatTwo, func(_ *testing.T, main, _ *branch) {
			column := main.addField(&iceberg.ListType{ElementID: 1, Element: text}, "c1")
			main.appendRow(4, row{"c1": []any{nil, "one null, as many as there are rows"}})
			main.refuses(main.revert(column), lost)
		}},
		{"one side drops what the other filled", allFormats, func(_ *testing.T, main, _ *branch) {
			main.addColumn("c1")
			dev := main.fork(main.name + "x")
			drop, rows := dev.dropColumn("c1"), main.append(4)
			main.refuses(main.merge(dev), lost)
			dev.refuses(dev.merge(main), lost)
			main.refuses(main.pick(drop), lost)
			dev.refuses(dev.pick(rows), lost)

			main.dropColumn("c1")
			dev.gives(dev.merge(main), 1, 2, 3, 4, 101, 102)
		}},
		{"a compaction writes no new values", formatTwo, func(t *testing.T, main, _ *branch) {
			main.addColumn("c1")
			main.append(4)
			dev := main.fork(main.name + "x")
			dev.dropColumn("c1")
			main.compact("a")
			main.gives(main.merge(dev), 1, 2, 3, 4, 101, 102)
			require.Len(t, main.columns(), 3)
		}},
		{"nor does a rewrite, or a file that lacks the column", formatTwo, func(_ *testing.T, main, dev *branch) {
			main.addColumn("c1")
			main.append(4, 5)
			dropper := main.fork(main.name + "x")
			dropper.dropColumn("c1")
			main.delete(copyOnWrite, 4)
			dev.append(6)
			main.gives(main.merge(dev), 1, 2, 3, 5, 6, 101, 102)
			main.gives(main.merge(dropper), 1, 2, 3, 5, 6, 101, 102)
		}},
		{"rows come back after their column was dropped", formatTwo, func(_ *testing.T, main, _ *branch) {
			main.addColumn("c1")
			main.append(4)
			deletion := main.delete(copyOnWrite, 4)
			main.dropColumn("c1")
			main.gives(main.revert(deletion), 1, 2, 3, 4, 101, 102)
		}},
	})
}
