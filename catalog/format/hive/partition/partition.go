// Package partition keys, names and selects the partitions of Hive tables, and reads the metastore's
// filters and name patterns. It may import catalog, for its errors.
package partition

import (
	"fmt"
	"slices"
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

func (s Scheme) index(name string) int {
	return slices.IndexFunc(s, func(column Column) bool { return column.named(name) })
}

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
