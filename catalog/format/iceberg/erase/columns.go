package erase

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// A field id alone does not tell a column: two branches give the same id to different ones, and a merge then gives
// one another id. So a column is found by the names that it has had.

// firstAbsentID starts the ids of columns that a version lacks. No file has those, and Iceberg's own are higher.
const firstAbsentID = 2_000_000_000

// wantedRows is the filter, as it was read for the table on main.
type wantedRows struct {
	filter *rows.Filter
	table  *metadata.Table
	// names has, for each id that the filter reads, the column's present name and then its others.
	names map[int][]string
}

func newWantedRows(table *metadata.Table, where string) (*wantedRows, error) {
	filter, err := rows.ParseFilter(where, table.CurrentSchema().Fields)
	if err != nil {
		return nil, err
	}
	if filter == nil {
		return nil, catalog.Invalidf("the filter is empty: say which rows to erase")
	}
	w := &wantedRows{filter: filter, table: table, names: map[int][]string{}}
	for _, id := range filter.FieldIDs() {
		w.names[id] = namesOf(table, id)
	}
	return w, nil
}

// schemasOf returns the current schema first, and then the others, newest first.
func schemasOf(table *metadata.Table) []*metadata.Schema {
	schemas := append(slices.Clone(table.Schemas), table.CurrentSchema())
	slices.Reverse(schemas)
	return schemas
}

func namesOf(table *metadata.Table, id int) (names []string) {
	for _, schema := range schemasOf(table) {
		for _, column := range schema.Columns() {
			if column.Field.ID == id && !slices.Contains(names, column.Path) {
				names = append(names, column.Path)
			}
		}
	}
	return names
}

// isOwn tells the table and its quarantine from others that have had its name.
func (w *wantedRows) isOwn(table *metadata.Table) bool {
	return strings.EqualFold(table.UUID, w.table.UUID) ||
		strings.EqualFold(table.Properties[catalog.QuarantineProperty], w.table.UUID)
}

func (w *wantedRows) hasHad(id int, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(w.names[id], name) })
}

// learnNames adds the names that only other versions remember, since a table can lose its old schemas.
func (w *wantedRows) learnNames(tables []*metadata.Table) {
	for hasGrown := true; hasGrown; {
		hasGrown = false
		for _, table := range tables {
			for id := range w.names {
				names := namesOf(table, id)
				if !w.isOwn(table) || !w.hasHad(id, names) {
					continue
				}
				unknown := slices.DeleteFunc(names, func(name string) bool { return w.hasHad(id, []string{name}) })
				w.names[id] = append(w.names[id], unknown...)
				hasGrown = hasGrown || len(unknown) > 0
			}
		}
	}
}

// idsIn returns the ids that one of the filter's columns has had in a version, main's own first.
func (w *wantedRows) idsIn(table *metadata.Table, id int) (ids []int) {
	if w.isOwn(table) && w.hasHad(id, namesOf(table, id)) {
		ids = append(ids, id)
	}
	for _, name := range w.names[id] {
		for _, schema := range schemasOf(table) {
			field, err := rows.FindColumn(schema.Fields, name)
			if err == nil && !slices.Contains(ids, field.ID) && !w.isAnotherOnMain(table, field.ID, id) {
				ids = append(ids, field.ID)
			}
		}
	}
	return ids
}

// isAnotherOnMain reports whether main still has a version's column, apart from one of the filter's.
func (w *wantedRows) isAnotherOnMain(table *metadata.Table, own, onMain int) bool {
	if own == onMain || !w.isOwn(table) || !hasColumn(w.table, own) {
		return false
	}
	names := namesOf(w.table, own)
	return slices.ContainsFunc(namesOf(table, own), func(name string) bool { return slices.Contains(names, name) })
}

func hasColumn(table *metadata.Table, id int) bool {
	field, _ := rows.PathTo(table.CurrentSchema().Fields, id)
	return field != nil
}

// RenamedColumns returns main's columns that once had a name which the filter reads in another, each with that name.
func (e *Eraser) RenamedColumns() map[string]string {
	w, renamed := e.wanted, map[string]string{}
	for _, column := range w.table.CurrentSchema().Columns() {
		if w.names[column.Field.ID] != nil {
			continue
		}
		for _, names := range w.names {
			if slices.Contains(namesOf(w.table, column.Field.ID), names[0]) {
				renamed[column.Path] = names[0]
			}
		}
	}
	return renamed
}

// boundFilter is the filter for the files of one version.
type boundFilter struct {
	*rows.Filter
	// table has no snapshots.
	table *metadata.Table
	// fields has each of the filter's columns, inside the structs that hold it.
	fields []*datatype.Field
	// alwaysNull has the ids of the columns that the version lacks, and that have no default.
	alwaysNull []int
	// forms has, for each of the filter's columns, all ways in which the version's files may store it. It is nil
	// unless one has several.
	forms [][]*datatype.Field
	// isShown marks the columns that the version's current schema has under main's id.
	isShown []bool
	// key is equal for filters that choose the same rows of a file.
	key string
}

// readsAny reports whether the filter reads a column of some kind.
func (b *boundFilter) readsAny(isOfKind func(id int) bool) bool {
	return slices.ContainsFunc(b.FieldIDs(), isOfKind)
}

// readsBoth reports whether it reads such a column, and also another.
func (b *boundFilter) readsBoth(isOfKind func(id int) bool) bool {
	return b.readsAny(isOfKind) && b.readsAny(func(id int) bool { return !isOfKind(id) })
}

// boundTo reads a column that was added later as main does: as null, or as its default. In another table, which
// may never have had such a column, no test of it holds.
func (w *wantedRows) boundTo(table *metadata.Table) *boundFilter {
	var forms [][]*datatype.Field
	var first []*datatype.Field
	for i, id := range w.filter.FieldIDs() {
		forms, first = append(forms, w.formsIn(table, id)), append(first, nil)
		if len(forms[i]) > 0 {
			first[i] = forms[i][0]
		}
	}
	b := w.boundToFields(table, first)
	if slices.ContainsFunc(forms, func(own []*datatype.Field) bool { return len(own) > 1 }) {
		w.addForms(b, forms)
	}
	return b
}

// boundToFields takes a field for each of the filter's columns, or nil for one that the version lacks.
func (w *wantedRows) boundToFields(table *metadata.Table, fields []*datatype.Field) *boundFilter {
	b := &boundFilter{}
	ids := map[int]int{}
	for i, id := range w.filter.FieldIDs() {
		field := fields[i]
		if field == nil {
			field = new(*primitiveIn(w.fieldOnMain(id)))
			field.ID = firstAbsentID + i
			if field.InitialDefault == nil {
				b.alwaysNull = append(b.alwaysNull, field.ID)
			}
		}
		ids[id] = primitiveIn(field).ID
		b.fields = append(b.fields, field)
		b.key += keyOf(field)
	}
	b.Filter, b.table = w.filter.WithFieldIDs(ids), w.withNamesOnMain(table, ids)
	b.key += b.table.Properties[datatype.NameMappingProperty]
	if !w.isOwn(table) {
		b.Filter = b.Assuming(false, func(id int) bool { return id >= firstAbsentID })
		b.key += " of another table"
	}
	return b
}

// withNamesOnMain adds to a version's name mapping what main's has for the filter's columns, which have some ids in
// the version. A file without ids can have a column before the table does, and its values are then no nulls.
func (w *wantedRows) withNamesOnMain(table *metadata.Table, ids map[int]int) *metadata.Table {
	own, isMapped := nameMappingOf(table)
	onMain, _ := nameMappingOf(w.table)
	if !isMapped || !w.isOwn(table) {
		return table
	}
	for _, mapped := range onMain {
		if mapped != nil && mapped.ID != nil && ids[*mapped.ID] != 0 {
			own = append(own, &datatype.MappedField{ID: new(ids[*mapped.ID]), Names: unmapped(mapped.Names, own)})
		}
	}
	text, _ := json.Marshal(own) // ints and strings cannot fail
	extended := *table
	extended.Properties = maps.Clone(table.Properties)
	extended.Properties[datatype.NameMappingProperty] = string(text)
	return &extended
}

func nameMappingOf(table *metadata.Table) (mapping []*datatype.MappedField, isValid bool) {
	err := json.Unmarshal([]byte(table.Properties[datatype.NameMappingProperty]), &mapping)
	return mapping, err == nil
}

// unmapped returns those of some names that a mapping lacks.
func unmapped(names []string, mapping []*datatype.MappedField) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		hasIt := func(mapped *datatype.MappedField) bool { return mapped != nil && slices.Contains(mapped.Names, name) }
		return slices.ContainsFunc(mapping, hasIt)
	})
}

func keyOf(field *datatype.Field) string {
	return fmt.Sprintf(" %d %s %s", primitiveIn(field).ID, field.Type, primitiveIn(field).InitialDefault)
}

func (w *wantedRows) fieldOnMain(id int) *datatype.Field {
	field, _ := rows.PathTo(w.table.CurrentSchema().Fields, id)
	return field
}

// primitiveIn takes what rows.PathTo returns.
func primitiveIn(field *datatype.Field) *datatype.Field {
	for field.Type.Kind != datatype.Primitive {
		field = field.Type.Fields[0]
	}
	return field
}

// typesOf returns the type of every primitive column that a table has had, by its id.
func typesOf(table *metadata.Table) map[int]string {
	types := map[int]string{}
	for _, schema := range schemasOf(table) {
		for _, column := range schema.Columns() {
			if types[column.Field.ID] == "" {
				types[column.Field.ID] = column.Field.Type.Primitive
			}
		}
	}
	return types
}
