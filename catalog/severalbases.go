package catalog

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/versioning"
)

// maxWeightedBases bounds the commits that stand in for several merge bases.
const maxWeightedBases = 16

// anyOtherEntry is the identity of no entry, and so stands for all that have no PartialMerge.
const anyOtherEntry = ""

var errTooManyBases = errors.New("too many merge bases")

// WeightedCommit is a commit whose version of an entry is added, or with a negative Weight subtracted.
type WeightedCommit struct {
	*versioning.Commit
	Weight int
}

// Weigh spells the merge of an entry's several bases as a sum: each of them, less what it shares with those before it.
// The sum starts with the first base. It is nil if it would be too long.
func (y *Ancestry) Weigh(ctx context.Context, identity string, bases []*versioning.Commit) ([]WeightedCommit, error) {
	sum, err := y.addWeighted(ctx, identity, nil, bases, 1)
	if errors.Is(err, errTooManyBases) {
		return nil, nil
	}
	return sum, err
}

func (y *Ancestry) addWeighted(
	ctx context.Context, identity string, sum []WeightedCommit, bases []*versioning.Commit, weight int,
) ([]WeightedCommit, error) {
	for i, base := range bases {
		if len(sum) == maxWeightedBases {
			return nil, errTooManyBases
		}
		sum = append(sum, WeightedCommit{base, weight})
		if i == 0 {
			continue
		}
		shared, err := y.GroupBases(ctx, identity, bases[:i], bases[i:i+1])
		if err != nil {
			return nil, err
		}
		sum, err = y.addWeighted(ctx, identity, sum, shared, -weight)
		if err != nil {
			return nil, err
		}
	}
	return sum, nil
}

// NeededToMerge returns the commits that a merge of two others reads: their merge bases first, then those of single
// entries, and what Weigh adds to either.
func (y *Ancestry) NeededToMerge(ctx context.Context, a, b *versioning.Commit) ([]*versioning.Commit, error) {
	ordinary, err := y.commitBases(ctx, a, b)
	if err != nil {
		return nil, err
	}
	byEntry, err := y.PartialBases(ctx, a, b)
	if errors.Is(err, versioning.ErrExpired) {
		return ordinary, nil // the two can no longer be merged
	}
	if err != nil {
		return nil, err
	}
	recorded, err := y.recordedAmong(ctx, ordinary)
	if err != nil {
		return nil, err
	}
	for _, identity := range append(recorded, anyOtherEntry) {
		if byEntry[identity] == nil {
			byEntry[identity] = ordinary
		}
	}
	needed := slices.Clone(ordinary)
	for identity, bases := range byEntry {
		needed = withCommits(needed, bases...)
		sum, err := y.Weigh(ctx, identity, bases)
		if err != nil {
			return nil, err
		}
		for _, term := range sum {
			needed = withCommits(needed, term.Commit)
		}
	}
	return needed, nil
}

// recordedAmong returns the entries on whose PartialMerge records the sum of several bases differs. Those have a sum
// of their own, even if the sides have since dropped the records.
func (y *Ancestry) recordedAmong(ctx context.Context, bases []*versioning.Commit) (identities []string, _ error) {
	sum, err := y.Weigh(ctx, anyOtherEntry, bases)
	if err != nil {
		return nil, err
	}
	for i := 1; i < len(sum); i++ {
		before, after := sum[i-1].ID, sum[i].ID
		for _, pair := range [][2]versioning.CommitID{{before, after}, {after, before}} {
			records, err := y.recordsOnlyIn(ctx, pair[0], pair[1])
			if err != nil && !errors.Is(err, versioning.ErrExpired) {
				return nil, err
			}
			identities = slices.AppendSeq(identities, maps.Keys(records))
		}
	}
	return identities, nil
}
