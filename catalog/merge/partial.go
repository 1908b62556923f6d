package merge

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/versioning"
)

// This file keeps the records of partial merges, and makes takes and undos mind them. bases.go reads them.

// PartialMeta is the key in a partial merge's metadata that has its source.
const PartialMeta = "tarn.merges-part-of"

// recordPartialMerges gives each entry that is merged the history that it has on the source. A record that both sides
// have is in neither's history, and stays as it is.
func (a *attempt) recordPartialMerges(ctx context.Context) error {
	if a.origin.mode != format.Merge {
		return nil
	}
	ours, err := a.start.PartialMergesNotIn(ctx, a.origin.source)
	if err != nil {
		return err
	}
	theirs, err := a.origin.source.PartialMergesNotIn(ctx, a.start)
	if err != nil {
		return err
	}
	identities := slices.Concat(slices.Collect(maps.Keys(ours)), slices.Collect(maps.Keys(theirs)))
	if a.isPartial() {
		identities, err = a.changedAlike(ctx, ours)
		if err != nil {
			return err
		}
		identities = slices.AppendSeq(identities, maps.Keys(a.itemOf))
	}
	slices.Sort(identities)
	for _, identity := range slices.Compact(identities) {
		if err := a.joinRecords(ctx, identity, ours[identity], theirs[identity]); err != nil {
			return err
		}
	}
	return nil
}

// changedAlike returns the chosen entries that both sides have changed in the same way, as by a cherry-pick, and that
// have no record of that yet. They are no items, but without one the source's later undo would seem to be no change.
func (a *attempt) changedAlike(
	ctx context.Context, recorded map[string][]catalog.PartialMerge,
) (identities []string, _ error) {
	changes, err := catalog.Diff(ctx, a.origin.bases[0], a.origin.source)
	if err != nil {
		return nil, err
	}
	for _, change := range changes {
		entry := change.Entry()
		if !a.only.covers(entry.Name) || len(recorded[entry.Identity()]) > 0 {
			continue
		}
		own, err := a.start.Same(ctx, entry)
		if err != nil {
			return nil, err
		}
		if own.Equal(change.To) {
			identities = append(identities, entry.Identity())
		}
	}
	for identity := range a.partialBases {
		isAlike, err := a.isAlikeSincePartialMerge(ctx, identity)
		if err != nil {
			return nil, err
		}
		if isAlike {
			identities = append(identities, identity)
		}
	}
	return identities, nil
}

// isAlikeSincePartialMerge reports whether an entry is chosen, and both sides have one version that its base has not.
func (a *attempt) isAlikeSincePartialMerge(ctx context.Context, identity string) (bool, error) {
	theirs, err := a.origin.source.ByIdentity(ctx, identity)
	if theirs == nil || !a.only.covers(theirs.Name) {
		return false, err
	}
	own, err := a.start.ByIdentity(ctx, identity)
	if err != nil || !own.Equal(theirs) {
		return false, err
	}
	base, err := a.soleBase(ctx, identity)
	if isGoneForGood(err) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	return base == nil || !base.Entry.Equal(theirs), nil
}

// joinRecords leaves an entry those of both sides' records that nothing else implies.
func (a *attempt) joinRecords(ctx context.Context, identity string, ours, theirs []catalog.PartialMerge) error {
	present, err := a.sourcesOf(ctx, ours)
	if err != nil {
		return err
	}
	arriving, err := a.sourcesOf(ctx, theirs)
	if err != nil {
		return err
	}
	withSource := append(slices.Clone(arriving), a.origin.source.Commit)
	if a.isPartial() {
		arriving = withSource
	}
	staying := []*versioning.Commit{a.start.Commit}
	for i, commit := range present {
		isImplied, err := a.ancestry.IsAncestor(ctx, commit, withSource...)
		if err != nil {
			return err
		}
		if isImplied {
			a.writer.RemovePartialMerge(ours[i])
		} else {
			staying = append(staying, commit)
		}
	}
	for _, commit := range arriving {
		isImplied, err := a.ancestry.IsAncestor(ctx, commit, staying...)
		if err != nil {
			return err
		}
		if !isImplied {
			a.writer.PutPartialMerge(catalog.PartialMerge{Entry: identity, Source: catalog.SetAsideCommit(commit.ID)})
		}
	}
	return nil
}

func (a *attempt) sourcesOf(ctx context.Context, records []catalog.PartialMerge) ([]*versioning.Commit, error) {
	var commits []*versioning.Commit
	for _, record := range records {
		commit, err := a.catalog.Commit(ctx, record.SourceID())
		if err != nil {
			return nil, err
		}
		commits = append(commits, commit)
	}
	return commits, nil
}

// mergedOnlyIn returns the commits up to which one side has merged an entry on its own, and that another's lacks.
func (a *attempt) mergedOnlyIn(
	ctx context.Context, identity string, side, other *catalog.Reader,
) (lacking []*versioning.Commit, err error) {
	records, err := side.PartialMerges(ctx, identity)
	if len(records) == 0 {
		return nil, err
	}
	shared, err := other.PartialMerges(ctx, identity)
	if err != nil {
		return nil, err
	}
	records = slices.DeleteFunc(records, func(r catalog.PartialMerge) bool { return slices.Contains(shared, r) })
	commits, err := a.sourcesOf(ctx, records)
	if err != nil {
		return nil, err
	}
	for _, commit := range commits {
		isHeld, err := a.ancestry.Holds(ctx, identity, other.Commit, commit)
		if err != nil {
			return nil, err
		}
		if !isHeld {
			lacking = append(lacking, commit)
		}
	}
	return lacking, nil
}

// putTake stores the record of a take, and one more for each partial merge that only the lost side has. Those would be
// forgotten when that side's commit expires.
func (a *attempt) putTake(ctx context.Context, it *item, how catalog.SetAsideHow, kept, lost *catalog.Reader) error {
	merged, err := a.mergedOnlyIn(ctx, it.entry().Identity(), lost, kept)
	if err != nil {
		return err
	}
	for _, commit := range append(merged, lost.Commit) {
		a.writer.PutSetAside(newSetAside(it.entry(), how, a.branch, kept.Commit, commit))
	}
	return nil
}

// recordUndonePartialMerges sets aside what partial merges up to last brought to an item that goes back to before them.
func (a *attempt) recordUndonePartialMerges(ctx context.Context, it *item, last *catalog.Reader) error {
	undone, err := a.mergedOnlyIn(ctx, it.entry().Identity(), last, a.origin.source)
	if len(undone) == 0 {
		return err
	}
	merge, err := a.lastMergeOfAnyKind(ctx, last.Commit)
	if err != nil {
		return err
	}
	for _, commit := range undone {
		record := newSetAside(it.entry(), catalog.UndidMerge, a.branch, a.origin.source.Commit, commit)
		record.Merge = catalog.SetAsideCommit(merge.ID)
		a.writer.PutSetAside(record)
	}
	return nil
}

// lastMergeOfAnyKind falls back on last itself. Fewer branches have that, so it errs towards a conflict.
func (a *attempt) lastMergeOfAnyKind(ctx context.Context, last *versioning.Commit) (*versioning.Commit, error) {
	examined := 0
	for commit, err := range a.catalog.Log(ctx, last) {
		examined++
		if err != nil || examined > laterCommitsExamined {
			return last, err
		}
		if _, isMerge := commit.Merged(); isMerge || commit.Meta[PartialMeta] != "" {
			return commit, nil
		}
	}
	return last, nil
}

// noteUndonePartialMerges says why a merge does not bring what it seems to: the branch had that, and undid it.
func (a *attempt) noteUndonePartialMerges(ctx context.Context) error {
	for _, identity := range slices.Sorted(maps.Keys(a.partialBases)) {
		records, err := a.start.SetAside(ctx, identity)
		if err != nil {
			return err
		}
		isUndone := slices.ContainsFunc(records, func(record catalog.SetAside) bool {
			lost := versioning.CommitID(record.Lost)
			return record.How == catalog.UndidMerge && hasCommit(a.partialBases[identity], lost)
		})
		if !isUndone {
			continue
		}
		entry, err := a.origin.source.ByIdentity(ctx, identity)
		if err != nil {
			return err
		}
		present, err := a.start.ByIdentity(ctx, identity)
		if err != nil {
			return err
		}
		entry = cmp.Or(entry, present)
		if entry != nil && a.only.covers(entry.Name) && a.canRead(entry) {
			a.note("%s was merged on its own earlier, and %s has undone that. "+
				"Merging again does not bring those changes back: revert the undo.", entry.Name, a.branch)
		}
	}
	return nil
}

// isNewSetAside reports whether one of the source's records is news to the branch, which may have met it in a partial
// merge and turned it down.
func (a *attempt) isNewSetAside(ctx context.Context, record catalog.SetAside) (bool, error) {
	if a.isPartial() && a.itemOf[record.Entry] == nil {
		return false, nil
	}
	bases := a.partialBases[record.Entry]
	for _, commit := range bases {
		var known []catalog.SetAside
		base, err := a.catalog.ReadCommit(ctx, commit.ID)
		if err == nil {
			known, err = base.SetAside(ctx, record.Entry)
		}
		if err != nil && !isGoneForGood(err) {
			return false, err
		}
		if !slices.Contains(known, record) {
			return true, nil
		}
	}
	return len(bases) == 0, nil
}
