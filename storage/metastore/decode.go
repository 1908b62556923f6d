package metastore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unicode/utf8"

	"github.com/apache/thrift/lib/go/thrift"
)

const (
	// maxUnknownDepth bounds the nesting of fields that are skipped. No type here holds itself.
	maxUnknownDepth = 16
	// mapOverhead is about what a Go map takes before its first pair.
	mapOverhead = 320
)

// decoder never allocates by a declared length: what it holds grows as the bytes arrive.
type decoder struct {
	ctx context.Context
	in  *thrift.TBinaryProtocol
	// charge is told of memory that the value takes beyond its bytes on the wire, and can refuse it.
	charge func(bytes int) error
}

// Unmarshal reads what Marshal made into a pointer to a struct.
func Unmarshal(data []byte, into any) error {
	in := thrift.NewTBinaryProtocolConf(&thrift.TMemoryBuffer{Buffer: bytes.NewBuffer(data)}, nil)
	d := decoder{ctx: context.Background(), in: in, charge: func(int) error { return nil }}
	return d.value(reflect.ValueOf(into), thrift.STRUCT)
}

func (d *decoder) value(v reflect.Value, wire thrift.TType) error {
	for ; v.Kind() == reflect.Pointer; v = v.Elem() {
		if !v.IsNil() {
			continue
		}
		if err := d.charge(int(v.Type().Elem().Size())); err != nil {
			return err
		}
		v.Set(reflect.New(v.Type().Elem()))
	}
	switch wire {
	case thrift.BOOL:
		value, err := d.in.ReadBool(d.ctx)
		v.SetBool(value)
		return err
	case thrift.I16:
		value, err := d.in.ReadI16(d.ctx)
		v.SetInt(int64(value))
		return err
	case thrift.I32:
		value, err := d.in.ReadI32(d.ctx)
		v.SetInt(int64(value))
		return err
	case thrift.I64:
		value, err := d.in.ReadI64(d.ctx)
		v.SetInt(value)
		return err
	case thrift.DOUBLE:
		value, err := d.in.ReadDouble(d.ctx)
		v.SetFloat(value)
		return err
	case thrift.STRING:
		return d.text(v)
	case thrift.LIST:
		return d.list(v)
	case thrift.MAP:
		return d.pairs(v)
	}
	if v.Kind() == reflect.Slice {
		return d.fields(func(id int16, wire thrift.TType) (bool, error) {
			if id < 1 || int(id) > v.Len() || v.Index(int(id-1)).IsNil() {
				return false, nil
			}
			member := v.Index(int(id - 1)).Elem()
			if wire != wireType(member.Type()) {
				return false, nil
			}
			return true, d.value(member, wire)
		})
	}
	layout := layoutOf(v.Type())
	return d.fields(func(id int16, wire thrift.TType) (bool, error) {
		i := slices.IndexFunc(layout, func(f field) bool { return f.id == id && f.wire == wire })
		if i < 0 {
			return false, nil
		}
		return true, d.value(v.FieldByIndex(layout[i].index), wire)
	})
}

// fields offers each field of a struct to read, and skips those that it does not know.
func (d *decoder) fields(read func(id int16, wire thrift.TType) (known bool, err error)) error {
	for {
		_, wire, id, err := d.in.ReadFieldBegin(d.ctx)
		if err != nil || wire == thrift.STOP {
			return err
		}
		known, err := read(id, wire)
		if err == nil && !known {
			err = thrift.Skip(d.ctx, d.in, wire, maxUnknownDepth)
		}
		if err != nil {
			return err
		}
	}
}

func (d *decoder) text(v reflect.Value) error {
	if v.Kind() != reflect.String {
		data, err := d.in.ReadBinary(d.ctx)
		v.SetBytes(bytes.Clone(data)) // the buffer has room to spare
		return err
	}
	text, err := d.in.ReadString(d.ctx)
	if err == nil && !utf8.ValidString(text) {
		return errors.New("a string is not UTF-8")
	}
	v.SetString(text)
	return err
}

func (d *decoder) list(v reflect.Value) error {
	wire, size, err := d.in.ReadListBegin(d.ctx)
	if err == nil && size > 0 && wire != wireType(v.Type().Elem()) {
		err = fmt.Errorf("a list holds %s, not %s", wire, wireType(v.Type().Elem()))
	}
	v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	for i := 0; i < size && err == nil; i++ {
		err = d.extend(v)
		if err == nil {
			err = d.value(v.Index(i), wire)
		}
	}
	return err
}

func (d *decoder) extend(slice reflect.Value) error {
	slice.Grow(1)
	slice.SetLen(slice.Len() + 1)
	return d.charge(2 * int(slice.Type().Elem().Size())) // a slice's capacity can be twice its length
}

func (d *decoder) pairs(v reflect.Value) error {
	keyType, valueType := pairTypes(v.Type())
	keyWire, valueWire, size, err := d.in.ReadMapBegin(d.ctx)
	switch {
	case err != nil:
		return err
	case size > 0 && (keyWire != wireType(keyType) || valueWire != wireType(valueType)):
		return fmt.Errorf("a map is from %s to %s, not from %s to %s",
			keyWire, valueWire, wireType(keyType), wireType(valueType))
	}
	v.SetZero()
	if size > 0 && v.Kind() == reflect.Map {
		v.Set(reflect.MakeMap(v.Type()))
		err = d.charge(mapOverhead)
	}
	for i := 0; i < size && err == nil; i++ {
		key, value := reflect.New(keyType).Elem(), reflect.New(valueType).Elem()
		err = d.value(key, keyWire)
		if err == nil {
			err = d.value(value, valueWire)
		}
		switch {
		case err != nil:
		case v.Kind() == reflect.Map:
			v.SetMapIndex(key, value)
			err = d.charge(2 * int(keyType.Size()+valueType.Size()))
		default:
			err = d.extend(v)
			v.Index(i).Field(0).Set(key)
			v.Index(i).Field(1).Set(value)
		}
	}
	return err
}
