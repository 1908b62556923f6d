// Package partition keys, names and selects the partitions of Hive tables, and reads the metastore's
// filters and name patterns. It may import catalog, for its errors.
package partition

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// Null stands for NULL in a partition's values.
const Null = metastore.NullPartition

// Column is a partition column. Type is a Hive type, such as string, int or decimal(10,2).
type Column struct{ Name, Type string }

// Scheme is a table's partition columns, in order.
type Scheme []Column

// ErrInvalid is wrapped by every error of this package.
var ErrInvalid = fmt.Errorf("%w partition, filter or pattern", catalog.ErrInvalid)

type invalidError string

func (e invalidError) Error() string { return string(e) }
func (e invalidError) Unwrap() error { return ErrInvalid }

func invalid(format string, args ...any) error { return invalidError(fmt.Sprintf(format, args...)) }

func (c Column) named(name string) bool { return strings.EqualFold(c.Name, name) }

// listed spells the columns for a message.
func (s Scheme) listed() string {
	names := make([]string, len(s))
	for i, column := range s {
		names[i] = column.Name
	}
	return "(" + strings.Join(names, ", ") + ")"
}

func (s Scheme) wrongCount(values []string) error {
	return invalid("the number of values, %d, does not fit the partition columns %s", len(values), s.listed())
}

// Name returns Hive's name for a partition, such as a=1/b=x%2Fy. Leading values give its first segments.
func (s Scheme) Name(values []string) string {
	name := make([]byte, 0, 128)
	for i := range min(len(s), len(values)) {
		if i > 0 {
			name = append(name, '/')
		}
		name = metastore.AppendEscaped(name, strings.ToLower(s[i].Name))
		name = metastore.AppendEscaped(append(name, '='), values[i])
	}
	return string(name)
}

// ParseName returns the values in a partition's name, which must have every column, in order.
func (s Scheme) ParseName(name string) ([]string, error) {
	columns, values, err := SplitName(name)
	if err != nil {
		return nil, err
	}
	// Lower-casing and case folding disagree on İ.
	spelled := func(c Column, name string) bool { return c.named(name) || strings.ToLower(c.Name) == name }
	if !slices.EqualFunc(s, columns, spelled) {
		return nil, invalid("invalid partition name %.300q: it must have the columns %s, in that order",
			name, s.listed())
	}
	return values, nil
}

// SplitName returns the columns and values in a partition's name. An empty name has none.
func SplitName(name string) (columns, values []string, err error) {
	if name == "" {
		return nil, nil, nil
	}
	if len(name) > maxNameBytes {
		return nil, nil, invalid("invalid partition name: %d bytes, and the limit is %d", len(name), maxNameBytes)
	}
	for segment := range strings.SplitSeq(strings.TrimSuffix(name, "/"), "/") {
		column, value, _ := strings.Cut(segment, "=")
		if column == "" || value == "" {
			return nil, nil, invalid("invalid partition name %.300q: %.100q is not column=value", name, segment)
		}
		columns, values = append(columns, unescape(column)), append(values, unescape(value))
	}
	return columns, values, nil
}

const maxNameBytes = 64 << 10

// unescape reads %XX as a character, not as a byte, and leaves any other % alone, as Hive does.
func unescape(text string) string {
	var plain strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '%' && i+2 < len(text) {
			if code, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				plain.WriteRune(rune(code))
				i += 2
				continue
			}
		}
		plain.WriteByte(text[i])
	}
	return plain.String()
}
