package rows

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/apache/arrow-go/v18/parquet/variant"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// Parquet stores a variant as a group of metadata and an encoded value. A writer may shred parts of the value
// into ordinary columns, under typed_value. None of these has a field id.

// expandVariants returns fields in which each variant that the file has is the struct that stores it.
// That struct keeps "variant" as its Primitive, by which assembleValue knows to decode it.
func (s *source) expandVariants(parent *node, fields []*datatype.Field) []*datatype.Field {
	expanded := make([]*datatype.Field, len(fields))
	for i, field := range fields {
		own := *field
		expanded[i] = &own
		if field.Type.Primitive == "variant" {
			own.Type = &datatype.Type{Kind: datatype.Struct}
		}
		found, _ := parent.find(i, &own, "") // a problem comes up again in the projection
		switch {
		case found == nil || found.stored == unknown:
			own.Type = field.Type
		case field.Type.Primitive == "variant":
			own.Type.Primitive, own.Type.Fields = "variant", s.storageOf(found).Fields
		case field.Type.Kind != datatype.Primitive:
			own.Type = &datatype.Type{Kind: field.Type.Kind, Fields: s.expandVariants(found, field.Type.Fields)}
		}
	}
	return expanded
}

// storageOf returns the type of a node inside a variant, and gives its children ids that no column has.
func (s *source) storageOf(n *node) *datatype.Type {
	t := &datatype.Type{Kind: n.kind}
	if n.kind == datatype.Primitive {
		t.Primitive = shreddedType(s.reader.MetaData().Schema.Column(n.leaf))
	}
	for i, child := range n.children {
		child.id = noID - 1 - i
		t.Fields = append(t.Fields, &datatype.Field{ID: child.id, Name: child.name, Type: s.storageOf(child)})
	}
	return t
}

func shreddedType(column *schema.Column) string {
	switch logical := column.LogicalType().(type) {
	case schema.StringLogicalType:
		return "string"
	case schema.UUIDLogicalType:
		return "uuid"
	case schema.TimestampLogicalType:
		if logical.IsAdjustedToUTC() {
			return strings.Replace(storedType(column), "timestamp", "timestamptz", 1)
		}
	}
	return storedType(column)
}

func decodeVariant(stored map[string]any) (any, error) {
	dictionary, _ := stored["metadata"].([]byte)
	value, _, err := unshred(dictionary, stored)
	if err != nil {
		return nil, fmt.Errorf("a variant is damaged: %w", err)
	}
	return value, nil
}

// unshred joins the value and the typed_value of a group. Both are null for a field that an object lacks.
func unshred(dictionary []byte, stored any) (value any, isThere bool, err error) {
	group, _ := stored.(map[string]any)
	encoded, isThere := group["value"].([]byte)
	if isThere {
		decoded, err := variant.New(dictionary, encoded)
		if err != nil {
			return nil, false, err
		}
		value = variantValue(decoded)
	}
	switch typed := group["typed_value"].(type) {
	case nil:
		return value, isThere, nil
	case []any:
		for i, element := range typed {
			typed[i], _, err = unshred(dictionary, element)
			if err != nil {
				return nil, false, err
			}
		}
		return typed, true, nil
	case map[string]any:
		object, hasRest := value.(map[string]any)
		if !hasRest {
			object = map[string]any{}
		}
		for name, shredded := range typed {
			field, hasField, err := unshred(dictionary, shredded)
			if err != nil {
				return nil, false, err
			}
			if hasField {
				object[name] = field
			}
		}
		return object, true, nil
	default:
		return typed, true, nil
	}
}

var variantTimestamps = map[variant.Type]string{
	variant.TimestampMicros: "timestamptz", variant.TimestampMicrosNTZ: "timestamp",
	variant.TimestampNanos: "timestamptz_ns", variant.TimestampNanosNTZ: "timestamp_ns",
}

// variantValue spells what a variant holds as jsonValue spells a column of that type.
func variantValue(v variant.Value) any {
	switch held := v.Value().(type) {
	case variant.ObjectValue:
		object := map[string]any{}
		for name, field := range held.Values() {
			object[name] = variantValue(field)
		}
		return object
	case variant.ArrayValue:
		elements := []any{}
		for element := range held.Values() {
			elements = append(elements, variantValue(element))
		}
		return elements
	case float32:
		return jsonFloat(float64(held), "float")
	case float64:
		return jsonFloat(held, "double")
	case arrow.Date32:
		return jsonValue(value{number: int64(held)}, "date")
	case arrow.Time64:
		return jsonValue(value{number: int64(held)}, "time")
	case arrow.Timestamp:
		return jsonValue(value{number: int64(held)}, variantTimestamps[v.Type()])
	case variant.DecimalValue[decimal.Decimal32]:
		return held.Value.ToString(int32(held.Scale))
	case variant.DecimalValue[decimal.Decimal64]:
		return held.Value.ToString(int32(held.Scale))
	case variant.DecimalValue[decimal.Decimal128]:
		return held.Value.ToString(int32(held.Scale))
	default:
		return held
	}
}

// variantStorage is a variant that is not shredded, which is how records hold one.
var variantStorage = &datatype.Type{Kind: datatype.Struct, Primitive: "variant", Fields: []*datatype.Field{
	{ID: noID - 1, Name: "metadata", Required: true, Type: &datatype.Type{Primitive: "binary"}},
	{ID: noID - 2, Name: "value", Required: true, Type: &datatype.Type{Primitive: "binary"}},
}}

// identifyVariants gives the parts of a file's variants the ids that variantStorage has for them.
func (n *node) identifyVariants(fields []*datatype.Field, prefix string) error {
	for i, field := range fields {
		found, _ := n.find(i, field, "") // a problem comes up again in the projection
		if found == nil {
			continue
		}
		if field.Type != variantStorage {
			if err := found.identifyVariants(field.Type.Fields, prefix+field.Name+"."); err != nil {
				return err
			}
			continue
		}
		for _, child := range found.children {
			isIt := func(part *datatype.Field) bool { return part.Name == child.name }
			at := slices.IndexFunc(field.Type.Fields, isIt)
			if at < 0 {
				return catalog.Invalidf("the variant %s is shredded, and Tarn compares only variants that are not",
					prefix+field.Name)
			}
			child.id = field.Type.Fields[at].ID
		}
	}
	return nil
}
