package tablemerge

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/internal/manifest"
)

// check refuses a change that would not do to the result what it did where it was made. The files
// that the result has and the change never saw are c.drift.Added; those that it saw and the result
// lacks are c.drift.Removed.
func (r *replayer) check(ctx context.Context, c *change) error {
	if file := firstShared(c.added, c.drift.Added); file != nil {
		return conflictf("both %s and %s add the file %s", r.SourceName, r.TargetName, file.Path)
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
	ids := make(map[manifest.FileID]bool, len(those))
	for _, entry := range those {
		ids[entry.FileID] = true
	}
	for _, entry := range these {
		if ids[entry.FileID] {
			return entry
		}
	}
	return nil
}

// fileConflict fills in the source, the file's partition, and the target.
func (r *replayer) fileConflict(file *manifest.Entry, format string) error {
	where := ""
	if partition := file.Partition.Describe(r.result); partition != "" {
		where = " in " + partition
	}
	return conflictf(format, r.SourceName, where, r.TargetName)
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
	note := func(file *manifest.Entry) {
		if r.targetOnly[file.FileID] {
			theirs[file.Partition], specs[file.Partition.SpecID] = true, true
		}
	}
	for _, file := range c.drift.Removed {
		note(file)
	}
	for _, file := range c.drift.Added {
		// An undo picks no rows. It puts files back as they were, and later appends stay.
		if !c.isUndo() || isDelete(file) {
			note(file)
		}
	}
	for _, file := range slices.Concat(c.removed, c.added) {
		if theirs[file.Partition] {
			return r.fileConflict(file, "%s deletes, updates or overwrites rows%s, and %s changed rows there too")
		}
		for id := range specs {
			if id != file.Partition.SpecID {
				return r.fileConflict(file, "%s deletes, updates or overwrites rows%s, and %s changed rows under another partitioning")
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
	r.targetOnly = map[manifest.FileID]bool{}
	for _, side := range []*lineage{r.target, r.source} {
		delta, err := r.workspace.Compare(ctx, r.base.current(), side.current())
		if err != nil {
			return err
		}
		for _, file := range slices.Concat(delta.Added, delta.Removed) {
			r.targetOnly[file.FileID] = side == r.target
		}
	}
	return nil
}

// checkDeletes refuses a change that would lose a delete of the target's, or bring back rows, or make
// a delete reach rows that it did not.
func (r *replayer) checkDeletes(c *change) error {
	theirDeletes := indexOf(r.result, isDelete, c.drift.Added, c.drift.Removed)
	newData, goneData := indexOf(r.result, isData, c.drift.Added), indexOf(r.result, isData, c.drift.Removed)
	for _, file := range c.removed {
		if isData(file) && len(theirDeletes.reaching(file)) > 0 {
			return r.fileConflict(file, "%s rewrites or removes files%s, and %s changed the deletes that apply to them")
		}
		if isDelete(file) && (len(goneData.reachedBy(file)) > 0 || slices.ContainsFunc(newData.reachedBy(file), func(data *manifest.Entry) bool {
			return applies(file.Content, c.sequenceInResult(file), data.Sequence)
		})) {
			return r.fileConflict(file, "%s removes deletes%s, and %s rewrote the files that they apply to")
		}
	}
	for _, file := range c.added {
		switch {
		case isData(file):
		case file.Content == manifest.EqualityDeletes && !c.isUndo() && len(newData.reachedBy(file)) > 0:
			return r.fileConflict(file, "%s deletes rows by value%s, which would reach rows that only %s had")
		case len(goneData.reachedBy(file)) > 0 && (file.Content == manifest.PositionDeletes || c.isUndo()):
			return r.fileConflict(file, "%s deletes rows of files%s that %s no longer has")
		case file.Content == manifest.PositionDeletes && slices.ContainsFunc(theirDeletes.all, func(other *manifest.Entry) bool { return oneVector(file, other) }):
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

func (c *change) sequenceInResult(file *manifest.Entry) int64 {
	if own := c.moved[file]; own != nil {
		return own.Sequence
	}
	return file.Sequence
}

// checkRowIDs refuses files that may store row ids which mean other rows in the result. An engine
// that rewrites or updates rows in format 3 stores their ids in the new files.
func (r *replayer) checkRowIDs(c *change) error {
	if r.result.FormatVersion < 3 || c.isUndo() || !slices.ContainsFunc(c.added, isData) {
		return nil
	}
	const format = "%s rewrote rows%s and stored their row ids, which %s has given to other rows"
	if !c.single && r.result.NextRowID > r.Base.NextRowID {
		return r.fileConflict(c.added[0], format)
	}
	removed, deletes := setOf(c.removed), indexOf(r.result, isDelete, c.added)
	for _, move := range c.drift.Moved {
		file := move.From
		if isData(file) && file.FirstRowID != manifest.NoRowID && file.FirstRowID != move.To.FirstRowID && (removed[file] || len(deletes.reaching(file)) > 0) {
			return r.fileConflict(file, format)
		}
	}
	return nil
}
