package rows

import (
	"bytes"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// MayMatch is false only if the statistics of a file of so many rows prove that the filter chooses none of them.
func (f *Filter) MayMatch(
	fields []*datatype.Field, statisticsOf func(fieldID int) datatype.Statistics, rows int64,
) bool {
	if f == nil {
		return true
	}
	if f.isJoin() {
		decisive := f.Operator == filterOr
		for i := range f.Operands {
			if f.Operands[i].MayMatch(fields, statisticsOf, rows) == decisive {
				return decisive
			}
		}
		return !decisive
	}
	test, err := f.fittedTo(fields)
	if err != nil {
		return true // reading the file will report it
	}
	r := RangeOf(test.Primitive, statisticsOf(test.FieldID), rows)
	if test.passesNull() {
		return !r.lacksNull || hasOptionalParent(fields, test.FieldID)
	}
	return !r.lacksNaN && test.passesNaN() || !r.lacksOrdered && test.mayPassBetweenBounds(&r)
}

// mayPassBetweenBounds leaves nulls and NaNs aside.
func (f *Filter) mayPassBetweenBounds(r *Range) bool {
	mayPass := func(bound *value) bool { return bound == nil || f.passes(*bound, r.compare) }
	switch {
	case f.Operator == filterIsNull, f.Operator == filterIsNaN:
		return f.IsNegated
	case f.Operator == filterIn && f.IsNegated:
		return mayPass(r.lower) || r.upper == nil || r.compare(*r.lower, *r.upper) != 0
	case f.Operator == filterIn:
		first := 0
		if r.lower != nil {
			first, _ = f.search(*r.lower, r.compare)
		}
		return first < len(f.Values) && r.mayBeInOrder(new(f.Values[first].value()), r.upper)
	case f.Operator == filterStartsWith && f.IsNegated:
		// All that lies between two strings with a prefix has it too.
		return mayPass(r.lower) || mayPass(r.upper)
	case f.Operator == filterStartsWith:
		prefix := f.Values[0].value()
		startsInTime := r.mayBeInOrder(r.lower, &prefix) || bytes.HasPrefix(r.lower.bytes, prefix.bytes)
		return startsInTime && r.mayBeInOrder(&prefix, r.upper)
	case (f.Operator == filterLess || f.Operator == filterAtMost) != f.IsNegated:
		return mayPass(r.lower)
	}
	return mayPass(r.upper)
}
