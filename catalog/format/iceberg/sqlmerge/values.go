package sqlmerge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// SQL's equality is not the server's: to it a null is unknown, -0.0 is 0.0, and a map has no order. So values are
// compared by digests, which are never null and are equal just where the server finds the values equal.

// nameOf is what SQL calls a field. The user's own names are in no statement.
func nameOf(field *datatype.Field) string { return fmt.Sprint("tarn_field_", field.ID) }

// eachColumn fills in a pattern for every column, with its name and its number from 1.
func (m *merge) eachColumn(pattern string) string {
	parts := make([]string, len(m.Delta.Fields))
	for i, field := range m.Delta.Fields {
		parts[i] = strings.NewReplacer("{name}", nameOf(field), "{number}", fmt.Sprint(i+1)).Replace(pattern)
	}
	return strings.Join(parts, ", ")
}

func (m *merge) values() string { return m.eachColumn("{name}") }

func hashOf(text string) string { return "to_base64(sha256(to_utf8(" + text + ")))" }

func hashOfAll(array string) string { return hashOf("array_join(" + array + ", '')") }

// arrayOf keeps below Trino's limit on the elements of one constructor.
func arrayOf(elements []string) string {
	var parts []string
	for some := range slices.Chunk(elements, 200) {
		parts = append(parts, "ARRAY["+strings.Join(some, ", ")+"]")
	}
	return "(" + strings.Join(parts, " || ") + ")"
}

// digestOf returns SQL for a text that stands for a value, and shows where it ends.
func digestOf(value string, t *datatype.Type) string {
	var text string
	switch {
	case t.Kind == datatype.Struct:
		text = fmt.Sprintf("IF(%s IS NOT NULL, %s)", value, hashOfAll(digestsOf(value+".", t.Fields)))
	case t.Kind == datatype.List:
		text = hashOfElements(value, t.Fields[0])
	case t.Kind == datatype.Map:
		text = hashOfElements("map_keys("+value+")", t.Fields[0]) + " || " +
			hashOfElements("map_values("+value+")", t.Fields[1])
	case t.Primitive == "string":
		text = hashOf(value)
	case t.Primitive == "binary":
		text = "to_base64(sha256(" + value + "))"
	case t.Primitive == "float":
		text = "to_base64(to_ieee754_32(" + value + "))" // which gives every NaN the same bits
	case t.Primitive == "double":
		text = "to_base64(to_ieee754_64(" + value + "))"
	default:
		text = "CAST(" + value + " AS varchar)"
	}
	return "coalesce('(' || " + text + " || ')', '-')"
}

func hashOfElements(array string, element *datatype.Field) string {
	name := nameOf(element)
	return hashOfAll(fmt.Sprintf("transform(%s, %s -> %s)", array, name, digestOf(name, element.Type)))
}

// digestsOf returns SQL for an array with the digest of each field.
func digestsOf(prefix string, fields []*datatype.Field) string {
	digests := make([]string, len(fields))
	for i, field := range fields {
		digests[i] = digestOf(prefix+nameOf(field), field.Type)
	}
	return arrayOf(digests)
}

func (m *merge) rowHash() string { return hashOfAll(digestsOf("", m.Delta.Fields)) }

// part is a column, or a field that only structs lead to.
type part struct {
	*datatype.Field
	sql string
	// path has its parents, and then itself.
	path []part
}

func partsOf(prefix string, fields []*datatype.Field, parents []part) (parts []part) {
	for _, field := range fields {
		own := part{Field: field, sql: prefix + nameOf(field)}
		own.path = append(slices.Clip(parents), own)
		parts = append(parts, own)
		if field.Type.Kind == datatype.Struct {
			parts = append(parts, partsOf(own.sql+".", field.Type.Fields, own.path)...)
		}
	}
	return parts
}

func (m *merge) keyParts() (key []part) {
	parts := partsOf("", m.Delta.Fields, nil)
	for _, id := range m.Delta.Key {
		key = append(key, parts[slices.IndexFunc(parts, func(p part) bool { return p.ID == id })])
	}
	return key
}

// keyHash tells a null field from a null struct around it.
func (m *merge) keyHash() string {
	var digests []string
	for _, key := range m.keyParts() {
		for _, parent := range key.path[:len(key.path)-1] {
			digests = append(digests, "IF("+parent.sql+" IS NULL, '-', '+')")
		}
		digests = append(digests, digestOf(key.sql, key.Type))
	}
	return hashOfAll(arrayOf(digests))
}

// order sorts changed rows by their key, and then by their other values outside lists and maps.
func (m *merge) order() string {
	var terms []string
	for _, p := range slices.Concat(m.keyParts(), partsOf("", m.Delta.Fields, nil)) {
		if term := p.sql + " NULLS FIRST"; p.Type.Kind == datatype.Primitive && !slices.Contains(terms, term) {
			terms = append(terms, term)
		}
	}
	return strings.Join(append(terms, "row_hash"), ", ")
}
