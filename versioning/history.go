package versioning

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"math"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/storage/postgres"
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
func (s *Store) ancestor(ctx context.Context, commit *Commit, steps uint64) (_ *Commit, err error) {
	for steps > 0 {
		if len(commit.Parents) == 0 {
			return nil, nil
		}
		next, distance := commit.Parents[0], uint64(1)
		if span := commit.generation - commit.jumpGeneration; commit.isLinear() && span <= steps {
			next, distance = commit.jump, span
		}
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
func link(commit *Commit, load func(CommitID) (*Commit, error)) (err error) {
	ancestors := commit.ancestors()
	var at *Commit
	for _, id := range ancestors {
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
		at, err = load(at.jump)
		if err != nil {
			return err
		}
	}
	commit.jump, commit.jumpGeneration = at.ID, at.generation
	return nil
}

const minIDPrefix = 4

// Version is what a revision stood for when it was resolved.
type Version struct {
	Commit *Commit
	// Ref is set if the revision is just the name of a branch or tag.
	Ref *Ref
}

// Resolve finds the commit that a revision names. A ref's name wins over an id's prefix.
func (s *Store) Resolve(ctx context.Context, rev Revision) (version Version, err error) {
	if rev.at != "" {
		version.Commit, err = s.resolveAt(ctx, rev)
	} else {
		version, err = s.resolveName(ctx, rev.Start())
	}
	if err != nil || rev.String() == rev.Start() { // a bare ref name or id
		return version, err
	}
	commit, err := s.ancestor(ctx, version.Commit, rev.back)
	if err == nil && commit == nil {
		err = fmt.Errorf("%w %q: the history is not that long", ErrUnknownRevision, rev)
	}
	return Version{Commit: commit}, err
}

func (s *Store) resolveName(ctx context.Context, name string) (Version, error) {
	ref, err := s.Ref(ctx, name)
	if err == nil {
		commit, err := s.Commit(ctx, ref.Head)
		return Version{Commit: commit, Ref: &ref}, err
	}
	digits := 2 * len(CommitID{})
	if !errors.Is(err, ErrUnknownRevision) || len(name) < minIDPrefix || len(name) > digits || !isHex(name) {
		return Version{}, err
	}
	low, _ := hex.DecodeString(name + strings.Repeat("0", digits-len(name)))
	high, _ := hex.DecodeString(name + strings.Repeat("f", digits-len(name)))
	ids, err := s.db.CommitIDs(ctx, low, high, 2)
	switch {
	case err != nil:
		return Version{}, err
	case len(ids) == 0:
		return Version{}, fmt.Errorf("%w %q: there is no such branch, tag or commit", ErrUnknownRevision, name)
	case len(ids) > 1:
		return Version{}, fmt.Errorf("%w revision %q: it is the start of several commit ids, such as %x and %x",
			ErrInvalid, name, ids[0], ids[1])
	}
	commit, err := s.Commit(ctx, CommitID(ids[0]))
	return Version{Commit: commit}, err
}

func (s *Store) resolveAt(ctx context.Context, rev Revision) (*Commit, error) {
	at, err := ParseTime(rev.at, s.Now())
	if err != nil {
		return nil, err
	}
	moves, err := s.db.RefMoves(ctx,
		postgres.RefLogQuery{Key: refKey(rev.Start()), At: at, Version: math.MaxInt64, Limit: 1})
	if err != nil {
		return nil, err
	}
	if len(moves) == 0 || moves[0].NewHead == nil {
		return nil, fmt.Errorf("%w %q: there was no ref %s at %s", ErrUnknownRevision,
			rev, rev.Start(), at.UTC().Format(time.RFC3339))
	}
	return s.Commit(ctx, CommitID(moves[0].NewHead))
}

// Branch returns the branch that a revision names, or ErrReadOnly if it names anything else.
func (s *Store) Branch(ctx context.Context, rev Revision) (Version, error) {
	version, err := s.Resolve(ctx, rev)
	switch {
	case err != nil:
		return Version{}, err
	case version.Ref == nil:
		return Version{}, fmt.Errorf("%q is a commit: %w", rev, ErrReadOnly)
	case version.Ref.Kind != Branch:
		return Version{}, readOnlyTag(rev.String())
	}
	return version, nil
}

func readOnlyTag(name string) error { return fmt.Errorf("%q is a tag: %w", name, ErrReadOnly) }
