package merge

import (
	"context"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/versioning"
)

// This file finds each entry's base. That is the origin's, unless a partial merge has given the entry a later one, or
// there are several.

// findItems returns the entries that the source changed since their bases, and that the branch has otherwise.
func (a *attempt) findItems(ctx context.Context) (items []*item, err error) {
	incoming, err := a.writer.Incoming(ctx, a.origin.bases, a.origin.source)
	if err == nil && a.origin.mode == format.Merge {
		a.partialBases, err = a.ancestry.PartialBases(ctx, a.origin.source.Commit, a.start.Commit)
	}
	if err != nil {
		return nil, err
	}
	for _, in := range incoming {
		it := &item{Incoming: in}
		if a.partialBases[it.entry().Identity()] == nil {
			items = append(items, it)
		}
	}
	for _, identity := range slices.Sorted(maps.Keys(a.partialBases)) {
		it, err := a.itemSincePartialMerge(ctx, identity)
		if err != nil {
			return nil, err
		}
		if it != nil {
			items = append(items, it)
		}
	}
	return items, nil
}

// itemSincePartialMerge returns nil if the source brings nothing.
func (a *attempt) itemSincePartialMerge(ctx context.Context, identity string) (_ *item, err error) {
	it := &item{}
	it.Source, err = a.origin.source.ByIdentity(ctx, identity)
	if err != nil {
		return nil, err
	}
	it.Target, err = a.writer.ByIdentity(ctx, identity)
	if err != nil || it.Source.Equal(it.Target) {
		return nil, err
	}
	base, err := a.soleBase(ctx, identity)
	switch {
	case isGoneForGood(err):
		// The ordinary base would pass what was published for a change of both sides, and its undoing for none.
		it.isBaseGone = true
	case err != nil:
		return nil, err
	case base == nil:
		it.BasesDisagree = true
	case base.Entry.Equal(it.Source):
		return nil, nil
	default:
		it.Base, it.baseReader = base.Entry, base.Reader
	}
	return it, nil
}

// soleBase returns the one version that an entry's bases amount to, or nil.
func (a *attempt) soleBase(ctx context.Context, identity string) (*format.Version, error) {
	base, err := a.ancestry.SoleBase(ctx, identity, a.basesOf(identity))
	if base == nil {
		return nil, err
	}
	entry, err := base.ByIdentity(ctx, identity)
	return &format.Version{Reader: base, Entry: entry}, err
}

func (a *attempt) basesOf(identity string) (bases []*versioning.Commit) {
	if partial := a.partialBases[identity]; partial != nil {
		return partial
	}
	for _, base := range a.origin.bases {
		bases = append(bases, base.Commit)
	}
	return bases
}

func hasCommit(commits []*versioning.Commit, id versioning.CommitID) bool {
	return slices.ContainsFunc(commits, func(commit *versioning.Commit) bool { return commit.ID == id })
}

// combineWithoutSoleBase settles an item whose base is gone, or whose bases disagree.
func (a *attempt) combineWithoutSoleBase(ctx context.Context, it *item) error {
	if same, err := a.same(ctx, a.source(it), a.target(it)); same || err != nil {
		it.result = it.Target
		return err
	}
	if it.isBaseGone {
		it.conflictf("it was merged on its own earlier, and the commit that shows what %s and %s had then has expired",
			a.origin.name, a.branch)
		return nil
	}
	identity := it.entry().Identity()
	bases, err := a.ancestry.BaseEntries(ctx, identity, a.basesOf(identity))
	if err != nil && !isGoneForGood(err) {
		return err
	}
	if !a.canMergeAgainst(it, bases) {
		it.conflictf("%s and %s merged from each other at the same time, and their merge bases disagree on it",
			a.origin.name, a.branch)
		return nil
	}
	base, err := a.mergeBases(ctx, it, a.basesOf(identity))
	if err != nil || it.conflict != "" {
		return err
	}
	it.Base, it.baseReader, it.isBaseMade = base.Entry, base.Reader, true
	return a.combineVersions(ctx, it)
}

// canMergeAgainst reports whether several bases differ only in what the table's format can merge.
func (a *attempt) canMergeAgainst(it *item, bases []*catalog.Entry) bool {
	table := it.Source
	if len(bases) == 0 || table == nil || table.Kind != catalog.Table {
		return false
	}
	isAlike := func(e *catalog.Entry) bool {
		return e != nil && e.Kind == table.Kind && e.Format == table.Format && sameName(e.Name, table.Name)
	}
	for _, base := range bases {
		if !isAlike(base) || base.IsForeign != bases[0].IsForeign {
			return false
		}
	}
	return isAlike(it.Target) && a.formats.Of(table).Facts().MergesRows
}
