package datafile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// Condition is what every value of a column must be. Only NotNull minds nulls. Values are spelt as in SQL,
// without the quotes.
type Condition struct {
	FieldID  int
	NotNull  bool
	Min, Max string
	// Pattern must match the whole value.
	Pattern string
	Values  []string
}

// Test is a Condition for one table's column.
type Test struct {
	Condition
	// field is the column inside the structs that hold it.
	field       *metadata.Field
	Primitive   string
	compare     func(a, b value) int
	least, most *value
	pattern     *regexp.Regexp
	allowed     []value
	// mayLackParent means that a struct around the column is optional.
	mayLackParent bool

	// last is the row that was read last, without its bytes.
	last     cell
	isBroken bool
	onCell   func(cell)
}

// Compile refuses a condition that does not fit its column.
func Compile(fields []*metadata.Field, c Condition) (t *Test, err error) {
	t = &Test{Condition: c}
	if t.field, t.Primitive = pathTo(fields, c.FieldID); t.field == nil {
		return nil, invalid("it is not a primitive outside lists and maps")
	} else if _, isKnown := parquetTypeOf(t.Primitive); !isKnown {
		return nil, invalid("Tarn cannot read the type %s", t.Primitive)
	} else if c.Pattern != "" && t.Primitive != "string" {
		return nil, invalid("a pattern needs a string, and its type is %s", t.Primitive)
	} else if c.Pattern != "" {
		if t.pattern, err = regexp.Compile(`^(?:` + c.Pattern + `)$`); err != nil {
			return nil, invalid("%w", err)
		}
	}
	t.compare, t.mayLackParent = comparison(t.Primitive), hasOptionalParent(fields, c.FieldID)
	for bound, text := range map[**value]string{&t.least: c.Min, &t.most: c.Max} {
		if text != "" {
			*bound = new(value)
			if **bound, err = parseLiteral(text, t.Primitive); err != nil {
				return nil, err
			}
		}
	}
	for _, text := range c.Values {
		allowed, err := parseLiteral(text, t.Primitive)
		if err != nil {
			return nil, err
		}
		t.allowed = append(t.allowed, allowed)
	}
	slices.SortFunc(t.allowed, t.compare)
	t.onCell = func(c cell) {
		t.isBroken = c.hasValue && !t.accepts(c.value) || !c.hasValue && t.NotNull
		t.last = cell{value: value{number: c.number}, hasValue: c.hasValue}
	}
	return t, nil
}

func hasOptionalParent(fields []*metadata.Field, id int) bool {
	return slices.ContainsFunc(fields, func(field *metadata.Field) bool {
		inner, _ := pathTo(field.Type.Fields, id)
		return inner != nil && (!field.Required || hasOptionalParent(field.Type.Fields, id))
	})
}

func parseLiteral(text, primitive string) (v value, err error) {
	stored := text
	if strings.HasPrefix(primitive, "timestamp") {
		if stored = strings.Replace(text, " ", "T", 1); !strings.Contains(stored, "T") {
			stored += "T00:00"
		}
		if moment, err := time.Parse(time.RFC3339, stored); err == nil && strings.HasPrefix(primitive, "timestamptz") {
			stored = moment.UTC().Format(time.RFC3339Nano)
		}
	}
	quoted, _ := json.Marshal(stored) // a string cannot fail
	if stored, err = defaultText(quoted, primitive); err == nil {
		v, err = parseValue(stored, primitive)
	}
	if err != nil {
		return v, invalid("%.80q is no value of its type, %s", text, primitive)
	}
	return v, nil
}

func floatOf(v value, primitive string) float64 {
	if primitive == "float" {
		return float64(math.Float32frombits(uint32(v.number)))
	}
	return math.Float64frombits(uint64(v.number))
}

func isFloat(primitive string) bool { return primitive == "float" || primitive == "double" }

func comparison(primitive string) func(a, b value) int {
	isDecimal := strings.HasPrefix(primitive, "decimal")
	if isFloat(primitive) {
		return func(a, b value) int { return cmp.Compare(floatOf(a, primitive), floatOf(b, primitive)) }
	}
	return func(a, b value) int {
		if isDecimal && len(a.bytes) > 0 && a.bytes[0] != b.bytes[0] {
			return cmp.Compare(int8(a.bytes[0]), int8(b.bytes[0]))
		}
		return cmp.Or(cmp.Compare(a.number, b.number), bytes.Compare(a.bytes, b.bytes))
	}
}

func (t *Test) isInRange(v value) bool {
	if t.least == nil && t.most == nil {
		return true
	}
	return (!isFloat(t.Primitive) || !math.IsNaN(floatOf(v, t.Primitive))) &&
		(t.least == nil || t.compare(v, *t.least) >= 0) && (t.most == nil || t.compare(v, *t.most) <= 0)
}

func (t *Test) accepts(v value) bool {
	if t.allowed != nil {
		if _, isAllowed := slices.BinarySearchFunc(t.allowed, v, t.compare); !isAllowed {
			return false
		}
	}
	return t.isInRange(v) && (t.pattern == nil || t.pattern.Match(v.bytes))
}

// IsProvedBy reports whether a file's statistics alone show that all of its rows meet the condition.
func (t *Test) IsProvedBy(s manifest.Statistics, rows int64) bool {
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
	} else if t.compare(lower, upper) == 0 {
		return t.accepts(lower)
	}
	return t.pattern == nil && t.allowed == nil && t.isInRange(lower) && t.isInRange(upper)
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
func (t *Test) UpperBound(s manifest.Statistics) *int64 {
	if upper, ok := decodeBound(s.Upper, t.Primitive); ok {
		return &upper.number
	}
	return nil
}

// Describe spells a date or a timestamp.
func (t *Test) Describe(number int64) string {
	return describe("", cell{value: value{number: number}, hasValue: true}, t.Primitive).Text
}
