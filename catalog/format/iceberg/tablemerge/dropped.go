package tablemerge

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/newsnapshot"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/rowdelta"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// side is the source or the target of a merge.
type side struct {
	name     string
	isBranch bool
	table    *metadata.Table
	lineage  *lineage
	stored   stored
}

// checkDroppedColumns refuses a result without a column to which one side wrote values that the other,
// which removed it, never saw.
func (m *tableMerge) checkDroppedColumns(ctx context.Context) error {
	source := side{m.SourceName, m.IsSourceBranch, m.Source, m.source, m.storedSource}
	target := side{m.TargetName, true, m.Target, m.target, stored{table: m.Target}}
	err := m.checkValuesOf(ctx, target, source)
	// The rows that an undo brings back were written before the target removed the column.
	if err == nil && m.Mode != format.Undo {
		err = m.checkValuesOf(ctx, source, target)
	}
	if err != nil {
		return err
	}
	return m.checkRestoredColumns(ctx, source, target)
}

func (m *tableMerge) checkValuesOf(ctx context.Context, writer, remover side) error {
	columns, kept := currentColumns(writer.table), currentColumns(m.result)
	var removed, ownIDs []int
	for _, column := range writer.table.CurrentSchema().Columns() {
		if kept[column.Field.ID] == nil && column.Field.Type.Kind == metadata.Primitive {
			removed = append(removed, column.Field.ID)
			ownIDs = append(ownIDs, writer.stored.ids.Inverse().Of(column.Field.ID))
		}
	}
	if len(removed) == 0 {
		return nil
	}
	files, err := m.unseenFiles(ctx, writer, remover)
	if err != nil {
		return err
	}
	statistics, err := m.workspace.Statistics(ctx, files, ownIDs)
	if err != nil {
		return err
	}
	for i, id := range removed {
		isFilled := func(file *manifest.Entry) bool { return statistics[file][ownIDs[i]].Nulls != file.Rows }
		// In a list or a map, nulls are not counted by row.
		mayBeFilled := len(files) > 0 && isRepeated(columns, id) || slices.ContainsFunc(files, isFilled)
		if mayBeFilled && !m.leftAlone(ctx, writer, id) {
			return errFilled(writer, remover, outermost(columns, kept, id).Path)
		}
	}
	return nil
}

func errFilled(writer, remover side, column string) error {
	conflict := conflictf("%s removes what %s has filled: %[2]s wrote values to the column %s, or may have",
		remover.name, writer.name, column)
	if !writer.isBranch {
		return conflict
	}
	hint := fmt.Sprintf("To give those values up, drop the column on %s and try again.", writer.name)
	return hinted{error: conflict, hint: hint}
}

// leftAlone reports whether a side's rows show that it has written no value to a column. Statistics cannot, where
// its files lack the column, or are rewrites that carry earlier values. What cannot be read shows nothing.
func (m *tableMerge) leftAlone(ctx context.Context, writer side, id int) bool {
	key, _, _ := rowdelta.KeyOf(writer.table, m.Key)
	var fields []*datatype.Field
	for _, id := range append([]int{id}, key...) {
		if field, _ := rows.PathTo(writer.table.CurrentSchema().Fields, id); field != nil {
			fields = append(fields, field)
		} else if fields == nil {
			return false
		}
	}
	for name, ref := range writer.table.Refs {
		if ref.Type == "branch" && name != metadata.MainBranch {
			return false
		}
	}
	delta, err := m.changeOf(ctx, writer, fields)
	if err != nil {
		return false
	}
	values, isCounted := m.countValues(ctx, delta, id)
	return isCounted && values.Added == 0
}

// changeOf returns the files that a side has changed since the base, to be compared in some columns.
func (m *tableMerge) changeOf(ctx context.Context, writer side, fields []*datatype.Field) (*rowdelta.Delta, error) {
	return rowdelta.Between(ctx, m.workspace, []rowdelta.Version{
		m.storedBase.version(m.base.current(), -1, 0), writer.stored.version(writer.lineage.current(), 1, 0),
	}, fields, nil)
}

// countValues counts the changed rows that have a value in a column, unless the files are too large or unreadable.
func (m *tableMerge) countValues(ctx context.Context, delta *rowdelta.Delta, id int) (client.RowCounts, bool) {
	comparison, err := delta.Comparison(delta.Files)
	if err != nil || rowdelta.Bytes(delta.Files) > m.MaxBytes {
		return client.RowCounts{}, false
	}
	reader := rows.NewReader(ctx, m.Guard.ForReading())
	defer reader.Close()
	diff, err := reader.Diff(ctx, comparison, rows.DiffOptions{Filter: rows.NotNull(id)})
	return diff.RowCounts, err == nil
}

// unseenFiles returns the data files that a side has added since the base, also on the table's own
// branches, and that the other lacks. Files that it only compacted hold no new value.
func (m *tableMerge) unseenFiles(ctx context.Context, writer, other side) ([]*manifest.Entry, error) {
	var files []*manifest.Entry
	for name, ref := range writer.table.Refs {
		if ref.Type != "branch" || name == metadata.MainBranch && !writer.lineage.wroteSince(m.base) {
			continue
		}
		snapshot := writer.table.Snapshot(ref.SnapshotID)
		sinceBase, err := m.workspace.Compare(ctx, newsnapshot.HeadOf(m.Base, name), snapshot)
		if err != nil {
			return nil, err
		}
		sinceOther, err := m.workspace.Compare(ctx, newsnapshot.HeadOf(other.table, name), snapshot)
		if err != nil {
			return nil, err
		}
		unseen := manifest.IDsOf(sinceOther.Added)
		for _, file := range sinceBase.Added {
			if isData(file) && unseen[file.FileID] {
				files = append(files, file)
			}
		}
	}
	return files, nil
}

// wroteSince reports whether a lineage may have a change that an earlier one lacks, other than a compaction.
func (l *lineage) wroteSince(earlier *lineage) bool {
	if l.truncated && !earlier.holds(*l.snapshots[0].ParentID) {
		return true
	}
	for i, snapshot := range l.snapshots {
		if snapshot.Operation() != opReplace && !l.records[i].carried().allIn(earlier.received) {
			return true
		}
	}
	return false
}

func isRepeated(columns map[int]*datatype.Column, id int) bool {
	for parent := columns[columns[id].ParentID]; parent != nil; parent = columns[parent.ParentID] {
		if parent.Field.Type.Kind != metadata.Struct {
			return true
		}
	}
	return false
}

// outermost returns the column that takes a field with it: the field itself, or one that it is nested in.
func outermost(columns, kept map[int]*datatype.Column, id int) *datatype.Column {
	column := columns[id]
	for columns[column.ParentID] != nil && kept[column.ParentID] == nil {
		column = columns[column.ParentID]
	}
	return column
}
