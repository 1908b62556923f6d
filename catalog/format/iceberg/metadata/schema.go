package metadata

import (
	"bytes"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// A schema is made of the types that Tarn reads all rows in.
type (
	Kind  = datatype.Kind
	Type  = datatype.Type
	Field = datatype.Field
)

// The kinds of Type.
const Primitive, Struct, List, Map = datatype.Primitive, datatype.Struct, datatype.List, datatype.Map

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
