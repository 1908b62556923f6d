package manifest

import (
	"cmp"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// Index finds the files that can have to do with another, without comparing every pair.
type Index struct {
	table       *metadata.Table
	All         []*Entry
	byPath      map[string][]*Entry // data files by path, position deletes by the file that they are for
	byPartition map[Partition][]*Entry
	global      []*Entry
}

// IndexOf indexes the entries that keep accepts, which must be all data files or all delete files.
func IndexOf(table *metadata.Table, keep func(*Entry) bool, lists ...[]*Entry) *Index {
	x := &Index{table: table, byPath: map[string][]*Entry{}, byPartition: map[Partition][]*Entry{}}
	for _, entries := range lists {
		for _, entry := range entries {
			if !keep(entry) {
				continue
			}
			x.All = append(x.All, entry)
			switch {
			case entry.Content == Data:
				x.byPath[entry.Path] = append(x.byPath[entry.Path], entry)
				x.byPartition[entry.Partition] = append(x.byPartition[entry.Partition], entry)
			case entry.Referenced != "":
				x.byPath[entry.Referenced] = append(x.byPath[entry.Referenced], entry)
			case isGlobal(table, entry):
				x.global = append(x.global, entry)
			default:
				x.byPartition[entry.Partition] = append(x.byPartition[entry.Partition], entry)
			}
		}
	}
	return x
}

// isGlobal reports whether a file holds equality deletes that apply to every partition.
func isGlobal(table *metadata.Table, entry *Entry) bool {
	spec := table.Spec(int(entry.Partition.SpecID))
	return entry.Content == EqualityDeletes && (spec == nil || spec.IsUnpartitioned())
}

// Reaching returns the indexed delete files that could apply to a data file, sequence numbers aside.
func (x *Index) Reaching(data *Entry) []*Entry {
	var deletes []*Entry
	for _, candidates := range [][]*Entry{x.byPath[data.Path], x.byPartition[data.Partition], x.global} {
		for _, entry := range candidates {
			if entry.Content == EqualityDeletes || entry.MayReference(data) {
				deletes = append(deletes, entry)
			}
		}
	}
	return deletes
}

// Applying returns the indexed delete files that apply to a data file, in a fixed order.
func (x *Index) Applying(data *Entry) []*Entry {
	isTooOld := func(d *Entry) bool { return !Applies(d.Content, d.Sequence, data.Sequence) }
	deletes := slices.DeleteFunc(x.Reaching(data), isTooOld)
	slices.SortFunc(deletes, func(a, b *Entry) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Offset, b.Offset))
	})
	return deletes
}

// ReachedBy returns the indexed data files that a delete file could apply to, sequence numbers aside.
func (x *Index) ReachedBy(deletes *Entry) []*Entry {
	switch {
	case deletes.Referenced != "":
		return x.byPath[deletes.Referenced]
	case isGlobal(x.table, deletes):
		return x.All
	case deletes.Content == EqualityDeletes:
		return x.byPartition[deletes.Partition]
	}
	var data []*Entry
	for _, entry := range x.byPartition[deletes.Partition] {
		if deletes.MayReference(entry) {
			data = append(data, entry)
		}
	}
	return data
}

// Applies is the spec's rule on sequence numbers, for a delete file that reaches a data file.
func Applies(deletes Content, deleteSequence, dataSequence int64) bool {
	if deletes == EqualityDeletes {
		return dataSequence < deleteSequence
	}
	return dataSequence <= deleteSequence
}
