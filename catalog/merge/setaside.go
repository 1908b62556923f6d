package merge

import (
	"context"
	"errors"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/versioning"
)

// Discard is a version of an entry that a take sets aside.
type Discard struct {
	// Difference leads from that version to the one that is kept.
	format.Difference
	// Side is what messages call the side that had it, at Commit.
	Side   string
	Commit *versioning.Commit

	lost, kept format.Version
}

// withDetails fills in the Difference. It cannot fail, as the commit has landed.
func (m *Merger) withDetails(ctx context.Context, caller catalog.Caller, d Discard) Discard {
	change := catalog.Change{From: d.lost.Entry, To: d.kept.Entry}
	guard := m.fileAccess.Guard(caller, d.kept.Reader, change.Entry().Name)
	var err error
	d.Difference, err = m.formats.Compare(ctx, d.lost.Reader, d.kept.Reader, change, guard)
	if err != nil {
		d.Problem = "its details cannot be read"
	}
	return d
}

func newSetAside(
	entry *catalog.Entry, how catalog.SetAsideHow, branch string, kept, lost *versioning.Commit,
) catalog.SetAside {
	return catalog.SetAside{
		Entry: entry.Identity(), How: how, Branch: branch,
		Kept: catalog.SetAsideCommit(kept.ID), Lost: catalog.SetAsideCommit(lost.ID),
	}
}

// recordSetAside brings the branch's records up to date with what the items became.
func (a *attempt) recordSetAside(ctx context.Context) error {
	if a.origin.isRestore() {
		return a.recordUndo(ctx, a.start)
	}
	for _, record := range a.incomingSetAside {
		it := a.itemOf[record.Entry]
		isRefused := it != nil && it.keepsTarget()
		isChanged := it != nil && it.changesTarget()
		if !isRefused && (a.origin.mode == format.Merge || isChanged) {
			a.writer.PutSetAside(record)
		}
	}
	for _, it := range slices.Concat(a.items, a.displaced) {
		var err error
		if it.keepsTarget() {
			err = a.recordKeptTarget(ctx, it)
		} else if it.isTaken {
			err = a.recordTakenSource(ctx, it)
		}
		if err != nil {
			return err
		}
	}
	if a.origin.isUndo() {
		return a.recordUndo(ctx, a.origin.bases[0])
	}
	return nil
}

func (a *attempt) recordKeptTarget(ctx context.Context, it *item) error {
	// Only a merge makes the source part of the branch's history.
	if a.origin.mode == format.Merge {
		if err := a.putTake(ctx, it, catalog.TookTarget, a.start, a.origin.source); err != nil {
			return err
		}
	}
	if it.isKept {
		a.note("%s stays as it is on %s: %s only has a version of it that %[2]s has turned down or moved on from.",
			it.entry().Name, a.branch, a.origin.name)
		return nil
	}
	return a.reportDiscard(ctx, a.origin.name, a.source(it), a.target(it))
}

// recordTakenSource gives an entry the source's records with the source's version. One more stands for all
// that the branch had.
func (a *attempt) recordTakenSource(ctx context.Context, it *item) error {
	if a.origin.mode != format.Merge && !it.changesTarget() {
		return nil
	}
	ours, err := a.start.SetAside(ctx, it.entry().Identity())
	if err != nil {
		return err
	}
	theirs, err := a.origin.source.SetAside(ctx, it.entry().Identity())
	if err != nil {
		return err
	}
	kept := a.origin.source
	if a.origin.isUndo() {
		kept = a.origin.bases[0] // what is reverted is meant to go everywhere, unlike what came later
	}
	a.writer.RemoveSetAside(ours...)
	a.writer.PutSetAside(theirs...)
	if err := a.putTake(ctx, it, catalog.TookSource, kept, a.start); err != nil {
		return err
	}
	return a.reportDiscard(ctx, a.branch, a.target(it), a.source(it))
}

func (a *attempt) reportDiscard(ctx context.Context, side string, lost, kept format.Version) error {
	// A take is the remedy for a version that cannot be read, so that must not stop it.
	same, err := a.same(ctx, lost, kept)
	if catalog.KindOf(err) == catalog.Unavailable || errors.Is(err, context.Canceled) {
		return err
	}
	if !same {
		a.discards = append(a.discards, Discard{Side: side, Commit: lost.Reader.Commit, lost: lost, kept: kept})
	}
	return nil
}

// recordUndo is for a revert or restore of what led up to last. Undoing a merge leaves the merged commits in the
// branch's history, as a take does.
func (a *attempt) recordUndo(ctx context.Context, last *catalog.Reader) error {
	merge, err := a.catalog.LastMerge(ctx, last.Commit)
	staysMerged := true
	if err == nil && merge != nil {
		staysMerged, err = a.isAncestor(ctx, merge, a.origin.source.Commit)
	}
	if err != nil {
		return err
	}
	for _, it := range slices.Concat(a.items, a.displaced) {
		if !it.changesTarget() {
			continue
		}
		if err := a.forgetRegained(ctx, it, last); err != nil {
			return err
		}
		if err := a.recordUndonePartialMerges(ctx, it, last); err != nil {
			return err
		}
		if !staysMerged {
			a.writer.PutSetAside(newSetAside(it.entry(), catalog.UndidMerge, a.branch, a.origin.source.Commit, merge))
		}
	}
	return nil
}

// forgetRegained removes the records of work that an undo brings back.
func (a *attempt) forgetRegained(ctx context.Context, it *item, undone *catalog.Reader) error {
	records, err := undone.SetAside(ctx, it.entry().Identity())
	if err != nil {
		return err
	}
	stillLacking, err := a.origin.source.SetAside(ctx, it.entry().Identity())
	if err != nil {
		return err
	}
	if a.origin.isRestore() {
		a.writer.PutSetAside(stillLacking...)
	}
	for _, record := range records {
		lost, _, err := a.commitsOf(ctx, record)
		if err != nil {
			return err
		}
		isBack, err := a.ancestry.Holds(ctx, record.Entry, a.origin.source.Commit, lost)
		if err != nil {
			return err
		}
		if isBack && !slices.Contains(stillLacking, record) {
			a.writer.RemoveSetAside(record)
		}
	}
	return nil
}
