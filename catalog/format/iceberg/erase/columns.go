package erase

import (
	"fmt"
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

// idIn returns the id that one of the filter's columns has in a version.
func (w *wantedRows) idIn(table *metadata.Table, id int) (_ int, isFound bool) {
	if w.isOwn(table) && w.hasHad(id, namesOf(table, id)) {
		return id, true
	}
	for _, name := range w.names[id] {
		for _, schema := range schemasOf(table) {
			if field, err := rows.FindColumn(schema.Fields, name); err == nil {
				return field.ID, true
			}
		}
	}
	return 0, false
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
	b := &boundFilter{table: table, key: table.Properties[datatype.NameMappingProperty]}
	ids := map[int]int{}
	for i, id := range w.filter.FieldIDs() {
		var field *datatype.Field
		if own, isFound := w.idIn(table, id); isFound {
			ids[id], field = own, w.fieldIn(table, own, id)
		}
		if field == nil {
			ids[id] = firstAbsentID + i
			field = new(*primitiveIn(w.fieldIn(w.table, id, id)))
			field.ID = ids[id]
			if field.InitialDefault == nil {
				b.alwaysNull = append(b.alwaysNull, field.ID)
			}
		}
		b.fields = append(b.fields, field)
		b.key += fmt.Sprintf(" %d %s %s", ids[id], field.Type, primitiveIn(field).InitialDefault)
	}
	b.Filter = w.filter.WithFieldIDs(ids)
	if !w.isOwn(table) {
		b.Filter = b.Assuming(false, func(id int) bool { return id >= firstAbsentID })
		b.key += " of another table"
	}
	return b
}

// fieldIn returns a version's column, with the type that it has on main if that is wider.
func (w *wantedRows) fieldIn(table *metadata.Table, own, onMain int) *datatype.Field {
	_, wider := rows.PathTo(w.table.CurrentSchema().Fields, onMain)
	for _, schema := range schemasOf(table) {
		if field, primitive := rows.PathTo(schema.Fields, own); field != nil {
			if datatype.Widens(primitive, wider) && primitive != "date" { // whose partition values count days
				primitiveIn(field).Type = &datatype.Type{Primitive: wider}
			}
			return field
		}
	}
	return nil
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
