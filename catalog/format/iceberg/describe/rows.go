package describe

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/fieldids"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/rowdelta"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
	"github.com/tarn-catalog/tarn/catalog/words"
)

// CompareRows reads only the files that differ.
func (d *Describer) CompareRows(ctx context.Context, query format.RowQuery) (client.RowDiff, error) {
	diff, err := d.compareRows(ctx, query)
	if err != nil && catalog.KindOf(err) == catalog.Internal {
		err = catalog.Invalidf("%w", err) // a file is damaged
	}
	return diff, err
}

func (d *Describer) compareRows(ctx context.Context, query format.RowQuery) (diff client.RowDiff, err error) {
	shown, versions, err := d.versionsOf(ctx, query)
	if err != nil {
		return diff, err
	}
	fields := shown.CurrentSchema().Fields
	if query.Shown == nil {
		fields = widest(fields, versions)
	}
	var key []int
	paths := []string{}
	if !query.IgnoresKey {
		key, paths, err = rowdelta.KeyOf(shown, query.Key)
	}
	filter, unparsed := rows.ParseFilter(query.Where, fields)
	if err := cmp.Or(err, unparsed); err != nil {
		return diff, err
	}
	storage := query.Guard.ForReading()
	delta, err := rowdelta.Between(ctx, manifest.NewWorkspace(storage), versions, fields, key)
	if err != nil {
		return diff, err
	}
	var sharedRowIDs int64
	if len(key) == 0 && !query.IgnoresKey {
		sharedRowIDs = rowdelta.SharedRowIDs(versions[0].Table, versions[1].Table)
	}
	files := delta.Files
	// A row that does not match may still be the partner of one that does.
	isOutsideKey := func(id int) bool { return !slices.Contains(key, id) }
	if filter != nil && (len(key) == 0 && sharedRowIDs == 0 || !slices.ContainsFunc(filter.FieldIDs(), isOutsideKey)) {
		files, err = delta.Matching(ctx, filter)
	}
	if size := rowdelta.Bytes(files); query.MaxBytes > 0 && size > query.MaxBytes {
		err = catalog.Errorf(catalog.TooLarge,
			"the files that differ have %s, and the server's --max-compare-size is %s",
			words.Size(size), words.Size(query.MaxBytes))
	}
	comparison, undescribed := delta.Comparison(files)
	if err := cmp.Or(err, undescribed); err != nil {
		return diff, err
	}
	comparison.HasRowIDs, comparison.SharedRowIDs = sharedRowIDs > 0, sharedRowIDs
	options := rows.DiffOptions{Filter: filter, Limit: query.Limit}
	var dropped []client.Column
	if query.Shown == nil {
		dropped, options.Dropped = droppedColumns(versions[0], fields)
	}
	diff.Rows = []client.RowChange{}
	if len(files) > 0 {
		reader := rows.NewReader(ctx, storage)
		defer reader.Close()
		diff, err = reader.Diff(ctx, comparison, options)
	}
	diff.Key, diff.Columns, diff.DroppedColumns = paths, Columns(fields), dropped
	return diff, err
}

// droppedColumns returns those of a version that are not among the compared. It marks one whose name another has taken.
func droppedColumns(from rowdelta.Version, compared []*datatype.Field) ([]client.Column, rows.DroppedColumns) {
	isCompared, isTaken := map[int]bool{}, map[string]bool{}
	for _, field := range compared {
		isCompared[field.ID], isTaken[field.Name] = true, true
	}
	var columns []client.Column
	dropped := rows.DroppedColumns{Fields: from.Table.CurrentSchema().Fields, ShownAs: map[string]string{}}
	for _, field := range dropped.Fields {
		if isCompared[from.IDs.Of(field.ID)] {
			continue
		}
		name := field.Name
		for isTaken[name] {
			name += " (dropped)"
		}
		isTaken[name], dropped.ShownAs[field.Name] = true, name
		columns = append(columns, column(name, field))
	}
	return columns, dropped
}

// versionsOf returns From as the target and the base of a comparison, and To as its source.
func (d *Describer) versionsOf(
	ctx context.Context, query format.RowQuery,
) (*metadata.Table, []rowdelta.Version, error) {
	entries := []*catalog.Entry{query.From.Entry, query.To.Entry, cmp.Or(query.Shown, query.To.Entry, query.From.Entry)}
	tables := make([]*metadata.Table, len(entries))
	for i, entry := range entries {
		if entry == nil {
			continue
		}
		if !metafile.IsIceberg(entry, catalog.Table) {
			return nil, nil, catalog.Invalidf("%s is not an Iceberg table, and Tarn compares only the rows of those",
				entry.Name)
		}
		file, err := d.files.Of(ctx, entry)
		if err != nil {
			return nil, nil, err
		}
		file.AllowIn(query.Guard)
		tables[i] = file.Table
	}
	shown := tables[2]
	empty := shown.Clone()
	clear(empty.Refs)
	from, to := cmp.Or(tables[0], empty), cmp.Or(tables[1], empty)
	space := fieldids.NewSpace(shown, nil)
	return shown, []rowdelta.Version{
		{Table: from, IDs: space.Match(from), Snapshot: from.CurrentSnapshot(), Weights: [2]int{rows.Source: -1}},
		{Table: to, IDs: space.Match(to), Snapshot: to.CurrentSnapshot(), Weights: [2]int{rows.Source: 1}},
	}, nil
}

// widest returns copies of fields, each with the widest type that any version gives it.
func widest(fields []*datatype.Field, versions []rowdelta.Version) []*datatype.Field {
	fields = fieldids.Mapping{}.Fields(fields)
	byID := columnsByID(datatype.Columns(fields))
	for _, version := range versions {
		for _, column := range version.Table.CurrentSchema().Columns() {
			own, isShown := byID[version.IDs.Of(column.Field.ID)]
			other := column.Field.Type.Primitive
			if isShown && other != "" && datatype.Widens(own.Field.Type.Primitive, other) {
				own.Field.Type.Primitive = other
			}
		}
	}
	return fields
}
