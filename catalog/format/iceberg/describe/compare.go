package describe

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// IsSameButName compares the pointers.
func (*Describer) IsSameButName(from, to *catalog.Entry) bool {
	renamed := *from
	renamed.Name = to.Name
	return renamed.Equal(to)
}

// Compare counts files by the manifests, and the rows that changed. Metadata that is gone or damaged leaves a Problem,
// and data files that cannot be read leave the rows unknown.
func (d *Describer) Compare(
	ctx context.Context, from, to format.Version, guard *fileaccess.Guard,
) (format.Comparison, error) {
	comparison, err := d.compare(ctx, from.Entry, to.Entry, guard)
	isDamage := errors.Is(err, manifest.ErrUnreadable) || errors.Is(err, metadata.ErrInvalid)
	if err != nil && (isDamage || catalog.KindOf(err).IsRefusal()) {
		comparison.Problem = err.Error()
		return comparison, nil
	}
	return comparison, err
}

func (d *Describer) compare(
	ctx context.Context, before, after *catalog.Entry, guard *fileaccess.Guard,
) (comparison format.Comparison, err error) {
	from, err := d.sideOf(ctx, before, guard)
	if err != nil {
		return comparison, err
	}
	to, err := d.sideOf(ctx, after, guard)
	if err != nil {
		return comparison, err
	}
	comparison.Columns = columnChanges(from.columns, to.columns)
	comparison.Properties = format.CompareValues(from.properties, to.properties)
	comparison.Settings = format.CompareValues(from.settings, to.settings)
	workspace := manifest.NewWorkspace(guard.ForReading())
	delta, err := workspace.Compare(ctx, from.snapshot, to.snapshot)
	if err != nil || delta.IsEmpty() {
		return comparison, err
	}
	data := dataChange(delta, from.table, to.table)
	comparison.Data = data
	if counts := countBySnapshots(from, to, data); counts != nil {
		data.SetRows(*counts)
		return comparison, nil
	}
	counts, err := d.countRows(ctx, workspace, from, to, guard)
	if err != nil {
		data.RowsUnknown, data.RowsProblem, comparison.RowsUnknown = true, err.Error(), true
		return comparison, ctx.Err()
	}
	data.SetRows(counts)
	return comparison, nil
}

// side is one version of an entry. The zero side stands for its absence.
type side struct {
	entry                *catalog.Entry
	location             string
	properties, settings map[string]string
	columns              []datatype.Column
	table                *metadata.Table
	snapshot             *metadata.Snapshot
}

func (d *Describer) sideOf(ctx context.Context, entry *catalog.Entry, guard *fileaccess.Guard) (side, error) {
	if entry == nil {
		return side{}, nil
	}
	file, err := d.files.Of(ctx, entry)
	if err != nil {
		return side{}, err
	}
	file.AllowIn(guard)
	s := side{properties: file.Properties(), settings: settingsOf(file), columns: file.Schema().Columns()}
	s.entry, s.location = entry, file.Location
	if file.Table != nil {
		s.table, s.snapshot = file.Table, file.Table.CurrentSnapshot()
	}
	return s, nil
}

func settingsOf(file *metafile.File) map[string]string {
	settings := map[string]string{"location": file.Root()}
	if view := file.View; view != nil {
		for dialect, text := range sqlOf(view) {
			settings["sql ("+dialect+")"] = text
		}
		settings["default namespace"] = catalog.Name(view.CurrentVersion().DefaultNamespace).String()
	} else {
		table := file.Table
		var keys []string
		for _, field := range table.SortOrder(table.DefaultSortOrderID).Fields {
			keys = append(keys, term(table, field.Transform, field.SourceID)+" "+field.Direction+" "+field.NullOrder)
		}
		settings["sort order"] = strings.Join(keys, ", ")
		settings["partitioning"] = strings.Join(partitioning(table), ", ")
		settings["format version"] = strconv.Itoa(table.FormatVersion)
		for name, ref := range table.Refs {
			if name != metadata.MainBranch {
				settings[ref.Type+" "+name] = "snapshot " + strconv.FormatInt(ref.SnapshotID, 10)
			}
		}
	}
	maps.DeleteFunc(settings, func(_, value string) bool { return value == "" })
	return settings
}

// columnChanges matches columns by id. One that came or went stands for all that is nested in it.
func columnChanges(from, to []datatype.Column) (changes []client.ColumnChange) {
	before, after := columnsByID(from), columnsByID(to)
	for _, c := range to {
		old, existed := before[c.Field.ID]
		if !existed && hasParent(before, c) {
			changes = append(changes, client.ColumnChange{To: new(column(c.Path, c.Field))})
		} else if existed && !sameColumn(old.Field, c.Field) {
			then, now := column(old.Path, old.Field), column(c.Path, c.Field)
			changes = append(changes, client.ColumnChange{From: &then, To: &now})
		}
	}
	for _, c := range from {
		if _, remains := after[c.Field.ID]; !remains && hasParent(after, c) {
			changes = append(changes, client.ColumnChange{From: new(column(c.Path, c.Field))})
		}
	}
	return changes
}

func columnsByID(columns []datatype.Column) map[int]datatype.Column {
	byID := map[int]datatype.Column{}
	for _, c := range columns {
		byID[c.Field.ID] = c
	}
	return byID
}

// hasParent is true of any column at the top.
func hasParent(byID map[int]datatype.Column, c datatype.Column) bool {
	_, found := byID[c.ParentID]
	return found || c.ParentID == -1
}

func sameColumn(a, b *metadata.Field) bool {
	return a.Name == b.Name && a.Required == b.Required && a.Doc == b.Doc &&
		a.Type.Kind == b.Type.Kind && a.Type.Primitive == b.Type.Primitive
}

func dataChange(delta *manifest.Delta, from, to *metadata.Table) *client.DataChange {
	touched := map[manifest.Partition]*metadata.Table{}
	for _, entry := range delta.Removed {
		touched[entry.Partition] = from
	}
	for _, entry := range delta.Added {
		touched[entry.Partition] = to
	}
	names := []string{}
	for partition, table := range touched {
		if name := partition.Describe(table); name != "" {
			names = append(names, name)
		}
	}
	added, removed := manifest.Sum(delta.Added), manifest.Sum(delta.Removed)
	data := &client.DataChange{Added: fileCounts(added), Removed: fileCounts(removed)}
	data.Added.FileRows, data.Removed.FileRows = added.Rows, removed.Rows
	format.ShowPartitions(data, names)
	return data
}

func fileCounts(sum manifest.Totals) client.FileCounts {
	return client.FileCounts{
		DataFiles: sum.DataFiles, Rows: sum.Rows, DeleteFiles: sum.DeleteFiles,
		Deletes: sum.PositionDeletes + sum.EqualityDeletes, Bytes: sum.Bytes,
	}
}
