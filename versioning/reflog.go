package versioning

import (
	"context"
	"iter"
	"math"
	"time"

	"github.com/tarn-catalog/tarn/storage/postgres"
)

const refLogPage = 200

// RefMove is an entry of the ref log. From is zero when the ref was created, and To when it was deleted.
type RefMove struct {
	Name string
	Kind RefKind
	// Action is create, commit, merge, reset, delete or expire. One move can hold a batch of commits.
	Action   string
	From, To CommitID
	Author   string
	Position RefLogPosition
}

// RefLogPosition is a place in the ref log. The zero position is after its newest entry.
type RefLogPosition struct {
	Time    time.Time
	Version int64
}

// RefLogQuery selects entries of the ref log.
type RefLogQuery struct {
	// Name is that of a ref, which may have been deleted. Empty means all refs, and implies SkipCommits.
	Name string
	// SkipCommits leaves out commits and merges.
	SkipCommits bool
	Before      RefLogPosition
}

// RefLog yields moves of refs, newest first. It is what makes a reset or a deletion recoverable.
func (s *Store) RefLog(ctx context.Context, q RefLogQuery) iter.Seq2[RefMove, error] {
	return func(yield func(RefMove, error) bool) {
		if q.Name != "" && !refNamePattern.MatchString(q.Name) {
			yield(RefMove{}, unknownRef(q.Name))
			return
		}
		page := postgres.RefLogQuery{Key: refKey(q.Name), SkipCommits: q.SkipCommits, Limit: refLogPage}
		page.At, page.Version = q.Before.Time, q.Before.Version
		if page.Version == 0 {
			page.At, page.Version = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC), math.MaxInt64
		}
		for {
			rows, err := s.db.RefMoves(ctx, page)
			if err != nil {
				yield(RefMove{}, err)
				return
			}
			for _, row := range rows {
				move := RefMove{
					Name: row.Name, Kind: RefKind(row.Kind), Action: row.Action, Author: row.Author,
					Position: RefLogPosition{row.At.UTC(), row.Version},
				}
				copy(move.From[:], row.OldHead)
				copy(move.To[:], row.NewHead)
				page.At, page.Version = row.At, row.Version
				if !yield(move, nil) {
					return
				}
			}
			if len(rows) < refLogPage {
				return
			}
		}
	}
}

// Reset moves a branch to any commit, and returns where it stood. Unless expected is zero, that is the
// only place that it may have stood.
func (s *Store) Reset(
	ctx context.Context, branch Revision, to *Commit, expected CommitID, author string,
) (from CommitID, err error) {
	if err := (Note{Author: author}).Validate(); err != nil {
		return from, err
	}
	version, err := s.Branch(ctx, branch)
	if err != nil {
		return from, err
	}
	err = s.lockRef(ctx, version.Ref.Name, func(ctx context.Context, locked *postgres.LockedRef) error {
		ref := refOf(locked.Ref)
		from = ref.Head
		if ref.Kind != Branch {
			return readOnlyTag(ref.Name)
		}
		if !expected.IsZero() {
			if err := ref.Expect(expected); err != nil {
				return err
			}
		}
		if from == to.ID {
			return nil
		}
		if err := s.CheckUnexpired(ctx, to.ID); err != nil { // under the lock, for which WaitForFileReuse waits
			return err
		}
		_, err := locked.Move(ctx, postgres.Move{
			From: locked.Ref, Head: to.ID[:], At: s.nowAfter(locked.UpdatedAt),
			Action: "reset", Author: author, NewEpoch: true,
		})
		return err
	})
	return from, err
}
