package metadata

import (
	"strconv"
	"strings"
)

// value is a piece of a JSON document, read as strictly as Java reads it. encoding/json won't do:
// it ignores the case of keys, takes null for anything and merges repeated keys.
//
// The first error in a document sticks and failed reads give zero values, so a decoder reads
// straight through and decode reports the outcome.
type value struct {
	raw  []byte // nil when absent
	name string
	err  *error
}

func decode[T any](data []byte, name string, read func(value) T) (T, error) {
	return decodeAt(0, data, name, read)
}

func decodeAt[T any](depth int, data []byte, name string, read func(value) T) (T, error) {
	var zero T
	raw, err := compactJSON(data, name, depth)
	if err != nil {
		return zero, err
	}
	result := read(value{raw, name, &err})
	if err != nil {
		return zero, err
	}
	return result, nil
}

// decodeInto implements json.Unmarshaler for an element of one of a metadata file's lists.
func decodeInto[T any](target *T, data []byte, name string, read func(value) *T) error {
	result, err := decodeAt(2, data, name, read)
	if err == nil {
		*target = *result
	}
	return err
}

func (v value) check(err error) {
	if *v.err == nil {
		*v.err = err
	}
}

// validate runs a check that needs all that was read to be there.
func (v value) validate(check func() error) {
	if *v.err == nil {
		*v.err = check()
	}
}

func (v value) present() bool { return v.raw != nil }
func (v value) null() bool    { return v.raw == nil || v.raw[0] == 'n' }

func (v value) startsWith(c byte) bool { return v.raw != nil && v.raw[0] == c }

func (v value) mismatch(want string) {
	switch {
	case *v.err != nil:
	case v.present():
		v.check(invalid("Cannot parse %s: expected %s, found %.80s", v.name, want, v.raw))
	default:
		v.check(invalid("Cannot parse missing field: %s", v.name))
	}
}

func (v value) integer(bits int, want string) int64 {
	n, err := strconv.ParseInt(string(v.raw), 10, bits)
	if err != nil {
		v.mismatch(want)
	}
	return n
}

func (v value) int() int    { return int(v.integer(32, "a 32-bit integer")) }
func (v value) long() int64 { return v.integer(64, "a 64-bit integer") }

func (v value) bool() bool {
	if !v.startsWith('t') && !v.startsWith('f') {
		v.mismatch("true or false")
	}
	return v.startsWith('t')
}

func (v value) text() string {
	if !v.startsWith('"') {
		v.mismatch("a string")
		return ""
	}
	return unquote(v.raw)
}

func (v value) texts() []string { return list(v, value.text) }
func (v value) ints() []int     { return list(v, value.int) }

func (v value) textMap() map[string]string { return mapOf(v, value.text) }

func list[T any](v value, read func(value) T) []T {
	if !v.startsWith('[') {
		v.mismatch("an array")
		return nil
	}
	var items []T
	for rest := v.raw[1:]; len(rest) > 1 && *v.err == nil; {
		var item []byte
		item, rest = cutValue(rest)
		items = append(items, read(value{item, v.name, v.err}))
	}
	return items
}

func mapOf[T any](v value, read func(value) T) map[string]T {
	members := v.object().members
	result := make(map[string]T, len(members))
	for _, m := range members {
		result[m.key] = read(value{m.raw, m.key, v.err})
	}
	return result
}

// optional reads a value that may be absent, but not null.
func optional[T any](v value, read func(value) T) (result T) {
	if v.present() {
		result = read(v)
	}
	return result
}

func optionalList[T any](v value, read func(value) T) []T {
	if !v.present() {
		return nil
	}
	return list(v, read)
}

// nullable reads a value that may be absent or null.
func nullable[T any](v value, read func(value) T) *T {
	if v.null() {
		return nil
	}
	return new(read(v))
}

func orZero[T any](p *T) (result T) {
	if p != nil {
		result = *p
	}
	return result
}

type member struct {
	key         string
	quoted, raw []byte
	known       bool
}

type object struct {
	value
	members []member
}

func (v value) object() object {
	o := object{value: v}
	if !v.startsWith('{') {
		v.mismatch("an object")
		return o
	}
	o.members = make([]member, 0, 8)
	seen := map[string]bool{}
	for rest := v.raw[1:]; len(rest) > 1; {
		var m member
		m.quoted, rest = cutValue(rest)
		m.raw, rest = cutValue(rest)
		m.key = unquote(m.quoted)
		if seen[m.key] {
			v.check(invalid("Cannot parse %s: duplicate key %.80s", v.name, m.quoted))
			break
		}
		seen[m.key] = true
		o.members = append(o.members, m)
	}
	return o
}

// get returns the member with exactly this key, and leaves it out of unknown.
func (o object) get(key string) value {
	for i := range o.members {
		if m := &o.members[i]; m.key == key {
			m.known = true
			return value{m.raw, key, o.err}
		}
	}
	return value{nil, key, o.err}
}

// unknownFields holds the members of an object that no decoder asked for, each after a comma.
type unknownFields = string

func (o object) unknown() unknownFields {
	var text strings.Builder
	for _, m := range o.members {
		if !m.known {
			text.WriteByte(',')
			text.Write(m.quoted)
			text.WriteByte(':')
			text.Write(m.raw)
		}
	}
	return text.String()
}
