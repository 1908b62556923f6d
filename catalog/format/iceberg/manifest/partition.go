package manifest

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// Partition identifies a partition. Equal partitions are equal values, whichever engine wrote them
// and however their columns were widened since.
type Partition struct {
	SpecID int32
	// values is a JSON object with a text for the id of each partition field that is not null.
	values string
}

// firstPartitionFieldID is where ids start for writers that give none.
const firstPartitionFieldID = 1000

// partitionField says how to read one value of a manifest's partition tuple.
type partitionField struct {
	id                int
	name, logicalType string
}

func (l layout) partitionFields() (fields []partitionField) {
	named := map[any]string{}
	for i, field := range fieldsOf(fieldType(l.dataFile(), "partition")) {
		branches, isUnion := field["type"].([]any)
		if !isUnion {
			branches = []any{field["type"]}
		}
		read := partitionField{id: fieldID(field, firstPartitionFieldID+i)}
		read.name, _ = field["name"].(string)
		for _, branch := range branches {
			switch branch := branch.(type) {
			case record:
				read.logicalType, _ = branch["logicalType"].(string)
				if name, ok := branch["name"].(string); ok {
					named[name] = read.logicalType
				}
			case string:
				read.logicalType += named[branch]
			}
		}
		fields = append(fields, read)
	}
	return fields
}

func partitionOf(specID int32, fields []partitionField, tuple record) Partition {
	values := make(map[int]string, len(fields))
	for _, field := range fields {
		if value := tuple[field.name]; value != nil {
			values[field.id] = field.text(value)
		}
	}
	return partitionWith(specID, values)
}

// NewPartition is the inverse of Values. It takes one value for each field of the spec, spelled as Values does.
func NewPartition(spec *metadata.Spec, values []*string) Partition {
	byID := make(map[int]string, len(values))
	for i, field := range spec.Fields {
		if values[i] != nil {
			byID[field.FieldID] = *values[i]
		}
	}
	return partitionWith(int32(spec.ID), byID)
}

func partitionWith(specID int32, values map[int]string) Partition {
	text, _ := json.Marshal(values) // strings cannot fail
	return Partition{SpecID: specID, values: string(text)}
}

func (f partitionField) isInMillis() bool {
	return strings.HasSuffix(f.logicalType, "timestamp-millis")
}

func (f partitionField) text(value any) string {
	switch value := value.(type) {
	case int64:
		if f.isInMillis() {
			value *= 1000
		}
		return strconv.FormatInt(value, 10)
	case float32:
		return f.text(float64(value))
	case float64:
		return strconv.FormatFloat(value, 'g', -1, 64)
	case string:
		if id, err := uuid.Parse(value); f.logicalType == "uuid" && err == nil {
			return hex.EncodeToString(id[:])
		}
		return value
	case []byte:
		if f.logicalType != "decimal" {
			return hex.EncodeToString(value)
		}
		unscaled := new(big.Int).SetBytes(value)
		if len(value) > 0 && value[0] >= 0x80 {
			unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(value))))
		}
		return unscaled.String()
	}
	return fmt.Sprint(value)
}

// Values returns the partition's spec, and a text for each of its fields, or nil for null. Dates, times and
// decimals are the integers that store them, and bytes are in hexadecimal. The spec is nil if the table has
// none that fits.
func (p Partition) Values(table *metadata.Table) (spec *metadata.Spec, values []*string) {
	spec = table.Spec(int(p.SpecID))
	if spec == nil {
		return nil, nil
	}
	var byID map[int]*string
	_ = json.Unmarshal([]byte(p.values), &byID) // partitionWith wrote it
	for _, field := range spec.Fields {
		values = append(values, byID[field.FieldID])
		delete(byID, field.FieldID)
	}
	if len(byID) > 0 {
		return nil, nil
	}
	return spec, values
}

// Describe spells the partition for people, such as day=2026-03-01/region=eu. It is empty for a
// table without partitions.
func (p Partition) Describe(table *metadata.Table) string {
	spec, values := p.Values(table)
	if spec == nil {
		return p.values
	}
	types := map[int]string{}
	for _, column := range table.CurrentSchema().Columns() {
		types[column.Field.ID] = column.Field.Type.Primitive
	}
	var parts []string
	for i, field := range spec.Fields {
		switch {
		case field.Transform == "void":
		case values[i] == nil:
			parts = append(parts, field.Name+"=null")
		default:
			parts = append(parts, field.Name+"="+DescribeValue(*values[i], field.Transform, types[field.SourceID]))
		}
	}
	return strings.Join(parts, "/")
}

// DescribeValue spells one of a partition's Values, given the transform and the type that it came from.
func DescribeValue(text, transform, sourceType string) string {
	if transform == "identity" || strings.HasPrefix(transform, "truncate") {
		return datatype.Format(text, sourceType)
	}
	count, err := strconv.ParseInt(text, 10, 64)
	switch epoch := time.Unix(0, 0).UTC(); {
	case err != nil:
	case transform == "year":
		return epoch.AddDate(int(count), 0, 0).Format("2006")
	case transform == "month":
		return epoch.AddDate(0, int(count), 0).Format("2006-01")
	case transform == "day":
		return datatype.Format(text, "date")
	case transform == "hour":
		return time.Unix(count*3600, 0).UTC().Format("2006-01-02-15")
	}
	return text
}
