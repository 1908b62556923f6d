package deltalog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

const rowsPerCheckpointGroup = 1 << 16

// CheckpointName returns the name of a version's checkpoint in one file, which every reader knows.
func CheckpointName(version int64) string {
	return fmt.Sprintf("%s%020d.checkpoint.parquet", LogFolder, version)
}

// Hint returns the LastCheckpoint that leads to this state's checkpoint.
func (s *State) Hint() []byte {
	const protocolAndMetadata = 2
	rows := protocolAndMetadata + len(s.txns) + len(s.domains) + len(s.Files) + len(s.tombstones)
	return fmt.Appendf(nil, `{"version":%d,"size":%d}`+"\n", s.Version, rows)
}

// CheckRewritable refuses a table whose actions may hold more than Checkpoint knows of.
func (s *State) CheckRewritable() error { return s.Protocol.checkWritable() }

// Checkpoint returns the state as Parquet.
func (s *State) Checkpoint() ([]byte, error) {
	var file bytes.Buffer
	properties := parquet.NewWriterProperties(
		parquet.WithCompression(compress.Codecs.Snappy), parquet.WithDictionaryDefault(false))
	schema := checkpointSchema()
	writer, err := pqarrow.NewFileWriter(schema, &file, properties, pqarrow.DefaultWriterProps())
	if err != nil {
		return nil, err
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for rows := range slices.Chunk(s.checkpointRows(), rowsPerCheckpointGroup) {
		for _, row := range rows {
			if err := row.appendTo(builder); err != nil {
				return nil, unreadable("a %s action does not fit a checkpoint: %v", row.kind, err)
			}
		}
		if err := writer.Write(builder.NewRecordBatch()); err != nil {
			return nil, err
		}
	}
	err = writer.Close()
	return file.Bytes(), err
}

type checkpointRow struct {
	kind   string
	action any
}

func (s *State) checkpointRows() []checkpointRow {
	rows := []checkpointRow{{"protocol", s.Protocol}, {"metaData", filled(s.Metadata)}}
	for _, app := range slices.Sorted(maps.Keys(s.txns)) {
		rows = append(rows, checkpointRow{"txn", s.txns[app]})
	}
	for _, name := range slices.Sorted(maps.Keys(s.domains)) {
		rows = append(rows, checkpointRow{"domainMetadata", s.domains[name]})
	}
	for _, key := range slices.Sorted(maps.Keys(s.Files)) {
		rows = append(rows, checkpointRow{"add", s.Files[key].raw})
	}
	for _, key := range slices.Sorted(maps.Keys(s.tombstones)) {
		rows = append(rows, checkpointRow{"remove", s.tombstones[key].raw})
	}
	return rows
}

func (row checkpointRow) appendTo(builder *array.RecordBuilder) error {
	text, err := json.Marshal(row.action)
	if err != nil {
		return err
	}
	var fields map[string]any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&fields); err != nil {
		return err
	}
	fields["dataChange"] = false
	for i, column := range builder.Schema().Fields() {
		if column.Name != row.kind {
			builder.Field(i).AppendNull()
		} else if err := appendValue(builder.Field(i), fields); err != nil {
			return err
		}
	}
	return nil
}

// appendValue is the inverse of valueAt.
func appendValue(builder array.Builder, value any) (err error) {
	if value == nil {
		builder.AppendNull()
		return nil
	}
	object, _ := value.(map[string]any)
	switch typed := builder.(type) {
	case *array.StructBuilder:
		typed.Append(true)
		for i, field := range typed.Type().(*arrow.StructType).Fields() {
			err = errors.Join(err, appendValue(typed.FieldBuilder(i), object[field.Name]))
		}
	case *array.MapBuilder:
		typed.Append(true)
		for _, key := range slices.Sorted(maps.Keys(object)) {
			err = errors.Join(err, appendValue(typed.KeyBuilder(), key), appendValue(typed.ItemBuilder(), object[key]))
		}
	case *array.ListBuilder:
		typed.Append(true)
		list, _ := value.([]any)
		for _, element := range list {
			err = errors.Join(err, appendValue(typed.ValueBuilder(), element))
		}
	case *array.StringBuilder:
		typed.Append(fmt.Sprint(value))
	default:
		err = builder.AppendValueFromString(fmt.Sprint(value))
	}
	return err
}

func checkpointSchema() *arrow.Schema {
	field := func(name string, kind arrow.DataType) arrow.Field {
		return arrow.Field{Name: name, Type: kind, Nullable: true}
	}
	group := func(name string, fields ...arrow.Field) arrow.Field { return field(name, arrow.StructOf(fields...)) }
	text, flag := arrow.BinaryTypes.String, arrow.FixedWidthTypes.Boolean
	integer, long := arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64
	texts, textMap := arrow.ListOfField(field("element", text)), arrow.MapOf(text, text)
	vector := group("deletionVector", field("storageType", text), field("pathOrInlineDv", text),
		field("offset", integer), field("sizeInBytes", integer), field("cardinality", long))
	rowID, rowVersion := field("baseRowId", long), field("defaultRowCommitVersion", long)
	return arrow.NewSchema([]arrow.Field{
		group("txn", field("appId", text), field("version", long), field("lastUpdated", long)),
		group("add", field("path", text), field("partitionValues", textMap), field("size", long),
			field("modificationTime", long), field("dataChange", flag), field("tags", textMap), vector, rowID,
			rowVersion, field("clusteringProvider", text), field("stats", text)),
		group("remove", field("path", text), field("deletionTimestamp", long), field("dataChange", flag),
			field("extendedFileMetadata", flag), field("partitionValues", textMap), field("size", long), vector, rowID,
			rowVersion),
		group("metaData", field("id", text), field("name", text), field("description", text),
			group("format", field("provider", text), field("options", textMap)), field("schemaString", text),
			field("partitionColumns", texts), field("configuration", textMap), field("createdTime", long)),
		group("protocol", field("minReaderVersion", integer), field("minWriterVersion", integer),
			field("readerFeatures", texts), field("writerFeatures", texts)),
		group("domainMetadata", field("domain", text), field("configuration", text), field("removed", flag)),
	}, nil)
}
