package metadata

import (
	"encoding/hex"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

const (
	maxSchemaDepth  = 100
	maxSchemaFields = 100_000
	// A long name is repeated in the path of every field below it, so paths have their own limit.
	maxSchemaPathBytes = 32 << 20
)

// shape checks what must hold before a schema can be walked: no missing parts, and a bounded size.
type shape struct{ fields, pathBytes int }

func (s *shape) check(fields []*Field, depth, prefixBytes int) error {
	for _, f := range fields {
		if f == nil || f.Type == nil {
			return invalid("Invalid schema: a field has no type")
		}
		pathBytes := prefixBytes + len(f.Name) + 1
		s.fields++
		s.pathBytes += pathBytes
		switch {
		case depth > maxSchemaDepth:
			return invalid("Invalid schema: nested more than %d levels deep", maxSchemaDepth)
		case s.fields > maxSchemaFields:
			return invalid("Invalid schema: more than %d fields", maxSchemaFields)
		case s.pathBytes > maxSchemaPathBytes:
			return invalid("Invalid schema: the full names of its fields exceed %d bytes", maxSchemaPathBytes)
		}
		if err := s.check(f.Type.Fields, depth+1, pathBytes); err != nil {
			return err
		}
		if !isWellFormed(f.Type) {
			return invalid("Invalid schema: the type of %s lacks the parts that its kind needs", f.Name)
		}
	}
	return nil
}

func isWellFormed(t *Type) bool {
	switch t.Kind {
	case Primitive:
		return len(t.Fields) == 0
	case List:
		return len(t.Fields) == 1 && t.Fields[0].Name == "element"
	case Map:
		return len(t.Fields) == 2 && t.Fields[0].Name == "key" && t.Fields[1].Name == "value"
	}
	return t.Kind == Struct
}

// columnIndex finds the fields of a valid schema.
type columnIndex struct {
	byID    map[int]datatype.Column
	byPath  map[string]*Field
	parents map[*Field]*Field
}

func (s *Schema) index() columnIndex {
	columns := s.Columns()
	index := columnIndex{
		make(map[int]datatype.Column, len(columns)), make(map[string]*Field, len(columns)), map[*Field]*Field{},
	}
	for _, c := range columns {
		index.byID[c.Field.ID], index.byPath[c.Path] = c, c.Field
		for _, child := range c.Field.Type.Fields {
			index.parents[child] = c.Field
		}
	}
	return index
}

func (s *Schema) validate() error {
	if err := new(shape).check(s.Fields, 1, 0); err != nil {
		return err
	}
	ids, paths := map[int]bool{}, map[string]bool{}
	for _, c := range s.Columns() {
		switch id := c.Field.ID; {
		case !fitsInt32(id):
			return invalid("Invalid schema: the id of %s does not fit 32 bits", c.Path)
		case ids[id]:
			return invalid("Invalid schema: multiple fields for id %d", id)
		case paths[c.Path]:
			return invalid("Invalid schema: multiple fields for name %s", c.Path)
		}
		ids[c.Field.ID], paths[c.Path] = true, true
		if err := validateColumn(c); err != nil {
			return err
		}
	}
	return s.validateIdentifiers()
}

func validateColumn(c datatype.Column) error {
	f := c.Field
	if f.Type.Kind == Primitive {
		switch baseType := datatype.Parse(f.Type.Primitive).Base; {
		case baseType == "":
			return invalid("Invalid type for %s: %.80q is not an Iceberg type", c.Path, f.Type.Primitive)
		case baseType == "unknown" && f.Required:
			return invalid("Cannot create required field with unknown type: %s", c.Path)
		}
	}
	for _, raw := range []json.RawMessage{f.InitialDefault, f.WriteDefault} {
		if len(raw) > 0 && !validDefault(f.Type, raw) {
			return invalid("Invalid default for %s: cannot parse %.80s as a default of type %.80s", c.Path, raw, f.Type)
		}
	}
	return nil
}

func prematureDefault(c datatype.Column, kind string, raw json.RawMessage, formatVersion int) error {
	return invalid("Invalid schema for v%d:\n- Invalid %s default for %s: "+
		"non-null default (%.80s) is not supported until v3", formatVersion, kind, c.Path, raw)
}

func (s *Schema) validateIdentifiers() error {
	if len(s.IdentifierFieldIDs) == 0 {
		return nil
	}
	index := s.index()
	for _, id := range s.IdentifierFieldIDs {
		c, ok := index.byID[id]
		if !ok {
			return invalid("Cannot add fieldId %d as an identifier field: field does not exist", id)
		}
		if problem := index.identifierProblem(c.Field); problem != "" {
			return invalid("Cannot add field %s as an identifier field: %s", c.Path, problem)
		}
	}
	return nil
}

func (index columnIndex) identifierProblem(f *Field) string {
	baseType := datatype.Parse(f.Type.Primitive).Base
	switch {
	case f.Type.Kind != Primitive || baseType == "variant":
		return "not a primitive type field"
	case !f.Required:
		return "not a required field"
	case baseType == "float" || baseType == "double":
		return "must not be float or double field"
	}
	for parent := index.parents[f]; parent != nil; parent = index.parents[parent] {
		if parent.Type.Kind != Struct {
			return "must not be nested in a " + parent.Type.Kind.String()
		}
		if !parent.Required {
			return "must not be nested in an optional field " + parent.Name
		}
	}
	return ""
}

var (
	decimalValuePattern = regexp.MustCompile(`^[+-]?(\d+)(?:\.(\d*))?(?:[eE]([+-]?\d{1,9}))?$`)
	clockPattern        = regexp.MustCompile(`^([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d{1,9})?)?$`)
)

// validDefault reports whether raw is a value of the type in Iceberg's single-value JSON form.
// Java reads no default for a nested type, and no explicit null.
func validDefault(t *Type, raw json.RawMessage) bool {
	if t.Kind != Primitive {
		return false
	}
	p := datatype.Parse(t.Primitive)
	ok, err := decode(raw, "default", func(v value) bool {
		switch p.Base {
		case "boolean":
			v.bool()
		case "int":
			v.int()
		case "long":
			v.long()
		case "float":
			return validFloat(string(v.raw), 32)
		case "double":
			return validFloat(string(v.raw), 64)
		default:
			return validTextDefault(p, v.text())
		}
		return true
	})
	return ok && err == nil
}

// validFloat wants a fraction or an exponent, because Java refuses 1 for 1.0.
func validFloat(number string, bits int) bool {
	_, err := strconv.ParseFloat(number, bits)
	return err == nil && strings.ContainsAny(number, ".eE")
}

func validTextDefault(p datatype.Name, text string) bool {
	switch p.Base {
	case "string":
		return true
	case "decimal":
		m := decimalValuePattern.FindStringSubmatch(text)
		if m == nil {
			return false
		}
		exponent, _ := strconv.Atoi(m[3]) // 0 if there is none
		return len(m[2])-exponent == p.Scale && len(strings.TrimLeft(m[1]+m[2], "0")) <= p.Size
	case "uuid":
		return validUUID(text)
	case "binary", "fixed":
		data, err := hex.DecodeString(text)
		return err == nil && (p.Base == "binary" || len(data) == p.Size)
	case "date":
		_, err := time.Parse(time.DateOnly, text)
		return err == nil
	case "time":
		return clockPattern.MatchString(text)
	case "timestamp", "timestamp_ns":
		return validTimestamp(p, text)
	case "timestamptz", "timestamptz_ns":
		for _, utc := range []string{"+00:00", "Z"} {
			if local, ok := strings.CutSuffix(text, utc); ok {
				return validTimestamp(p, local)
			}
		}
	}
	return false
}

func validTimestamp(p datatype.Name, text string) bool {
	date, clock, _ := strings.Cut(text, "T")
	day, err := time.Parse(time.DateOnly, date)
	if err != nil || !clockPattern.MatchString(clock) {
		return false
	}
	// Nanoseconds since 1970 overflow 64 bits outside these days.
	return !strings.HasSuffix(p.Base, "_ns") ||
		day.After(time.Date(1677, 9, 21, 0, 0, 0, 0, time.UTC)) &&
			day.Before(time.Date(2262, 4, 11, 0, 0, 0, 0, time.UTC))
}

func validUUID(text string) bool { return len(text) == 36 && uuid.Validate(text) == nil }
