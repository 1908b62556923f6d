package metastore

import (
	"context"
	"reflect"

	"github.com/apache/thrift/lib/go/thrift"
)

// encoder keeps the first error, and writes nothing of use after it.
type encoder struct {
	ctx context.Context
	out *thrift.TBinaryProtocol
	err error
}

// Marshal returns a struct in Thrift's binary encoding.
func Marshal(value any) []byte {
	buffer := thrift.NewTMemoryBuffer()
	e := encoder{ctx: context.Background(), out: thrift.NewTBinaryProtocolConf(buffer, nil)}
	e.value(reflect.ValueOf(value), thrift.STRUCT) // a buffer cannot fail
	return buffer.Bytes()
}

func (e *encoder) keep(err error) {
	if e.err == nil {
		e.err = err
	}
}

func (e *encoder) value(v reflect.Value, wire thrift.TType) {
	if v.Kind() == reflect.Pointer && v.IsNil() {
		v = reflect.Zero(v.Type().Elem())
	}
	switch v = reflect.Indirect(v); wire {
	case thrift.BOOL:
		e.keep(e.out.WriteBool(e.ctx, v.Bool()))
	case thrift.I16:
		e.keep(e.out.WriteI16(e.ctx, int16(v.Int())))
	case thrift.I32:
		e.keep(e.out.WriteI32(e.ctx, int32(v.Int())))
	case thrift.I64:
		e.keep(e.out.WriteI64(e.ctx, v.Int()))
	case thrift.DOUBLE:
		e.keep(e.out.WriteDouble(e.ctx, v.Float()))
	case thrift.STRING:
		if v.Kind() == reflect.String {
			e.keep(e.out.WriteString(e.ctx, v.String()))
		} else {
			e.keep(e.out.WriteBinary(e.ctx, v.Bytes()))
		}
	case thrift.LIST:
		element := wireType(v.Type().Elem())
		e.keep(e.out.WriteListBegin(e.ctx, element, v.Len()))
		for i := 0; i < v.Len() && e.err == nil; i++ {
			e.value(v.Index(i), element)
		}
	case thrift.MAP:
		e.pairs(v)
	case thrift.STRUCT:
		e.members(v)
		e.keep(e.out.WriteFieldStop(e.ctx))
	}
}

func (e *encoder) members(v reflect.Value) {
	if v.Kind() == reflect.Slice {
		for i := range v.Len() {
			if member := v.Index(i).Elem(); member.IsValid() {
				e.field(int16(i+1), member, wireType(member.Type()))
			}
		}
		return
	}
	for _, f := range layoutOf(v.Type()) {
		if member := v.FieldByIndex(f.index); !f.omitEmpty || !member.IsZero() {
			e.field(f.id, member, f.wire)
		}
	}
}

func (e *encoder) field(id int16, v reflect.Value, wire thrift.TType) {
	e.keep(e.out.WriteFieldBegin(e.ctx, "", wire, id))
	e.value(v, wire)
}

func (e *encoder) pairs(v reflect.Value) {
	keyType, valueType := pairTypes(v.Type())
	key, value := wireType(keyType), wireType(valueType)
	e.keep(e.out.WriteMapBegin(e.ctx, key, value, v.Len()))
	if v.Kind() == reflect.Slice {
		for i := range v.Len() {
			e.value(v.Index(i).Field(0), key)
			e.value(v.Index(i).Field(1), value)
		}
	} else if texts, ok := reflect.TypeAssert[map[string]string](v); ok { // spares two allocations a pair
		for name, text := range texts {
			e.keep(e.out.WriteString(e.ctx, name))
			e.keep(e.out.WriteString(e.ctx, text))
		}
	} else {
		for pairs := v.MapRange(); pairs.Next(); {
			e.value(pairs.Key(), key)
			e.value(pairs.Value(), value)
		}
	}
}
