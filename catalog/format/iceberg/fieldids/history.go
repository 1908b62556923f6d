// Package fieldids tells which columns of two versions of a table are the same. Data files know a column only by its
// field id, and two branches that each add a column give out the same one. It may import Iceberg's metadata model.
package fieldids

import (
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// History has, for each field id, every form that it has had in a table's schemas.
type History map[int][]datatype.Column

// HistoryOf returns an empty history for a nil table.
func HistoryOf(table *metadata.Table) History {
	forms := History{}
	if table == nil {
		return forms
	}
	for _, schema := range table.Schemas {
		for _, column := range schema.Columns() {
			forms.add(column.Field.ID, column)
		}
	}
	return forms
}

func (h History) add(id int, column datatype.Column) {
	isKnown := func(known datatype.Column) bool {
		a, b := known.Field, column.Field
		return known.ParentID == column.ParentID && a.Name == b.Name &&
			a.Type.Kind == b.Type.Kind && a.Type.Primitive == b.Type.Primitive
	}
	if !slices.ContainsFunc(h[id], isKnown) {
		h[id] = append(slices.Clip(h[id]), column)
	}
}

// Related reports whether two columns are one: at some time they looked alike, but for a widened type. Schemas
// outlast renames, so a column that both sides inherited passes.
func Related(ours, theirs []datatype.Column) bool {
	for _, a := range ours {
		for _, b := range theirs {
			x, y := a.Field.Type, b.Field.Type
			if a.ParentID == b.ParentID && a.Field.Name == b.Field.Name && (ReadableAs(x, y) || ReadableAs(y, x)) {
				return true
			}
		}
	}
	return false
}

// ReadableAs reports whether values written as one type can be read as another.
func ReadableAs(written, read *metadata.Type) bool {
	from, to := written.Primitive, read.Primitive
	return written.Kind == read.Kind && (from == to || datatype.Widens(from, to))
}
