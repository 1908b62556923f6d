package rowmerge_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// record is a row as a file has it: the cells that are not null, by field id. Every column is a long or a string.
type record map[int]string

func isLong(field iceberg.NestedField) bool { return field.Type.Equals(iceberg.PrimitiveTypes.Int64) }

func number(text string) int64 {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		panic(err)
	}
	return n
}

func parquetSchema(fields []iceberg.NestedField) *schema.GroupNode {
	var nodes schema.FieldList
	for _, field := range fields {
		repetition := parquet.Repetitions.Optional
		if field.Required {
			repetition = parquet.Repetitions.Required
		}
		if isLong(field) {
			nodes = append(nodes, schema.NewInt64Node(field.Name, repetition, int32(field.ID)))
			continue
		}
		nodes = append(nodes, schema.MustPrimitive(schema.NewPrimitiveNodeLogical(
			field.Name, repetition, schema.StringLogicalType{}, parquet.Types.ByteArray, -1, int32(field.ID))))
	}
	return schema.MustGroup(schema.NewGroupNode("table", parquet.Repetitions.Required, nodes, -1))
}

func writeParquet(tb testing.TB, path string, fields []iceberg.NestedField, records []record) (size int64) {
	var data bytes.Buffer
	properties := parquet.NewWriterProperties(parquet.WithDictionaryDefault(false), parquet.WithDataPageSize(1024))
	writer := file.NewParquetWriter(&data, parquetSchema(fields), file.WithWriterProps(properties))
	group, err := writer.AppendRowGroupChecked()
	require.NoError(tb, err)
	for _, field := range fields {
		var longs []int64
		var strings []parquet.ByteArray
		levels := make([]int16, len(records))
		for i, r := range records {
			value, isSet := r[field.ID]
			if !isSet {
				continue
			}
			levels[i] = 1
			if isLong(field) {
				longs = append(longs, number(value))
			} else {
				strings = append(strings, parquet.ByteArray(value))
			}
		}
		column, err := group.NextColumn()
		require.NoError(tb, err)
		if isLong(field) {
			_, err = column.(*file.Int64ColumnChunkWriter).WriteBatch(longs, levels, nil)
		} else {
			_, err = column.(*file.ByteArrayColumnChunkWriter).WriteBatch(strings, levels, nil)
		}
		require.NoError(tb, err)
	}
	require.NoError(tb, writer.Close())
	require.NoError(tb, stack.WriteFile(path, data.Bytes()))
	return int64(data.Len())
}

func contentsOf(tb testing.TB, path string) *bytes.Reader {
	data, err := os.ReadFile(stack.LocalPath(path))
	require.NoError(tb, err)
	return bytes.NewReader(data)
}

func readParquet(tb testing.TB, path string) (records []record) {
	reader, err := file.NewParquetReader(contentsOf(tb, path))
	require.NoError(tb, err)
	for g := range reader.NumRowGroups() {
		group := reader.RowGroup(g)
		own := make([]record, group.NumRows())
		for i := range own {
			own[i] = record{}
		}
		for c := range group.NumColumns() {
			column, err := group.Column(c)
			require.NoError(tb, err)
			values, levels := readColumn(tb, column, group.NumRows())
			for i, level := range levels {
				if level == column.Descriptor().MaxDefinitionLevel() {
					own[i][int(column.Descriptor().SchemaNode().FieldID())], values = values[0], values[1:]
				}
			}
		}
		records = append(records, own...)
	}
	return records
}

func readColumn(tb testing.TB, column file.ColumnChunkReader, rows int64) (values []string, levels []int16) {
	levels = make([]int16, rows)
	if longs, ok := column.(*file.Int64ColumnChunkReader); ok {
		batch := make([]int64, rows)
		_, count, err := longs.ReadBatch(rows, batch, levels, nil)
		require.NoError(tb, err)
		for _, value := range batch[:count] {
			values = append(values, strconv.FormatInt(value, 10))
		}
		return values, levels
	}
	batch := make([]parquet.ByteArray, rows)
	_, count, err := column.(*file.ByteArrayColumnChunkReader).ReadBatch(rows, batch, levels, nil)
	require.NoError(tb, err)
	for _, value := range batch[:count] {
		values = append(values, string(value))
	}
	return values, levels
}

// withStatistics adds the counts and bounds that Tarn prunes by.
func withStatistics(builder *iceberg.DataFileBuilder, fields []iceberg.NestedField, records []record) iceberg.DataFile {
	counts, nulls := map[int]int64{}, map[int]int64{}
	lower, upper := map[int][]byte{}, map[int][]byte{}
	for _, field := range fields {
		var values []string
		for _, r := range records {
			if value, isSet := r[field.ID]; isSet {
				values = append(values, value)
			}
		}
		counts[field.ID], nulls[field.ID] = int64(len(records)), int64(len(records)-len(values))
		switch {
		case len(values) == 0:
		case isLong(field):
			slices.SortFunc(values, func(a, b string) int { return cmp.Compare(number(a), number(b)) })
			lower[field.ID] = binary.LittleEndian.AppendUint64(nil, uint64(number(values[0])))
			upper[field.ID] = binary.LittleEndian.AppendUint64(nil, uint64(number(values[len(values)-1])))
		default:
			lower[field.ID], upper[field.ID] = []byte(slices.Min(values)), []byte(slices.Max(values))
		}
	}
	return builder.ValueCounts(counts).NullValueCounts(nulls).LowerBoundValues(lower).UpperBoundValues(upper).Build()
}
