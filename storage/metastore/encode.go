package metastore

import (
	"encoding/binary"
	"io"
	"math"
	"reflect"

	"github.com/apache/thrift/lib/go/thrift"
)

// chunkBytes is how much of a long list gathers before it is sent.
const chunkBytes = 64 << 10

// encoder spells the binary protocol itself: through Thrift's interfaces, a reply of many partitions takes three times
// as long. It keeps the first error, and sends nothing after it.
type encoder struct {
	// out is nil to keep all in buffer.
	out    io.Writer
	buffer []byte
	err    error
}

// Marshal returns a struct in Thrift's binary encoding.
func Marshal(value any) []byte {
	var e encoder
	e.value(reflect.ValueOf(value), thrift.STRUCT)
	return e.buffer
}

func (e *encoder) flush() {
	if e.err == nil {
		_, e.err = e.out.Write(e.buffer)
	}
	e.buffer = e.buffer[:0]
}

func (e *encoder) kind(wire thrift.TType) { e.buffer = append(e.buffer, byte(wire)) }
func (e *encoder) number(n uint32)        { e.buffer = binary.BigEndian.AppendUint32(e.buffer, n) }
func (e *encoder) text(s string) {
	e.buffer = append(binary.BigEndian.AppendUint32(e.buffer, uint32(len(s))), s...)
}

func (e *encoder) value(v reflect.Value, wire thrift.TType) {
	if v.Kind() == reflect.Pointer && v.IsNil() {
		v = reflect.Zero(v.Type().Elem())
	}
	v = reflect.Indirect(v)
	switch wire {
	case thrift.BOOL:
		e.buffer = append(e.buffer, 0)
		if v.Bool() {
			e.buffer[len(e.buffer)-1] = 1
		}
	case thrift.I16:
		e.buffer = binary.BigEndian.AppendUint16(e.buffer, uint16(v.Int()))
	case thrift.I32:
		e.number(uint32(v.Int()))
	case thrift.I64:
		e.buffer = binary.BigEndian.AppendUint64(e.buffer, uint64(v.Int()))
	case thrift.DOUBLE:
		e.buffer = binary.BigEndian.AppendUint64(e.buffer, math.Float64bits(v.Float()))
	case thrift.STRING:
		if v.Kind() == reflect.String {
			e.text(v.String())
		} else {
			e.text(string(v.Bytes()))
		}
	case thrift.LIST:
		e.elements(v)
	case thrift.MAP:
		e.pairs(v)
	case thrift.STRUCT:
		if v.Kind() == reflect.Slice {
			e.members(v.Interface().(Fields), 1)
		} else {
			e.fields(v, layoutOf(v.Type()))
		}
	}
}

func (e *encoder) elements(v reflect.Value) {
	element := wireType(v.Type().Elem())
	e.kind(element)
	e.number(uint32(v.Len()))
	var layout []field
	if v.Type().Elem().Kind() == reflect.Struct && v.Len() > 0 {
		layout = layoutOf(v.Type().Elem())
	}
	for i := 0; i < v.Len() && e.err == nil; i++ {
		if layout != nil {
			e.fields(v.Index(i), layout)
		} else {
			e.value(v.Index(i), element)
		}
		if e.out != nil && len(e.buffer) >= chunkBytes {
			e.flush()
		}
	}
}

func (e *encoder) members(members Fields, firstID int16) {
	for i, member := range members {
		if member != nil {
			e.field(firstID+int16(i), reflect.ValueOf(member), wireType(reflect.TypeOf(member)))
		}
	}
	e.kind(thrift.STOP)
}

func (e *encoder) fields(v reflect.Value, layout []field) {
	for i := range layout {
		f := &layout[i]
		if member := v.FieldByIndex(f.index); !f.omitEmpty || !member.IsZero() {
			e.field(f.id, member, f.wire)
		}
	}
	e.kind(thrift.STOP)
}

func (e *encoder) field(id int16, v reflect.Value, wire thrift.TType) {
	e.buffer = append(e.buffer, byte(wire), byte(id>>8), byte(id))
	if v.Kind() == reflect.String {
		e.text(v.String())
	} else {
		e.value(v, wire)
	}
}

func (e *encoder) pairs(v reflect.Value) {
	if texts, ok := reflect.TypeAssert[map[string]string](v); ok { // spares two allocations a pair
		e.buffer = append(e.buffer, thrift.STRING, thrift.STRING)
		e.number(uint32(len(texts)))
		for name, text := range texts {
			e.text(name)
			e.text(text)
		}
		return
	}
	keyType, valueType := pairTypes(v.Type())
	key, value := wireType(keyType), wireType(valueType)
	e.buffer = append(e.buffer, byte(key), byte(value))
	e.number(uint32(v.Len()))
	if v.Kind() == reflect.Slice {
		for i := range v.Len() {
			e.value(v.Index(i).Field(0), key)
			e.value(v.Index(i).Field(1), value)
		}
		return
	}
	for pairs := v.MapRange(); pairs.Next(); {
		e.value(pairs.Key(), key)
		e.value(pairs.Value(), value)
	}
}
