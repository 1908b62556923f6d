package versioning

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tarn-catalog/tarn/storage/postgres"
)

const (
	// settleTime is how long a write that got no reply waits for the database to come back.
	settleTime     = 10 * time.Second
	settlePause    = 100 * time.Millisecond
	lockedAttempts = 3
)

// errNotLanded marks a write that got no reply and is now known never to happen.
var errNotLanded = errors.New("the write did not happen")

// land writes a batch. It first tries one statement on the newest head that it knows. If it loses to
// another server, or the write was lost on the way, it builds the batch again under the row's lock.
func (s *Store) land(ctx context.Context, q *queue, txns []*Txn) (*batch, error) {
	for _, txn := range txns {
		if row := txn.start.Ref.row; row.Version > q.last.Version {
			q.last = row
		}
	}
	if !q.contended {
		b, err := s.buildBatch(ctx, q.last, txns, nil)
		if err != nil || b.isEmpty() {
			return b, err
		}
		moved, err := s.db.MoveRef(ctx, b.move)
		err = s.conclude(ctx, q, b, moved, err)
		if !canRebuild(err) {
			return b, err
		}
	}
	for attempt := 1; ; attempt++ {
		b, err := s.landLocked(ctx, q, q.last.Name,
			func(context.Context, postgres.Ref) ([]*Txn, error) { return txns, nil })
		if !canRebuild(err) || attempt == lockedAttempts {
			return b, err
		}
	}
}

// canRebuild reports whether a batch's write certainly did not happen, for a reason that passes.
func canRebuild(err error) bool {
	return errors.Is(err, postgres.ErrRefMoved) || errors.Is(err, postgres.ErrReceiptExists) ||
		errors.Is(err, errNotLanded)
}

// landLocked locks the branch, and writes the transactions that prepare gives for its head.
func (s *Store) landLocked(
	ctx context.Context, q *queue, branch string, prepare func(context.Context, postgres.Ref) ([]*Txn, error),
) (*batch, error) {
	var b *batch
	var moved postgres.Ref
	err := s.lockRef(ctx, branch, func(ctx context.Context, locked *postgres.LockedRef) error {
		if RefKind(locked.Kind) != Branch {
			return readOnlyTag(branch)
		}
		q.contended, q.last = locked.Version != q.last.Version, locked.Ref
		txns, err := prepare(ctx, locked.Ref)
		if err != nil {
			return err
		}
		taken, err := s.takenReceipts(ctx, txns)
		if err != nil {
			return err
		}
		b, err = s.buildBatch(ctx, locked.Ref, txns, taken)
		if err != nil || b.isEmpty() {
			return err
		}
		moved, err = locked.Move(ctx, b.move)
		return err
	})
	if b == nil || b.isEmpty() {
		return b, err
	}
	return b, s.conclude(ctx, q, b, moved, err)
}

// conclude finds out what became of a batch's write, and caches what it stored.
func (s *Store) conclude(ctx context.Context, q *queue, b *batch, moved postgres.Ref, err error) error {
	if err == nil {
		q.last = moved
	} else if errors.Is(err, postgres.ErrNoReply) {
		err = s.settle(ctx, b.move)
	}
	if err != nil {
		return err
	}
	for _, node := range b.nodes {
		s.nodes.Set(node.Hash(), node)
	}
	for _, verdict := range b.verdicts {
		if verdict.commit != nil {
			s.commits.Set(verdict.commit.ID, verdict.commit)
		}
	}
	return nil
}

func (s *Store) settle(ctx context.Context, move postgres.Move) error {
	for deadline := time.Now().Add(settleTime); ; time.Sleep(settlePause) {
		landed, err := s.db.ResolveMove(ctx, move)
		switch {
		case err == nil && landed:
			return nil
		case err == nil:
			return fmt.Errorf("%w: %w", ErrUnavailable, errNotLanded)
		case time.Now().After(deadline):
			return fmt.Errorf("%w: look for commit %x once the database is back: %w", ErrOutcomeUnknown, move.Head, err)
		}
	}
}
