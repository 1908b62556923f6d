package rows

import (
	"math"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// Range is what statistics prove about the values of one column in some files. The zero Range proves nothing, and so
// admits every value.
type Range struct {
	primitive string
	compare   func(a, b value) int
	// lacksOrdered means that there is nothing but nulls and NaNs.
	lacksNull, lacksNaN, lacksOrdered bool
	// lower and upper are inclusive, or nil if unknown. They need not occur, since writers truncate them.
	lower, upper *value
}

// RangeOf decodes the statistics of a file of so many rows. For a field inside an optional struct, add OrNull.
func RangeOf(primitive string, s datatype.Statistics, rows int64) Range {
	r := Range{primitive: primitive, compare: comparison(primitive)}
	if rows == 0 {
		r.lacksNull, r.lacksNaN, r.lacksOrdered = true, true, true
		return r
	}
	unordered := max(s.Nulls, 0)
	if isFloat(primitive) {
		unordered += max(s.NaNs, 0)
	}
	r.lacksNull = s.Nulls == 0
	r.lacksNaN = !isFloat(primitive) || s.NaNs == 0
	if unordered == rows && s.Lower == nil && s.Upper == nil {
		r.lacksOrdered = true
		r.lacksNaN = r.lacksNaN || s.Nulls == rows
		return r
	}
	lower, upper := trustedBound(s.Lower, primitive), trustedBound(s.Upper, primitive)
	switch {
	case lower != nil && isNaNValue(*lower, primitive), upper != nil && isNaNValue(*upper, primitive):
		r.lacksNaN = false // and a writer that let NaN into one bound may have spoilt the other
	case lower == nil || upper == nil || r.compare(*lower, *upper) <= 0:
		r.lower, r.upper = lower, upper
	}
	return r
}

// trustedBound returns nil for a bound that is missing or proves nothing.
func trustedBound(data []byte, primitive string) *value {
	layout := layoutOf(primitive)
	switch {
	// Java has ordered UUIDs as signed numbers, and the bounds of a geometry are the corners of a box.
	case len(data) == 0, primitive == "uuid", isGeospatial(primitive):
		return nil
	case strings.HasPrefix(layout, "fixed"):
		return &value{bytes: data}
	case layout == "boolean" && len(data) == 1:
		return new(fromBool(data[0] != 0))
	case layout == "double" && len(data) == 4:
		return widenedBound(data, "float", primitive)
	case strings.HasPrefix(layout, "timestamp") && len(data) == 4:
		return widenedBound(data, "date", primitive)
	}
	if bound, ok := decodeBound(data, primitive); ok {
		return &bound
	}
	return nil
}

func widenedBound(data []byte, from, to string) *value {
	narrow, ok := decodeBound(data, from)
	widen, _ := conversion(from, to)
	if !ok || widen == nil {
		return nil
	}
	wide, err := widen(narrow)
	if err != nil {
		return nil
	}
	return &wide
}

func isGeospatial(primitive string) bool { return strings.HasPrefix(strings.ToLower(primitive), "geo") }

func isNaNValue(v value, primitive string) bool {
	return isFloat(primitive) && math.IsNaN(floatOf(v, primitive))
}

// OrNull admits null too. Not every writer counts the rows in which a struct around the column is null.
func (r Range) OrNull() Range {
	r.lacksNull = false
	return r
}

// MayShare is false only if two ranges have no value in common. Null equals null, NaN equals NaN, and -0.0 equals 0.0.
// Ranges that were decoded as different types may always share.
func (r Range) MayShare(other Range) bool {
	switch {
	case r.primitive != other.primitive, !r.lacksNull && !other.lacksNull, !r.lacksNaN && !other.lacksNaN:
		return true
	case r.lacksOrdered || other.lacksOrdered:
		return false
	}
	return r.mayBeInOrder(r.lower, other.upper) && r.mayBeInOrder(other.lower, r.upper)
}

// mayBeInOrder is false only if both values are known, and the first is the greater.
func (r *Range) mayBeInOrder(first, second *value) bool {
	return first == nil || second == nil || r.compare(*first, *second) <= 0
}

// Union admits all that either range does. A union with the zero Range therefore admits everything.
func (r Range) Union(other Range) Range {
	if r.primitive != other.primitive {
		return Range{}
	}
	if r.lacksOrdered {
		r, other = other, r
	}
	r.lacksNull = r.lacksNull && other.lacksNull
	r.lacksNaN = r.lacksNaN && other.lacksNaN
	if other.lacksOrdered {
		return r
	}
	if other.lower == nil || !r.mayBeInOrder(r.lower, other.lower) {
		r.lower = other.lower
	}
	if other.upper == nil || !r.mayBeInOrder(other.upper, r.upper) {
		r.upper = other.upper
	}
	return r
}
