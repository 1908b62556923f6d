// Package datatype is the model of columns that Tarn reads the rows of any format in. It is Iceberg's: fields have ids,
// and primitives have Iceberg's names. It imports nothing else of Tarn's.
package datatype

import (
	"encoding/json"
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
	// Unknown is what its JSON had besides, to be written back.
	Unknown string
}

// Field is a column, or a part of a nested one.
type Field struct {
	ID                           int
	Name                         string
	Required                     bool
	Doc                          string
	Type                         *Type
	InitialDefault, WriteDefault json.RawMessage
	Unknown                      string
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
	return t.Kind.String() + "<" + strings.Join(parts, ", ") + ">"
}

func (k Kind) String() string { return [...]string{"primitive", "struct", "list", "map"}[k] }

// Column is a field and its place in a schema.
type Column struct {
	Field    *Field
	Path     string // such as a.b.element
	ParentID int    // -1 at the top
}

// Columns returns every field at every depth, parents first.
func Columns(fields []*Field) []Column { return appendColumns(nil, fields, "", -1) }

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

// Statistics is what a writer says of one column of a data file. A count that it left out is -1.
type Statistics struct {
	// Values includes nulls and NaNs.
	Values, Nulls, NaNs int64
	// Bytes is the column's size in the file.
	Bytes int64
	// Lower and Upper are in Iceberg's binary form, or nil. An empty one that is not nil is the empty string.
	Lower, Upper []byte
}

// NameMappingProperty tells readers the field ids of columns in files that have none, as after an
// import. Engines keep it up on their own, so both sides of a merge often change it without meaning to.
const NameMappingProperty = "schema.name-mapping.default"

// MappedField is an element of that property's JSON array.
type MappedField struct {
	ID     *int           `json:"field-id,omitempty"`
	Names  []string       `json:"names"`
	Fields []*MappedField `json:"fields,omitempty"`
}
