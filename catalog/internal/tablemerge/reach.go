package tablemerge

import (
	"github.com/tarn-catalog/tarn/catalog/internal/manifest"
	"github.com/tarn-catalog/tarn/catalog/internal/metadata"
)

// fileIndex finds the files that can have to do with another, without comparing every pair.
type fileIndex struct {
	table       *metadata.Table
	all         []*manifest.Entry
	byPath      map[string][]*manifest.Entry // data files by path, position deletes by the file that they are for
	byPartition map[manifest.Partition][]*manifest.Entry
	global      []*manifest.Entry
}

// indexOf indexes the entries that keep accepts, which must be all data files or all delete files.
func indexOf(table *metadata.Table, keep func(*manifest.Entry) bool, lists ...[]*manifest.Entry) *fileIndex {
	x := &fileIndex{table: table, byPath: map[string][]*manifest.Entry{}, byPartition: map[manifest.Partition][]*manifest.Entry{}}
	for _, entries := range lists {
		for _, entry := range entries {
			if !keep(entry) {
				continue
			}
			x.all = append(x.all, entry)
			switch {
			case isData(entry):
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
func isGlobal(table *metadata.Table, entry *manifest.Entry) bool {
	spec := table.Spec(int(entry.Partition.SpecID))
	return entry.Content == manifest.EqualityDeletes && (spec == nil || spec.IsUnpartitioned())
}

// reaching returns the indexed delete files that could apply to a data file, sequence numbers aside.
func (x *fileIndex) reaching(data *manifest.Entry) []*manifest.Entry {
	var deletes []*manifest.Entry
	for _, candidates := range [][]*manifest.Entry{x.byPath[data.Path], x.byPartition[data.Partition], x.global} {
		for _, entry := range candidates {
			if entry.Content == manifest.EqualityDeletes || entry.MayReference(data) {
				deletes = append(deletes, entry)
			}
		}
	}
	return deletes
}

// reachedBy returns the indexed data files that a delete file could apply to, sequence numbers aside.
func (x *fileIndex) reachedBy(deletes *manifest.Entry) []*manifest.Entry {
	switch {
	case deletes.Referenced != "":
		return x.byPath[deletes.Referenced]
	case isGlobal(x.table, deletes):
		return x.all
	case deletes.Content == manifest.EqualityDeletes:
		return x.byPartition[deletes.Partition]
	}
	var data []*manifest.Entry
	for _, entry := range x.byPartition[deletes.Partition] {
		if deletes.MayReference(entry) {
			data = append(data, entry)
		}
	}
	return data
}

// applies is the spec's rule on sequence numbers, for a delete file that reaches a data file.
func applies(deletes manifest.Content, deleteSequence, dataSequence int64) bool {
	if deletes == manifest.EqualityDeletes {
		return dataSequence < deleteSequence
	}
	return dataSequence <= deleteSequence
}
