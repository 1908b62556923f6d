package metadata

import (
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// MarshalJSON writes the schema as the Iceberg spec spells it.
func (s *Schema) MarshalJSON() ([]byte, error) { return encode(s, (*Schema).write), nil }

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
	if *v.err == nil {
		v.check(s.validate())
	}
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
