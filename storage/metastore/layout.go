package metastore

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"github.com/apache/thrift/lib/go/thrift"
)

// A struct is sent by the tags of its fields, `thrift:"ID"` or `thrift:"ID,OPTION"`. The fields of an
// embedded struct count as its own. Nil pointers and empty strings are left out, which Java reads as
// null. Lists and maps are sent even if nil, because Hive's clients do not check those. The options:
//
//	required   sent even if empty or nil
//	optional   left out if zero
//	map        a slice of structs with two fields is sent as a map, whose keys can then be lists
type field struct {
	id        int16
	index     []int
	wire      thrift.TType
	omitEmpty bool
}

// Fields is a struct without a type of its own. Its elements have the ids from 1 on, and a nil one is
// left out. To be read into, they are pointers, or Fields again.
type Fields []any

var layouts sync.Map // of reflect.Type to []field

func layoutOf(t reflect.Type) []field {
	if known, ok := layouts.Load(t); ok {
		return known.([]field)
	}
	var fields []field
	for _, member := range reflect.VisibleFields(t) {
		tag, tagged := member.Tag.Lookup("thrift")
		if !tagged {
			continue
		}
		number, option, _ := strings.Cut(tag, ",")
		id, err := strconv.ParseInt(number, 10, 16)
		if err != nil {
			panic(fmt.Sprintf("%s.%s has the malformed tag %q", t, member.Name, tag))
		}
		f := field{id: int16(id), index: member.Index, wire: wireType(member.Type)}
		if option == "map" {
			f.wire = thrift.MAP
		}
		isNullable := member.Type.Kind() == reflect.Pointer || f.wire == thrift.STRING
		f.omitEmpty = option == "optional" || option != "required" && isNullable
		fields = append(fields, f)
	}
	layouts.Store(t, fields)
	return fields
}

func wireType(t reflect.Type) thrift.TType {
	if t == reflect.TypeFor[Fields]() {
		return thrift.STRUCT
	}
	switch t.Kind() {
	case reflect.Bool:
		return thrift.BOOL
	case reflect.Int16:
		return thrift.I16
	case reflect.Int32:
		return thrift.I32
	case reflect.Int64:
		return thrift.I64
	case reflect.Float64:
		return thrift.DOUBLE
	case reflect.String:
		return thrift.STRING
	case reflect.Struct:
		return thrift.STRUCT
	case reflect.Map:
		return thrift.MAP
	case reflect.Pointer:
		return wireType(t.Elem())
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return thrift.STRING
		}
		return thrift.LIST
	}
	panic(fmt.Sprintf("Thrift has no type for %s", t))
}

// pairTypes returns the types of the keys and values of what is sent as a map.
func pairTypes(t reflect.Type) (key, value reflect.Type) {
	if t.Kind() == reflect.Map {
		return t.Key(), t.Elem()
	}
	return t.Elem().Field(0).Type, t.Elem().Field(1).Type
}
