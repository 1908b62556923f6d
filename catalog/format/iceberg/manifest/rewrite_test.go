package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// value is one partition value as some writer spells it in Avro.
type value struct {
	kind string
	raw  any
}

func decimal(size, precision int, raw ...byte) value {
	return value{fmt.Sprintf(`{"type":"fixed","name":"decimal_%d_2","size":%d,"logicalType":"decimal","precision":%d,"scale":2}`, precision, size, precision), raw}
}

const (
	dateType       = `{"type":"int","logicalType":"date"}`
	uuidFixedType  = `{"type":"fixed","name":"uuid_fixed","size":16,"logicalType":"uuid"}`
	uuidStringType = `{"type":"string","logicalType":"uuid"}`
)

var uuidBytes = []byte{0xf7, 0x9c, 0x3e, 0x09, 0x67, 0x7c, 0x4b, 0xbd, 0xa4, 0x79, 0x3f, 0x34, 0x9c, 0xb7, 0x85, 0xe7}

// manifestOf returns a format 1 manifest of one file, with fields that no format has.
func manifestOf(t *testing.T, values ...value) []byte {
	var fields []string
	tuple := record{}
	for i, v := range values {
		name := fmt.Sprint("p", i)
		fields, tuple[name] = append(fields, fmt.Sprintf(`{"name":%q,"field-id":%d,"type":["null",%s],"default":null}`, name, 1000+i, v.kind)), v.raw
	}
	text := `{"type":"record","name":"manifest_entry","fields":[
		{"name":"status","type":"int","field-id":0},
		{"name":"snapshot_id","type":"long","field-id":1},
		{"name":"data_file","field-id":2,"type":{"type":"record","name":"r2","fields":[
			{"name":"file_path","type":"string","field-id":100},
			{"name":"partition","field-id":102,"type":{"type":"record","name":"r102","fields":[` + strings.Join(fields, ",") + `]}},
			{"name":"record_count","type":"long","field-id":103},
			{"name":"file_size_in_bytes","type":"long","field-id":104},
			{"name":"lower_bounds","field-id":125,"default":null,"type":["null",{"type":"array","logicalType":"map","items":
				{"type":"record","name":"k126_v127","fields":[{"name":"key","type":"int","field-id":126},{"name":"value","type":"bytes","field-id":127}]}}]},
			{"name":"later_times","field-id":900,"type":{"type":"array","element-id":901,"items":{"type":"long","logicalType":"timestamp-nanos"}}}]}},
		{"name":"later_note","type":["null","string"],"field-id":902,"default":null}]}`
	l, err := parseLayout([]byte(text))
	require.NoError(t, err)
	schema, err := l.rawSchema()
	require.NoError(t, err)
	data, err := encodeFile(schema, text, map[string][]byte{"writer": []byte("other")}, func(encode func(any) error) error {
		return encode(record{"status": int32(Added), "snapshot_id": int64(7), "later_note": "kept", "data_file": record{
			"file_path": "s3://b/f.parquet", "partition": tuple, "record_count": int64(3), "file_size_in_bytes": int64(40),
			"lower_bounds": []any{record{"key": int32(1), "value": []byte{0xff, 0}}}, "later_times": []any{int64(math.MinInt64), int64(1)},
		}})
	})
	require.NoError(t, err)
	return data
}

func keyOf(t *testing.T, v value) Partition {
	m := &Manifest{AddedFiles: 1}
	in, err := openFile(manifestOf(t, v), parseLayout, only(m.entryFields()...))
	require.NoError(t, err)
	defer in.Close()
	entries, err := decodeEntries(m, in)
	require.NoError(t, err)
	return entries[0].Partition
}

func TestPartitionsAreEqualAcrossWriters(t *testing.T) {
	groups := map[string][]value{
		"decimal": {decimal(4, 9, 0, 0, 4, 0xd2), decimal(8, 18, 0, 0, 0, 0, 0, 0, 4, 0xd2),
			{`{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}`, []byte{4, 0xd2}}},
		"negative decimal": {decimal(2, 4, 0xfb, 0x2e), decimal(4, 9, 0xff, 0xff, 0xfb, 0x2e)},
		"uuid": {{uuidFixedType, uuidBytes}, {`{"type":"fixed","name":"plain","size":16}`, uuidBytes},
			{uuidStringType, "f79c3e09-677c-4bbd-a479-3f349cb785e7"}, {uuidStringType, "F79C3E09-677C-4BBD-A479-3F349CB785E7"}},
		"date":          {{dateType, int32(20513)}, {`"int"`, int32(20513)}, {`"long"`, int64(20513)}},
		"widened float": {{`"float"`, float32(0.1)}, {`"double"`, float64(float32(0.1))}},
		"double":        {{`"double"`, 0.1}},
		"zero":          {{`"float"`, float32(0)}, {`"double"`, 0.0}},
		"negative zero": {{`"float"`, float32(math.Copysign(0, -1))}, {`"double"`, math.Copysign(0, -1)}},
		"NaN":           {{`"float"`, float32(math.NaN())}, {`"double"`, math.Float64frombits(0xfff8000000000123)}},
		"null":          {{`"string"`, nil}, {dateType, nil}},
		"the word null": {{`"string"`, "null"}},
		"empty":         {{`"string"`, ""}},
	}
	seen := map[Partition]string{}
	for name, values := range groups {
		key := keyOf(t, values[0])
		for _, v := range values[1:] {
			require.Equal(t, key, keyOf(t, v), name)
		}
		require.Empty(t, seen[key], name)
		seen[key] = name
	}
}

// onlyEntry returns a manifest's header, its layout, and its one entry.
func onlyEntry(t *testing.T, data []byte) (in source, entry record) {
	in, err := openFile(data, parseLayout, func(layout) {})
	require.NoError(t, err)
	defer in.Close()
	require.NoError(t, in.each(func(position int, raw, _ record) error {
		require.Zero(t, position)
		entry = raw
		return nil
	}))
	return in, entry
}

func TestRewriteKeepsEveryValue(t *testing.T) {
	original := manifestOf(t,
		value{`"boolean"`, true}, value{`"int"`, int32(math.MinInt32)}, value{`"long"`, int64(math.MaxInt64)},
		value{`"float"`, float32(math.Copysign(0, -1))}, value{`"double"`, math.Float64frombits(0x7ff8000000000123)},
		decimal(4, 9, 0xff, 0xff, 0xfb, 0x2e), value{`"decimal_9_2"`, []byte{0, 0, 0, 1}}, value{dateType, int32(-719162)},
		value{`{"type":"long","logicalType":"time-micros"}`, int64(86399999999)},
		value{`{"type":"long","logicalType":"timestamp-micros","adjust-to-utc":false}`, int64(math.MaxInt64)},
		value{`{"type":"long","logicalType":"timestamp-nanos","adjust-to-utc":true}`, int64(-1)},
		value{`"string"`, "é\x00/"}, value{uuidFixedType, uuidBytes}, value{uuidStringType, "F79C3E09-677C-4BBD-A479-3F349CB785E7"},
		value{`{"type":"fixed","name":"fixed_2","size":2}`, []byte{0, 0xff}}, value{`"bytes"`, []byte{}}, value{`"string"`, nil})
	before, want := onlyEntry(t, original)
	for version := 1; version <= 3; version++ {
		w := NewWorkspace(nil)
		w.unwritten["m.avro"] = original
		b := w.NewBuilder("folder", version, &metadata.Snapshot{ID: 8, SequenceNumber: int64(version - 1)}, 0)
		require.NoError(t, b.Rewrite(t.Context(), &Manifest{Path: "m.avro", AddedFiles: 1}, func(e *Entry) (*Entry, Status) { return e, Added }))
		after, got := onlyEntry(t, w.unwritten[b.list[0].Path])
		require.Equal(t, "other", string(after.Metadata()["writer"]))
		require.Equal(t, int64(8), got["snapshot_id"])
		require.Subset(t, fieldsOf(after.layout.dataFile()), fieldsOf(before.layout.dataFile()), "field ids and logical types stay")

		// Under the old schema, with the fields that a rewrite stamps set aside, the bytes are the same.
		file := got["data_file"].(record)
		maps.DeleteFunc(file, func(name string, _ any) bool { return findField(before.layout.dataFile(), name) == nil })
		maps.DeleteFunc(got, func(name string, _ any) bool { return findField(before.layout, name) == nil })
		got["snapshot_id"] = want["snapshot_id"]
		schema, err := before.layout.rawSchema()
		require.NoError(t, err)
		wantBytes, err := schema.Encode(want)
		require.NoError(t, err)
		gotBytes, err := schema.Encode(got)
		require.NoError(t, err)
		require.Equal(t, wantBytes, gotBytes)
	}
}

func TestListsSurviveRewriting(t *testing.T) {
	list := List{
		{Path: "a", Length: 1, Sequence: 5, MinSequence: 2, SnapshotID: 7, AddedFiles: 1, AddedRows: 3, FirstRowID: new(int64(0)), Partitions: &[]iceberg.FieldSummary{}},
		{Path: "b", Content: 1, SpecID: 2, ExistingFiles: 1, ExistingRows: 2, Partitions: &[]iceberg.FieldSummary{
			{ContainsNull: true}, {ContainsNaN: new(false), LowerBound: &[]byte{}, UpperBound: &[]byte{0xff}}}},
	}
	data, err := encodeList(list, 3, &metadata.Snapshot{ID: 7, SequenceNumber: 5, FirstRowID: new(int64(0))})
	require.NoError(t, err)
	got, err := decodeList(data)
	require.NoError(t, err)
	wantText, err := json.Marshal(list)
	require.NoError(t, err)
	gotText, err := json.Marshal(got)
	require.NoError(t, err)
	require.JSONEq(t, string(wantText), string(gotText))
}
