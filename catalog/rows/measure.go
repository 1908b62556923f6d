package rows

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// WholeBounds is the width of bounds that are not cut.
const WholeBounds = math.MaxInt32

// measure is the statistics of one column of a file that is being written.
type measure struct {
	cells, values, nans int64
	least, most         *value
}

func (m *measure) add(l *leaf, cells int, values []value) {
	m.cells, m.values = m.cells+int64(cells), m.values+int64(len(values))
	var least, most *value
	for i := range values {
		switch v := &values[i]; {
		case l.isFloat && math.IsNaN(floatOf(*v, l.primitive)):
			m.nans++
		case least == nil:
			least, most = v, v
		case l.isBefore(v, least):
			least = v
		case l.isBefore(most, v):
			most = v
		}
	}
	if least != nil && (m.least == nil || l.isBefore(least, m.least)) {
		m.least = &value{least.number, slices.Clone(least.bytes)}
	}
	if most != nil && (m.most == nil || l.isBefore(m.most, most)) {
		m.most = &value{most.number, slices.Clone(most.bytes)}
	}
}

// isBefore has -0 before 0, as Iceberg's bounds do.
func (l *leaf) isBefore(a, b *value) bool {
	switch {
	case l.isBytes:
		return l.compare(*a, *b) < 0
	case !l.isFloat:
		return a.number < b.number
	}
	x, y := floatOf(*a, l.primitive), floatOf(*b, l.primitive)
	return x < y || x == y && math.Signbit(x) && !math.Signbit(y)
}

// statistics has no bounds for a width of zero, nor for the types whose order engines disagree on.
func (m *measure) statistics(l *leaf, width int) datatype.Statistics {
	s := datatype.Statistics{Values: m.cells, Nulls: m.cells - m.values, NaNs: -1}
	if l.isFloat {
		s.NaNs = m.nans
	}
	base := datatype.Parse(l.primitive).Base
	if m.least == nil || width == 0 || base == "uuid" || strings.HasPrefix(base, "geo") {
		return s
	}
	s.Lower, s.Upper = encodeBound(*m.least, base), encodeBound(*m.most, base)
	switch base {
	case "string":
		s.Lower, s.Upper = cutText(s.Lower, s.Upper, width)
	case "binary":
		s.Lower, s.Upper = cutBytes(s.Lower, s.Upper, width)
	}
	return s
}

// columnBytes is what a column takes in a file that has been written.
func columnBytes(footer *metadata.FileMetaData, column int) (size int64) {
	for _, group := range footer.RowGroups {
		size += group.Columns[column].MetaData.TotalCompressedSize
	}
	return size
}

// encodeBound writes Iceberg's binary form.
func encodeBound(v value, base string) []byte {
	switch base {
	case "string", "binary", "fixed":
		return append([]byte{}, v.bytes...)
	case "boolean":
		return []byte{byte(v.number)}
	case "int", "date", "float":
		return binary.LittleEndian.AppendUint32(nil, uint32(v.number))
	case "decimal":
		digits := v.bytes
		if len(digits) == 0 {
			digits = binary.BigEndian.AppendUint64(nil, uint64(v.number))
		}
		for len(digits) > 1 && digits[0] == byte(int8(digits[1])>>7) {
			digits = digits[1:]
		}
		return digits
	}
	return binary.LittleEndian.AppendUint64(nil, uint64(v.number))
}

// cutBytes shortens bounds so that they still hold. An upper one that cannot be raised is nil.
func cutBytes(lower, upper []byte, width int) (_, _ []byte) {
	lower = lower[:min(len(lower), width)]
	if len(upper) <= width {
		return lower, upper
	}
	for last := width - 1; last >= 0; last-- {
		if upper[last] < math.MaxUint8 {
			return lower, append(upper[:last], upper[last]+1)
		}
	}
	return lower, nil
}

// cutText is cutBytes by characters. Engines cannot decode bounds that are no UTF-8.
func cutText(lower, upper []byte, width int) (_, _ []byte) {
	if !utf8.Valid(lower) || !utf8.Valid(upper) {
		return nil, nil
	}
	low, high := bytes.Runes(lower), bytes.Runes(upper)
	lower = append([]byte{}, string(low[:min(len(low), width)])...)
	if len(high) <= width {
		return lower, upper
	}
	for last := width - 1; last >= 0; last-- {
		if utf8.ValidRune(high[last] + 1) {
			return lower, []byte(string(append(high[:last], high[last]+1)))
		}
	}
	return lower, nil
}
