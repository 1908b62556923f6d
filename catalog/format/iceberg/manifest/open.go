package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

// anyNames accepts names such as größe, which Avro's spec forbids and Iceberg's Java writer uses.
var anyNames = avro.WithLaxNames(nil)

// fileHeader is the start of an Avro file.
type fileHeader struct {
	Magic [4]byte           `avro:"magic"`
	Meta  map[string][]byte `avro:"meta"`
	Sync  [16]byte          `avro:"sync"`
}

var fileHeaderSchema = avro.MustParse(`{"type":"record","name":"header","fields":[
	{"name":"magic","type":{"type":"fixed","name":"magic","size":4}},
	{"name":"meta","type":{"type":"map","values":"bytes"}},
	{"name":"sync","type":{"type":"fixed","name":"sync","size":16}}]}`)

// entryNames and fileNames are the spec's names of the fields that Tarn reads, by field id.
var (
	entryNames = map[int]string{
		0: "status", 1: "snapshot_id", 2: "data_file", 3: "sequence_number", 4: "file_sequence_number",
	}
	fileNames = map[int]string{
		100: "file_path", 101: "file_format", 102: "partition", 103: "record_count", 104: "file_size_in_bytes",
		110: "null_value_counts", 125: "lower_bounds", 128: "upper_bounds", 131: "key_metadata", 134: "content",
		135: "equality_ids", 137: "nan_value_counts", 142: "first_row_id", 143: "referenced_data_file",
		144: "content_offset", 145: "content_size_in_bytes",
	}
)

// openFile opens an Avro file. Its schema is the one that parse makes of the writer's, which may differ only in
// what Avro's bytes do not show, such as names. Values are decoded under the schema that edit then leaves.
func openFile(data []byte, parse func([]byte) (layout, error), edit func(layout)) (s source, err error) {
	var header fileHeader
	blocks, err := fileHeaderSchema.Decode(data, &header)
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
	start, err := fileHeaderSchema.Encode(&header)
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
