package rows

import (
	"bytes"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// Filter chooses rows. It is a test of one column, or joins other filters. A nil Filter chooses every row.
//
// As in SQL, a null passes no test but "is null", negated or not. Negations are pushed down to the tests, so that
// nothing above them needs a third truth value. A NaN is neither less than, equal to nor greater than any number.
//
// Only ParseFilter makes one. The fields are exported for the way to the child process.
type Filter struct {
	Operator filterOperator
	// Operands are what "and" or "or" joins. Without any, the first is true and the second is false.
	Operands []Filter

	FieldID   int
	Column    string
	IsNegated bool
	// Literals are as they were written, without quotes. Values has them in order, as values of the type Primitive.
	Literals  []string
	Primitive string
	Values    []filterValue
}

type filterOperator int

const (
	filterAnd filterOperator = iota + 1
	filterOr
	filterLess
	filterAtMost
	filterGreater
	filterAtLeast
	filterIn
	filterStartsWith
	filterIsNull
	filterIsNaN
)

// filterValue is a value that gob can send.
type filterValue struct {
	Number int64
	Bytes  []byte
}

func (v filterValue) value() value { return value{number: v.Number, bytes: v.Bytes} }

func (f *Filter) isJoin() bool { return f.Operator == filterAnd || f.Operator == filterOr }

func (f *Filter) negate() {
	switch f.Operator {
	case filterAnd:
		f.Operator = filterOr
	case filterOr:
		f.Operator = filterAnd
	default:
		f.IsNegated = !f.IsNegated
	}
	for i := range f.Operands {
		f.Operands[i].negate()
	}
}

// FieldIDs returns the columns that the filter reads, in order and each once. All are primitives outside lists and
// maps.
func (f *Filter) FieldIDs() (ids []int) {
	if f == nil {
		return nil
	}
	if !f.isJoin() {
		return []int{f.FieldID}
	}
	for _, operand := range f.Operands {
		ids = append(ids, operand.FieldIDs()...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// fittedTo returns a test for the type that its column has in fields, which may be another version of the schema.
func (f *Filter) fittedTo(fields []*datatype.Field) (*Filter, error) {
	field, primitive := PathTo(fields, f.FieldID)
	if field == nil {
		return nil, catalog.Invalidf("the filter reads the column %s, which this version of the table lacks", f.Column)
	}
	if primitive == f.Primitive {
		return f, nil
	}
	isText := f.Primitive == "string"
	if isText != (primitive == "string") && f.Operator != filterIn && f.Operator != filterIsNull {
		return nil, catalog.Invalidf(`the column %s is of type %s in this version of the table and of type %s in `+
			`another, so that only "=", "in" and "is null" mean the same in both`, f.Column, primitive, f.Primitive)
	}
	// No row equals a value that its type cannot hold.
	mayMisfit := f.Operator == filterIn && (isText || isNumeric(f.Primitive) && isNumeric(primitive))
	fitted := *f
	fitted.Primitive, fitted.Values = primitive, nil
	for _, text := range f.Literals {
		if err := fitted.addValue(text); err != nil && !mayMisfit {
			return nil, catalog.Invalidf("the filter does not fit this version of the table: %w", err)
		}
	}
	fitted.sortValues()
	return &fitted, nil
}

// compile returns whether a row matches, given its cells. It may ask for a cell several times, or not at all.
func (f *Filter) compile(fields []*datatype.Field) (func(cellOf func(fieldID int) cell) bool, error) {
	if f == nil {
		return func(func(int) cell) bool { return true }, nil
	}
	if f.isJoin() {
		return f.compileJoin(fields)
	}
	test, err := f.fittedTo(fields)
	if err != nil {
		return nil, err
	}
	compare := comparison(test.Primitive)
	return func(cellOf func(int) cell) bool {
		c := cellOf(test.FieldID)
		if !c.hasValue {
			return test.passesNull()
		}
		return test.passes(c.value, compare)
	}, nil
}

func (f *Filter) compileJoin(fields []*datatype.Field) (_ func(func(int) cell) bool, err error) {
	operands := make([]func(func(int) cell) bool, len(f.Operands))
	for i := range f.Operands {
		operands[i], err = f.Operands[i].compile(fields)
		if err != nil {
			return nil, err
		}
	}
	decisive := f.Operator == filterOr
	return func(cellOf func(int) cell) bool {
		for _, matches := range operands {
			if matches(cellOf) == decisive {
				return decisive
			}
		}
		return !decisive
	}, nil
}

func (f *Filter) passesNull() bool { return f.Operator == filterIsNull && !f.IsNegated }

func (f *Filter) passesNaN() bool { return (f.Operator == filterIsNaN) != f.IsNegated }

func (f *Filter) passes(v value, compare func(a, b value) int) bool {
	if isNaNValue(v, f.Primitive) {
		return f.passesNaN()
	}
	var holds bool
	switch f.Operator {
	case filterLess:
		holds = compare(v, f.Values[0].value()) < 0
	case filterAtMost:
		holds = compare(v, f.Values[0].value()) <= 0
	case filterGreater:
		holds = compare(v, f.Values[0].value()) > 0
	case filterAtLeast:
		holds = compare(v, f.Values[0].value()) >= 0
	case filterIn:
		_, holds = f.search(v, compare)
	case filterStartsWith:
		holds = bytes.HasPrefix(v.bytes, f.Values[0].Bytes)
	}
	return holds != f.IsNegated
}

// search returns the index of the first of the Values that is not less than v.
func (f *Filter) search(v value, compare func(a, b value) int) (index int, isEqual bool) {
	return slices.BinarySearchFunc(f.Values, v, func(own filterValue, v value) int { return compare(own.value(), v) })
}

// NotNull returns the filter that chooses the rows which have a value in a column.
func NotNull(fieldID int) *Filter {
	return &Filter{Operator: filterIsNull, FieldID: fieldID, IsNegated: true}
}
