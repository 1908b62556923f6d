package versioning

import (
	"cmp"
	"context"
	"slices"
)

// MergeBases returns every best common ancestor of two commits: those that no other common ancestor
// descends from. Merges both ways can leave more than one.
func (s *Store) MergeBases(ctx context.Context, a, b *Commit) ([]*Commit, error) {
	var bases []*Commit
	var walk baseWalk
	walk.add(a, fromA)
	walk.add(b, fromB)
	for walk.canMeet() {
		top := walk.popGeneration()
		for i, visit := range top {
			if visit.marks == fromA|fromB {
				bases = append(bases, visit.commit)
				top[i].marks |= belowBase
			}
		}
		if err := s.descend(ctx, &walk, top); err != nil {
			return nil, err
		}
	}
	return bases, nil
}

// descend passes the marks of the generation just visited on to its ancestors.
func (s *Store) descend(ctx context.Context, walk *baseWalk, top []visit) error {
	jump := walk.canJump(top)
	for _, visit := range top {
		next := visit.commit.ancestors()
		if jump {
			next = []CommitID{visit.commit.jump}
		}
		for _, id := range next {
			commit, err := s.Commit(ctx, id)
			if err != nil {
				return err
			}
			walk.add(commit, visit.marks)
		}
	}
	return nil
}

type marks uint8

const (
	fromA marks = 1 << iota
	fromB
	belowBase
)

type visit struct {
	commit *Commit
	marks  marks
}

// baseWalk holds the commits still to visit, lowest generation first. Visiting the highest first
// means that a commit's marks are complete when its turn comes.
type baseWalk []visit

func (w *baseWalk) add(commit *Commit, marks marks) {
	index, found := slices.BinarySearchFunc(*w, commit, func(v visit, c *Commit) int {
		return cmp.Or(cmp.Compare(v.commit.generation, c.generation), slices.Compare(v.commit.ID[:], c.ID[:]))
	})
	if !found {
		*w = slices.Insert(*w, index, visit{commit: commit})
	}
	(*w)[index].marks |= marks
}

// canMeet reports whether both sides still have a path that no known base covers.
func (w *baseWalk) canMeet() bool {
	var open marks
	for _, visit := range *w {
		if visit.marks&belowBase == 0 {
			open |= visit.marks
		}
	}
	return open == fromA|fromB
}

func (w *baseWalk) popGeneration() []visit {
	all := *w
	start := len(all) - 1
	for start > 0 && all[start-1].commit.generation == all[start].commit.generation {
		start--
	}
	*w = all[:start]
	return slices.Clone(all[start:])
}

// canJump reports whether the commits that top's jumps skip cannot matter: the rest of the walk is
// too low to reach them, and the jumps land apart, so their linear paths have not met.
func (w *baseWalk) canJump(top []visit) bool {
	landing := top[0].commit.jumpGeneration
	if rest := *w; len(rest) > 0 && rest[len(rest)-1].commit.generation > landing {
		return false
	}
	for i, v := range top {
		meets := slices.ContainsFunc(top[:i], func(other visit) bool { return other.commit.jump == v.commit.jump })
		if !v.commit.isLinear() || v.commit.jumpGeneration != landing || meets {
			return false
		}
	}
	return true
}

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
