package readers

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const mappingProperty = "schema.name-mapping.default"

// habits are the ways in which a writer differs from the usual.
type habits struct {
	// name is the string column's, avroName its name in manifests, and storedName in data files.
	name, avroName, storedName string
	// storedValue is what data files have in that column, in place of their partition's value.
	storedValue                   string
	omitsPartitions, omitsIDs     bool
	mapping                       string
	hasInt96, hasDefault          bool
	allNullable, hasOddDefaults   bool
	hasOtherNames, reversesFields bool
	omitsList, omitsCounts        bool
	quotesIDs                     bool
	// format is what manifests say of the data files, which are always Parquet.
	format string
}

func (h habits) column() string { return cmp.Or(h.name, "region") }

func (h habits) version() int {
	if h.omitsList || h.omitsCounts {
		return 1
	}
	return 2
}

var stillValid = time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)

// storedColumn is a Parquet column, and a function that writes one row of it.
type storedColumn struct {
	node  schema.Node
	write func(w file.ColumnChunkWriter, id int) error
}

func columnOf[T any](
	l *lake, fieldID int32, name string, physical parquet.Type, logical schema.LogicalType, value func(id int) T,
) storedColumn {
	if l.omitsIDs {
		fieldID = -1
	}
	node, err := schema.NewPrimitiveNodeLogical(name, parquet.Repetitions.Optional, logical, physical, -1, fieldID)
	require.NoError(l.t, err)
	type batchWriter interface {
		WriteBatch(values []T, defs, reps []int16) (int64, error)
	}
	return storedColumn{node, func(w file.ColumnChunkWriter, id int) error {
		_, err := w.(batchWriter).WriteBatch([]T{value(id)}, []int16{1}, nil)
		return err
	}}
}

func int96Of(int) (stamp parquet.Int96) {
	const julianUnixDays = 2_440_588
	binary.LittleEndian.PutUint32(stamp[8:], uint32(stillValid.Unix()/86_400+julianUnixDays))
	return stamp
}

func (l *lake) storedColumns(partition string) []storedColumn {
	plain, types := schema.NoLogicalType{}, parquet.Types
	columns := []storedColumn{columnOf(l, 1, "id", types.Int64, plain, func(id int) int64 { return int64(id) })}
	switch {
	case l.hasInt96:
		columns = append(columns, columnOf(l, 2, "until", types.Int96, plain, int96Of))
	case !l.hasDefault:
		micros, value := schema.NewTimestampLogicalType(true, schema.TimeUnitMicros), stillValid.UnixMicro()
		columns = append(columns, columnOf(l, 2, "until", types.Int64, micros, func(int) int64 { return value }))
	}
	if l.omitsPartitions {
		return columns
	}
	name, text := cmp.Or(l.storedName, l.column()), parquet.ByteArray(cmp.Or(l.storedValue, partition))
	return append(columns,
		columnOf(l, 3, "size", types.Int32, plain, func(int) int32 { return 7 }),
		columnOf(l, 4, name, types.ByteArray, schema.StringLogicalType{}, func(int) parquet.ByteArray { return text }))
}

func (l *lake) writeData(partition string, ids []int) (location string, size int) {
	columns := l.storedColumns(partition)
	var nodes schema.FieldList
	for _, column := range columns {
		nodes = append(nodes, column.node)
	}
	var data bytes.Buffer
	w := file.NewParquetWriter(&data, schema.MustGroup(schema.NewGroupNode("t", parquet.Repetitions.Required, nodes, -1)))
	group, err := w.AppendRowGroupChecked()
	require.NoError(l.t, err)
	for _, column := range columns {
		chunk, err := group.NextColumn()
		require.NoError(l.t, err)
		for _, id := range ids {
			require.NoError(l.t, column.write(chunk, id))
		}
	}
	require.NoError(l.t, w.Close())
	return l.store("data", ".parquet", data.Bytes()), data.Len()
}

// field is a field of an Avro record, with its value.
type field struct {
	id          int
	name        string
	kind, value any
}

// otherNames are those that releases of PyIceberg and of Iceberg's Java library have written.
var otherNames = map[string]string{
	"sequence_number": "data_sequence_number", "added_files_count": "added_data_files_count",
	"existing_files_count": "existing_data_files_count", "deleted_files_count": "deleted_data_files_count",
}

// record returns the Avro type and the value of some fields.
func (l *lake) record(name string, fields ...field) (kind, value object) {
	var types []object
	value = object{}
	for _, f := range fields {
		if l.hasOtherNames {
			f.name = cmp.Or(otherNames[f.name], f.name)
		}
		described := object{"field-id": f.id, "name": f.name, "type": f.kind}
		if l.quotesIDs {
			described["field-id"] = fmt.Sprint(f.id)
		}
		if l.allNullable || f.value == nil {
			described["type"] = []any{"null", f.kind}
		}
		types, value[f.name] = append(types, described), f.value
	}
	if l.reversesFields {
		slices.Reverse(types)
	}
	return object{"type": "record", "name": name, "fields": types}, value
}

// pairs returns a field that maps the ids of columns to values.
func (l *lake) pairs(id int, name, valueType string, values map[int]any) field {
	var kind object
	var list []any
	for key, value := range values {
		var pair object
		kind, pair = l.record(name+"_pair", field{id + 1000, "key", "int", key}, field{id + 2000, "value", valueType, value})
		list = append(list, pair)
	}
	return field{id, name, object{"type": "array", "logicalType": "map", "items": kind}, list}
}

// statistics describe the file as it is stored.
func (l *lake) statistics(partition string) []field {
	nulls := map[int]any{1: int64(0)}
	if l.omitsPartitions {
		return []field{l.pairs(110, "null_value_counts", "long", nulls)}
	}
	nulls[4] = int64(0)
	lower := []byte(cmp.Or(l.storedValue, partition))
	upper := lower
	if len(lower) > 16 { // as Iceberg's default, truncate(16)
		lower = lower[:16]
		upper = slices.Clone(lower)
		upper[15]++
	}
	return []field{
		l.pairs(110, "null_value_counts", "long", nulls),
		l.pairs(125, "lower_bounds", "bytes", map[int]any{4: lower}),
		l.pairs(128, "upper_bounds", "bytes", map[int]any{4: upper}),
	}
}

// writeManifest writes a data file and its manifest, and returns the manifest's row for a list, by the spec's names.
func (l *lake) writeManifest(snapshot *stack.Snapshot, partition string, ids []int) object {
	location, size := l.writeData(partition, ids)
	l.dataFiles = append(l.dataFiles, location)
	return l.listFile(snapshot, partition, location, len(ids), size)
}

// listFile writes a manifest for a data file that exists.
func (l *lake) listFile(snapshot *stack.Snapshot, partition, location string, rows, size int) object {
	tupleType, tuple := l.record("r102",
		field{1000, "size", "int", 7}, field{1001, cmp.Or(l.avroName, l.column()), "string", partition})
	fileType, dataFile := l.record("r2", append([]field{
		{100, "file_path", "string", location}, {101, "file_format", "string", cmp.Or(l.format, "PARQUET")},
		{102, "partition", tupleType, tuple}, {103, "record_count", "long", rows},
		{104, "file_size_in_bytes", "long", size},
	}, l.statistics(partition)...)...)
	fields := []field{{0, "status", "int", 1}}
	if !l.allNullable {
		fields = append(fields, field{1, "snapshot_id", "long", snapshot.ID})
	}
	if l.hasOtherNames {
		fields = append(fields, field{3, "sequence_number", "long", nil})
	}
	kind, entry := l.record("manifest_entry", append(fields, field{2, "data_file", fileType, dataFile})...)
	data := l.encode(kind, entry)
	return object{
		"path": l.store("metadata", ".avro", data), "length": len(data), "rows": rows,
		"snapshot": snapshot.ID, "sequence": snapshot.SequenceNumber,
	}
}

func (l *lake) writeList(commit stack.Commit, manifests []object) {
	if l.omitsList {
		var paths []any
		for _, m := range manifests {
			paths = append(paths, m["path"])
		}
		s := commit.Snapshot
		snapshot := object{"snapshot-id": s.ID, "timestamp-ms": s.TimestampMS, "summary": s.Summary, "manifests": paths}
		if s.Parent != nil {
			snapshot["parent-snapshot-id"] = *s.Parent
		}
		commit.Updates[0]["snapshot"] = snapshot
		return
	}
	var kind object
	rows := make([]object, len(manifests))
	for i, m := range manifests {
		kind, rows[i] = l.record("manifest_file", l.listFields(m)...)
	}
	require.NoError(l.t, stack.WriteFile(commit.Snapshot.ManifestList, l.encode(kind, rows...)))
}

func (l *lake) listFields(m object) []field {
	fields := []field{
		{500, "manifest_path", "string", m["path"]}, {501, "manifest_length", "long", m["length"]},
		{502, "partition_spec_id", "int", 0}, {503, "added_snapshot_id", "long", m["snapshot"]},
	}
	if l.omitsCounts {
		return append(fields, field{504, "added_files_count", "int", nil})
	}
	return append(fields, []field{
		{517, "content", "int", 0}, {515, "sequence_number", "long", m["sequence"]},
		{516, "min_sequence_number", "long", m["sequence"]}, {504, "added_files_count", "int", 1},
		{505, "existing_files_count", "int", 0}, {506, "deleted_files_count", "int", 0},
		{512, "added_rows_count", "long", m["rows"]}, {513, "existing_rows_count", "long", 0},
		{514, "deleted_rows_count", "long", 0},
	}...)
}

func (l *lake) encode(kind object, records ...object) []byte {
	text, err := json.Marshal(kind)
	require.NoError(l.t, err)
	parsed, err := avro.Parse(string(text), avro.WithLaxNames(nil))
	require.NoError(l.t, err)
	if l.hasOddDefaults {
		text = bytes.ReplaceAll(text, []byte(`"field-id"`), []byte(`"default":null,"field-id"`))
	}
	var data bytes.Buffer
	w, err := ocf.NewWriter(&data, parsed, ocf.WithSchema(string(text)))
	require.NoError(l.t, err)
	for _, record := range records {
		require.NoError(l.t, w.Encode(record))
	}
	require.NoError(l.t, w.Close())
	return data.Bytes()
}
