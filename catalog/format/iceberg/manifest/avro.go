package manifest

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/tarn-catalog/tarn/catalog/internal/avrofile"
)

// record is a decoded Avro record, and also an object of a schema's JSON.
type record = map[string]any

// layout is the Avro schema of a manifest as JSON, so that it can be edited.
type layout record

func parseLayout(text []byte) (layout, error) {
	l, err := decodeLayout(text)
	if err != nil {
		return nil, err
	}
	nameByID(l, entryNames)
	nameByID(l.dataFile(), fileNames)
	if fieldType(l.dataFile(), "partition") == nil {
		return nil, errors.New("its schema is not that of a manifest")
	}
	return l, nil
}

func fieldsOf(recordType record) (fields []record) {
	all, _ := recordType["fields"].([]any)
	for _, field := range all {
		if field, ok := field.(record); ok {
			fields = append(fields, field)
		}
	}
	return fields
}

func findField(recordType record, name string) record {
	for _, field := range fieldsOf(recordType) {
		if field["name"] == name {
			return field
		}
	}
	return nil
}

func fieldType(recordType record, name string) record {
	return typeOf(findField(recordType, name)["type"])
}

func (l layout) dataFile() record { return fieldType(l, "data_file") }

// only returns an edit that drops the other fields of data_file, which a reader then skips.
func only(names ...string) func(layout) { return func(l layout) { keepFields(l.dataFile(), names) } }

func keepFields(recordType record, names []string) {
	kept := []any{}
	for _, field := range fieldsOf(recordType) {
		if name, _ := field["name"].(string); slices.Contains(names, name) {
			kept = append(kept, field)
		}
	}
	recordType["fields"] = kept
}

// upgrade adds the fields that a format version needs, and that an earlier one or the writer left out.
func (l layout) upgrade(version int, deletes bool) {
	optionalLong := []any{"null", "long"}
	add := func(recordType record, name string, id int, kind, initial any) {
		if findField(recordType, name) != nil {
			return
		}
		// Older Iceberg readers, as in Trino 434, misread any field that comes after data_file.
		at := slices.IndexFunc(fieldsOf(recordType), func(field record) bool { return field["name"] == "data_file" })
		fields, _ := recordType["fields"].([]any)
		if at < 0 {
			at = len(fields)
		}
		field := record{"name": name, "field-id": id, "type": kind, "default": initial}
		recordType["fields"] = slices.Insert(fields, at, any(field))
	}
	add(l, "snapshot_id", 1, optionalLong, nil)
	if version >= 2 {
		add(l, "sequence_number", 3, optionalLong, nil)
		add(l, "file_sequence_number", 4, optionalLong, nil)
		add(l.dataFile(), "content", 134, "int", 0)
	}
	if version >= 3 && !deletes {
		add(l.dataFile(), "first_row_id", 142, optionalLong, nil)
	}
}

// rawSchema compiles the layout without its logical types. Values then decode to Avro's primitives,
// and encode back to exactly the same bytes.
func (l layout) rawSchema() (*avro.Schema, error) {
	text, err := json.Marshal(withoutLogicalTypes(record(l)))
	if err != nil {
		return nil, err
	}
	return avro.Parse(string(text), anyNames)
}

func withoutLogicalTypes(node any) any {
	switch node := node.(type) {
	case record:
		plain := make(record, len(node))
		for key, value := range node {
			if key != "logicalType" {
				plain[key] = withoutLogicalTypes(value)
			}
		}
		return plain
	case []any:
		plain := make([]any, len(node))
		for i, value := range node {
			plain[i] = withoutLogicalTypes(value)
		}
		return plain
	}
	return node
}

// source is an open manifest or list.
type source struct {
	*ocf.Reader
	layout layout
	// size is the file's, in bytes.
	size int
}

func (s source) each(fn func(position int, entry, file record) error) error {
	for position := 0; ; position++ {
		var entry record
		err := s.Decode(&entry)
		if isEnd(err) {
			return nil
		}
		if err != nil {
			return err
		}
		file, _ := entry["data_file"].(record)
		if err := fn(position, entry, file); err != nil {
			return err
		}
	}
}

func isEnd(err error) bool { return errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) }

// records gives each record of a file to encode.
type records func(encode func(any) error) error

// encodeFile writes records with schema, under a header that declares schemaText.
func encodeFile(schema *avro.Schema, schemaText string, header map[string][]byte, write records) ([]byte, error) {
	var buf bytes.Buffer
	w, err := ocf.NewWriter(&buf, schema, ocf.WithSchema(schemaText), ocf.WithSchemaOpts(anyNames),
		ocf.WithMetadata(header), ocf.WithCodec(ocf.DeflateCodec(flate.BestSpeed)))
	if err != nil {
		return nil, err
	}
	err = errors.Join(write(w.Encode), w.Close())
	return buf.Bytes(), err
}

// integer returns an Avro int or long, or fallback for null.
func integer(value any, fallback int64) int64 {
	switch value := value.(type) {
	case int32:
		return int64(value)
	case int64:
		return value
	}
	return fallback
}

// anyNames accepts names such as größe, which Avro's spec forbids and Iceberg's Java writer uses.
var anyNames = avro.WithLaxNames(nil)

// entryNames and fileNames are the spec's names of the fields that Tarn reads, by field id.
var (
	entryNames = map[int]string{
		0: "status", 1: "snapshot_id", 2: "data_file", 3: "sequence_number", 4: "file_sequence_number",
	}
	fileNames = map[int]string{
		100: "file_path", 101: "file_format", 102: "partition", 103: "record_count", 104: "file_size_in_bytes",
		108: "column_sizes", 109: "value_counts", 110: "null_value_counts", 125: "lower_bounds",
		128: "upper_bounds", 131: "key_metadata", 134: "content", 135: "equality_ids", 137: "nan_value_counts",
		142: "first_row_id", 143: "referenced_data_file", 144: "content_offset", 145: "content_size_in_bytes",
	}
)

// openFile opens an Avro file. Its schema is the one that parse makes of the writer's, which may differ only in
// what Avro's bytes do not show, such as names. Values are decoded under the schema that edit then leaves.
func openFile(data []byte, parse func([]byte) (layout, error), edit func(layout)) (s source, err error) {
	var header avrofile.Header
	blocks, err := avrofile.HeaderSchema.Decode(data, &header)
	if err != nil {
		return s, fmt.Errorf("it is no Avro file: %w", err)
	}
	s.layout, err = parse(header.Meta["avro.schema"])
	if err != nil {
		return s, err
	}
	header.Meta["avro.schema"], err = json.Marshal(withoutLogicalTypes(record(s.layout)))
	if err != nil {
		return s, err
	}
	start, err := avrofile.HeaderSchema.Encode(&header)
	if err != nil {
		return s, err
	}
	edit(s.layout)
	schema, err := s.layout.rawSchema()
	if err != nil {
		return s, err
	}
	s.size = len(data)
	whole := io.MultiReader(bytes.NewReader(start), bytes.NewReader(blocks))
	s.Reader, err = ocf.NewReader(whole, ocf.WithSchemaOpts(anyNames), ocf.WithReaderSchema(schema))
	return s, err
}

func decodeLayout(text []byte) (l layout, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&l)
	dropOddDefaults(l)
	return l, err
}

// dropOddDefaults removes a default of null from fields that cannot be null. Java's reader lets that pass.
func dropOddDefaults(recordType record) {
	for _, field := range fieldsOf(recordType) {
		union, _ := field["type"].([]any)
		if field["default"] == nil && (len(union) == 0 || union[0] != "null") {
			delete(field, "default")
		}
		inner := typeOf(field["type"])
		dropOddDefaults(inner)
		dropOddDefaults(typeOf(inner["items"]))
	}
}

// nameByID gives fields the spec's names. Iceberg finds them by id, so writers have used other names.
func nameByID(recordType record, names map[int]string) {
	for _, field := range fieldsOf(recordType) {
		if name := names[fieldID(field, -1)]; name != "" {
			field["name"] = name
		}
	}
}

func fieldID(field record, fallback int) int {
	id, err := strconv.Atoi(fmt.Sprint(field["field-id"])) // a number, or one in quotes
	if err != nil {
		return fallback
	}
	return id
}

// typeOf returns a complex type, also from a union with null, which some writers make of every field.
func typeOf(kind any) record {
	union, _ := kind.([]any)
	for _, branch := range union {
		if complexType := typeOf(branch); complexType != nil {
			return complexType
		}
	}
	complexType, _ := kind.(record)
	return complexType
}
