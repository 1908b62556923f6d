package datafile

import (
	"encoding/json"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows"
)

// head returns a file's rows as JSON objects.
func (l *lake) head(meta *metadata.Table, data *manifest.Entry, deletes ...*manifest.Entry) string {
	head, err := l.open(meta).Head(l.ctx, data, deletes, 100, 1<<20)
	require.NoError(l, err)
	rows := make([]map[string]json.RawMessage, len(head.Rows))
	for i, values := range head.Rows {
		rows[i] = map[string]json.RawMessage{}
		for j, field := range meta.CurrentSchema().Fields {
			rows[i][field.Name] = values[j]
		}
	}
	text, err := json.Marshal(rows)
	require.NoError(l, err)
	return string(text)
}

func TestHeadStopsAtItsLimits(t *testing.T) {
	l := newLake(t)
	table, data := l.open(tableWith(flat)), l.write(flat, flatRows)
	first := [][]json.RawMessage{{json.RawMessage("1"), json.RawMessage("2")}}
	head, err := table.Head(l.ctx, data, nil, 1, 100)
	require.NoError(t, err)
	require.Equal(t, rows.Head{Rows: first, Bytes: 2}, head)
	head, err = table.Head(l.ctx, data, nil, 2, 3)
	require.NoError(t, err)
	require.Equal(t, first, head.Rows)
	require.True(t, head.IsTooLarge)
}

func TestHeadShowsVariants(t *testing.T) {
	const rows = `[{"v":{"a":1,"b":["x","y"],"c":true}},{"v":{"a":"no number","b":["q"]}},{"v":{"b":["z"]}},{"v":"text"},{"v":null},{"v":[1,{"a":null}]}]`
	l := newLake(t)
	shredded := arrow.StructOf(
		arrow.Field{Name: "a", Type: arrow.PrimitiveTypes.Int64}, arrow.Field{Name: "b", Type: arrow.ListOf(arrow.BinaryTypes.String)})
	for _, stored := range []arrow.DataType{extensions.NewDefaultVariantType(), extensions.NewShreddedVariantType(shredded)} {
		field := arrow.Field{Name: "v", Type: stored, Nullable: true, Metadata: arrow.MetadataFrom(map[string]string{"PARQUET:field_id": "1"})}
		data := l.writeArrow(arrow.NewSchema([]arrow.Field{field}, nil), rows)
		require.JSONEq(t, rows, l.head(tableWith("1:v:variant"), data))
	}
	require.JSONEq(t, `[{"v":null},{"v":null}]`, l.head(tableWith("3:v:variant"), l.write(flat, flatRows)))
}
