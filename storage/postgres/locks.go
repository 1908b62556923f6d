package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// LockStore keeps the servers' leases, and the locks of metastore clients.
type LockStore struct{ *conn }

// lockTableKey is the advisory lock that every change to tarn_locks takes. It makes the order of ids the
// order in which locks become visible, and keeps an expiry and a renewal from crossing.
const lockTableKey = 0x7461726e_6c6f636b

// ServerScope is the scope of the servers' own locks. No revision, which is a client's scope, has this name.
const ServerScope = " server"

// LockID names a lock. A client can guess the number of a server's, so it takes more to reach one.
type LockID struct {
	Number    int64
	IsServers bool
}

const hasID = `id = $1 AND (scope = '` + ServerScope + `') = $2`

// LockMode says which other locks a lock goes with.
type LockMode int16

// Readers go with readers and with one writer. Nothing goes with an exclusive lock.
const (
	ReadLock LockMode = iota + 1
	WriteLock
	ExclusiveLock
)

// Claim is one thing that a lock covers. Two claims in a scope overlap if one path starts with the other.
type Claim struct {
	Scope, Path string
	Mode        LockMode
}

// Holder says who asked for a lock.
type Holder struct {
	User, Host, Agent string
	// Principal is who was authenticated, if anyone. The rest is what the client says of itself.
	Principal string
}

// ListedLock is one claim of a lock that has not expired.
type ListedLock struct {
	ID int64
	Claim
	Holder
	RenewedAt time.Time
	Granted   bool
}

// isBlocked holds for a row, named mine, that waits. Locks are granted in the order of their ids, so one
// that is granted stays so, and no state needs to be stored.
const isBlocked = `EXISTS (
	SELECT FROM tarn_locks earlier
	WHERE earlier.id < mine.id AND earlier.scope = mine.scope
	  AND (starts_with(earlier.path, mine.path) OR starts_with(mine.path, earlier.path))
	  AND (greatest(earlier.mode, mine.mode) = 3 OR least(earlier.mode, mine.mode) = 2))`

// changeLocks is queryAll in a transaction that first removes the locks that have expired.
func changeLocks[T any](ctx context.Context, s LockStore, sql string, args ...any) ([]T, error) {
	var all []T
	var batch pgx.Batch
	batch.Queue(`SELECT pg_advisory_xact_lock($1)`, int64(lockTableKey))
	batch.Queue(`DELETE FROM tarn_locks WHERE expires_at <= statement_timestamp()`)
	batch.Queue(sql, args...).Query(func(rows pgx.Rows) (err error) {
		all, err = collect[T](rows, nil)
		return err
	})
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	// Not among the writers, whose queue can be too long for a renewal.
	err := s.pool.SendBatch(ctx, &batch).Close()
	return all, failure(err)
}

// Lock queues a lock on all of the claims, which lasts for ttl unless it is renewed.
func (s LockStore) Lock(
	ctx context.Context, claims []Claim, holder Holder, ttl time.Duration,
) (id LockID, granted bool, err error) {
	var scopes, paths []string
	var modes []int16
	for _, claim := range claims {
		scopes, paths, modes = append(scopes, claim.Scope), append(paths, claim.Path), append(modes, int16(claim.Mode))
	}
	type queued struct {
		Number  int64
		Granted bool
	}
	row, err := firstRow(changeLocks[queued](ctx, s, `
		WITH next AS (SELECT nextval('tarn_lock_ids') AS id), added AS (
			INSERT INTO tarn_locks
			SELECT next.id, claim.*, $4, $5, $6, statement_timestamp(), statement_timestamp() + $7, $8
			FROM next, unnest($1::text[], $2::text[], $3::smallint[]) claim
			RETURNING *)
		SELECT id, NOT EXISTS (SELECT FROM added mine WHERE `+isBlocked+`) FROM next`,
		scopes, paths, modes, holder.User, holder.Host, holder.Agent, ttl, holder.Principal))
	return LockID{row.Number, claims[0].Scope == ServerScope}, row.Granted, err
}

// RenewLock makes a lock last for ttl from now. It returns ErrNotFound if the lock is gone.
func (s LockStore) RenewLock(ctx context.Context, id LockID, ttl time.Duration) (granted bool, err error) {
	type renewal struct{ Found, Granted bool }
	row, err := firstRow(changeLocks[renewal](ctx, s, `
		WITH renewed AS (
			UPDATE tarn_locks SET renewed_at = statement_timestamp(), expires_at = statement_timestamp() + $3
			WHERE `+hasID+` RETURNING *)
		SELECT EXISTS (SELECT FROM renewed), NOT EXISTS (SELECT FROM renewed mine WHERE `+isBlocked+`)`,
		id.Number, id.IsServers, ttl))
	if err == nil && !row.Found {
		return false, ErrNotFound
	}
	return row.Granted, err
}

// LockPrincipal returns the principal that asked for a lock, or ErrNotFound.
func (s LockStore) LockPrincipal(ctx context.Context, id LockID) (string, error) {
	return queryOne[string](ctx, s,
		`SELECT principal FROM tarn_locks WHERE `+hasID+` LIMIT 1`, id.Number, id.IsServers)
}

// Unlock releases a lock, or withdraws one that waits. One that is gone is no error.
func (s LockStore) Unlock(ctx context.Context, id LockID) error {
	// The statement returns no rows, so the row type is empty.
	_, err := changeLocks[struct{}](ctx, s, `DELETE FROM tarn_locks WHERE `+hasID, id.Number, id.IsServers)
	return err
}

// Locks returns the claims in a scope whose path starts with prefix, oldest first.
func (s LockStore) Locks(ctx context.Context, scope, prefix string) ([]ListedLock, error) {
	return changeLocks[ListedLock](ctx, s, `
		SELECT id, scope, path, mode, holder, host, agent, principal, renewed_at,
		       NOT EXISTS (SELECT FROM tarn_locks mine WHERE mine.id = listed.id AND `+isBlocked+`)
		FROM tarn_locks listed WHERE scope = $1 AND starts_with(path, $2) ORDER BY id, path`, scope, prefix)
}
