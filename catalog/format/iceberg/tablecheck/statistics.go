package tablecheck

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// statistics returns what manifests say of the columns with some ids, without what may not hold for the rows as they
// are read: under a name mapping, or where a partition overrules the file.
func (v *version) statistics(
	ctx context.Context, before *version, files []*manifest.Entry, ids []int,
) (map[*manifest.Entry]map[int]manifest.Statistics, error) {
	all, err := v.workspace.Statistics(ctx, files, ids)
	if err != nil {
		return nil, err
	}
	var mapped []*manifest.Entry
	if v.mapping() != "" || before != nil && before.mapping() != "" {
		mapped, err = v.withoutIDs(ctx, files)
	}
	isMapped := setOf(mapped)
	for file, columns := range all {
		for id, column := range columns {
			if isMapped(file) || datafile.Contradicts(v.table, file, id, column) {
				columns[id] = manifest.Statistics{Values: -1, Nulls: -1, NaNs: -1, Bytes: -1}
			}
		}
	}
	return all, err
}

func (v *version) mapping() string { return mappingOf(v.table) }

func mappingOf(table *metadata.Table) string { return table.Properties[datatype.NameMappingProperty] }

// remaps reports whether a change of the name mapping may give a file without field ids other values in some columns,
// or change which of its rows are deleted.
func (v *version) remaps(before *version, ids []int) bool {
	if before.mapping() == v.mapping() {
		return false
	}
	ids = slices.Clone(ids)
	for _, deletes := range v.deletes.All {
		ids = append(ids, deletes.EqualityIDs...)
	}
	if before.mapping() == "" || v.mapping() == "" {
		return len(ids) > 0 // without a mapping, columns are found by position
	}
	oldNames, names := mappedNames(before.mapping()), mappedNames(v.mapping())
	return slices.ContainsFunc(ids, func(id int) bool { return !slices.Equal(oldNames[id], names[id]) })
}

// remapsFiles is remaps for a table that has such files. Some writers set a mapping where none needs one.
func (v *version) remapsFiles(ctx context.Context, before *version, ids []int) (bool, error) {
	if !v.remaps(before, ids) {
		return false, nil
	}
	all, err := v.dataFiles(ctx)
	if err != nil {
		return false, err
	}
	mapped, err := v.withoutIDs(ctx, all)
	return len(mapped) > 0, err
}

// mappedNames returns, for each field id, its names and those of the fields around it. A mapping that cannot be
// read has none.
func mappedNames(text string) map[int][]string {
	var mapping []*datatype.MappedField
	_ = json.Unmarshal([]byte(text), &mapping)
	names := map[int][]string{}
	var visit func(fields []*datatype.MappedField, outer []string)
	visit = func(fields []*datatype.MappedField, outer []string) {
		for _, field := range fields {
			if field != nil && field.ID != nil {
				names[*field.ID] = slices.Concat(outer, slices.Sorted(slices.Values(field.Names)))
				visit(field.Fields, names[*field.ID])
			}
		}
	}
	visit(mapping, nil)
	return names
}

// withoutIDs returns the Parquet and Avro files that have no field ids.
func (v *version) withoutIDs(ctx context.Context, files []*manifest.Entry) (without []*manifest.Entry, err error) {
	files = slices.DeleteFunc(slices.Clone(files), func(f *manifest.Entry) bool { return !f.Format.IsReadable() })
	plan := func(ctx context.Context, file *manifest.Entry) (any, func() (bool, error)) {
		return file.FileID, func() (bool, error) { return v.data.LacksIDs(ctx, file) }
	}
	lacksIDs, err := rows.ScanAll(ctx, v.scanner, files, plan)
	for i, file := range files {
		if lacksIDs[i] {
			without = append(without, file)
		}
	}
	return without, err
}

func (v *version) Greatest(
	ctx context.Context, earlier format.TableRows, column *rows.Test, isEnough func(int64) bool,
) (greatest *int64, err error) {
	before, _ := earlier.(*version)
	for _, m := range v.dataManifests() { // writers list their newest first
		own, err := v.greatestIn(ctx, before, m, column)
		greatest = greater(greatest, own)
		if err != nil || greatest != nil && isEnough(*greatest) {
			return greatest, err
		}
	}
	return greatest, nil
}

// greatestIn reads only the files that have no bound, or have deletes and the greatest bound so far.
func (v *version) greatestIn(
	ctx context.Context, before *version, m *manifest.Manifest, t *rows.Test,
) (greatest *int64, err error) {
	files, err := v.workspace.Entries(ctx, manifest.List{m})
	if err != nil {
		return nil, err
	}
	statistics, err := v.statistics(ctx, before, files, []int{t.FieldID})
	if err != nil {
		return nil, err
	}
	bound := func(file *manifest.Entry) *int64 { return t.UpperBound(statistics[file][t.FieldID]) }
	for _, file := range files {
		if len(v.deletes.Applying(file)) == 0 {
			greatest = greater(greatest, bound(file))
		}
	}
	unknown := slices.DeleteFunc(slices.Clone(files), func(file *manifest.Entry) bool {
		upper := bound(file)
		return statistics[file][t.FieldID].Nulls == file.Rows || upper != nil && greatest != nil && *upper <= *greatest
	})
	all, err := v.examine(ctx, unknown, []rows.Rule{{t}})
	if err != nil {
		return nil, err
	}
	for _, examined := range all {
		greatest = greater(greatest, examined.Findings[0].Greatest)
	}
	return greatest, nil
}

func greater(a, b *int64) *int64 {
	if a == nil || b != nil && *b > *a {
		return b
	}
	return a
}
