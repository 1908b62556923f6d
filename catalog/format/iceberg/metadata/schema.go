package metadata

import (
	"bytes"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

type (
	// Kind tells primitives from nested types.
	Kind = datatype.Kind
	// Type is that of a field.
	Type = datatype.Type
	// Field is a column, or a part of one.
	Field = datatype.Field
)

// The kinds of Type.
const (
	Primitive = datatype.Primitive
	Struct    = datatype.Struct
	List      = datatype.List
	Map       = datatype.Map
)

// Schema is one version of the columns of a table or view.
type Schema struct {
	ID                 int
	Fields             []*Field
	IdentifierFieldIDs []int

	unknown unknownFields
}

// Columns returns every field at every depth, parents first.
func (s *Schema) Columns() []datatype.Column { return datatype.Columns(s.Fields) }

// HighestFieldID returns the highest id at any depth, or 0 for an empty schema.
func (s *Schema) HighestFieldID() int { return highestID(s.Fields) }

func highestID(fields []*Field) (highest int) {
	for _, f := range fields {
		highest = max(highest, f.ID, highestID(f.Type.Fields))
	}
	return highest
}

// Same reports whether two schemas are equal apart from their ids.
func (s *Schema) Same(other *Schema) bool {
	return slices.EqualFunc(s.Fields, other.Fields, sameField) &&
		maps.Equal(setOf(s.IdentifierFieldIDs), setOf(other.IdentifierFieldIDs))
}

func sameField(a, b *Field) bool {
	return a.ID == b.ID && a.Name == b.Name && a.Required == b.Required && a.Doc == b.Doc &&
		bytes.Equal(a.InitialDefault, b.InitialDefault) && bytes.Equal(a.WriteDefault, b.WriteDefault) &&
		a.Type.Kind == b.Type.Kind && a.Type.Primitive == b.Type.Primitive &&
		slices.EqualFunc(a.Type.Fields, b.Type.Fields, sameField)
}

// WithSchema adds a schema under an unused id, unless the same one is there, and returns its id.
func WithSchema(schemas []*Schema, schema *Schema) ([]*Schema, int) {
	id, exists := idFor(schemas, 0, schema.Same)
	if exists {
		return schemas, id
	}
	added := *schema
	added.ID = id
	return append(schemas, &added), id
}

// MarshalJSON writes the schema as the Iceberg spec spells it.
func (s *Schema) MarshalJSON() ([]byte, error) {
	var w writer
	s.write(&w)
	return w.out, nil
}

// UnmarshalJSON reads and checks a schema.
func (s *Schema) UnmarshalJSON(data []byte) error { return decodeInto(s, data, "schema", readSchema) }

func readSchema(v value) *Schema {
	o := v.object()
	if kind := o.get("type").text(); kind != "struct" {
		v.check(invalid("Cannot create schema, not a struct type: %.80s", kind))
	}
	s := &Schema{
		ID:                 orZero(nullable(o.get("schema-id"), value.int)),
		IdentifierFieldIDs: orZero(nullable(o.get("identifier-field-ids"), value.ints)),
		Fields:             list(o.get("fields"), readField),
		unknown:            o.unknown(),
	}
	v.validate(s.validate)
	return s
}

func readField(v value) *Field {
	o := v.object()
	return &Field{
		ID:             o.get("id").int(),
		Name:           o.get("name").text(),
		Required:       o.get("required").bool(),
		Doc:            orZero(nullable(o.get("doc"), value.text)),
		Type:           readType(o.get("type")),
		InitialDefault: o.get("initial-default").raw,
		WriteDefault:   o.get("write-default").raw,
		Unknown:        o.unknown(),
	}
}

func readType(v value) *Type {
	if v.startsWith('"') {
		return &Type{Primitive: datatype.Parse(v.text()).Text}
	}
	o := v.object()
	part := func(name string) *Field {
		return &Field{
			ID:       o.get(name + "-id").int(),
			Name:     name,
			Required: name == "key" || o.get(name+"-required").bool(),
			Type:     readType(o.get(name)),
		}
	}
	t := &Type{}
	switch kind := o.get("type").text(); kind {
	case "struct":
		t.Kind, t.Fields = Struct, list(o.get("fields"), readField)
	case "list":
		t.Kind, t.Fields = List, []*Field{part("element")}
	case "map":
		t.Kind, t.Fields = Map, []*Field{part("key"), part("value")}
	default:
		v.check(invalid("Cannot parse type: %.80q is not struct, list or map", kind))
	}
	t.Unknown = o.unknown()
	return t
}

func (s *Schema) write(w *writer) {
	w.open()
	w.key("type").text("struct")
	w.key("schema-id").int(s.ID)
	if len(s.IdentifierFieldIDs) > 0 {
		writeList(w.key("identifier-field-ids"), s.IdentifierFieldIDs, writeInt)
	}
	writeList(w.key("fields"), s.Fields, writeField)
	w.close(s.unknown)
}

func writeField(f *Field, w *writer) {
	w.open()
	w.key("id").int(f.ID)
	w.key("name").text(f.Name)
	w.key("required").bool(f.Required)
	writeType(f.Type, w.key("type"))
	w.textIfSet("doc", f.Doc)
	if len(f.InitialDefault) > 0 {
		w.key("initial-default").raw(f.InitialDefault)
	}
	if len(f.WriteDefault) > 0 {
		w.key("write-default").raw(f.WriteDefault)
	}
	w.close(f.Unknown)
}

func writeType(t *Type, w *writer) {
	if t.Kind == Primitive {
		w.text(t.Primitive)
		return
	}
	w.open()
	w.key("type").text(t.Kind.String())
	if t.Kind == Struct {
		writeList(w.key("fields"), t.Fields, writeField)
	} else {
		for _, f := range t.Fields {
			w.key(f.Name + "-id").int(f.ID)
			writeType(f.Type, w.key(f.Name))
			if f.Name != "key" {
				w.key(f.Name + "-required").bool(f.Required)
			}
		}
	}
	w.close(t.Unknown)
}
