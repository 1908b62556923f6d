package check

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// fileStatistics has, for some files, the statistics of some columns by id.
type fileStatistics = map[*manifest.Entry]map[int]manifest.Statistics

var noStatistics = manifest.Statistics{Nulls: -1, NaNs: -1}

// statistics returns what the manifests of the changed table say, without what may not hold for the rows as they
// are read: under a name mapping, or where a partition overrules the file.
func (in *inspection) statistics(
	ctx context.Context, s *subject, files []*manifest.Entry, ids []int,
) (fileStatistics, error) {
	before, v := s.versions[0], s.versions[1]
	all, err := v.workspace.Statistics(ctx, files, ids)
	if err != nil {
		return nil, err
	}
	var mapped []*manifest.Entry
	if v.hasMapping() || before != nil && before.hasMapping() {
		mapped, err = in.withoutIDs(ctx, v, files)
	}
	isMapped := setOf(mapped)
	for file, columns := range all {
		for id, column := range columns {
			if isMapped(file) || datafile.Contradicts(v.Table, file, id, column) {
				columns[id] = noStatistics
			}
		}
	}
	return all, err
}

func (v *version) hasMapping() bool { return v.Properties[datatype.NameMappingProperty] != "" }

// remaps reports whether a change of the name mapping bears on some columns, or on which rows are deleted.
func remaps(before, after *version, ids []int) bool {
	ids = slices.Clone(ids)
	for _, deletes := range after.deletes.All {
		ids = append(ids, deletes.EqualityIDs...)
	}
	return datafile.Remaps(before.Table, after.Table, ids)
}

// withRemapped adds to some files the others that may have new values in some columns, by the name mapping alone.
func (in *inspection) withRemapped(
	ctx context.Context, before, after *version, files []*manifest.Entry, ids []int,
) ([]*manifest.Entry, error) {
	if before == nil || !remaps(before, after, ids) {
		return files, nil
	}
	all, err := after.dataFiles(ctx)
	if err != nil {
		return nil, err
	}
	mapped, err := in.withoutIDs(ctx, after, slices.DeleteFunc(all, setOf(files)))
	return append(files, mapped...), err
}

// withoutIDs returns the Parquet files that have no field ids. It reads only footers that no earlier attempt has.
func (in *inspection) withoutIDs(ctx context.Context, v *version, files []*manifest.Entry) ([]*manifest.Entry, error) {
	group, ctx := parallel.New(ctx, parallelScans)
	for _, file := range files {
		_, isKnown := in.examined.Load(file.FileID)
		if isKnown || file.Format != manifest.Parquet {
			continue
		}
		group.Go(func() error {
			return in.scan(ctx, func() error {
				lacksIDs, err := v.data.LacksIDs(ctx, file)
				if err == nil {
					in.examined.Store(file.FileID, lacksIDs)
				}
				return err
			})
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(files), func(file *manifest.Entry) bool {
		lacksIDs, _ := in.examined.Load(file.FileID)
		return lacksIDs != true
	}), nil
}
