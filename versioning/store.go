// Package versioning gives an ordered map of opaque keys and values a history: commits, branches,
// tags, diff and merge. It knows nothing of tables, and may import only storage and internal.
//
// Any number of stores may share a database. Only immutable things are cached and every operation
// reads its ref afresh, so together they are linearizable.
package versioning

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/tarn-catalog/tarn/storage/lru"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/storage/sharedread"
	"github.com/tarn-catalog/tarn/versioning/internal/tree"
	"github.com/tarn-catalog/tarn/versioning/internal/wire"
)

// DefaultBranch exists in every store.
const DefaultBranch = "main"

const (
	nodeCacheBytes   = 64 << 20
	commitCacheBytes = 16 << 20
	readAhead        = 15
	patchedStates    = 16
)

// Stores are what the package needs of the database.
type Stores struct {
	RefStore
	ObjectStore
	ReceiptStore
}

// Package postgres describes the methods.
type (
	RefStore interface {
		Ref(ctx context.Context, key string) (postgres.Ref, error)
		Refs(ctx context.Context, kind, after string, limit int) ([]postgres.Ref, error)
		ExpiredRefs(ctx context.Context, now time.Time) ([]postgres.Ref, error)
		CreateRef(ctx context.Context, ref postgres.Ref, first []byte) (created postgres.Ref, err error)
		MoveRef(ctx context.Context, move postgres.Move) (ref postgres.Ref, err error)
		ResolveMove(ctx context.Context, move postgres.Move) (landed bool, err error)
		LockRef(ctx context.Context, key string, fn func(context.Context, *postgres.LockedRef) error) error
		RefMoves(ctx context.Context, q postgres.RefLogQuery) ([]postgres.RefMove, error)
	}
	ObjectStore interface {
		Nodes(ctx context.Context, hashes [][]byte) ([]postgres.Node, error)
		Commits(ctx context.Context, id []byte, limit int) ([]postgres.Commit, error)
		CommitIDs(ctx context.Context, low, high []byte, limit int) ([][]byte, error)
		PutObjects(ctx context.Context, move postgres.Move) error
		Expiries(ctx context.Context, after []byte, limit int) ([]postgres.Expiry, error)
		ExpiryOf(ctx context.Context, id []byte, key string) (at *time.Time, epoch int64, err error)
		SetExpiry(ctx context.Context, ids [][]byte, at *time.Time) error
		RenewEpochs(ctx context.Context, keys []string) error
		NodeHashes(ctx context.Context, after []byte, limit int) ([][]byte, error)
		MarkNodes(ctx context.Context, hashes [][]byte) error
		DeleteMarkedNodes(ctx context.Context, hashes [][]byte) error
	}
	ReceiptStore interface {
		Receipts(ctx context.Context, keys []string) ([]postgres.Receipt, error)
		PutReceipt(ctx context.Context, receipt postgres.Receipt, at time.Time) (data []byte, err error)
		DeleteReceipts(ctx context.Context, before time.Time) error
		CommitOfRequest(ctx context.Context, digest []byte) ([]byte, error)
	}
)

// Options are a store's optional settings.
type Options struct {
	// Now is the clock that dates commits and moves of refs. The default is time.Now.
	Now func() time.Time
}

// Store is the version store of one database. It is safe for concurrent use.
type Store struct {
	db      Stores
	clock   func() time.Time
	nodes   *lru.Cache[wire.Hash, *tree.Node]
	commits *lru.Cache[CommitID, *Commit]
	patched *lru.Cache[CommitID, State]
	refs    *sharedread.Reader[string, postgres.Ref]
	queues  *queues
	epoch   atomic.Int64
}

// Open returns the store in db. In a new database it creates DefaultBranch with an empty commit.
func Open(ctx context.Context, db Stores, options Options) (*Store, error) {
	s := &Store{
		db:      db,
		clock:   options.Now,
		nodes:   lru.New[wire.Hash](nodeCacheBytes, (*tree.Node).MemorySize),
		commits: lru.New[CommitID](commitCacheBytes, func(commit *Commit) int { return commit.size + 512 }),
		patched: lru.New[CommitID](patchedStates, func(State) int { return 1 }),
		refs:    sharedread.NewReader(db.Ref),
		queues:  &queues{byKey: map[string]*queue{}},
	}
	if s.clock == nil {
		s.clock = time.Now
	}
	first := &Commit{Note: Note{Author: "tarn", Message: "Create the catalog"}, Time: s.Now(), nonce: rand.Uint64()}
	data := first.seal()
	_, err := db.CreateRef(ctx, postgres.Ref{
		Key: DefaultBranch, Name: DefaultBranch, Kind: string(Branch), Head: first.ID[:],
		CreatedAt: first.Time, Author: first.Author,
	}, data)
	if err != nil && !errors.Is(err, postgres.ErrExists) {
		return nil, err
	}
	// Reading the head refuses a newer format now, not at the first request.
	if _, err := s.Resolve(ctx, Revision{name: DefaultBranch}); err != nil {
		return nil, err
	}
	return s, nil
}

// Now reads the store's clock, with the precision that Postgres keeps.
func (s *Store) Now() time.Time { return s.clock().UTC().Truncate(time.Microsecond) }

// nowAfter keeps a ref's times in order when servers' clocks differ.
func (s *Store) nowAfter(last time.Time) time.Time {
	if now := s.Now(); now.After(last) {
		return now
	}
	return last.UTC().Add(time.Microsecond)
}

// node takes some of the next ones along on a miss, which spares a scan a round trip for each.
func (s *Store) node(ctx context.Context, hash wire.Hash, next ...wire.Hash) (found *tree.Node, err error) {
	if node, ok := s.nodes.Get(hash); ok {
		return node, nil
	}
	wanted := [][]byte{hash[:]}
	for _, other := range next[:min(len(next), readAhead)] {
		if !s.nodes.Has(other) {
			wanted = append(wanted, other[:])
		}
	}
	rows, err := s.db.Nodes(ctx, wanted)
	if err != nil {
		return nil, err
	}
	err = fmt.Errorf("%w: node %s is missing", wire.ErrCorrupt, hash)
	for _, row := range rows {
		node, damage := tree.Decode(wire.Hash(row.Hash), row.Data)
		if damage == nil {
			s.nodes.Set(node.Hash(), node)
		}
		if wire.Hash(row.Hash) == hash {
			found, err = node, damage
		}
	}
	return found, err
}

// Commit returns the commit with an id that a ref or another commit gave.
func (s *Store) Commit(ctx context.Context, id CommitID) (*Commit, error) {
	return s.commitWithHistory(ctx, id, 1)
}

// commitWithHistory is Commit, but a miss also brings first parents into the cache, count in all.
func (s *Store) commitWithHistory(ctx context.Context, id CommitID, count int) (*Commit, error) {
	if commit, ok := s.commits.Get(id); ok {
		return commit, nil
	}
	rows, err := s.db.Commits(ctx, id[:], count)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("%w: commit %s is missing", wire.ErrCorrupt, id)
	}
	var commit *Commit
	for i := len(rows) - 1; i >= 0; i-- {
		commit, err = decodeCommit(CommitID(rows[i].ID), rows[i].Data)
		if err != nil {
			return nil, err
		}
		s.commits.Set(commit.ID, commit)
	}
	return commit, nil
}

// Errors for errors.Is. The returned error's text also names the ref or value concerned.
var (
	ErrUnknownRevision = errors.New("unknown revision")
	ErrRefExists       = errors.New("already exists")
	ErrReadOnly        = errors.New("only a branch takes writes")
	ErrInvalid         = errors.New("invalid")
	// ErrExpired means that a commit is only in the log now.
	ErrExpired = errors.New("has expired")
	// ErrUnexpectedHead means that a branch is not where the caller required it to be.
	ErrUnexpectedHead = errors.New("unexpected head")
	// ErrReceiptExists means that the transaction's receipt key is taken. Nothing was written.
	ErrReceiptExists = errors.New("the request has an outcome already")
	// ErrOverloaded means that too many writes wait for one branch. Nothing was written.
	ErrOverloaded = errors.New("too many writes are waiting")
	// ErrUnavailable means that the database failed.
	ErrUnavailable = postgres.ErrUnavailable
	// ErrOutcomeUnknown means that a write may or may not have happened. The caller must keep every
	// file that the write names.
	ErrOutcomeUnknown = errors.New("the outcome of the write is unknown")
)

// errStale means that something a transaction read has changed, so it has to run again.
var errStale = errors.New("the transaction read stale state")
