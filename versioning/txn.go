package versioning

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
)

const (
	maxKeyBytes   = 8 << 10
	maxValueBytes = 4 << 20
	// optimisticAttempts is how often a transaction runs before it takes the branch for itself.
	optimisticAttempts = 3
)

// Txn collects one commit. It reads from the head that its branch had when it began, and lands on a
// later head only if everything that it read through Get is still the same there.
type Txn struct {
	// Note describes the commit.
	Note Note
	// Receipt, if set, is stored with the commit.
	Receipt *Receipt
	// Request, if set, is a digest by which CommitOfRequest finds the commit.
	Request []byte

	start            Version
	state            State
	reads            map[string]string
	writes           map[string]string
	empty            []string
	needsUnmovedHead bool
	source           *Commit
	squash           bool
	reusesFiles      bool
	changesBases     bool
	required         func(context.Context, int64) (bool, error)
	// isLocked means that it runs under its branch's lock.
	isLocked bool
}

// ErrStartOver gives up the branch's lock, if a transaction's function returns it and holds that. The next run is a
// first one again. The function must see to it that this ends.
var ErrStartOver = errors.New("start the transaction over")

type txnFunc = func(context.Context, *Txn) error

// Transact runs fn and commits its writes to a branch. It returns a nil commit if fn changed nothing.
//
// If something that fn read changes before the commit, fn runs again on the new head, so it must be
// safe to repeat. The last run holds the branch's lock: it cannot lose, however busy the branch is.
// An error from fn is returned as it is. It was decided on a head that was current during the call.
func (s *Store) Transact(ctx context.Context, branch Revision, fn func(context.Context, *Txn) error) (*Commit, error) {
	for attempt := 1; ; attempt++ {
		commit, err := s.transactOnce(ctx, branch, attempt > optimisticAttempts, fn)
		if errors.Is(err, ErrStartOver) {
			attempt = 0
			continue
		}
		if !errors.Is(err, errStale) {
			return commit, err
		}
		if attempt > optimisticAttempts {
			return nil, fmt.Errorf("%w transaction: it leaves keys in a range that it requires to be empty", ErrInvalid)
		}
	}
}

// prepare runs fn, and returns nil if there is nothing to commit.
func (s *Store) prepare(ctx context.Context, start Version, locked bool, fn txnFunc) (*Txn, error) {
	state, err := s.State(ctx, start.Commit)
	if err != nil {
		return nil, err
	}
	txn := &Txn{start: start, state: state, reads: map[string]string{}, writes: map[string]string{}, isLocked: locked}
	if err := fn(ctx, txn); err != nil {
		return nil, err
	}
	for key, value := range txn.writes {
		if len(key) > maxKeyBytes || len(value) > maxValueBytes {
			return nil, fmt.Errorf("%w entry: its key has %d bytes and its value %d, and the limits are %d and %d",
				ErrInvalid, len(key), len(value), maxKeyBytes, maxValueBytes)
		}
		if old, read := txn.reads[key]; read && old == value {
			delete(txn.writes, key)
		}
	}
	if len(txn.writes) == 0 && txn.source == nil {
		return nil, nil
	}
	return txn, txn.Note.Validate()
}

// Start returns the branch and its head as the transaction found them.
func (t *Txn) Start() Version { return t.start }

// State returns the state at Start, without the transaction's writes. Reads of it are not checked.
func (t *Txn) State() State { return t.state }

// Get returns the value of key as the transaction has left it so far, or "".
func (t *Txn) Get(ctx context.Context, key string) (string, error) {
	if value, ok := t.writes[key]; ok {
		return value, nil
	}
	if value, ok := t.reads[key]; ok {
		return value, nil
	}
	value, err := t.state.Get(ctx, key)
	if err == nil {
		t.reads[key] = value
	}
	return value, err
}

// Put sets a key. An empty value deletes it.
func (t *Txn) Put(key, value string) { t.writes[key] = value }

// IsEmpty reports whether no key starts with prefix, as the transaction has left things so far. If
// so, that must also hold right after the commit.
func (t *Txn) IsEmpty(ctx context.Context, prefix string) (bool, error) {
	empty, err := isEmpty(ctx, prefix, t.state, t.writes)
	if empty {
		t.empty = append(t.empty, prefix)
	}
	return empty, err
}

// Written yields the keys that the transaction has set so far, in no order.
func (t *Txn) Written() iter.Seq[string] { return maps.Keys(t.writes) }

// HoldsBranch reports whether other writers are waiting for this run to end.
func (t *Txn) HoldsBranch() bool { return t.isLocked }

// RequireUnmovedHead makes the commit land directly on Start's head, or run again.
func (t *Txn) RequireUnmovedHead() { t.needsUnmovedHead = true }

// Merges makes the commit a merge of source, even if it writes nothing. It runs again if the branch
// is reset or takes another merge meanwhile, since that can change the merge base.
func (t *Txn) Merges(source *Commit) { t.source, t.squash = source, false }

// Squashes is Merges, but records source as Commit.Squashed and not as a parent.
func (t *Txn) Squashes(source *Commit) { t.source, t.squash = source, true }

// ChangesMergeBases makes merges that began before the commit run again, as they do after another merge.
func (t *Txn) ChangesMergeBases() { t.changesBases = true }

// Requires makes the commit run again if its branch has got a new epoch, and a condition does not hold in that.
func (t *Txn) Requires(holds func(ctx context.Context, epoch int64) (bool, error)) {
	t.required = holds
}

// Propose stores the commit that a running transaction would make on its Start, and moves no ref. The
// commit can be read by its id.
func (s *Store) Propose(ctx context.Context, txn *Txn) (*Commit, error) {
	b, err := s.buildBatch(ctx, txn.start.Ref.row, []*Txn{txn}, nil)
	if err != nil {
		return nil, err
	}
	if b.isEmpty() {
		return nil, b.verdicts[0].err
	}
	return b.verdicts[0].commit, s.db.PutObjects(ctx, b.move)
}
