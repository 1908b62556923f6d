package tablemerge

import (
	"slices"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/rowdelta"
	"github.com/tarn-catalog/tarn/catalog/rows"
)

// mayClash reports whether sides whose files merge may have changed one row, or added equal rows or keys.
func (r *rowMerge) mayClash() bool {
	if !r.hasKey() && r.Prefer == client.Both {
		return r.mayHaveMovedRows()
	}
	var gaining [2][]*rowdelta.File
	for _, file := range r.delta.Files {
		if file.IsChanged == [2]bool{true, true} && file.In&rows.InBase != 0 {
			return true
		}
		for side := range gaining {
			if file.MayGainRows(side) {
				gaining[side] = append(gaining[side], file)
			}
		}
	}
	return (r.hasKey() || !r.keepsEqualRows) && len(rowdelta.Meeting(gaining[rows.Source], gaining[rows.Target])) > 0
}

// mayHaveMovedRows reports whether the target may have deleted rows from a file that the source changed too, and
// written them again elsewhere. That is no change of the target's, yet dropping the file would leave those rows.
func (r *rowMerge) mayHaveMovedRows() bool {
	var shared, gaining []*rowdelta.File
	for _, file := range r.delta.Files {
		if file.IsChanged == [2]bool{true, true} && file.In&rows.InBase != 0 {
			shared = append(shared, file)
		}
		if file.MayGainRows(rows.Target) {
			gaining = append(gaining, file)
		}
	}
	return len(rowdelta.Meeting(gaining, shared)) > 0
}

// chooseFiles returns the files to read, and those whose change by the source is taken as it is. Rows move between
// the files of a partition, so unless the source only added files, each partition is read whole or not at all.
func (r *rowMerge) chooseFiles() (read, taken []*rowdelta.File) {
	theirs, ours := r.delta.ChangedBy(rows.Source), r.delta.ChangedBy(rows.Target)
	isContested := setOf(rowdelta.Meeting(theirs, ours))
	onlyAdds := !slices.ContainsFunc(theirs, func(f *rowdelta.File) bool { return f.In&rows.InBase != 0 })
	mayUpsert := !r.hasKey() && r.byFiles != nil && (!onlyAdds || r.sides[rows.Source].Rewrote)
	touched, contested := partitionsOf(ours), partitions{}
	appended := r.appendedSnapshots()
	for _, file := range theirs {
		if !r.mayTake(file, appended) || mayUpsert && touched.mayHold(file.Partition) {
			isContested[file] = true
		}
		if isContested[file] && !onlyAdds {
			contested.add(file.Partition)
		}
	}
	for _, file := range theirs {
		if isContested[file] || contested.mayHold(file.Partition) {
			read = append(read, file)
		} else {
			taken = append(taken, file)
		}
	}
	ours = slices.DeleteFunc(ours, func(file *rowdelta.File) bool { return file.IsChanged[rows.Source] })
	return append(read, rowdelta.Meeting(ours, read)...), taken
}

// mayTake is false for a file that may store field ids or row ids which the target uses otherwise.
func (r *rowMerge) mayTake(file *rowdelta.File, appended map[int64]bool) bool {
	if !file.IsTakenWhole() || file.In&rows.InTarget != 0 {
		return file.IsTakenWhole()
	}
	hasNoRowIDs := r.Source.FormatVersion < 3 || appended[file.EntryIn(rows.InSource).SnapshotID]
	return hasNoRowIDs && !metafile.HasPinnedRowIDs(file.Path) && !r.isRenumbered() && r.mayAdopt(file)
}

func (r *rowMerge) mayAdopt(file *rowdelta.File) bool {
	return file.In&(rows.InSource|rows.InTarget) == rows.InSource && len(r.delta.DeletesOnlyFor(file)) == 0
}

// appendedSnapshots are those in which an engine appended to the source, and so stored no row ids.
func (r *rowMerge) appendedSnapshots() map[int64]bool {
	appended := map[int64]bool{}
	for _, snapshot := range r.source.snapshots {
		appended[snapshot.ID] = isPlainAppend(snapshot)
	}
	return appended
}

// partitions has some, by their specs.
type partitions map[int32]map[manifest.Partition]bool

func partitionsOf(files []*rowdelta.File) partitions {
	all := partitions{}
	for _, file := range files {
		all.add(file.Partition)
	}
	return all
}

func (p partitions) add(partition manifest.Partition) {
	if p[partition.SpecID] == nil {
		p[partition.SpecID] = map[manifest.Partition]bool{}
	}
	p[partition.SpecID][partition] = true
}

// mayHold reports whether a row of a partition may lie in any of these. Partitions are apart only under one spec.
func (p partitions) mayHold(partition manifest.Partition) bool {
	own := p[partition.SpecID]
	return own[partition] || len(p) > 1 || len(p) == 1 && own == nil
}
