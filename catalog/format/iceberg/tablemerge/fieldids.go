package tablemerge

import (
	"cmp"
	"fmt"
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
			theirs, ours := source[id][0], target[id][0]
			return conflictf("%s gave the field id %d to the column %s %s, and %s gave it to %s %s",
				m.SourceName, id, theirs.Path, theirs.Field.Type, m.TargetName, ours.Path, ours.Field.Type)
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

// readableAs reports whether values written as one type can be read as another.
func readableAs(written, read *metadata.Type) bool {
	from, to := written.Primitive, read.Primitive
	return written.Kind == read.Kind && (from == to || datatype.Widens(from, to))
}

// otherSchemasKey marks a snapshot whose files may have been written under a schema that the table
// never had, as a merge takes over the source's files and not all its schemas. It is a stored format.
const otherSchemasKey = "tarn.other-schemas"

// MayLackSchemas reports whether a table shows signs of files that were written under none of its schemas.
func MayLackSchemas(table *metadata.Table) bool {
	for _, schema := range table.Schemas {
		if schema.ID >= len(table.Schemas) {
			return true
		}
	}
	known := columnHistory(table)
	delete(known, 0)
	isMarked := func(s *metadata.Snapshot) bool { return s.Summary[otherSchemasKey] != "" }
	return len(known) < table.LastColumnID || slices.ContainsFunc(table.Snapshots, isMarked)
}

// bringsOtherSchemas reports whether the result's schemas fail to describe all the source's files.
func (m *tableMerge) bringsOtherSchemas() bool {
	return MayLackSchemas(m.Source) || hasExpired(m.Source) && !hasExpired(m.Target) ||
		slices.ContainsFunc(m.Source.Schemas, func(schema *metadata.Schema) bool {
			describes := func(own *metadata.Schema) bool { return ChangeBeyondAppending(schema, own) == "" }
			return !slices.ContainsFunc(m.result.Schemas, describes)
		})
}

// ChangeBeyondAppending names a difference between two schemas that affects how files are read, other
// than optional fields added at the end of any struct. It returns "" if there is none.
func ChangeBeyondAppending(from, to *metadata.Schema) string {
	return changeInFields(from.Fields, to.Fields, "")
}

func changeInFields(from, to []*metadata.Field, prefix string) string {
	for i, old := range from {
		at := slices.IndexFunc(to, func(field *metadata.Field) bool { return field.ID == old.ID })
		if at < 0 {
			return fmt.Sprintf("the column %s was dropped", prefix+old.Name)
		}
		field := to[at]
		switch path := prefix + field.Name; {
		case at != i:
			return fmt.Sprintf("the column %s has changed its place", path)
		case field.Name != old.Name:
			return fmt.Sprintf("the column %s was renamed from %s", path, old.Name)
		case field.Type.Kind != old.Type.Kind || field.Type.Primitive != old.Type.Primitive:
			return fmt.Sprintf("the column %s was changed from %s to %s", path, old.Type, field.Type)
		}
		if change := changeInFields(old.Type.Fields, field.Type.Fields, prefix+field.Name+"."); change != "" {
			return change
		}
	}
	for _, added := range to[len(from):] {
		if added.Required && added.InitialDefault == nil {
			return fmt.Sprintf("the column %s was added as required", prefix+added.Name)
		}
	}
	return ""
}
