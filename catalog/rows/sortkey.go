package rows

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
)

// SortKey is one field of a table's sort order.
type SortKey struct {
	// SourceID is a primitive column outside lists and maps, and Transform one of Iceberg's.
	SourceID                   int
	Transform                  string
	IsDescending, IsNullsFirst bool
}

// keyMaker gives each record bytes that sort as the record does.
type keyMaker struct {
	layout *layout
	parts  []keyPart
	// cells has the record's, up to the last leaf that a part needs.
	cells []cell
}

type keyPart struct {
	SortKey
	leaf      int
	transform transform
	// resultType is that of the transform's values.
	resultType string
}

func (l *layout) newKeyMaker(order []SortKey) (*keyMaker, error) {
	k, needed := &keyMaker{layout: l}, 0
	for _, key := range order {
		index := slices.IndexFunc(l.leaves, func(l *leaf) bool { return l.ids[len(l.ids)-1] == key.SourceID })
		if index < 0 || key.Transform == "void" { // all its values are null
			continue
		}
		leaf := l.leaves[index]
		apply, resultType := transformOf(key.Transform, leaf.primitive)
		if apply == nil || leaf.isRepeated {
			return nil, catalog.Invalidf("Tarn cannot sort by %s(%s)", key.Transform, leaf.path)
		}
		k.parts, needed = append(k.parts, keyPart{key, index, apply, resultType}), max(needed, index+1)
	}
	k.cells = make([]cell, needed)
	return k, nil
}

func (k *keyMaker) appendKey(key, record []byte) []byte {
	for i := range k.cells {
		record = k.layout.leaves[i].eachCell(record, func(c cell) { k.cells[i] = c })
	}
	for _, part := range k.parts {
		c := k.cells[part.leaf]
		switch {
		case !c.hasValue && part.IsNullsFirst:
			key = append(key, 0)
		case !c.hasValue:
			key = append(key, 2)
		default:
			key = append(key, 1)
			start := len(key)
			key = appendSortable(key, part.transform(c.value), part.resultType)
			for i := start; i < len(key) && part.IsDescending; i++ {
				key[i] = ^key[i]
			}
		}
	}
	return key
}

// appendSortable adds bytes of which none are the start of another value's.
func appendSortable(key []byte, v value, primitive string) []byte {
	const signBit = 1 << 63
	switch {
	case isFloat(primitive):
		bits := math.Float64bits(floatOf(v, primitive))
		if bits&signBit != 0 {
			return binary.BigEndian.AppendUint64(key, ^bits)
		}
		return binary.BigEndian.AppendUint64(key, bits|signBit)
	case v.bytes == nil:
		return binary.BigEndian.AppendUint64(key, uint64(v.number)^signBit)
	case strings.HasPrefix(primitive, "decimal"):
		return append(append(key, v.bytes[0]^0x80), v.bytes[1:]...)
	}
	for _, b := range v.bytes {
		key = append(key, b)
		if b == 0 {
			key = append(key, 0xff)
		}
	}
	return append(key, 0, 0)
}
