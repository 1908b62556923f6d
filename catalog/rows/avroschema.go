package rows

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// avroSchema is a type as a file's header spells it, with the ids that Iceberg adds.
type avroSchema struct {
	Type, Name, Namespace, LogicalType string
	Size, Precision, Scale             int
	Symbols                            []string
	Items, Values                      *avroSchema
	Fields                             []struct {
		Name string
		Type avroSchema
		ID   avroID `json:"field-id"`
	}
	ElementID avroID `json:"element-id"`
	KeyID     avroID `json:"key-id"`
	ValueID   avroID `json:"value-id"`
	branches  []avroSchema
}

// UnmarshalJSON takes a name, a union or an object.
func (s *avroSchema) UnmarshalJSON(text []byte) error {
	type object avroSchema
	switch text[0] {
	case '"':
		return json.Unmarshal(text, &s.Type)
	case '[':
		return json.Unmarshal(text, &s.branches)
	}
	return json.Unmarshal(text, (*object)(s))
}

type avroID struct {
	number  int32
	isGiven bool
}

// UnmarshalJSON takes a number in quotes too, as Iceberg's Java reader does.
func (id *avroID) UnmarshalJSON(text []byte) error {
	number, err := strconv.ParseInt(strings.Trim(string(text), `"`), 10, 32)
	id.number, id.isGiven = int32(number), true
	return err
}

// avroType is an Avro type in Iceberg's terms.
type avroType struct {
	kind   datatype.Kind
	stored parquetType
	fields []avroField
	leaves int
}

type avroField struct {
	*avroType
	name string
	id   avroID
}

// avroTranslator also restates each type plainly, for the decoder. A plain type has the same bytes, but no logical
// type, which would round values, no map, which would lose its order, and no name or default that Avro forbids.
type avroTranslator struct {
	named map[string]avroDefinition
	names int
}

type avroDefinition struct {
	*avroType
	plainName string
}

func (a *avroTranslator) translate(s *avroSchema, namespace string) (t *avroType, plain any, err error) {
	switch {
	case s == nil:
		return nil, nil, catalog.Invalidf("an array or a map has no type for its contents")
	case s.branches != nil:
		return a.union(s.branches, namespace)
	case s.Type == "record" || s.Type == "fixed" || s.Type == "enum":
		return a.define(s, namespace)
	case s.Type == "array":
		return a.array(s, namespace)
	case s.Type == "map":
		return a.stringMap(s, namespace)
	}
	if _, isPrimitive := avroPrimitives[s.Type]; isPrimitive {
		t, err = avroPrimitive(s)
		return t, s.Type, err
	}
	known := cmp.Or(a.named[namespace+"."+s.Type], a.named["."+s.Type], a.named[s.Type])
	if known.avroType == nil {
		return nil, nil, catalog.Invalidf("the Avro type %q is unknown, or contains itself", s.Type)
	}
	return known.avroType, known.plainName, nil
}

func (a *avroTranslator) union(branches []avroSchema, namespace string) (*avroType, any, error) {
	only := avroLeaf(avroPrimitives["null"])
	var plain []any
	others := 0
	for _, branch := range branches {
		t, plainBranch, err := a.translate(&branch, namespace)
		if err != nil {
			return nil, nil, err
		}
		plain = append(plain, plainBranch)
		if branch.Type != "null" {
			only = t
			others++
		}
	}
	if others > 1 {
		return nil, nil, catalog.Invalidf("Iceberg has no type for a union of several Avro types")
	}
	return only, plain, nil
}

// define makes a type known by its name only once it is complete, so that it cannot contain itself.
func (a *avroTranslator) define(s *avroSchema, namespace string) (t *avroType, _ any, err error) {
	name := s.Name
	namespace = cmp.Or(s.Namespace, namespace)
	if dot := strings.LastIndex(name, "."); dot >= 0 {
		namespace, name = name[:dot], name[dot+1:]
	}
	plainName := a.newName()
	plain := map[string]any{"type": s.Type, "name": plainName}
	switch s.Type {
	case "record":
		t, plain["fields"], err = a.record(s, namespace)
	case "fixed":
		plain["size"] = s.Size
		t, err = avroPrimitive(s)
	default:
		plain["symbols"] = s.Symbols
		t = avroLeaf(parquetTypes["string"])
	}
	a.named[namespace+"."+name] = avroDefinition{t, plainName}
	return t, plain, err
}

func (a *avroTranslator) newName() string {
	a.names++
	return "t" + strconv.Itoa(a.names)
}

func (a *avroTranslator) record(s *avroSchema, namespace string) (*avroType, []any, error) {
	var fields []avroField
	plain := []any{}
	for _, field := range s.Fields {
		t, plainType, err := a.translate(&field.Type, namespace)
		if err != nil {
			return nil, nil, catalog.Invalidf("in the column %s: %w", field.Name, err)
		}
		fields = append(fields, avroField{t, field.Name, field.ID})
		plain = append(plain, plainAvroField(field.Name, plainType))
	}
	if len(fields) == 0 { // Parquet needs a column to tell an empty struct from a null
		fields = []avroField{{avroType: avroLeaf(avroPrimitives["null"]), name: "empty"}}
	}
	return avroGroup(datatype.Struct, fields...), plain, nil
}

func (a *avroTranslator) array(s *avroSchema, namespace string) (*avroType, any, error) {
	items, plainItems, err := a.translate(s.Items, namespace)
	if err != nil {
		return nil, nil, err
	}
	plain := map[string]any{"type": "array", "items": plainItems}
	// That is how Iceberg stores a map whose keys are not strings.
	if s.LogicalType == "map" && items.kind == datatype.Struct && len(items.fields) == 2 {
		return avroGroup(datatype.Map, items.fields...), plain, nil
	}
	return avroGroup(datatype.List, avroField{items, "element", s.ElementID}), plain, nil
}

func (a *avroTranslator) stringMap(s *avroSchema, namespace string) (*avroType, any, error) {
	values, plainValues, err := a.translate(s.Values, namespace)
	if err != nil {
		return nil, nil, err
	}
	key := avroField{avroLeaf(parquetTypes["string"]), "key", s.KeyID}
	t := avroGroup(datatype.Map, key, avroField{values, "value", s.ValueID})
	parts := []any{plainAvroField("key", "string"), plainAvroField("value", plainValues)}
	entry := map[string]any{"type": "record", "name": a.newName(), "fields": parts}
	return t, map[string]any{"type": "array", "items": entry}, nil
}

func plainAvroField(name string, plainType any) any {
	return map[string]any{"name": name, "type": plainType}
}

func avroGroup(kind datatype.Kind, fields ...avroField) *avroType {
	t := &avroType{kind: kind, fields: fields}
	for _, field := range fields {
		t.leaves += field.leaves
	}
	return t
}

func avroLeaf(stored parquetType) *avroType { return &avroType{stored: stored, leaves: 1} }

var (
	timeInMillis      = schema.NewTimeLogicalType(false, schema.TimeUnitMillis)
	timestampInMillis = schema.NewTimestampLogicalType(false, schema.TimeUnitMillis)

	avroPrimitives = map[string]parquetType{
		"null":    {parquet.Types.Int32, schema.NullLogicalType{}, -1},
		"boolean": parquetTypes["boolean"], "int": parquetTypes["int"], "long": parquetTypes["long"],
		"float": parquetTypes["float"], "double": parquetTypes["double"],
		"string": parquetTypes["string"], "bytes": parquetTypes["binary"],
	}
	// avroTimes is by the type and its logical type. Whether a timestamp has a zone is for the table to say.
	avroTimes = map[[2]string]parquetType{
		{"int", "date"}:              parquetTypes["date"],
		{"int", "time-millis"}:       {parquet.Types.Int32, timeInMillis, -1},
		{"long", "time-micros"}:      parquetTypes["time"],
		{"long", "timestamp-millis"}: {parquet.Types.Int64, timestampInMillis, -1},
		{"long", "timestamp-micros"}: parquetTypes["timestamp"],
		{"long", "timestamp-nanos"}:  parquetTypes["timestamp_ns"],
	}
)

// avroPrimitive ignores a logical type that it does not know, as Avro's spec demands.
func avroPrimitive(s *avroSchema) (*avroType, error) {
	if stored, isTime := avroTimes[[2]string{s.Type, strings.TrimPrefix(s.LogicalType, "local-")}]; isTime {
		return avroLeaf(stored), nil
	}
	switch {
	case s.LogicalType == "decimal" && (s.Type == "fixed" || s.Type == "bytes"):
		precision, scale := int32(s.Precision), int32(s.Scale)
		if precision < 1 || scale < 0 || scale > precision {
			return nil, catalog.Invalidf("decimal(%d, %d) is no type", s.Precision, s.Scale)
		}
		return avroLeaf(parquetType{parquet.Types.ByteArray, schema.NewDecimalLogicalType(precision, scale), -1}), nil
	case s.Type == "fixed":
		return avroLeaf(parquetType{parquet.Types.FixedLenByteArray, schema.NoLogicalType{}, s.Size}), nil
	}
	return avroLeaf(avroPrimitives[s.Type]), nil
}

// parquetChildren are all optional, even the keys of maps.
func (t *avroType) parquetChildren() (nodes schema.FieldList, err error) {
	nodes = make(schema.FieldList, len(t.fields))
	for i, field := range t.fields {
		nodes[i], err = field.parquetNode()
		if err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

func (f avroField) parquetNode() (schema.Node, error) {
	optional, id := parquet.Repetitions.Optional, int32(noID)
	if f.id.isGiven {
		id = f.id.number
	}
	if f.kind == datatype.Primitive {
		t := f.stored
		return schema.NewPrimitiveNodeLogical(f.name, optional, t.logical, t.physical, t.length, id)
	}
	children, err := f.parquetChildren()
	if err != nil {
		return nil, err
	}
	return parquetGroup(f.name, optional, f.kind, children, id)
}
