package metadata

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// Kind tells primitive types from the three nested ones.
type Kind int

// The kinds of Type.
const (
	Primitive Kind = iota
	Struct
	List
	Map
)

// Type is a column's type. A list has one field, "element", and a map two, "key" and "value", so
// that one recursion walks every kind.
type Type struct {
	Kind      Kind
	Primitive string
	Fields    []*Field

	unknown unknownFields
}

// Field is a column, or a part of a nested one.
type Field struct {
	ID                           int
	Name                         string
	Required                     bool
	Doc                          string
	Type                         *Type
	InitialDefault, WriteDefault json.RawMessage

	unknown unknownFields
}

// Schema is one version of the columns of a table or view.
type Schema struct {
	ID                 int
	Fields             []*Field
	IdentifierFieldIDs []int

	unknown unknownFields
}

// Column is a field and its place in a schema.
type Column struct {
	Field    *Field
	Path     string // such as a.b.element
	ParentID int    // -1 at the top
}

// String gives a form such as list<struct<a: int>>.
func (t *Type) String() string {
	if t.Kind == Primitive {
		return t.Primitive
	}
	parts := make([]string, len(t.Fields))
	for i, f := range t.Fields {
		parts[i] = f.Type.String()
		if t.Kind == Struct {
			parts[i] = f.Name + ": " + parts[i]
		}
	}
	return kindNames[t.Kind] + "<" + strings.Join(parts, ", ") + ">"
}

var kindNames = map[Kind]string{Struct: "struct", List: "list", Map: "map"}

// Columns returns every field at every depth, parents first.
func (s *Schema) Columns() []Column { return appendColumns(nil, s.Fields, "", -1) }

func appendColumns(columns []Column, fields []*Field, prefix string, parentID int) []Column {
	for _, f := range fields {
		path := prefix + f.Name
		columns = append(columns, Column{f, path, parentID})
		if len(f.Type.Fields) > 0 {
			columns = appendColumns(columns, f.Type.Fields, path+".", f.ID)
		}
	}
	return columns
}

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
