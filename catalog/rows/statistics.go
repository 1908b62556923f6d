package rows

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// IsProvedBy reports whether a file's statistics alone show that all of its rows meet the condition.
func (t *Test) IsProvedBy(s datatype.Statistics, rows int64) bool {
	switch {
	// Not every writer counts the rows in which the struct itself is null.
	case t.NotNull && (s.Nulls != 0 || t.mayLackParent):
		return false
	case s.Nulls == rows, t.least == nil && t.most == nil && t.pattern == nil && t.allowed == nil:
		return true
	case isFloat(t.Primitive) && s.NaNs != 0:
		return false
	}
	lower, hasLower := decodeBound(s.Lower, t.Primitive)
	upper, hasUpper := decodeBound(s.Upper, t.Primitive)
	if !hasLower || !hasUpper {
		return false
	}
	if t.compare(lower, upper) == 0 {
		return t.accepts(lower)
	}
	return t.pattern == nil && t.allowed == nil && t.isInRange(lower) && t.isInRange(upper)
}

// Contradicts reports whether the statistics of a file describe other values than a column has by its constant.
func (c Constant) Contradicts(primitive string, s datatype.Statistics, rows int64) bool {
	if c.IsNull {
		return s.Nulls != rows
	}
	want, err := parseValue(c.Text, primitive)
	if err != nil || s.Nulls > 0 {
		return true
	}
	compare := func(bound []byte) int {
		got, ok := decodeBound(bound, primitive)
		if !ok {
			return 0
		}
		return comparison(primitive)(got, want)
	}
	if isTruncated := primitive == "string" || primitive == "binary"; isTruncated {
		return compare(s.Lower) > 0 || compare(s.Upper) < 0
	}
	return compare(s.Lower) != 0 || compare(s.Upper) != 0
}

// decodeBound reads Iceberg's binary form. A bound from before the column was widened is narrower.
func decodeBound(data []byte, primitive string) (v value, ok bool) {
	switch layout := layoutOf(primitive); {
	case len(data) == 0:
		return v, false
	case layout == "binary":
		return value{bytes: data}, true
	case strings.HasPrefix(layout, "decimal"):
		v, err := toDecimal(primitive)(value{bytes: data})
		return v, err == nil
	case len(data) == 8 && slices.Contains([]string{"long", "double", "time", "timestamp", "timestamp_ns"}, layout):
		return value{number: int64(binary.LittleEndian.Uint64(data))}, true
	case len(data) == 4 && slices.Contains([]string{"int", "long", "date"}, layout):
		return value{number: int64(int32(binary.LittleEndian.Uint32(data)))}, true
	case len(data) == 4 && layout == "float":
		return value{number: int64(binary.LittleEndian.Uint32(data))}, true
	}
	return v, false
}

// UpperBound returns the greatest value of a date or a timestamp, or nil if the statistics lack it.
func (t *Test) UpperBound(s datatype.Statistics) *int64 {
	if upper, ok := decodeBound(s.Upper, t.Primitive); ok {
		return &upper.number
	}
	return nil
}
