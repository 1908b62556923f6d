package versioning

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/versioning/internal/tree"
	"github.com/tarn-catalog/tarn/versioning/internal/wire"
)

const (
	nodesPerRead = 200
	// maxPruned bounds the memory of one Prune. The next one takes the rest.
	maxPruned = 2_000_000
)

// ErrCorrupt means that a commit or a node is missing, or does not match its hash.
var ErrCorrupt = wire.ErrCorrupt

// Audit reads commits and trees from the database, each once and never from a cache, and checks their hashes.
type Audit struct {
	store *Store
	seen  map[wire.Hash]struct{}
	// latest holds what the last call of Commit has added to seen.
	latest []wire.Hash
}

// NewAudit returns an audit that has read nothing.
func (s *Store) NewAudit() *Audit { return &Audit{store: s, seen: map[wire.Hash]struct{}{}} }

// Objects returns how many commits and nodes have been read.
func (a *Audit) Objects() int { return len(a.seen) }

func (a *Audit) isNew(hash wire.Hash) bool {
	_, seen := a.seen[hash]
	if !seen {
		a.seen[hash], a.latest = struct{}{}, append(a.latest, hash)
	}
	return !seen
}

// Commit checks a commit and, with state, all that its state is made of.
func (a *Audit) Commit(ctx context.Context, id CommitID, state bool) error {
	for a.latest = a.latest[:0]; !state || a.isNew(wire.Hash(id)); {
		rows, err := a.store.db.Commits(ctx, id[:], 1)
		if err != nil {
			return err
		}
		if len(rows) == 0 {
			return fmt.Errorf("%w: commit %s is missing", wire.ErrCorrupt, id)
		}
		commit, err := decodeCommit(id, rows[0].Data)
		switch {
		case err != nil || !state:
			return err
		case commit.isPatch:
			id = commit.Parents[0]
		case commit.root == wire.Hash{}:
			return nil
		default:
			return a.nodes(ctx, []wire.Hash{commit.root})
		}
	}
	return nil
}

func (a *Audit) nodes(ctx context.Context, hashes []wire.Hash) error {
	hashes = slices.DeleteFunc(hashes, func(hash wire.Hash) bool { return !a.isNew(hash) })
	for chunk := range slices.Chunk(hashes, nodesPerRead) {
		wanted, missing := make([][]byte, len(chunk)), map[wire.Hash]bool{}
		for i := range chunk {
			wanted[i], missing[chunk[i]] = chunk[i][:], true
		}
		rows, err := a.store.db.Nodes(ctx, wanted)
		if err != nil {
			return err
		}
		var children []wire.Hash
		for _, row := range rows {
			node, damage := tree.Decode(wire.Hash(row.Hash), row.Data)
			delete(missing, wire.Hash(row.Hash))
			if damage == nil {
				children = append(children, node.Children()...)
			}
			err = errors.Join(err, damage)
		}
		for hash := range missing {
			err = errors.Join(err, fmt.Errorf("%w: node %s is missing", wire.ErrCorrupt, hash))
		}
		if err := errors.Join(err, a.nodes(ctx, children)); err != nil {
			return err
		}
	}
	return nil
}

// Prune deletes the nodes that only commits which expired by a time need, and returns how many. also names
// further commits whose state must stay.
//
// Nodes are marked first. A commit that stores one again takes its mark off, and one that did so before the
// marking is found by a second look at all commits.
func (s *Store) Prune(
	ctx context.Context, expiredBy time.Time, also func(context.Context) ([]CommitID, error),
) (int, error) {
	audit := s.NewAudit()
	if err := audit.needed(ctx, expiredBy, also); err != nil {
		return 0, err
	}
	isNeeded := func(hash wire.Hash) bool { _, seen := audit.seen[hash]; return seen }
	var unused []wire.Hash
	for after := []byte{}; len(unused) < maxPruned; {
		hashes, err := s.db.NodeHashes(ctx, after, rowsPerStatement)
		if err != nil {
			return 0, err
		}
		if len(hashes) == 0 {
			break
		}
		for _, after = range hashes {
			if !isNeeded(wire.Hash(after)) {
				unused = append(unused, wire.Hash(after))
			}
		}
	}
	if len(unused) == 0 {
		return 0, nil
	}
	if err := inStatements(unused, func(keys [][]byte) error { return s.db.MarkNodes(ctx, keys) }); err != nil {
		return 0, err
	}
	if err := audit.needed(ctx, expiredBy, also); err != nil {
		return 0, err
	}
	unused = slices.DeleteFunc(unused, isNeeded)
	return len(unused), inStatements(unused, func(keys [][]byte) error { return s.db.DeleteMarkedNodes(ctx, keys) })
}

func (a *Audit) needed(ctx context.Context, expiredBy time.Time, also func(context.Context) ([]CommitID, error)) error {
	for commit, err := range a.store.Commits(ctx) {
		if err == nil && commit.At.IsZero() {
			err = a.Commit(ctx, commit.ID, true)
		} else if err == nil && commit.At.After(expiredBy) {
			err = a.expired(ctx, commit.ID)
		}
		if err != nil {
			return err
		}
	}
	ids, err := also(ctx)
	for i := 0; i < len(ids) && err == nil; i++ {
		err = a.expired(ctx, ids[i])
	}
	return err
}

// expired forgets a state that was partly pruned before. A new commit can store its nodes again, and then all
// below them must be looked at.
func (a *Audit) expired(ctx context.Context, id CommitID) error {
	err := a.Commit(ctx, id, true)
	if !errors.Is(err, wire.ErrCorrupt) {
		return err
	}
	for _, hash := range a.latest {
		delete(a.seen, hash)
	}
	return nil
}
