package versioning

import (
	"context"
	"iter"
)

// historyPage is how many commits one query brings when a walk will probably need them.
const historyPage = 64

// Log yields a commit and its first parents, newest first. A merge always makes a commit, so for the
// head of a branch these are the branch's own history.
func (s *Store) Log(ctx context.Context, from *Commit) iter.Seq2[*Commit, error] {
	return func(yield func(*Commit, error) bool) {
		for commit := from; yield(commit, nil) && len(commit.Parents) > 0; {
			var err error
			commit, err = s.commitWithHistory(ctx, commit.Parents[0], historyPage)
			if err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

// ancestor returns the commit steps first parents back, or nil if the history is shorter.
func (s *Store) ancestor(ctx context.Context, commit *Commit, steps uint64) (*Commit, error) {
	for steps > 0 {
		if len(commit.Parents) == 0 {
			return nil, nil
		}
		next, distance := commit.Parents[0], uint64(1)
		if span := commit.generation - commit.jumpGeneration; commit.isLinear() && span <= steps {
			next, distance = commit.jump, span
		}
		var err error
		commit, err = s.Commit(ctx, next)
		if err != nil {
			return nil, err
		}
		steps -= distance
	}
	return commit, nil
}

// InLog reports whether a commit is head, or one of its first parents at any distance.
func (s *Store) InLog(ctx context.Context, head CommitID, commit *Commit) (bool, error) {
	for head != commit.ID {
		at, err := s.Commit(ctx, head)
		if err != nil || at.generation <= commit.generation {
			return false, err
		}
		head = at.Parents[0]
		if at.isLinear() && at.jumpGeneration >= commit.generation {
			head = at.jump
		}
	}
	return true, nil
}

// link sets a new commit's generation and jump. A jump leads to the generation with the lowest bit
// cleared, or to a merge on the way there. Any earlier generation is then a few jumps away, and
// branches of equal generation jump in step.
func link(commit *Commit, load func(CommitID) (*Commit, error)) error {
	ancestors := commit.ancestors()
	var at *Commit
	for _, id := range ancestors {
		var err error
		at, err = load(id)
		if err != nil {
			return err
		}
		commit.generation = max(commit.generation, at.generation+1)
	}
	if len(ancestors) != 1 {
		return nil
	}
	for goal := commit.generation & (commit.generation - 1); at.generation > goal && at.isLinear(); {
		var err error
		at, err = load(at.jump)
		if err != nil {
			return err
		}
	}
	commit.jump, commit.jumpGeneration = at.ID, at.generation
	return nil
}
