package rows

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// filterNumber has a short exponent, since numbers are expanded exactly.
const filterNumber = `[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?`

var (
	wholeFilterNumber = regexp.MustCompile(`^` + filterNumber + `$`)
	fractionOfSecond  = regexp.MustCompile(`[.,](\d+)`)
	offsetInHours     = regexp.MustCompile(`:[\d.]+[+-]\d\d$`)
)

// literalHints say how the values of a type are written.
var literalHints = map[string]string{
	"boolean": "true or false", "int": "a whole number of 32 bits", "long": "a whole number of 64 bits",
	"float": "a number in its range", "double": "a number in its range",
	"decimal": "a number within its precision and scale", "string": "text in single quotes",
	"date": "'2025-01-31'", "time": "'23:59:59.999999'", "uuid": "'123e4567-e89b-12d3-a456-426614174000'",
	"timestamp": "'2025-01-31 23:59:59.999999'", "timestamptz": "'2025-01-31 23:59:59.999999+01:00'",
	"timestamp_ns": "'2025-01-31 23:59:59.999999999'", "timestamptz_ns": "'2025-01-31 23:59:59.999999999+01:00'",
	"binary": "hexadecimal digits in single quotes", "fixed": "two hexadecimal digits for each byte, in single quotes",
}

func isNumeric(primitive string) bool {
	return primitive == "int" || primitive == "long" || isFloat(primitive) || strings.HasPrefix(primitive, "decimal")
}

// addValue converts a literal to the column's type.
func (f *Filter) addValue(text string) error {
	v, ok := exactValue(text, f.Primitive)
	if !ok {
		return f.misfit(text)
	}
	f.Values = append(f.Values, filterValue{v.number, v.bytes})
	return nil
}

func (f *Filter) sortValues() {
	compare := comparison(f.Primitive)
	slices.SortFunc(f.Values, func(a, b filterValue) int { return compare(a.value(), b.value()) })
}

func (f *Filter) misfit(text string) error {
	hint, isComparable := literalHints[datatype.Parse(f.Primitive).Base]
	if !isComparable {
		return fmt.Errorf(`the column %s is of type %s, and can only be tested with "is null"`, f.Column, f.Primitive)
	}
	if isExample := strings.HasPrefix(hint, "'"); isExample {
		hint = "it like " + hint
	}
	return fmt.Errorf("%.80q is no value of the column %s, of type %s: write %s", text, f.Column, f.Primitive, hint)
}

// exactValue refuses what the type could only hold by rounding, since that would choose other rows. Floats are the
// exception: 0.1 means the float that is shown as 0.1.
func exactValue(text, primitive string) (_ value, ok bool) {
	switch {
	case primitive == unknown, isGeospatial(primitive), isNumeric(primitive) && !wholeFilterNumber.MatchString(text):
		return value{}, false
	case primitive == "int", primitive == "long":
		number, ok := new(big.Rat).SetString(text)
		if !ok {
			return value{}, false
		}
		text = number.RatString()
	case strings.HasPrefix(primitive, "time"):
		if isFinerThan(text, primitive) {
			return value{}, false
		}
		if offsetInHours.MatchString(text) {
			text += ":00"
		}
	}
	v, err := parseLiteral(text, primitive)
	return v, err == nil
}

func isFinerThan(moment, primitive string) bool {
	digits := 6
	if strings.HasSuffix(primitive, "_ns") {
		digits = 9
	}
	fraction := fractionOfSecond.FindStringSubmatch(moment)
	return fraction != nil && len(strings.TrimRight(fraction[1], "0")) > digits
}
