package versioning

import (
	"context"
	"slices"
)

// Merged returns the source of a merge or a squash, and false for any other commit.
func (c *Commit) Merged() (CommitID, bool) {
	if ancestors := c.ancestors(); len(ancestors) > 1 {
		return ancestors[1], true
	}
	return CommitID{}, false
}

// LastMerge returns the newest merge or squash in a commit's log, or nil.
func (s *Store) LastMerge(ctx context.Context, commit *Commit) (_ *Commit, err error) {
	for commit.isLinear() {
		commit, err = s.Commit(ctx, commit.jump)
		if err != nil {
			return nil, err
		}
	}
	if _, isMerge := commit.Merged(); !isMerge {
		return nil, nil
	}
	return commit, nil
}

// MergesOnlyIn returns the merges and squashes that a descends from, and b does not.
func (s *Store) MergesOnlyIn(ctx context.Context, a, b *Commit) ([]*Commit, error) {
	var merges []*Commit
	var walk baseWalk
	walk.add(a, fromA)
	walk.add(b, fromB)
	for slices.ContainsFunc(walk, func(v visit) bool { return v.marks == fromA }) {
		top := walk.popGeneration()
		for _, visit := range top {
			if _, isMerge := visit.commit.Merged(); isMerge && visit.marks == fromA {
				merges = append(merges, visit.commit)
			}
		}
		if err := s.descend(ctx, &walk, top); err != nil {
			return nil, err
		}
	}
	return merges, nil
}
