package manifest

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/apache/iceberg-go"
)

// summaries returns what a list says of a manifest's partitions, or nil if no bounds would hold for every engine.
// Engines read a manifest without summaries, whereas they take a missing bound to mean that all values are null.
func (t tupleType) summaries(tuples []record) *[]iceberg.FieldSummary {
	summaries := make([]iceberg.FieldSummary, len(t))
	for i, f := range t {
		summary := &summaries[i]
		summary.ContainsNaN = new(false)
		var values []any
		for _, tuple := range tuples {
			switch value := tuple[f.name]; {
			case value == nil:
				summary.ContainsNull = true
			case isNaN(value):
				*summary.ContainsNaN = true
			default:
				values = append(values, value)
			}
		}
		if len(values) == 0 {
			continue
		}
		if f.result.Base == "uuid" && !haveSameSigns(values) {
			return nil
		}
		summary.LowerBound = new(f.bound(slices.MinFunc(values, f.compare)))
		summary.UpperBound = new(f.bound(slices.MaxFunc(values, f.compare)))
	}
	return &summaries
}

func isNaN(value any) bool {
	single, _ := value.(float32)
	double, _ := value.(float64)
	return math.IsNaN(float64(single)) || math.IsNaN(double)
}

// haveSameSigns reports whether Java, which compares UUIDs as two signed halves, orders these as bytes are ordered.
func haveSameSigns(uuids []any) bool {
	first := uuids[0].([]byte)
	return !slices.ContainsFunc(uuids, func(value any) bool {
		other := value.([]byte)
		return first[0]^other[0] >= 0x80 || first[8]^other[8] >= 0x80
	})
}

// compare orders two values that parse has returned.
func (f tupleField) compare(a, b any) int {
	switch a := a.(type) {
	case int32, int64:
		return cmp.Compare(integer(a, 0), integer(b, 0))
	case float32:
		return compareFloats(float64(a), float64(b.(float32)))
	case float64:
		return compareFloats(a, b.(float64))
	case []byte:
		b := b.([]byte)
		if f.result.Base == "decimal" && a[0] != b[0] {
			return cmp.Compare(int8(a[0]), int8(b[0]))
		}
		return bytes.Compare(a, b)
	}
	return bytes.Compare(f.bound(a), f.bound(b))
}

// compareFloats puts -0 before 0.
func compareFloats(a, b float64) int {
	return cmp.Or(cmp.Compare(a, b), cmp.Compare(math.Copysign(1, a), math.Copysign(1, b)))
}

// bound returns a value in Iceberg's binary form.
func (f tupleField) bound(value any) []byte {
	switch value := value.(type) {
	case string:
		return append([]byte{}, value...)
	case []byte:
		// A decimal takes as few bytes as keep its sign.
		for f.result.Base == "decimal" && len(value) > 1 && int8(value[0]) == int8(value[1])>>7 {
			value = value[1:]
		}
		return value
	}
	data, _ := binary.Append(nil, binary.LittleEndian, value) // numbers and booleans cannot fail
	return data
}
