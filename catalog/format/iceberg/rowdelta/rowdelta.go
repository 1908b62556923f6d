// Package rowdelta finds the data files in which some versions of an Iceberg table differ, and describes them for
// catalog/rows. It reads manifests alone. It may import catalog/rows, and Iceberg's packages of metadata and files.
package rowdelta

import (
	"cmp"
	"context"
	"math/bits"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/fieldids"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// Version is one snapshot of a table.
type Version struct {
	// Table is as it is stored, and IDs lead from its field ids to those that are compared.
	Table *metadata.Table
	IDs   fieldids.Mapping
	// Snapshot is nil for a table without rows.
	Snapshot *metadata.Snapshot
	// Weights are those of rows.Comparison, whose order the versions have too.
	Weights [2]int
}

// File is a data file that a side has added, removed, or changed the deletes of.
type File struct {
	// Entry is that of the first version that has the file.
	*manifest.Entry
	In        rows.Versions
	IsChanged [2]bool
	// Weights is what its rows count towards each side's change, before deletes.
	Weights [2]int

	version int
	entries []*manifest.Entry
	deletes []applied
	// hasOneState means that every version which has it has the same deletes for it.
	hasOneState bool
	bounds      bounds
}

// applied is a delete file, and the versions in which it applies to a data file.
type applied struct {
	*manifest.Entry
	in rows.Versions
}

// Delta is the files in which some versions differ.
type Delta struct {
	Versions []Version
	Files    []*File
	// Fields are the columns that are compared, and Key has the ids of those that identify a row.
	Fields []*datatype.Field
	Key    []int

	workspace *manifest.Workspace
	lists     []manifest.List
	deletes   []*manifest.Index
	byListing map[listing]*File
}

type listing struct {
	path      string
	partition manifest.Partition
}

// Between reads only the manifests of data files that the versions do not share, unless their deletes differ.
func Between(
	ctx context.Context, workspace *manifest.Workspace, versions []Version, fields []*datatype.Field, key []int,
) (*Delta, error) {
	d := &Delta{Versions: versions, Fields: fields, Key: key, workspace: workspace, byListing: map[listing]*File{}}
	listedIn := map[manifest.Key]rows.Versions{}
	for i, version := range versions {
		list, err := workspace.List(ctx, version.Snapshot)
		if err != nil {
			return nil, err
		}
		d.lists = append(d.lists, list)
		for _, m := range list {
			listedIn[m.Key()] |= 1 << i
		}
	}
	isShared := func(m *manifest.Manifest) bool { return listedIn[m.Key()] == d.all() }
	var shared manifest.List
	for i, list := range d.lists {
		data := list.Without(list.Deletes())
		own := slices.DeleteFunc(slices.Clone(data), isShared)
		entries, err := workspace.Entries(ctx, own)
		if err := cmp.Or(err, d.include(i, entries)); err != nil {
			return nil, err
		}
		shared = data.Without(own)
	}
	if err := d.findDeletes(ctx, shared); err != nil {
		return nil, err
	}
	for _, file := range d.Files {
		d.weigh(file)
	}
	d.Files = slices.DeleteFunc(d.Files, func(file *File) bool { return file.IsChanged == [2]bool{} })
	return d, nil
}

func (d *Delta) all() rows.Versions { return 1<<len(d.Versions) - 1 }

func (d *Delta) include(version int, entries []*manifest.Entry) error {
	for _, entry := range entries {
		key := listing{entry.Path, entry.Partition}
		file := d.byListing[key]
		if file == nil {
			file = &File{Entry: entry, version: version, entries: make([]*manifest.Entry, len(d.Versions))}
			d.byListing[key], d.Files = file, append(d.Files, file)
		}
		if file.entries[version] != nil {
			return catalog.Invalidf("one snapshot lists %s twice", entry.Path)
		}
		file.entries[version] = entry
		file.In |= 1 << version
	}
	return nil
}

func (d *Delta) weightsOf(in rows.Versions) (weights [2]int) {
	for i, version := range d.Versions {
		if in&(1<<i) != 0 {
			weights[rows.Source] += version.Weights[rows.Source]
			weights[rows.Target] += version.Weights[rows.Target]
		}
	}
	return weights
}

// weigh finds the sides that have changed a file: those for which the versions that have it in one state do not
// cancel out.
func (d *Delta) weigh(file *File) {
	states := []rows.Versions{file.In}
	for _, deletes := range file.deletes {
		for i, state := range states {
			if with := state & deletes.in; with != 0 && with != state {
				states = append(states, state&^with)
				states[i] = with
			}
		}
	}
	file.Weights, file.hasOneState = d.weightsOf(file.In), len(states) == 1
	for _, state := range states {
		for side, weight := range d.weightsOf(state) {
			file.IsChanged[side] = file.IsChanged[side] || weight != 0
		}
	}
}

// IsNew reports whether a side has added the file.
func (f *File) IsNew(side int) bool { return f.Weights[side] > 0 }

// MayGainRows reports whether a side has added the file, or may have brought back some of its rows.
func (f *File) MayGainRows(side int) bool {
	own := [2]rows.Versions{rows.InSource, rows.InTarget}[side]
	isLifted := func(deletes applied) bool { return deletes.in&own == 0 }
	return f.IsChanged[side] && f.In&own != 0 && (f.IsNew(side) || slices.ContainsFunc(f.deletes, isLifted))
}

// EntryIn returns the file as one of the first versions lists it, or nil.
func (f *File) EntryIn(version rows.Versions) *manifest.Entry {
	return f.entries[bits.TrailingZeros64(uint64(version))]
}

// IsTakenWhole reports whether the source's change to the file can be made to the target without reading it: the
// target has left it alone, and the source has added all of its rows or removed all that were left.
func (f *File) IsTakenWhole() bool {
	if f.IsChanged[rows.Target] || !f.hasOneState {
		return false
	}
	if f.In&rows.InTarget != 0 {
		return f.Weights[rows.Source] == -1
	}
	return f.Weights[rows.Source] == 1 && f.In&rows.InSource != 0 && len(f.deletes) == 0
}

// ChangedBy returns the files that a side has changed.
func (d *Delta) ChangedBy(side int) []*File {
	return slices.DeleteFunc(slices.Clone(d.Files), func(file *File) bool { return !file.IsChanged[side] })
}

// Bytes adds up the sizes of data files.
func Bytes(files []*File) (size int64) {
	for _, file := range files {
		size += file.Bytes
	}
	return size
}

// Same returns the delta's own File for one of another, or nil if no side has changed it here.
func (d *Delta) Same(other *File) *File {
	if file := d.byListing[listing{other.Path, other.Partition}]; file != nil && file.IsChanged != [2]bool{} {
		return file
	}
	return nil
}
