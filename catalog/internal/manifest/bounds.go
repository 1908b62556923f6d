package manifest

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/apache/iceberg-go"
)

// narrowBounds returns the bounds of just these partition tuples, for fields that hold text or integers, as dates
// and times do. Engines order other types in ways of their own, so those keep the wider bounds.
func narrowBounds(wide *[]iceberg.FieldSummary, fields []partitionField, tuples []record) *[]iceberg.FieldSummary {
	if wide == nil || len(*wide) != len(fields) {
		return wide
	}
	narrow := slices.Clone(*wide)
	for i, field := range fields {
		var values []any
		for _, tuple := range tuples {
			if value := tuple[field.name]; value != nil {
				values = append(values, value)
			}
		}
		summary := &narrow[i]
		if len(values) == 0 {
			summary.ContainsNull, summary.LowerBound, summary.UpperBound = true, nil, nil
		} else if field.logicalType != "uuid" {
			setBounds(summary, values, func(v string) []byte { return append([]byte{}, v...) })
			setBounds(summary, values, func(v int32) []byte { return binary.LittleEndian.AppendUint32(nil, uint32(v)) })
			setBounds(summary, values, func(v int64) []byte { return binary.LittleEndian.AppendUint64(nil, uint64(v)) })
		}
	}
	return &narrow
}

// setBounds does nothing unless all values are of type T.
func setBounds[T cmp.Ordered](summary *iceberg.FieldSummary, values []any, encode func(T) []byte) {
	typed := make([]T, len(values))
	for i, value := range values {
		var ok bool
		if typed[i], ok = value.(T); !ok {
			return
		}
	}
	summary.LowerBound, summary.UpperBound = new(encode(slices.Min(typed))), new(encode(slices.Max(typed)))
}
