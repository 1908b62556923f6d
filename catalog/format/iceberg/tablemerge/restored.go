package tablemerge

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/fieldids"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/rowdelta"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// Files keep the values of a dropped column, but a rewrite of their rows leaves those out. That matters if the result
// has the column all the same: because the other side has brought it back, or a cherry-pick leaves the drop behind.

// checkRestoredColumns refuses rewrites of the source's that would empty such a column, and tells of the target's.
func (m *tableMerge) checkRestoredColumns(ctx context.Context, source, target side) error {
	// The files that an undo brings back are the older ones.
	if m.Mode != format.Undo {
		if column := m.columnLeftOutBy(ctx, source); column != "" {
			return conflictf("%s rewrote rows after it had dropped the column %s, so %s may lose its values there",
				source.name, column, target.name)
		}
	}
	if column := m.columnLeftOutBy(ctx, target); column != "" {
		m.addNote(fmt.Sprintf("the column %s is back, but is empty in any rows that %s has written since the drop",
			column, target.name))
	}
	return nil
}

// columnLeftOutBy names a column of the result whose values a side's rewrites may have left out, if there is one.
func (m *tableMerge) columnLeftOutBy(ctx context.Context, writer side) string {
	had, has := fieldids.HistoryOf(m.Base), currentColumns(writer.table)
	for _, column := range m.result.CurrentSchema().Columns() {
		id := column.Field.ID
		isDropped := had[id] != nil && has[id] == nil && column.Field.Type.Kind == metadata.Primitive
		if isDropped && m.mayLeaveOut(ctx, writer, id) {
			return outermost(currentColumns(m.result), has, id).Path
		}
	}
	return ""
}

// mayLeaveOut is false if a side wrote no file, or removed no value of a column. What cannot be read shows neither.
func (m *tableMerge) mayLeaveOut(ctx context.Context, writer side, id int) bool {
	var fields []*datatype.Field
	if field, _ := rows.PathTo(m.result.CurrentSchema().Fields, id); field != nil {
		fields = append(fields, field)
	}
	delta, err := m.changeOf(ctx, writer, fields)
	if err != nil {
		return true
	}
	isNew := func(file *rowdelta.File) bool { return file.IsNew(rows.Source) }
	isOld := func(file *rowdelta.File) bool { return !isNew(file) }
	if !slices.ContainsFunc(delta.Files, isNew) || !slices.ContainsFunc(delta.Files, isOld) {
		return false
	}
	if fields == nil { // it is inside a list or a map
		return true
	}
	values, isCounted := m.countValues(ctx, delta, id)
	return !isCounted || values.Removed > 0
}
