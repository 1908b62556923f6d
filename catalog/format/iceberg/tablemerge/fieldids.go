package tablemerge

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// Data files know a column only by its field id. If two sides gave one id to different columns, a
// merge would show one column's values in the other.

func columnsByID(schema *metadata.Schema) map[int]*datatype.Column {
	columns := map[int]*datatype.Column{}
	for _, column := range schema.Columns() {
		columns[column.Field.ID] = &column
	}
	return columns
}

func currentColumns(table *metadata.Table) map[int]*datatype.Column {
	return columnsByID(table.CurrentSchema())
}

// columnHistory returns, for each field id, every form that it has had in a table's schemas.
func columnHistory(table *metadata.Table) map[int][]datatype.Column {
	forms := map[int][]datatype.Column{}
	if table == nil {
		return forms
	}
	for _, schema := range table.Schemas {
		for _, column := range schema.Columns() {
			id := column.Field.ID
			isKnown := func(known datatype.Column) bool { return sameForm(known, column) }
			if !slices.ContainsFunc(forms[id], isKnown) {
				forms[id] = append(forms[id], column)
			}
		}
	}
	return forms
}

func sameForm(a, b datatype.Column) bool {
	return a.ParentID == b.ParentID && a.Field.Name == b.Field.Name &&
		a.Field.Type.Kind == b.Field.Type.Kind && a.Field.Type.Primitive == b.Field.Type.Primitive
}

// related reports whether two columns with one id are one column: at some time they looked alike,
// but for a widened type. Schemas outlast renames, so a column that both sides inherited passes.
func related(ours, theirs []datatype.Column) bool {
	for _, a := range ours {
		for _, b := range theirs {
			x, y := a.Field.Type, b.Field.Type
			if a.ParentID == b.ParentID && a.Field.Name == b.Field.Name && (readableAs(x, y) || readableAs(y, x)) {
				return true
			}
		}
	}
	return false
}

func (m *tableMerge) checkFieldIDs() error {
	base, source, target := columnHistory(m.Base), columnHistory(m.Source), columnHistory(m.Target)
	for _, id := range slices.Sorted(maps.Keys(source)) {
		if target[id] != nil && !related(source[id], target[id]) {
			return conflictf("%s gave the field id %d to the column %s, and %s gave it to %s",
				m.SourceName, id, describeColumn(source[id][0]), m.TargetName, describeColumn(target[id][0]))
		}
	}
	if m.Base == nil {
		return nil // one side's files are taken whole, and never meet the other's
	}
	if m.Mode == format.CherryPick {
		base = nil // the target does not descend from it
	}
	return cmp.Or(checkNoLostID(m.Source, m.Target, target, base), checkNoLostID(m.Target, m.Source, source, base))
}

// checkNoLostID refuses a column of one side if the other has given out its id and no longer says to what, since
// the other may have files that use it. known and inherited are the columns that the other and the base have had.
func checkNoLostID(one, other *metadata.Table, known, inherited map[int][]datatype.Column) error {
	for _, column := range one.CurrentSchema().Columns() {
		if id := column.Field.ID; id <= other.LastColumnID && known[id] == nil && inherited[id] == nil {
			return conflictf("both sides gave out the field id %d, "+
				"one to the column %s and one to a column that is gone", id, column.Path)
		}
	}
	return nil
}

func describeColumn(column datatype.Column) string {
	return column.Path + " " + column.Field.Type.String()
}

// readableAs reports whether values written as one type can be read as another.
func readableAs(written, read *metadata.Type) bool {
	from, to := written.Primitive, read.Primitive
	return written.Kind == read.Kind && (from == to || datatype.Widens(from, to))
}
