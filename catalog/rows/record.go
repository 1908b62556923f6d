package rows

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// A record is a row as bytes, which are equal for equal rows whatever file they come from. It has each primitive
// column in turn: the definition level, and then any value. Inside a list or a map there is any number of those, each
// after its repetition level plus one, and then a zero.

// layout says what the records of one schema hold.
type layout struct {
	// fields are without those of unknown type, and have each variant as the struct that stores it.
	fields []*datatype.Field
	leaves []*leaf
}

// leaf is one primitive column of a record.
type leaf struct {
	path, primitive string
	// ids are those of the fields from the top down to this one, and column is the index of the first.
	ids    []int
	column int
	// required has an element for each definition level. It is true where the table allows no null.
	required            []bool
	isRepeated, isBytes bool
	isFloat             bool
	compare             func(a, b value) int
}

func newLayout(fields []*datatype.Field) (*layout, error) {
	l := &layout{fields: storedFields(fields, false)}
	for i, field := range l.fields {
		if err := l.addLeaves(field, leaf{column: i}, false); err != nil {
			return nil, err
		}
	}
	return l, nil
}

// storedFields returns fields as a layout has them. With isLenient none is required, as older rows may lack them.
func storedFields(fields []*datatype.Field, isLenient bool) []*datatype.Field {
	var stored []*datatype.Field
	for _, field := range withoutUnknown(structOf(fields...)).Fields {
		stored = append(stored, storedField(field, isLenient))
	}
	return stored
}

func storedField(field *datatype.Field, isLenient bool) *datatype.Field {
	own := *field
	own.Required = field.Required && !isLenient
	switch {
	case field.Type.Primitive == "variant":
		own.Type = variantStorage
	case field.Type.Kind != datatype.Primitive:
		own.Type = &datatype.Type{Kind: field.Type.Kind}
		for _, inner := range field.Type.Fields {
			own.Type.Fields = append(own.Type.Fields, storedField(inner, isLenient))
		}
	}
	return &own
}

func (l *layout) addLeaves(field *datatype.Field, at leaf, isMapKey bool) error {
	at.path += field.Name
	at.ids = append(slices.Clip(at.ids), field.ID)
	if !isMapKey {
		at.required = append(slices.Clip(at.required), field.Required)
	}
	if field.Type.Kind == datatype.Primitive {
		at.primitive = field.Type.Primitive
		stored, isKnown := parquetTypeOf(at.primitive)
		if !isKnown {
			return catalog.Invalidf("Tarn cannot read the column %s, a %s", at.path, at.primitive)
		}
		at.isBytes = stored.physical == parquet.Types.ByteArray || stored.physical == parquet.Types.FixedLenByteArray
		at.isFloat, at.compare = isFloat(at.primitive), comparison(at.primitive)
		l.leaves = append(l.leaves, &at)
		return nil
	}
	at.path += "."
	if field.Type.Kind != datatype.Struct {
		at.required, at.isRepeated = append(slices.Clip(at.required), false), true
	}
	for i, inner := range field.Type.Fields {
		if err := l.addLeaves(inner, at, field.Type.Kind == datatype.Map && i == 0); err != nil {
			return err
		}
	}
	return nil
}

// leavesOf returns the indexes of the leaves that lie in some fields, at any depth.
func (l *layout) leavesOf(ids []int) (indexes []int) {
	for _, id := range ids {
		for i, leaf := range l.leaves {
			if slices.Contains(leaf.ids, id) {
				indexes = append(indexes, i)
			}
		}
	}
	return indexes
}

func (l *leaf) appendCell(record []byte, c cell) []byte {
	if l.isRepeated {
		record = append(record, byte(c.rep+1))
	}
	if !c.hasValue {
		return append(record, byte(c.def))
	}
	return l.appendValue(record, c.value)
}

func (l *leaf) appendValue(record []byte, v value) []byte {
	record = append(record, byte(len(l.required)))
	if l.isBytes {
		return append(binary.AppendUvarint(record, uint64(len(v.bytes))), v.bytes...)
	}
	if l.isFloat && math.IsNaN(floatOf(v, l.primitive)) {
		v.number = usualNaN[l.primitive]
	}
	return binary.LittleEndian.AppendUint64(record, uint64(v.number))
}

// usualNaN has the bits that Java gives to every NaN that it writes.
var usualNaN = map[string]int64{"float": 0x7fc00000, "double": 0x7ff8000000000000}

// cutCell returns the first cell of data, and what follows it.
func (l *leaf) cutCell(data []byte) (c cell, rest []byte) {
	if l.isRepeated {
		c.rep, data = int16(data[0]-1), data[1:]
	}
	c.def, data = int16(data[0]), data[1:]
	c.hasValue = int(c.def) == len(l.required)
	switch {
	case !c.hasValue:
		return c, data
	case l.isBytes:
		length, start := binary.Uvarint(data)
		end := start + int(length)
		c.bytes = data[start:end]
		return c, data[end:]
	}
	c.number = int64(binary.LittleEndian.Uint64(data))
	return c, data[8:]
}

// eachCell gives use the leaf's cells at the start of data, and returns what follows them.
func (l *leaf) eachCell(data []byte, use func(cell)) []byte {
	for {
		c, rest := l.cutCell(data)
		use(c)
		if !l.isRepeated {
			return rest
		}
		if rest[0] == 0 {
			return rest[1:]
		}
		data = rest
	}
}

// record is a row's bytes, with the offset at which each leaf ends.
type record struct {
	bytes []byte
	ends  []int
}

func (r record) leaf(i int) []byte { return r.leaves(i, i+1) }

func (r record) leaves(first, end int) []byte {
	if first == 0 {
		return r.bytes[:r.ends[end-1]]
	}
	return r.bytes[r.ends[first-1]:r.ends[end-1]]
}

func (r record) clone() record { return record{slices.Clone(r.bytes), slices.Clone(r.ends)} }

func (l *layout) parse(data []byte) record {
	r := record{bytes: data, ends: make([]int, len(l.leaves))}
	for i, leaf := range l.leaves {
		data = leaf.eachCell(data, func(cell) {})
		r.ends[i] = len(r.bytes) - len(data)
	}
	return r
}

// order sorts records by some leaves, with nulls first.
func (l *layout) order(leaves []int, a, b record) int {
	for _, i := range leaves {
		x, _ := l.leaves[i].cutCell(a.leaf(i))
		y, _ := l.leaves[i].cutCell(b.leaf(i))
		result := cmp.Compare(x.def, y.def)
		if result == 0 && x.hasValue {
			result = l.leaves[i].compare(x.value, y.value)
		}
		if result != 0 {
			return result
		}
	}
	return bytes.Compare(a.bytes, b.bytes)
}

// Values is a row, with a JSON value for each column by its name.
type Values = map[string]json.RawMessage

// valuesOf returns nil for a record without bytes.
func (l *layout) valuesOf(r record) (Values, error) {
	if r.bytes == nil {
		return nil, nil
	}
	columns := make([][]cell, len(l.leaves))
	for i, leaf := range l.leaves {
		leaf.eachCell(r.leaf(i), func(c cell) { columns[i] = append(columns[i], c) })
	}
	assembled, err := assembleFields(l.fields, columns, 0, 0, false)
	values := Values{}
	for i := 0; i < len(assembled) && err == nil; i++ {
		values[l.fields[i].Name], err = json.Marshal(assembled[i])
	}
	return values, err
}

// appendRow takes the next row from a cursor, as a leaf of a record.
func (c *cursor) appendRow(record []byte, l *leaf) ([]byte, error) {
	if c.isFlat && c.at < c.cells && c.defs[c.at] == c.maxDef && c.convert != nil { // nearly all of a merge's time
		v := &c.values[c.atValues]
		c.at++
		c.atValues++
		if c.isAsStored {
			return l.appendValue(record, *v), nil
		}
		converted, err := c.convert(*v)
		if err != nil {
			return nil, catalog.Invalidf("in the column %s %w", c.path, err)
		}
		return l.appendValue(record, converted), nil
	}
	if c.reader != nil {
		return c.appendCells(record, l)
	}
	var err error
	if c.everyRow == nil {
		c.everyRow, err = c.appendCells(nil, l)
	}
	return append(record, c.everyRow...), err
}

func (c *cursor) appendCells(record []byte, l *leaf) ([]byte, error) {
	err := c.nextRow(func(next cell) { record = l.appendCell(record, next) })
	if l.isRepeated {
		record = append(record, 0)
	}
	return record, err
}
