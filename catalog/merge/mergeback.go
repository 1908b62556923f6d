package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/versioning"
)

// A take holds on the branch where it was made. This file keeps it from reaching another branch that has the
// work which it set aside. setaside.go writes the records that it goes by.

// findSetAside tells each item what the source has set aside of it since the bases.
func (a *attempt) findSetAside(ctx context.Context) error {
	records, err := a.writer.IncomingSetAside(ctx, a.origin.bases, a.origin.source)
	if err != nil {
		return err
	}
	for _, record := range records {
		isNew, err := a.isNewSetAside(ctx, record)
		if err != nil {
			return err
		}
		if isNew {
			a.incomingSetAside = append(a.incomingSetAside, record)
		}
	}
	if a.origin.isUndo() {
		return nil
	}
	unrecorded, err := a.inferTakes(ctx)
	for _, record := range slices.Concat(a.incomingSetAside, unrecorded) {
		// To pick an undo is to ask for it on this branch.
		isAskedFor := a.origin.mode == format.CherryPick && record.How == catalog.UndidMerge
		if it := a.itemOf[record.Entry]; it != nil && !isAskedFor {
			it.setAside = append(it.setAside, record)
		}
	}
	return err
}

// protect settles an item whose source version lacks work of the target's, and reports whether it did.
func (a *attempt) protect(ctx context.Context, it *item) (bool, error) {
	for _, record := range it.setAside {
		isHeld, err := a.targetHolds(ctx, it, record)
		if err != nil {
			return false, err
		}
		if !isHeld {
			continue
		}
		isIdle, err := a.undidNothing(ctx, record)
		if err != nil {
			return false, err
		}
		if isIdle {
			continue
		}
		same, err := a.same(ctx, a.source(it), a.target(it))
		if same || err != nil {
			return false, err
		}
		it.isKept, err = a.bringsNothingNew(ctx, it, record)
		if it.isKept {
			it.result = it.Target
			return true, err
		}
		how := "a take"
		if record.How == catalog.UndidMerge {
			how = "undoing a merge"
		}
		it.conflictf("%s on %s set aside changes to it that %s has, and this would discard them there too",
			how, record.Branch, a.branch)
		it.hint = fmt.Sprintf("Keep them with %s, or discard them with %s. "+
			"To have both sides' work, redo the change on a fresh branch of %s.",
			a.takeTargetFlag(it), takeSourceFlag(it), a.branch)
		return true, err
	}
	return false, nil
}

// targetHolds reports whether the target has any of the work that was set aside, or may have.
func (a *attempt) targetHolds(ctx context.Context, it *item, record catalog.SetAside) (bool, error) {
	lost, kept, err := a.commitsOf(ctx, record)
	if err != nil {
		return false, err
	}
	if isOrdinary, err := a.undoesOwnMerge(ctx, record); isOrdinary || err != nil {
		return false, err
	}
	shared, err := a.ancestry.EntryBases(ctx, record.Entry, a.start.Commit, lost)
	if err != nil {
		return false, err
	}
	for _, commit := range shared {
		changed, err := a.changedApartFrom(ctx, it.entry(), commit, kept)
		if changed && record.How == catalog.UndidMerge {
			changed, err = a.didMoreThanCompact(ctx, record.Entry, commit, kept)
		}
		if changed || isGoneForGood(err) {
			return true, nil
		}
		if err != nil {
			return false, err
		}
	}
	picked, err := a.targetPicked(ctx, it, lost, kept)
	if isGoneForGood(err) {
		return false, nil
	}
	return picked, err
}

// undoesOwnMerge reports whether a record undoes a merge that the target has too, which is an ordinary change.
func (a *attempt) undoesOwnMerge(ctx context.Context, record catalog.SetAside) (bool, error) {
	if record.How != catalog.UndidMerge {
		return false, nil
	}
	merge, err := a.catalog.Commit(ctx, versioning.CommitID(cmp.Or(record.Merge, record.Lost)))
	if err != nil {
		return false, err
	}
	return a.ancestry.Holds(ctx, record.Entry, a.start.Commit, merge)
}

func (a *attempt) commitsOf(ctx context.Context, record catalog.SetAside) (lost, kept *versioning.Commit, err error) {
	lost, err = a.catalog.Commit(ctx, versioning.CommitID(record.Lost))
	if err != nil {
		return nil, nil, err
	}
	kept, err = a.catalog.Commit(ctx, versioning.CommitID(record.Kept))
	return lost, kept, err
}

// isGoneForGood reports whether an old version could not be read, and never will be.
func isGoneForGood(err error) bool {
	return errors.Is(err, versioning.ErrExpired) || errors.Is(err, catalog.ErrErased) ||
		catalog.KindOf(err) == catalog.NoSuchFile
}

// changedApartFrom reports whether a commit has changes to an entry that are not in another's history.
func (a *attempt) changedApartFrom(
	ctx context.Context, entry *catalog.Entry, commit, other *versioning.Commit,
) (bool, error) {
	bases, err := a.ancestry.EntryBases(ctx, entry.Identity(), commit, other)
	if err != nil || bases[0].ID == commit.ID {
		return false, err
	}
	changed, err := a.versionIn(ctx, commit, entry.Identity())
	if err != nil {
		return false, err
	}
	for _, base := range bases {
		same, err := a.isAsIn(ctx, changed, base, entry)
		if !same || err != nil {
			return err == nil, err
		}
	}
	return false, nil
}

// didMoreThanCompact is for a commit that has changes to an entry which are not in another's history.
func (a *attempt) didMoreThanCompact(
	ctx context.Context, identity string, commit, other *versioning.Commit,
) (bool, error) {
	bases, err := a.ancestry.EntryBases(ctx, identity, commit, other)
	if err != nil || len(bases) > 1 {
		return err == nil, err
	}
	earlier, err := a.versionIn(ctx, bases[0], identity)
	if err != nil {
		return false, err
	}
	later, err := a.versionIn(ctx, commit, identity)
	if err != nil {
		return false, err
	}
	before, after := earlier.Entry, later.Entry
	if before == nil || after == nil || after.Kind != catalog.Table || !sameName(before.Name, after.Name) {
		return true, nil
	}
	onlyCompacts, err := a.formats.Of(after).OnlyCompacts(ctx, after, before)
	return err == nil && !onlyCompacts, err
}

func (a *attempt) versionIn(ctx context.Context, commit *versioning.Commit, identity string) (format.Version, error) {
	reader, err := a.catalog.ReadCommit(ctx, commit.ID)
	if err != nil {
		return format.Version{}, err
	}
	entry, err := reader.ByIdentity(ctx, identity)
	return format.Version{Reader: reader, Entry: entry}, err
}

// isAsIn reports whether a version of an entry is the same as a commit's.
func (a *attempt) isAsIn(
	ctx context.Context, v format.Version, commit *versioning.Commit, of *catalog.Entry,
) (bool, error) {
	other, err := a.versionIn(ctx, commit, of.Identity())
	if err != nil {
		return false, err
	}
	return a.same(ctx, v, other)
}

// targetPicked looks for work that the target got by a cherry-pick, which no commit's parents show.
func (a *attempt) targetPicked(ctx context.Context, it *item, lost, kept *versioning.Commit) (bool, error) {
	keptVersion, err := a.versionIn(ctx, kept, it.entry().Identity())
	if err != nil {
		return false, err
	}
	lostVersion, err := a.versionIn(ctx, lost, it.entry().Identity())
	if err != nil || it.Target == nil || it.Target.Kind != catalog.Table {
		return false, err
	}
	return a.formats.Of(it.Target).DiscardsPicked(ctx, it.Target, it.Source, keptVersion.Entry, lostVersion.Entry)
}

// bringsNothingNew reports whether there is nothing to ask: the source only kept a version that is in the
// target's history, where the target has changed it since or turned it down.
func (a *attempt) bringsNothingNew(ctx context.Context, it *item, record catalog.SetAside) (bool, error) {
	if record.How != catalog.TookTarget || a.origin.mode != format.Merge {
		return false, nil
	}
	_, kept, err := a.commitsOf(ctx, record)
	if err != nil {
		return false, err
	}
	isNew, err := a.changedApartFrom(ctx, it.entry(), kept, a.start.Commit)
	isUnchanged := false
	if err == nil && !isNew {
		isUnchanged, err = a.isAsIn(ctx, a.source(it), kept, it.entry())
	}
	if isGoneForGood(err) {
		return false, nil
	}
	return isUnchanged, err
}
