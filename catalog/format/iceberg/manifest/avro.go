package manifest

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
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

// each calls fn with every entry and its position.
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
	header = maps.Clone(header)
	maps.DeleteFunc(header, func(key string, _ []byte) bool { return strings.HasPrefix(key, "avro.") })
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
