package manifest

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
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
		} else if field.logicalType != "uuid" && !field.isInMillis() {
			setBounds(summary, values, func(v string) []byte { return append([]byte{}, v...) })
			setBounds(summary, values, func(v int32) []byte { return binary.LittleEndian.AppendUint32(nil, uint32(v)) })
			setBounds(summary, values, func(v int64) []byte { return binary.LittleEndian.AppendUint64(nil, uint64(v)) })
		}
	}
	return &narrow
}

// fieldsInSpecOrder returns the fields of the partition tuple in the order of a list's bounds, or nil if the
// manifest does not tell it.
func (s source) fieldsInSpecOrder() (ordered []partitionField) {
	fields := s.layout.partitionFields()
	if len(fields) == 1 {
		return fields
	}
	var spec []record
	decoder := json.NewDecoder(bytes.NewReader(s.Metadata()["partition-spec"]))
	decoder.UseNumber()
	if decoder.Decode(&spec) != nil {
		return nil
	}
	for i, field := range spec {
		id := fieldID(field, firstPartitionFieldID+i)
		at := slices.IndexFunc(fields, func(f partitionField) bool { return f.id == id })
		if at < 0 {
			return nil
		}
		ordered = append(ordered, fields[at])
	}
	return ordered
}

// setBounds does nothing unless all values are of type T.
func setBounds[T cmp.Ordered](summary *iceberg.FieldSummary, values []any, encode func(T) []byte) {
	typed := make([]T, len(values))
	for i, value := range values {
		v, ok := value.(T)
		if !ok {
			return
		}
		typed[i] = v
	}
	summary.LowerBound, summary.UpperBound = new(encode(slices.Min(typed))), new(encode(slices.Max(typed)))
}
