package rowdelta

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/rows"
)

// findDeletes gives each file the deletes that apply to it in each version. It adds the files of shared manifests
// that a delete reaches which not all versions have.
func (d *Delta) findDeletes(ctx context.Context, shared manifest.List) error {
	type numbered struct {
		manifest.FileID
		sequence int64
	}
	listedIn := map[numbered]rows.Versions{}
	var all []*manifest.Entry
	for i, list := range d.lists {
		entries, err := d.workspace.Entries(ctx, list.Deletes())
		if err != nil {
			return err
		}
		d.deletes = append(d.deletes, manifest.IndexOf(d.Versions[i].Table, everyEntry, entries))
		for _, entry := range entries {
			listedIn[numbered{entry.FileID, entry.Sequence}] |= 1 << i
		}
		all = append(all, entries...)
	}
	if len(all) == 0 {
		return nil
	}
	isUnsettled := func(entry *manifest.Entry) bool {
		return listedIn[numbered{entry.FileID, entry.Sequence}] != d.all() &&
			d.byListing[listing{entry.Referenced, entry.Partition}] == nil
	}
	if slices.ContainsFunc(all, isUnsettled) {
		if err := d.includeReached(ctx, shared, isUnsettled); err != nil {
			return err
		}
	}
	reach, err := d.newReach(ctx, all)
	if err != nil {
		return err
	}
	for _, file := range d.Files {
		d.applyDeletes(file, reach)
	}
	return nil
}

func everyEntry(*manifest.Entry) bool { return true }

func (d *Delta) includeReached(ctx context.Context, shared manifest.List, isChanged func(*manifest.Entry) bool) error {
	entries, err := d.workspace.Entries(ctx, shared)
	if err != nil {
		return err
	}
	// Versions may mean different specs by one id, so each says how far its own deletes reach.
	var indexes []*manifest.Index
	for i, version := range d.Versions {
		indexes = append(indexes, manifest.IndexOf(version.Table, isChanged, d.deletes[i].All))
	}
	entries = slices.DeleteFunc(entries, func(entry *manifest.Entry) bool {
		reaches := func(index *manifest.Index) bool { return len(index.Reaching(entry)) > 0 }
		return !slices.ContainsFunc(indexes, reaches)
	})
	for version := range d.Versions {
		if err := d.include(version, entries); err != nil {
			return err
		}
	}
	return nil
}

func (d *Delta) applyDeletes(file *File, reach reach) {
	indexOf := map[manifest.FileID]int{}
	for version, entry := range file.entries {
		if entry == nil {
			continue
		}
		for _, deletes := range datafile.Effective(entry, d.deletes[version].Applying(entry)) {
			if deletes.Rows == 0 || !reach.mayDelete(deletes, file) {
				continue
			}
			index, isKnown := indexOf[deletes.FileID]
			if !isKnown {
				index = len(file.deletes)
				indexOf[deletes.FileID], file.deletes = index, append(file.deletes, applied{Entry: deletes})
			}
			file.deletes[index].in |= 1 << version
		}
	}
}

// reach has the ranges of the columns that equality deletes compare, in those files and in the data files.
type reach struct {
	ids    []int
	ranges map[*manifest.Entry][]rows.Range
}

func (d *Delta) newReach(ctx context.Context, deletes []*manifest.Entry) (r reach, err error) {
	deletes = slices.DeleteFunc(deletes, func(entry *manifest.Entry) bool { return len(entry.EqualityIDs) == 0 })
	for _, entry := range deletes {
		r.ids = append(r.ids, entry.EqualityIDs...)
	}
	slices.Sort(r.ids)
	r.ids = d.withStatistics(slices.Compact(r.ids))
	if len(r.ids) == 0 {
		return r, nil
	}
	r.ranges, err = d.rangesOf(ctx, slices.Concat(deletes, entriesOf(d.Files)), r.ids)
	return r, err
}

func (r reach) mayDelete(deletes *manifest.Entry, file *File) bool {
	for _, id := range deletes.EqualityIDs {
		i := slices.Index(r.ids, id)
		if i >= 0 && !r.ranges[deletes][i].MayShare(r.ranges[file.Entry][i]) {
			return false
		}
	}
	return true
}

// DeletesOnlyFor returns the target's delete files that are for one data file and no other.
func (d *Delta) DeletesOnlyFor(file *File) []*manifest.Entry {
	isForOthers := func(deletes *manifest.Entry) bool { return deletes.Referenced != file.Path }
	return slices.DeleteFunc(d.deletes[0].Reaching(file.Entry), isForOthers)
}
