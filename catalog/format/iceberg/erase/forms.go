package erase

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// The files of one version can store a column in several forms. One that was dropped and added again has had two ids,
// and CREATE OR REPLACE TABLE keeps an id whatever becomes of its type. Each file is then read in its own form.

// formsIn returns those of one of the filter's columns in a version, the likeliest first.
func (w *wantedRows) formsIn(table *metadata.Table, id int) (forms []*datatype.Field) {
	onMain := w.fieldOnMain(id)
	wider := primitiveIn(onMain).Type.Primitive
	for _, own := range w.idsIn(table, id) {
		for _, schema := range schemasOf(table) {
			field, primitive := rows.PathTo(schema.Fields, own)
			if field == nil {
				continue
			}
			if datatype.Widens(primitive, wider) && primitive != "date" { // whose partition values count days
				primitiveIn(field).Type = &datatype.Type{Primitive: wider}
			}
			if !slices.ContainsFunc(forms, func(known *datatype.Field) bool { return covers(known, field) }) {
				forms = append(forms, field)
			}
		}
	}
	// A branch has dropped the column, and expired the schemas that had it.
	if w.isOwn(table) && id <= table.LastColumnID && namesOf(table, id) == nil {
		forms = append(forms, onMain)
	}
	return forms
}

// covers reports whether one form reads the files that have another.
func covers(form, other *datatype.Field) bool {
	wide, narrow := primitiveIn(form), primitiveIn(other)
	from, to := narrow.Type.Primitive, wide.Type.Primitive
	return wide.ID == narrow.ID && (from == to || datatype.Widens(from, to))
}

func (w *wantedRows) addForms(b *boundFilter, forms [][]*datatype.Field) {
	b.forms = forms
	for i, id := range w.filter.FieldIDs() {
		isShown := w.isOwn(b.table) && primitiveIn(b.fields[i]).ID == id && hasColumn(b.table, id)
		b.isShown = append(b.isShown, isShown)
		b.key += fmt.Sprint(" forms ", isShown)
		for _, form := range forms[i] {
			b.key += keyOf(form)
		}
	}
}

// forEarlierSnapshots returns the filter for those that the current schema does not show.
func (b *boundFilter) forEarlierSnapshots() *boundFilter {
	if !slices.Contains(b.isShown, true) {
		return b
	}
	earlier := *b
	earlier.isShown, earlier.key = make([]bool, len(b.forms)), b.key+" earlier"
	return &earlier
}

// storedIDs returns the ids under which files may have the filter's columns.
func (b *boundFilter) storedIDs() []int {
	ids := b.FieldIDs()
	for _, form := range slices.Concat(b.forms...) {
		ids = append(ids, primitiveIn(form).ID)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// searchInOwnForms reads a file as it was written. A data file is also read as main shows it, where a column that was
// added again is null.
func (e *Eraser) searchInOwnForms(
	ctx context.Context, entry *manifest.Entry, filter *boundFilter, statistics map[int]manifest.Statistics,
) error {
	if filter.forms == nil || entry.Content == manifest.PositionDeletes {
		return e.search(ctx, entry, filter, statistics)
	}
	file, err := datafile.Describe(filter.table, entry, nil)
	if err != nil {
		return err
	}
	stored, err := e.storedForms(ctx, file, filter)
	if err != nil {
		return err
	}
	if err := e.search(ctx, entry, e.wanted.boundToFields(filter.table, stored), statistics); err != nil {
		return err
	}
	shown := slices.Clone(stored)
	for i, field := range filter.fields {
		if filter.isShown[i] && primitiveIn(field).ID != primitiveIn(stored[i]).ID {
			shown[i] = field
		}
	}
	if entry.Content != manifest.Data || slices.Equal(shown, stored) {
		return nil
	}
	return e.search(ctx, entry, e.wanted.boundToFields(filter.table, shown), statistics)
}

// storedForms returns that of each of the filter's columns.
func (e *Eraser) storedForms(ctx context.Context, file rows.File, filter *boundFilter) ([]*datatype.Field, error) {
	types, err := e.reader.StoredTypes(ctx, file)
	if err != nil {
		return nil, err
	}
	stored := make([]*datatype.Field, len(filter.forms))
	for i, forms := range filter.forms {
		stored[i] = storedForm(file, types, forms)
	}
	return stored, nil
}

// storedForm returns the form that a file has. That is the first if it has none, and nil if there is none.
func storedForm(file rows.File, types rows.StoredTypes, forms []*datatype.Field) *datatype.Field {
	if len(forms) == 0 {
		return nil
	}
	first := slices.IndexFunc(forms, func(form *datatype.Field) bool {
		_, isPartition := file.Constants[primitiveIn(form).ID]
		return isPartition || types[primitiveIn(form).ID] != ""
	})
	if first < 0 {
		return forms[0]
	}
	for _, form := range forms {
		column := primitiveIn(form)
		if column.ID == primitiveIn(forms[first]).ID && types.Fits(column.ID, column.Type.Primitive) {
			return form
		}
	}
	return forms[first]
}
