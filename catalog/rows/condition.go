package rows

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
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
	field       *datatype.Field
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

// Rule is tests that a row must all pass.
type Rule []*Test

func (r Rule) isBroken() bool {
	return slices.ContainsFunc(r, func(t *Test) bool { return t.isBroken })
}

// FindColumn ignores case, unless that leaves a choice.
func FindColumn(fields []*datatype.Field, path string) (*datatype.Field, error) {
	var found []*datatype.Field
	for _, column := range datatype.Columns(fields) {
		if column.Path == path {
			return column.Field, nil
		}
		if (catalog.Name{column.Path}).Key() == (catalog.Name{path}).Key() {
			found = append(found, column.Field)
		}
	}
	if len(found) != 1 {
		return nil, catalog.Invalidf("the table has no column %s", path)
	}
	return found[0], nil
}

// Compile refuses a condition that does not fit its column.
func Compile(fields []*datatype.Field, c Condition) (*Test, error) {
	t := &Test{Condition: c}
	return t, t.compile(fields)
}

// compile runs again in the child process, which gets only the exported fields.
func (t *Test) compile(fields []*datatype.Field) (err error) {
	t.field, t.Primitive = PathTo(fields, t.FieldID)
	switch _, isKnown := parquetTypeOf(t.Primitive); {
	case t.field == nil:
		return catalog.Invalidf("it is not a primitive outside lists and maps")
	case !isKnown:
		return catalog.Invalidf("Tarn cannot read the type %s", t.Primitive)
	case t.Pattern != "" && t.Primitive != "string":
		return catalog.Invalidf("a pattern needs a string, and its type is %s", t.Primitive)
	case t.Pattern != "":
		t.pattern, err = regexp.Compile(`^(?:` + t.Pattern + `)$`)
		if err != nil {
			return catalog.Invalidf("%w", err)
		}
	}
	t.compare, t.mayLackParent = comparison(t.Primitive), hasOptionalParent(fields, t.FieldID)
	parse := func(text string) *value {
		v, failure := parseLiteral(text, t.Primitive)
		err = cmp.Or(err, failure)
		return &v
	}
	if t.Min != "" {
		t.least = parse(t.Min)
	}
	if t.Max != "" {
		t.most = parse(t.Max)
	}
	for _, text := range t.Values {
		t.allowed = append(t.allowed, *parse(text))
	}
	if err != nil {
		return err
	}
	slices.SortFunc(t.allowed, t.compare)
	t.onCell = func(c cell) {
		t.isBroken = c.hasValue && !t.accepts(c.value) || !c.hasValue && t.NotNull
		t.last = cell{value: value{number: c.number}, hasValue: c.hasValue}
	}
	return nil
}

func hasOptionalParent(fields []*datatype.Field, id int) bool {
	return slices.ContainsFunc(fields, func(field *datatype.Field) bool {
		inner, _ := PathTo(field.Type.Fields, id)
		return inner != nil && (!field.Required || hasOptionalParent(field.Type.Fields, id))
	})
}

func parseLiteral(text, primitive string) (v value, err error) {
	stored := text
	if strings.HasPrefix(primitive, "timestamp") {
		stored = strings.Replace(text, " ", "T", 1)
		if !strings.Contains(stored, "T") {
			stored += "T00:00"
		}
		if moment, err := time.Parse(time.RFC3339, stored); err == nil && strings.HasPrefix(primitive, "timestamptz") {
			stored = moment.UTC().Format(time.RFC3339Nano)
		}
	}
	quoted, _ := json.Marshal(stored) // a string cannot fail
	stored, err = defaultText(quoted, primitive)
	if err == nil {
		v, err = parseValue(stored, primitive)
	}
	if err != nil {
		return v, catalog.Invalidf("%.80q is no value of its type, %s", text, primitive)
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

// Describe spells a date or a timestamp.
func (t *Test) Describe(number int64) string { return describe(value{number: number}, t.Primitive) }
