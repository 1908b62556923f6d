package versioning

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"
)

// How a collector keeps what it is about to delete from coming back:
//
//  1. It calls Expire. From then on no ref is created at or reset to those commits.
//  2. It calls WaitForFileReuse. A transaction that ReusesFiles has by then landed, or will run again and see the
//     expiry.
//  3. It reads refs and commits once more, and spares whatever those that got through can reach.

const (
	rowsPerStatement = 2000
	refsPerRenewal   = 100
)

// CheckUnexpired returns ErrExpired for a commit whose state may not be used any more.
func (s *Store) CheckUnexpired(ctx context.Context, id CommitID) error {
	at, epoch, err := s.db.ExpiryOf(ctx, id[:], DefaultBranch)
	s.sawEpoch(epoch)
	if at != nil {
		return fmt.Errorf("commit %s %w: it was past its retention on %s, and `tarn gc` has given up its files",
			id.Short(), ErrExpired, at.UTC().Format(time.DateOnly))
	}
	return err
}

// Expiry is a commit, and when it expired or else the zero time.
type Expiry struct {
	ID CommitID
	At time.Time
}

// Commits yields every stored commit, in no useful order.
func (s *Store) Commits(ctx context.Context) iter.Seq2[Expiry, error] {
	return func(yield func(Expiry, error) bool) {
		for after := []byte{}; ; {
			rows, err := s.db.Expiries(ctx, after, rowsPerStatement)
			for _, row := range rows {
				expiry := Expiry{ID: CommitID(row.ID)}
				after = row.ID
				if row.At != nil {
					expiry.At = *row.At
				}
				if !yield(expiry, nil) {
					return
				}
			}
			if err != nil {
				yield(Expiry{}, err)
			}
			if len(rows) < rowsPerStatement {
				return
			}
		}
	}
}

// Expire makes commits expire. They stay in the log.
func (s *Store) Expire(ctx context.Context, ids []CommitID) error {
	now := s.Now()
	return inStatements(ids, func(keys [][]byte) error { return s.db.SetExpiry(ctx, keys, &now) })
}

// Reprieve takes Expire back, for commits that have lost nothing yet.
func (s *Store) Reprieve(ctx context.Context, ids []CommitID) error {
	return inStatements(ids, func(keys [][]byte) error { return s.db.SetExpiry(ctx, keys, nil) })
}

func inStatements[Hash ~[20]byte](hashes []Hash, run func([][]byte) error) error {
	for chunk := range slices.Chunk(hashes, rowsPerStatement) {
		keys := make([][]byte, len(chunk))
		for i := range chunk {
			keys[i] = chunk[i][:]
		}
		if err := run(keys); err != nil {
			return err
		}
	}
	return nil
}

// WaitForFileReuse returns once every transaction that ReusesFiles, and began earlier, has landed or is bound to run
// again. It also raises the Epoch that every store will see next.
func (s *Store) WaitForFileReuse(ctx context.Context) error {
	for after := ""; ; {
		refs, err := s.db.Refs(ctx, "", after, refsPerRenewal)
		if len(refs) == 0 {
			return err
		}
		keys := make([]string, len(refs))
		for i, ref := range refs {
			keys[i], after = ref.Key, ref.Key
		}
		if err := s.db.RenewEpochs(ctx, keys); err != nil {
			return err
		}
	}
}

// ReusesFiles says that the transaction names things that its branch's head does not keep alive. Call it before
// checking that they are still there.
func (t *Txn) ReusesFiles() { t.reusesFiles = true }

// Epoch returns a number that has grown by the time that this store resolves any revision after WaitForFileReuse.
func (s *Store) Epoch() int64 { return s.epoch.Load() }

func (s *Store) sawEpoch(epoch int64) {
	for known := s.epoch.Load(); known < epoch && !s.epoch.CompareAndSwap(known, epoch); {
		known = s.epoch.Load()
	}
}
