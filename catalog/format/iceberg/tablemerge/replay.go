package tablemerge

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// replayer lays steps on the result, one snapshot each.
type replayer struct {
	*tableMerge
	ledger       ledger
	otherSchemas bool
	// renumbered pairs the source's sequence numbers with those of their copies, in order.
	renumbered [][2]int64
	// targetOnly caches the files that the target alone added or removed since the base.
	targetOnly map[manifest.FileID]bool
	// targetAdded caches the files that the target added since the base.
	targetAdded map[manifest.FileID]bool
	// sourceSnapshots caches the source's snapshots by id.
	sourceSnapshots map[int64]*metadata.Snapshot
}

func (m *tableMerge) replay(ctx context.Context) error {
	steps, err := m.plan()
	if err != nil || len(steps) == 0 {
		return err
	}
	r := &replayer{tableMerge: m, ledger: m.target.clone(), otherSchemas: m.bringsOtherSchemas()}
	for _, s := range m.condense(steps) {
		if err := r.apply(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

// change is a step with its files.
type change struct {
	step
	added, removed []*manifest.Entry
	// changesRowIDs means that files which the step keeps have other row ids after it, as after a take.
	changesRowIDs bool
	// keepsRowIDs means that the result has given out none of the row ids that the step's run did.
	keepsRowIDs bool
	// passing are the removed files that the step's run had appended itself.
	passing []*manifest.Entry
	// drift leads from the files that the step started from to those that the result has now.
	drift *manifest.Delta
	// moved leads from an entry that the step saw to the result's, where they are not the same.
	moved map[*manifest.Entry]*manifest.Entry
	// dangling are delete files that either side dropped, and that applied to nothing before the step.
	dangling map[*manifest.Entry]bool
	// current is the result's list before the change, and located its entries for the files that leave.
	current manifest.List
	located []*manifest.Entry
}

func (c *change) setFiles(delta *manifest.Delta) {
	c.added, c.removed = delta.Added, delta.Removed
	c.changesRowIDs = slices.ContainsFunc(delta.Moved, changesRowID)
}

// isByEngines reports whether a change is an engine's snapshot, a run of those, or a copy of either.
func (c *change) isByEngines() bool { return c.action == "" || c.isRun }

func (s step) isTarnsCompaction() bool {
	if len(s.parts) == 0 {
		return s.single && s.after.IsCompactionOrCopy()
	}
	return !slices.ContainsFunc(s.parts, func(part step) bool { return !part.isTarnsCompaction() })
}

func (c *change) isUndo() bool { return c.action == actionRevert }

func (c *change) onlyAppends() bool {
	return c.operation == opAppend && len(c.removed) == 0 && allData(c.added)
}

func (c *change) onlyUndoesAppends() bool {
	return c.isUndo() && len(c.added) == 0 && allData(c.removed)
}

func allData(entries []*manifest.Entry) bool { return !slices.ContainsFunc(entries, isDelete) }
func isDelete(entry *manifest.Entry) bool    { return entry.Content != manifest.Data }
func isData(entry *manifest.Entry) bool      { return entry.Content == manifest.Data }

func isEqualityDelete(entry *manifest.Entry) bool { return entry.Content == manifest.EqualityDeletes }

func (r *replayer) apply(ctx context.Context, s step) error {
	if len(s.parts) > 0 {
		return r.applyRun(ctx, s)
	}
	needed, err := r.isNeeded(s.record)
	if err != nil {
		return err
	}
	// Only a merge is sure to have brought what the step undoes. Any other record of it would keep the
	// undo from arriving when that does.
	if !needed && r.Mode != format.Merge {
		r.addNote(r.TargetName + " never had the change to its rows that this undoes, or has undone it already")
		return nil
	}
	c := &change{step: s}
	if needed {
		delta, err := r.workspace.Compare(ctx, s.before, s.after)
		if err != nil {
			return err
		}
		c.setFiles(delta)
	} else {
		c.single, c.operation = false, "" // an empty snapshot records that the result has the change
	}
	if c.operation == "" {
		c.operation = operationOf(c.added, c.removed)
	}
	if err := r.prepare(ctx, c); err != nil {
		return err
	}
	return r.write(ctx, c)
}

// prepare finds how the result differs from what a change started from, and refuses one that does not fit.
func (r *replayer) prepare(ctx context.Context, c *change) error {
	commutes, err := r.commutes(ctx, c)
	if commutes || err != nil {
		return err
	}
	c.drift, err = r.workspace.Compare(ctx, c.before, r.result.CurrentSnapshot())
	if err != nil {
		return err
	}
	c.moved = map[*manifest.Entry]*manifest.Entry{}
	for _, move := range c.drift.Moved {
		c.moved[move.From] = move.To
	}
	if err := r.findDangling(ctx, c); err != nil {
		return err
	}
	return r.check(ctx, c)
}

// isNeeded reports false for an undo that the result has had already, from another snapshot.
func (r *replayer) isNeeded(record record) (bool, error) {
	reverts, effective := record.reverts.without(record.includes), r.ledger.effective
	switch {
	case reverts.allIn(effective) && record.restores.noneIn(effective):
		return true, nil
	case r.target.truncated && !reverts.allIn(r.ledger.received):
		return false, r.sidesConflict("snapshots that show whether %[2]s has what %[1]s undoes have expired")
	case len(record.includes) == 0 && record.restores.allIn(effective) && reverts.noneIn(effective):
		return false, nil
	}
	return false, r.sidesConflict("%s undoes or brings back changes, and %s has only some of them")
}

// commutes reports whether a change is right whatever the target did, so that it needs no drift of its
// own. That is so of an append, unless both sides registered the same existing file.
func (r *replayer) commutes(ctx context.Context, c *change) (bool, error) {
	if len(c.added)+len(c.removed) == 0 {
		return true, nil
	}
	if !c.single && !c.isRun || !c.onlyAppends() || !c.isByEngines() || len(c.restores) > 0 {
		return false, nil
	}
	if r.targetAdded == nil {
		delta, err := r.workspace.Compare(ctx, r.base.current(), r.target.current())
		if err != nil {
			return false, err
		}
		r.targetAdded = manifest.IDsOf(delta.Added)
	}
	return !slices.ContainsFunc(c.added, func(file *manifest.Entry) bool { return r.targetAdded[file.FileID] }), nil
}

// operationOf is never append for files that come back, which incremental readers would read twice.
func operationOf(added, removed []*manifest.Entry) string {
	switch {
	case len(added)+len(removed) == 0:
		return opAppend
	case !slices.ContainsFunc(added, isData) && allData(removed):
		return opDelete
	}
	return opOverwrite
}

// write adds the change to the result as a snapshot.
func (r *replayer) write(ctx context.Context, c *change) (err error) {
	c.current, err = r.workspace.List(ctx, r.result.CurrentSnapshot())
	if err != nil {
		return err
	}
	c.located, err = r.locate(ctx, c)
	if err != nil {
		return err
	}
	var barrier []*manifest.Entry
	if !c.isRun { // whose deletes get new numbers, as those of an engine's snapshot do
		barrier, err = r.addReplayBarrier(ctx, c)
		if err != nil {
			return err
		}
	}
	inserted, err := r.addReplayInserts(ctx, c)
	if err != nil {
		return err
	}
	passing := slices.Concat(barrier, inserted)
	numbers, err := r.number(ctx, c)
	if err != nil {
		return err
	}
	keepRowIDs, nextRowID := r.rowIDs(c)
	draft := r.newDraft(metadata.MainBranch, numbers.top, nextRowID)
	draft.otherSchemas = r.otherSchemas
	renumber := func(original, file *manifest.Entry) {
		file.Sequence = numbers.of(original)
		if !keepRowIDs {
			file.FirstRowID = manifest.NoRowID
		}
	}
	if c.isRun {
		err = draft.AddPacked(ctx, c.added, renumber)
	} else {
		err = draft.Relist(ctx, c.added, manifest.Added, renumber)
	}
	if err != nil {
		return err
	}
	if c.operation == opReplace && c.isTarnsCompaction() {
		draft.Snapshot.Summary[metadata.CopiedCompactionKey] = "true"
		draft.OmitsRemoved = true
	}
	if err := draft.keepAllBut(ctx, c.current, c.located); err != nil {
		return err
	}
	if err := draft.Relist(ctx, passing, manifest.Deleted, nil); err != nil {
		return err
	}
	if c.single {
		draft.copySummary(c.after)
	}
	if c.single || c.isRun {
		r.renumbered = append(r.renumbered, [2]int64{c.after.SequenceNumber, numbers.top})
	}
	err = draft.finish(c.operation, c.record, c.added, slices.Concat(c.located, passing))
	if err == nil {
		r.ledger.add(recordOf(draft.Snapshot))
	}
	return err
}

// locate returns the result's own entries for the files that a change removes, and for the position
// deletes that only those files had.
func (r *replayer) locate(ctx context.Context, c *change) ([]*manifest.Entry, error) {
	var located []*manifest.Entry
	paths := map[string]bool{}
	for _, entry := range c.removed {
		located = append(located, cmp.Or(c.moved[entry], entry))
		paths[entry.Path] = true
	}
	if !c.onlyUndoesAppends() || len(located) == 0 {
		return located, nil
	}
	deletes, err := r.workspace.Entries(ctx, c.current.Deletes())
	for _, entry := range deletes {
		if paths[entry.Referenced] {
			located = append(located, entry)
		}
	}
	return located, err
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
