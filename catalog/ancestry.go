package catalog

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/tarn-catalog/tarn/versioning"
)

// Ancestry answers for the history of single entries, which has the commits' parents and the entry's PartialMerge
// records. It remembers what it has worked out, so use one for one piece of work. It is safe for concurrent use.
type Ancestry struct {
	catalog *Catalog
	// mergeBases has a []*versioning.Commit for each [2]versioning.CommitID.
	mergeBases sync.Map
}

// NewAncestry returns one that remembers nothing yet.
func (c *Catalog) NewAncestry() *Ancestry { return &Ancestry{catalog: c} }

// EntryBases returns every best common ancestor of two commits in the history of the entry with an identity.
func (y *Ancestry) EntryBases(
	ctx context.Context, identity string, a, b *versioning.Commit,
) ([]*versioning.Commit, error) {
	return y.GroupBases(ctx, identity, []*versioning.Commit{a}, []*versioning.Commit{b})
}

// PartialBases returns, by identity, the EntryBases that are not the merge bases of the two commits themselves.
func (y *Ancestry) PartialBases(ctx context.Context, a, b *versioning.Commit) (map[string][]*versioning.Commit, error) {
	ordinary, err := y.commitBases(ctx, a, b)
	if err != nil {
		return nil, err
	}
	recordedSince := map[string][]PartialMerge{}
	for _, commit := range []*versioning.Commit{a, b} {
		records, err := y.recordsOnlyIn(ctx, commit.ID, ordinary[0].ID)
		if err != nil {
			return nil, err
		}
		maps.Copy(recordedSince, records)
	}
	partial := map[string][]*versioning.Commit{}
	for identity := range recordedSince {
		bases, err := y.EntryBases(ctx, identity, a, b)
		if err != nil {
			return nil, err
		}
		if !slices.EqualFunc(bases, ordinary, sameCommit) {
			partial[identity] = bases
		}
	}
	return partial, nil
}

// recordsOnlyIn returns the records that one commit has and another lacks, by their entries' identities.
func (y *Ancestry) recordsOnlyIn(
	ctx context.Context, id, otherID versioning.CommitID,
) (map[string][]PartialMerge, error) {
	own, err := y.catalog.ReadCommit(ctx, id)
	if err != nil {
		return nil, err
	}
	other, err := y.catalog.ReadCommit(ctx, otherID)
	if err != nil {
		return nil, err
	}
	return own.PartialMergesNotIn(ctx, other)
}

// Holds reports whether an entry's history at a commit has another commit.
func (y *Ancestry) Holds(ctx context.Context, identity string, at, commit *versioning.Commit) (bool, error) {
	heads, err := y.headsOf(ctx, identity, []*versioning.Commit{at}, nil)
	if err != nil {
		return false, err
	}
	return y.IsAncestor(ctx, commit, heads...)
}

// IsAncestor reports whether a commit is one of some others, or an ancestor of any, by their parents alone.
func (y *Ancestry) IsAncestor(ctx context.Context, commit *versioning.Commit, of ...*versioning.Commit) (bool, error) {
	if hasCommit(of, commit) {
		return true, nil
	}
	for _, other := range of {
		bases, err := y.commitBases(ctx, commit, other)
		if err != nil || bases[0].ID == commit.ID {
			return err == nil, err
		}
	}
	return false, nil
}

// GroupBases is EntryBases for two groups of commits, each taken as if its commits had been merged.
func (y *Ancestry) GroupBases(
	ctx context.Context, identity string, some, others []*versioning.Commit,
) ([]*versioning.Commit, error) {
	ordinary, err := y.basesOfPairs(ctx, some, others)
	if err != nil {
		return nil, err
	}
	// What a base has recorded lies behind it. Leaving that out keeps old records from costing anything.
	behind, err := y.recordsOf(ctx, identity, ordinary)
	if err != nil {
		return nil, err
	}
	some, err = y.headsOf(ctx, identity, some, behind)
	if err != nil {
		return nil, err
	}
	others, err = y.headsOf(ctx, identity, others, behind)
	if err != nil {
		return nil, err
	}
	candidates, err := y.basesOfPairs(ctx, some, others)
	if err != nil {
		return nil, err
	}
	// Parents are the cheaper test, and nearly always leave one.
	candidates, err = latest(candidates, func(at, commit *versioning.Commit) (bool, error) {
		return y.IsAncestor(ctx, commit, at)
	})
	if err != nil {
		return nil, err
	}
	return latest(candidates, func(at, commit *versioning.Commit) (bool, error) {
		return y.Holds(ctx, identity, at, commit)
	})
}

// latest returns the commits that no other one holds.
func latest(
	commits []*versioning.Commit, holds func(at, commit *versioning.Commit) (bool, error),
) (kept []*versioning.Commit, err error) {
	for _, commit := range commits {
		isHeld := false
		for _, other := range commits {
			if isHeld || other.ID == commit.ID {
				continue
			}
			isHeld, err = holds(other, commit)
			if err != nil {
				return nil, err
			}
		}
		if !isHeld {
			kept = append(kept, commit)
		}
	}
	return kept, nil
}

// headsOf returns some commits, and those up to which they have merged an entry.
func (y *Ancestry) headsOf(
	ctx context.Context, identity string, commits []*versioning.Commit, except map[PartialMerge]bool,
) ([]*versioning.Commit, error) {
	records, err := y.recordsOf(ctx, identity, commits)
	if err != nil {
		return nil, err
	}
	var recorded []*versioning.Commit
	for record := range records {
		if except[record] {
			continue
		}
		commit, err := y.catalog.Commit(ctx, record.SourceID())
		if err != nil {
			return nil, err
		}
		recorded = append(recorded, commit)
	}
	slices.SortFunc(recorded, func(a, b *versioning.Commit) int { return slices.Compare(a.ID[:], b.ID[:]) })
	return slices.Concat(commits, recorded), nil
}

// recordsOf passes over a commit whose records have expired with it.
func (y *Ancestry) recordsOf(
	ctx context.Context, identity string, commits []*versioning.Commit,
) (map[PartialMerge]bool, error) {
	all := map[PartialMerge]bool{}
	for _, commit := range commits {
		var records []PartialMerge
		reader, err := y.catalog.ReadCommit(ctx, commit.ID)
		if err == nil {
			records, err = reader.PartialMerges(ctx, identity)
		}
		if err != nil && !errors.Is(err, versioning.ErrExpired) {
			return nil, err
		}
		for _, record := range records {
			all[record] = true
		}
	}
	return all, nil
}

func (y *Ancestry) basesOfPairs(ctx context.Context, some, others []*versioning.Commit) ([]*versioning.Commit, error) {
	var all []*versioning.Commit
	for _, one := range some {
		for _, other := range others {
			bases, err := y.commitBases(ctx, one, other)
			if err != nil {
				return nil, err
			}
			all = withCommits(all, bases...)
		}
	}
	return all, nil
}

func (y *Ancestry) commitBases(ctx context.Context, a, b *versioning.Commit) ([]*versioning.Commit, error) {
	pair := [2]versioning.CommitID{a.ID, b.ID}
	known, _ := y.mergeBases.Load(pair)
	if bases, isKnown := known.([]*versioning.Commit); isKnown {
		return bases, nil
	}
	bases, err := y.catalog.MergeBases(ctx, a, b)
	if err == nil {
		y.mergeBases.Store(pair, bases)
	}
	return bases, err
}

func sameCommit(a, b *versioning.Commit) bool { return a.ID == b.ID }

func hasCommit(commits []*versioning.Commit, commit *versioning.Commit) bool {
	return slices.ContainsFunc(commits, func(other *versioning.Commit) bool { return sameCommit(other, commit) })
}

// withCommits appends those that the list lacks.
func withCommits(commits []*versioning.Commit, more ...*versioning.Commit) []*versioning.Commit {
	for _, commit := range more {
		if !hasCommit(commits, commit) {
			commits = append(commits, commit)
		}
	}
	return commits
}
