package merge

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/versioning"
)

// inferTakes stands in for the records of the source's merges from before takes were recorded. Where such a
// merge has one side's version although the other side had changed the entry, that counts as a take.
func (a *attempt) inferTakes(ctx context.Context) (records []catalog.SetAside, err error) {
	if a.origin.mode != format.Merge || len(a.items) == 0 {
		return nil, nil
	}
	since, err := a.origin.source.TakesRecordedSince(ctx)
	if err != nil {
		return nil, err
	}
	merges, err := a.catalog.MergesOnlyIn(ctx, a.origin.source.Commit, a.start.Commit)
	if err != nil {
		return nil, err
	}
	for _, merge := range merges {
		if since != nil && merge.Time.After(*since) {
			continue
		}
		inferred, err := a.takesIn(ctx, merge)
		if err != nil && !isGoneForGood(err) {
			return nil, err
		}
		records = append(records, inferred...)
	}
	return records, nil
}

func (a *attempt) takesIn(ctx context.Context, merge *versioning.Commit) ([]catalog.SetAside, error) {
	result, err := a.catalog.ReadCommit(ctx, merge.ID)
	if err != nil {
		return nil, err
	}
	since, err := result.TakesRecordedSince(ctx)
	if since != nil || err != nil {
		return nil, err
	}
	target, err := a.catalog.ReadCommit(ctx, merge.Parents[0])
	if err != nil {
		return nil, err
	}
	merged, _ := merge.Merged()
	source, err := a.catalog.ReadCommit(ctx, merged)
	if err != nil {
		return nil, err
	}
	changes, err := catalog.Diff(ctx, target, source)
	if err != nil {
		return nil, err
	}
	var records []catalog.SetAside
	infer := func(entry *catalog.Entry, how catalog.SetAsideHow, kept, lost format.Version) error {
		isTake, err := a.looksTaken(ctx, entry, merge, kept, lost)
		if isTake {
			where := "the way to " + a.origin.name + ", in the merge " + merge.ID.Short() + ","
			records = append(records, newSetAside(entry, how, where, kept.Reader.Commit, lost.Reader.Commit))
		}
		if isGoneForGood(err) {
			return nil
		}
		return err
	}
	for _, change := range changes {
		entry := change.Entry()
		if a.itemOf[entry.Identity()] == nil {
			continue
		}
		ours := format.Version{Reader: target, Entry: change.From}
		theirs := format.Version{Reader: source, Entry: change.To}
		if err := infer(entry, catalog.TookTarget, ours, theirs); err != nil {
			return nil, err
		}
		if err := infer(entry, catalog.TookSource, theirs, ours); err != nil {
			return nil, err
		}
	}
	return records, nil
}

func (a *attempt) looksTaken(
	ctx context.Context, entry *catalog.Entry, merge *versioning.Commit, kept, lost format.Version,
) (bool, error) {
	changed, err := a.changedApartFrom(ctx, entry, lost.Reader.Commit, kept.Reader.Commit)
	if isGoneForGood(err) {
		changed, err = true, nil
	}
	if !changed || err != nil {
		return false, err
	}
	same, err := a.same(ctx, kept, lost)
	if same || err != nil {
		return false, err
	}
	return a.isAsIn(ctx, kept, merge, entry)
}
