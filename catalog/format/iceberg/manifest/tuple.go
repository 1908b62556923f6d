package manifest

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// tupleType says how to write the partitions of one spec. It has the spec's order.
type tupleType []tupleField

type tupleField struct {
	partitionField
	specName string
	result   datatype.Name
}

func tupleTypeOf(table *metadata.Table, spec *metadata.Spec) (fields tupleType, err error) {
	taken := map[string]bool{}
	for _, f := range spec.Fields {
		result, err := resultType(table, f)
		if err != nil {
			return nil, fmt.Errorf("the partition field %s %w", f.Name, err)
		}
		name := avroName(f.Name)
		for taken[name] {
			name += "_"
		}
		taken[name] = true
		field := tupleField{partitionField{id: f.FieldID, name: name}, f.Name, result}
		field.logicalType, _ = typeOf(field.avroType())["logicalType"].(string)
		fields = append(fields, field)
	}
	return fields, nil
}

// resultType returns the type of a partition field's values.
func resultType(table *metadata.Table, f metadata.PartitionField) (datatype.Name, error) {
	transform, _, _ := strings.Cut(f.Transform, "[")
	switch transform {
	case "bucket", "year", "month", "hour":
		return datatype.Parse("int"), nil
	case "day":
		return datatype.Parse("date"), nil
	case "identity", "truncate", "void":
	default:
		return datatype.Name{}, fmt.Errorf("has the unknown transform %s", f.Transform)
	}
	source := sourceType(table, f.SourceID)
	switch {
	case (tupleField{result: source}).avroType() != nil:
		return source, nil
	case transform == "void" || source.Base == "unknown":
		return datatype.Parse("int"), nil // any type will do for nulls
	}
	return source, fmt.Errorf("needs column %d, which no schema has with a type for partitions", f.SourceID)
}

// sourceType returns a column's type in the current schema, or its widest in any other if it was dropped.
func sourceType(table *metadata.Table, id int) datatype.Name {
	if current := typeIn(table.CurrentSchema(), id); current != nil {
		return datatype.Parse(current.Primitive)
	}
	widest := ""
	for _, schema := range table.Schemas {
		if t := typeIn(schema, id); t != nil && (widest == "" || datatype.Widens(widest, t.Primitive)) {
			widest = t.Primitive
		}
	}
	return datatype.Parse(widest)
}

func typeIn(schema *metadata.Schema, id int) *metadata.Type {
	for _, column := range schema.Columns() {
		if column.Field.ID == id {
			return column.Field.Type
		}
	}
	return nil
}

// avroName escapes a name as Iceberg's Java writer does. That one keeps letters beyond ASCII, which Avro's spec
// forbids, so they are escaped too. Readers go by field id.
func avroName(name string) string {
	var escaped strings.Builder
	for i, unit := range utf16.Encode([]rune(name)) {
		isDigit := '0' <= unit && unit <= '9'
		switch {
		case isDigit && i == 0:
			fmt.Fprintf(&escaped, "_%c", unit)
		case isDigit, unit == '_', 'a' <= unit && unit <= 'z', 'A' <= unit && unit <= 'Z':
			escaped.WriteByte(byte(unit))
		default:
			fmt.Fprintf(&escaped, "_x%X", unit)
		}
	}
	return escaped.String()
}

func (t tupleType) avroType() record {
	var fields []any
	for _, f := range t {
		field := optionalField(f.name, f.id, f.avroType())
		if f.name != f.specName {
			field["iceberg-field-name"] = f.specName
		}
		fields = append(fields, field)
	}
	return recordOf("r102", fields...)
}

// avroType is nil for a type that no partition value has.
func (f tupleField) avroType() any {
	// Each fixed type has a name of its own, because not every reader follows a reference to an earlier one.
	fixed := record{"type": "fixed", "name": fmt.Sprintf("%s_%d", f.result.Base, uint32(f.id)), "size": f.size()}
	isUTC := strings.HasPrefix(f.result.Base, "timestamptz")
	switch f.result.Base {
	case "boolean", "int", "long", "float", "double", "string":
		return f.result.Base
	case "binary":
		return "bytes"
	case "date":
		return record{"type": "int", "logicalType": "date"}
	case "time":
		return record{"type": "long", "logicalType": "time-micros"}
	case "timestamp", "timestamptz":
		return record{"type": "long", "logicalType": "timestamp-micros", "adjust-to-utc": isUTC}
	case "timestamp_ns", "timestamptz_ns":
		return record{"type": "long", "logicalType": "timestamp-nanos", "adjust-to-utc": isUTC}
	case "fixed":
		return fixed
	case "uuid":
		fixed["logicalType"] = "uuid"
		return fixed
	case "decimal":
		fixed["logicalType"], fixed["precision"], fixed["scale"] = "decimal", f.result.Size, f.result.Scale
		return fixed
	}
	return nil
}

// size is the length in bytes of a type that Avro stores as fixed.
func (f tupleField) size() int {
	switch f.result.Base {
	case "uuid":
		return 16
	case "decimal":
		limit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(f.result.Size)), nil)
		return limit.BitLen()/8 + 1
	}
	return f.result.Size
}

// tuple returns a partition as Avro. It refuses a value that would not be read back the same.
func (t tupleType) tuple(table *metadata.Table, p Partition) (record, error) {
	spec, texts := p.Values(table)
	if spec == nil {
		return nil, fmt.Errorf("the partition %s does not fit spec %d", p.values, p.SpecID)
	}
	tuple := make(record, len(t))
	for i, f := range t {
		if texts[i] == nil {
			continue
		}
		value, ok := f.parse(*texts[i])
		if !ok || f.text(value) != *texts[i] {
			return nil, fmt.Errorf("the partition field %s holds %s, not %q", f.specName, f.result.Text, *texts[i])
		}
		tuple[f.name] = value
	}
	return tuple, nil
}

// parse is the inverse of text.
func (f tupleField) parse(text string) (value any, ok bool) {
	switch f.result.Base {
	case "string":
		return text, true
	case "boolean":
		return text == "true", true
	case "int", "date":
		n, err := strconv.ParseInt(text, 10, 32)
		return int32(n), err == nil
	case "float":
		n, err := strconv.ParseFloat(text, 32)
		return float32(n), err == nil
	case "double":
		n, err := strconv.ParseFloat(text, 64)
		return n, err == nil
	case "binary", "fixed", "uuid":
		data, err := hex.AppendDecode([]byte{}, []byte(text))
		return data, err == nil && (f.result.Base == "binary" || len(data) == f.size())
	case "decimal":
		unscaled, ok := new(big.Int).SetString(text, 10)
		if !ok {
			return nil, false
		}
		size := f.size()
		twosComplement := unscaled.Mod(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*size)))
		return twosComplement.FillBytes(make([]byte, size)), true
	}
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil
}
