package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// lockHoldLimit is how long Postgres lets the holder of a ref's lock stay silent before it ends the
// session, so that a frozen server cannot block a branch for ever.
const lockHoldLimit = "30s"

var (
	// ErrRefMoved means that the ref was not at the expected version, and nothing was written.
	ErrRefMoved = errors.New("the ref has moved")
	// ErrNoReply means that a move was sent and may or may not have happened. ResolveMove finds out.
	ErrNoReply = errors.New("no reply to a write")
)

// Move takes a ref to a new head and stores what that head needs, all or nothing. With that it queues an
// event for each commit, or for a reset.
type Move struct {
	From           Ref
	Head           []byte
	At             time.Time
	Action, Author string
	NewEpoch       bool
	Commits        []Commit
	Merges         [][]byte // the ids of those that are merges or squashes
	Requests       [][]byte // for each commit, the digest of its request or nil
	Nodes          []Node
	Receipts       []Receipt
}

// keepNode ends an insert of nodes, and saves those that are about to be pruned.
const keepNode = `ON CONFLICT (hash) DO UPDATE SET doomed = false WHERE tarn_nodes.doomed`

// MoveRef makes a move in one statement, and returns the ref as it then stands.
func (s RefStore) MoveRef(ctx context.Context, move Move) (ref Ref, err error) {
	err = s.write(ctx, func(ctx context.Context) error {
		conn, err := s.pool.Acquire(ctx)
		if err != nil {
			return failure(err)
		}
		defer conn.Release()
		ref, err = moveRef(ctx, conn, move)
		if errors.Is(err, ErrUnavailable) {
			return fmt.Errorf("%w: %w", ErrNoReply, err)
		}
		return err
	})
	return ref, err
}

// columns returns those of the move's commits, and of its nodes.
func (m Move) columns() (ids, parents, commits, hashes, nodes [][]byte) {
	for _, commit := range m.Commits {
		ids, parents, commits = append(ids, commit.ID), append(parents, commit.Parent), append(commits, commit.Data)
	}
	// Two branches can store the same nodes at once. One order for all keeps them from deadlocking.
	slices.SortFunc(m.Nodes, func(a, b Node) int { return bytes.Compare(a.Hash, b.Hash) })
	for _, node := range m.Nodes {
		hashes, nodes = append(hashes, node.Hash), append(nodes, node.Data)
	}
	return ids, parents, commits, hashes, nodes
}

func moveRef(ctx context.Context, q querier, move Move) (Ref, error) {
	ids, parents, commits, hashes, nodes := move.columns()
	var keys []string
	var receipts [][]byte
	for _, receipt := range move.Receipts {
		keys, receipts = append(keys, receipt.Key), append(receipts, receipt.Data)
	}
	ref := move.From
	ref.Head, ref.UpdatedAt = move.Head, move.At
	err := q.QueryRow(ctx, `
		WITH moved AS (
			UPDATE tarn_refs
			SET head = $3, updated_at = $4, version = nextval('tarn_ref_versions'),
			    epoch = CASE WHEN $5 THEN nextval('tarn_ref_versions') ELSE epoch END
			WHERE key = $1 AND version = $2
			RETURNING key, name, kind, version, epoch
		), logged AS (
			INSERT INTO tarn_ref_log (key, at, version, name, kind, action, old_head, new_head, author)
			SELECT key, $4, version, name, kind, $6, $7, $3, $8 FROM moved
		), commits AS (
			INSERT INTO tarn_commits (id, parent, data, request)
			SELECT c.* FROM moved, unnest($9::bytea[], $10::bytea[], $11::bytea[], $17::bytea[]) c
		), nodes AS (
			INSERT INTO tarn_nodes (hash, data)
			SELECT n.* FROM moved, unnest($12::bytea[], $13::bytea[]) n
			`+keepNode+`
		), receipts AS (
			INSERT INTO tarn_receipts (at, key, data)
			SELECT $4, r.* FROM moved, unnest($14::text[], $15::bytea[]) r
		), queued AS (
			INSERT INTO tarn_events (webhook, kind, ref, at, author, old_head, new_head)
			SELECT w.id, e.kind, moved.name, $4, $8, e.parent, e.id
			FROM moved, tarn_webhooks w, (
				SELECT c.*, CASE WHEN id = ANY ($16::bytea[]) THEN 'merge' ELSE 'commit' END AS kind
				FROM unnest($9::bytea[], $10::bytea[]) WITH ORDINALITY c (id, parent, n)
				UNION ALL SELECT $3, $7, 1, 'reset' WHERE $6 = 'reset') e
			WHERE moved.key LIKE w.keys_like AND e.kind = ANY (w.kinds)
			ORDER BY e.n
		)
		SELECT version, epoch FROM moved`,
		ref.Key, ref.Version, move.Head, move.At, move.NewEpoch, move.Action, move.From.Head, move.Author,
		ids, parents, commits, hashes, nodes, keys, receipts, move.Merges, move.Requests).Scan(&ref.Version, &ref.Epoch)
	if errors.Is(err, pgx.ErrNoRows) {
		return Ref{}, ErrRefMoved
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.ConstraintName == "tarn_receipts_pkey" {
		return Ref{}, ErrReceiptExists
	}
	return ref, failure(err)
}

// ResolveMove decides the fate of a move that got no reply, and reports whether its head was stored. It
// first spends the version that the move expected, which waits for the move if it is under way and
// stops it for good if it has yet to arrive.
func (s RefStore) ResolveMove(ctx context.Context, move Move) (landed bool, err error) {
	err = s.write(ctx, func(ctx context.Context) error {
		_, err := s.pool.Exec(ctx, `
			UPDATE tarn_refs SET version = nextval('tarn_ref_versions') WHERE key = $1 AND version = $2`,
			move.From.Key, move.From.Version)
		if err == nil {
			row := s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM tarn_commits WHERE id = $1)`, move.Head)
			err = row.Scan(&landed)
		}
		return failure(err)
	})
	return landed, err
}

// LockedRef is a ref that no one else can change. Its writes take effect when the lock is released.
type LockedRef struct {
	Ref
	tx pgx.Tx
}

// LockRef waits for a ref's row lock and calls fn. It returns ErrNotFound if there is no such ref.
func (s RefStore) LockRef(ctx context.Context, key string, fn func(context.Context, *LockedRef) error) error {
	return s.write(ctx, func(ctx context.Context) error {
		tx, err := s.pool.BeginTx(ctx, pgx.TxOptions{
			BeginQuery: `BEGIN ISOLATION LEVEL READ COMMITTED;
				SET LOCAL idle_in_transaction_session_timeout = '` + lockHoldLimit + `'`,
		})
		if err != nil {
			return failure(err)
		}
		defer func() { _ = tx.Rollback(ctx) }() // does nothing after a commit
		refs, err := collect[Ref](tx.Query(ctx, `SELECT `+refColumns+` FROM tarn_refs WHERE key = $1 FOR UPDATE`, key))
		ref, err := firstRow(refs, failure(err))
		if err != nil {
			return err
		}
		if err := fn(ctx, &LockedRef{Ref: ref, tx: tx}); err != nil {
			return err
		}
		if err := tx.Commit(ctx); err != nil {
			return fmt.Errorf("%w: %w", ErrNoReply, failure(err))
		}
		return nil
	})
}

// Move makes a move, and returns the ref as it will stand.
func (l *LockedRef) Move(ctx context.Context, move Move) (Ref, error) {
	return moveRef(ctx, l.tx, move)
}

// Delete removes the ref and logs where it stood.
func (l *LockedRef) Delete(ctx context.Context, at time.Time, action, author string) error {
	_, err := l.tx.Exec(ctx, `
		WITH deleted AS (DELETE FROM tarn_refs WHERE key = $1 RETURNING *)
		INSERT INTO tarn_ref_log (key, at, version, name, kind, action, old_head, author)
		SELECT key, $2, nextval('tarn_ref_versions'), name, kind, $3, head, $4 FROM deleted`,
		l.Key, at, action, author)
	return failure(err)
}
