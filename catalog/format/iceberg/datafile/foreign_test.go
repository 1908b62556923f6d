package datafile

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// mapped returns a table whose name mapping has the names of its first schema.
func (l *lake) mapped(schemas ...string) *metadata.Table {
	meta := tableWith(schemas...)
	mapping, err := json.Marshal(l.icebergSchema(meta.Schemas[0]).NameMapping())
	require.NoError(l, err)
	meta.Properties[datatype.NameMappingProperty] = string(mapping)
	return meta
}

func TestNameMapping(t *testing.T) {
	l := newLake(t)
	data := l.writeArrow(l.arrowSchema(schemaOf(nested), false), nestedRows)
	require.Empty(t, l.misread(l.mapped(nested), data))

	renamed := l.mapped(nested, "1:l:list( 2:element:struct( 3:w:long ) )")
	require.Equal(t, "the column l.element.w was renamed from x", l.misread(renamed, data))
	require.JSONEq(t, `[{"l":[{"w":1},null,{"w":null}]},{"l":[]},{"l":null}]`, l.rewrite(renamed, data))

	data = l.writeArrow(l.arrowSchema(schemaOf(flat), false), flatRows)
	unmapped := l.mapped("1:a:int", flat)
	require.Equal(t, "the column b has the name of a stored column that has no field id", l.misread(unmapped, data))
	require.JSONEq(t, `[{"a":1,"b":null},{"a":null,"b":null}]`, l.rewrite(unmapped, data))

	for reason, meta := range map[string]*metadata.Table{"the columns have no field ids and the table has no name mapping": tableWith("1:b:int 2:a:int"), "only in another case": l.mapped("1:A:int")} {
		require.Contains(t, l.misread(meta, data), reason)
		requireRefusal(l, reason, meta, data)
	}
	require.JSONEq(t, flatRows, l.rewrite(tableWith(flat), data), "by position and by name come to the same")
	broken := tableWith(flat)
	broken.Properties[datatype.NameMappingProperty] = "{"
	requireRefusal(l, "is no name mapping", broken, data)
}

func TestForeignTypes(t *testing.T) {
	l := newLake(t)
	for _, c := range []struct {
		stored                         arrow.DataType
		int96                          bool
		value, primitive, reason, want string
	}{
		{arrow.FixedWidthTypes.Timestamp_ns, true, `"2001-02-03T04:05:06.000007Z"`, "timestamptz", "", `"2001-02-03T04:05:06.000007Z"`},
		{arrow.FixedWidthTypes.Timestamp_ms, false, `"1969-02-03T04:05:06.007Z"`, "timestamptz", "", `"1969-02-03T04:05:06.007Z"`},
		{arrow.FixedWidthTypes.Timestamp_ns, false, `"1969-12-31T23:59:59.999999999Z"`, "timestamptz", "the column v is stored as timestamp_ns", `"1969-12-31T23:59:59.999999Z"`},
		{arrow.FixedWidthTypes.Time32ms, false, `"01:02:03.004"`, "time", "the column v is stored as a time in milliseconds", `"01:02:03.004"`},
		{arrow.PrimitiveTypes.Int8, false, `-3`, "int", "", `-3`},
		{arrow.PrimitiveTypes.Uint32, false, `4294967295`, "long", "the column v is stored as an unsigned int", `4294967295`},
		{arrow.BinaryTypes.Binary, false, `"YQ=="`, "string", "", `"a"`},
	} {
		data := l.writeArrow(arrow.NewSchema([]arrow.Field{{Name: "v", Type: c.stored}}, nil), `[{"v":`+c.value+`}]`, pqarrow.WithDeprecatedInt96Timestamps(c.int96))
		meta := l.mapped("1:v:" + c.primitive)
		require.Equal(t, c.reason, l.misread(meta, data))
		require.JSONEq(t, `[{"v":`+c.want+`}]`, l.rewrite(meta, data))
	}
}

// writeLevels stores a file whose columns are all ints with the same cells.
func (l *lake) writeLevels(field schema.Node, rows int64, values []int32, defs, reps []int16) *manifest.Entry {
	var buf bytes.Buffer
	w := file.NewParquetWriter(&buf, schema.MustGroup(schema.NewGroupNode("root", parquet.Repetitions.Required, schema.FieldList{field}, noID)))
	group, err := w.AppendRowGroupChecked()
	require.NoError(l, err)
	for range w.NumColumns() {
		column, err := group.NextColumn()
		require.NoError(l, err)
		ints, ok := column.(*file.Int32ColumnChunkWriter)
		require.True(l, ok)
		_, err = ints.WriteBatch(values, defs, reps)
		require.NoError(l, err)
	}
	require.NoError(l, w.Close())
	return l.store(buf.Bytes(), rows)
}

func TestListsAndMapsOfOlderWriters(t *testing.T) {
	l := newLake(t)
	optional, repeated := parquet.Repetitions.Optional, parquet.Repetitions.Repeated
	wrap := func(as schema.ConvertedType, entry schema.Node) schema.Node {
		return schema.MustGroup(schema.NewGroupNodeConverted("v", optional, schema.FieldList{entry}, as, noID))
	}
	group := func(name string, fields ...schema.Node) schema.Node {
		return schema.MustGroup(schema.NewGroupNode(name, repeated, fields, noID))
	}
	values, defs, reps := []int32{1, 2}, []int16{2, 2, 1, 0}, []int16{0, 1, 0, 0}

	ints := l.mapped("1:v:list( 2:element:int )")
	data := l.writeLevels(wrap(schema.ConvertedTypes.List, schema.NewInt32Node("array", repeated, noID)), 3, values, defs, reps)
	require.JSONEq(t, `[{"v":[1,2]},{"v":[]},{"v":null}]`, l.rewrite(ints, data))

	data = l.writeLevels(wrap(schema.ConvertedTypes.List, group("array", schema.NewInt32Node("x", parquet.Repetitions.Required, noID))), 3, values, defs, reps)
	require.JSONEq(t, `[{"v":[{"x":1},{"x":2}]},{"v":[]},{"v":null}]`, l.rewrite(l.mapped("1:v:list( 2:element:struct( 3:x:int ) )"), data))

	data = l.writeLevels(schema.NewInt32Node("v", repeated, noID), 1, values, []int16{1, 1}, []int16{0, 1})
	requireRefusal(l, "a repeated field outside a list", ints, data)

	pairs := l.mapped("1:v:map( 2:key!:int 3:value:int )")
	optionalKeys := wrap(schema.ConvertedTypes.MapKeyValue, group("map", schema.NewInt32Node("k", optional, noID), schema.NewInt32Node("v", optional, noID)))
	require.JSONEq(t, `[{"v":[{"key":1,"value":1}]}]`, l.rewrite(pairs, l.writeLevels(optionalKeys, 1, []int32{1}, []int16{3}, []int16{0})))
	requireRefusal(l, "a null for the key", pairs, l.writeLevels(optionalKeys, 1, nil, []int16{2}, []int16{0}))
}
