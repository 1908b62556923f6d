package tablemerge

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
)

// check refuses a change that would not do to the result what it did where it was made. The files
// that the result has and the change never saw are c.drift.Added; those that it saw and the result
// lacks are c.drift.Removed.
func (r *replayer) check(ctx context.Context, c *change) error {
	if file := firstShared(c.added, c.drift.Added); file != nil {
		return r.sidesConflict("both %s and %s add the file %s", file.Path)
	}
	if err := r.checkForeignRowIDs(c); err != nil {
		return err
	}
	if c.onlyAppends() {
		return nil
	}
	if err := r.checkPartitions(ctx, c); err != nil {
		return err
	}
	if file := firstShared(c.removed, c.drift.Removed); file != nil {
		return r.fileConflict(file, "%s removes files%s that %s has compacted, rewritten or deleted, or never had")
	}
	if c.onlyUndoesAppends() {
		return nil
	}
	if err := r.checkDeletes(c); err != nil {
		return err
	}
	return r.checkRowIDs(c)
}

func firstShared(these, those []*manifest.Entry) *manifest.Entry {
	ids := manifest.IDsOf(those)
	for _, entry := range these {
		if ids[entry.FileID] {
			return entry
		}
	}
	return nil
}

// fileConflict fills in the source, the file's partition, and the target.
func (r *replayer) fileConflict(file *manifest.Entry, text string) error {
	where := ""
	if partition := file.Partition.Describe(r.result); partition != "" {
		where = " in " + partition
	}
	return conflictf(text, r.SourceName, where, r.TargetName)
}

// checkPartitions refuses a delete, update or overwrite in a partition that the target changed too:
// the rows that it would have picked there are unknown.
func (r *replayer) checkPartitions(ctx context.Context, c *change) error {
	if c.operation == opReplace || c.onlyUndoesAppends() {
		return nil
	}
	if err := r.findTargetOnly(ctx); err != nil {
		return err
	}
	theirs := map[manifest.Partition]bool{}
	specs := map[int32]bool{}
	// An undo picks no rows. It puts files back as they were, and later appends stay.
	arrived := c.drift.Added
	if c.isUndo() {
		arrived = slices.DeleteFunc(slices.Clone(arrived), isData)
	}
	for _, file := range slices.Concat(c.drift.Removed, arrived) {
		if r.targetOnly[file.FileID] && !c.dangling[file] {
			theirs[file.Partition], specs[file.Partition.SpecID] = true, true
		}
	}
	for _, file := range slices.Concat(c.removed, c.added) {
		if c.dangling[file] {
			continue
		}
		if theirs[file.Partition] {
			return r.fileConflict(file, "%s deletes, updates or overwrites rows%s, and %s changed rows there too")
		}
		for id := range specs {
			if id != file.Partition.SpecID {
				return r.fileConflict(file,
					"%s deletes, updates or overwrites rows%s, and %s changed rows under another partitioning")
			}
		}
	}
	return nil
}

// findTargetOnly leaves out what the source has got from the target, or the target from the source,
// which drift alone shows as a difference when the two came in another order.
func (r *replayer) findTargetOnly(ctx context.Context) error {
	if r.targetOnly != nil {
		return nil
	}
	ours, err := r.workspace.Compare(ctx, r.base.current(), r.target.current())
	if err != nil {
		return err
	}
	theirs, err := r.workspace.Compare(ctx, r.base.current(), r.source.current())
	if err != nil {
		return err
	}
	r.targetOnly = manifest.IDsOf(slices.Concat(ours.Added, ours.Removed))
	for _, file := range slices.Concat(theirs.Added, theirs.Removed) {
		delete(r.targetOnly, file.FileID)
	}
	return nil
}

// checkDeletes refuses a change that would lose a delete of the target's, or bring back rows, or make
// a delete reach rows that it did not.
func (r *replayer) checkDeletes(c *change) error {
	isLiveDelete := func(file *manifest.Entry) bool { return isDelete(file) && !c.dangling[file] }
	theirDeletes := manifest.IndexOf(r.result, isLiveDelete, c.drift.Added, c.drift.Removed)
	newData := manifest.IndexOf(r.result, isData, c.drift.Added)
	goneData := manifest.IndexOf(r.result, isData, c.drift.Removed)
	for _, file := range c.removed {
		if isData(file) && len(theirDeletes.Reaching(file)) > 0 {
			return r.fileConflict(file, "%s rewrites or removes files%s, and %s changed the deletes that apply to them")
		}
		if isLiveDelete(file) && len(goneData.ReachedBy(file)) > 0 ||
			isDelete(file) && appliesToAny(newData, file, cmp.Or(c.moved[file], file).Sequence) {
			return r.fileConflict(file, "%s removes deletes%s, and %s rewrote the files that they apply to")
		}
	}
	for _, file := range c.added {
		sharesVector := func(other *manifest.Entry) bool { return oneVector(file, other) }
		switch {
		case isData(file):
		case file.Content == manifest.EqualityDeletes && !c.isUndo() && len(newData.ReachedBy(file)) > 0:
			return r.fileConflict(file, "%s deletes rows by value%s, which would reach rows that only %s had")
		case len(goneData.ReachedBy(file)) > 0 && (file.Content == manifest.PositionDeletes || c.isUndo()):
			return r.fileConflict(file, "%s deletes rows of files%s that %s no longer has")
		case file.Content == manifest.PositionDeletes && slices.ContainsFunc(theirDeletes.All, sharesVector):
			return r.fileConflict(file, "%s deletes rows of files%s, and %s changed their deletion vectors")
		}
	}
	return nil
}

// oneVector reports whether two files of position deletes may be for one data file, with one of them
// a deletion vector. A reader then ignores the other.
func oneVector(a, b *manifest.Entry) bool {
	if b.Content != manifest.PositionDeletes || !a.IsVector && !b.IsVector {
		return false
	}
	return a.Referenced == b.Referenced || (a.Referenced == "" || b.Referenced == "") && a.Partition == b.Partition
}

// appliesToAny reports whether a delete file, under a sequence number, applies to any of some data files.
func appliesToAny(data *manifest.Index, deletes *manifest.Entry, sequence int64) bool {
	return slices.ContainsFunc(data.ReachedBy(deletes), func(file *manifest.Entry) bool {
		return manifest.Applies(deletes.Content, sequence, file.Sequence)
	})
}

// findDangling sets c.dangling. Java drops the delete files that are older than all data files in
// passing, in whatever partition, so dropping one is no sign that rows there changed.
func (r *replayer) findDangling(ctx context.Context, c *change) error {
	if !c.isByEngines() || c.onlyAppends() {
		return nil
	}
	suspects := slices.Concat(droppedAlone(c.removed, c.added), droppedAlone(c.drift.Removed, c.drift.Added))
	if len(suspects) == 0 {
		return nil
	}
	before, err := r.workspace.List(ctx, c.before)
	if err != nil {
		return err
	}
	oldEnough := slices.DeleteFunc(slices.Clone(before), func(m *manifest.Manifest) bool {
		mayApply := func(file *manifest.Entry) bool { return m.MinSequence <= file.Sequence }
		return m.HoldsDeletes() || !slices.ContainsFunc(suspects, mayApply)
	})
	entries, err := r.workspace.Entries(ctx, oldEnough)
	if err != nil {
		return err
	}
	data := manifest.IndexOf(r.result, isData, entries)
	c.dangling = setOf(slices.DeleteFunc(suspects, func(file *manifest.Entry) bool {
		return appliesToAny(data, file, file.Sequence)
	}))
	droppedByTarget := setOf(c.drift.Removed)
	c.removed = slices.DeleteFunc(c.removed, func(file *manifest.Entry) bool {
		return c.dangling[file] && droppedByTarget[file]
	})
	return nil
}

// droppedAlone returns the delete files that leave a partition in which no data file leaves and no
// delete file arrives. The rest are part of a change there, and not worth reading the table for.
func droppedAlone(removed, added []*manifest.Entry) []*manifest.Entry {
	busy := map[manifest.Partition]bool{}
	for _, file := range removed {
		busy[file.Partition] = busy[file.Partition] || isData(file)
	}
	for _, file := range added {
		busy[file.Partition] = busy[file.Partition] || isDelete(file)
	}
	return slices.DeleteFunc(slices.Clone(removed), func(file *manifest.Entry) bool { return busy[file.Partition] })
}
