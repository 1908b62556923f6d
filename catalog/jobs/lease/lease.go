// Package lease lets all servers take turns by key, for work that outlasts a transaction.
package lease

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/keylock"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

const (
	// Time is how long a key stays closed to other servers after its holder dies.
	Time    = 15 * time.Second
	renewal = Time / 5
	poll    = 50 * time.Millisecond
)

// ErrLost means that the holder could not renew its lease in time.
var ErrLost = catalog.Errorf(catalog.Unavailable, "the server lost its lock in the database; the next attempt goes on from there")

// Leases is safe for concurrent use.
type Leases struct {
	db    *postgres.DB
	turns keylock.Locks
}

// New returns the leases that are kept in db.
func New(db *postgres.DB) *Leases { return &Leases{db: db} }

// Lease is the right to a key. No one else has a key that starts with it and a slash, or the reverse.
type Lease struct {
	Lock    postgres.LockID
	leases  *Leases
	asked   time.Time
	release func()
}

// Hold runs fn under the lease of a key.
func (l *Leases) Hold(ctx context.Context, key string, fn func(ctx context.Context, lock postgres.LockID) error) error {
	lease, err := l.Take(ctx, key)
	if err != nil {
		return err
	}
	return lease.Run(ctx, fn)
}

// Take waits for a key until ctx ends. The lease must be Run at once.
func (l *Leases) Take(ctx context.Context, key string) (*Lease, error) {
	endTurn, err := l.turns.Take(ctx, key)
	if err != nil {
		return nil, err
	}
	claim := postgres.Claim{Scope: postgres.ServerScope, Path: key + "/", Mode: postgres.ExclusiveLock}
	lease := &Lease{leases: l, asked: time.Now()}
	var granted bool
	if lease.Lock, granted, err = l.db.Lock(ctx, []postgres.Claim{claim}, postgres.Holder{}, Time); err != nil {
		endTurn()
		return nil, err
	}
	lease.release = func() {
		_ = l.db.Unlock(context.WithoutCancel(ctx), lease.Lock) // else it expires
		endTurn()
	}
	for !granted {
		time.Sleep(poll)
		lease.asked = time.Now()
		if granted, err = l.db.RenewLock(ctx, lease.Lock, Time); err != nil {
			if lease.release(); errors.Is(err, postgres.ErrNotFound) {
				err = ErrLost
			}
			return nil, err
		}
	}
	return lease, nil
}

// Run runs fn and gives the lease up. The context of fn ends before the lease can.
func (l *Lease) Run(ctx context.Context, fn func(ctx context.Context, lock postgres.LockID) error) error {
	defer l.release()
	ctx, cancel := context.WithCancelCause(ctx)
	var keeper sync.WaitGroup
	keeper.Go(func() { l.keep(ctx, cancel) })
	defer keeper.Wait()
	defer cancel(nil)
	err := fn(ctx, l.Lock)
	if err != nil && errors.Is(context.Cause(ctx), ErrLost) {
		return ErrLost
	}
	return err
}

// keep renews the lease until ctx ends.
func (l *Lease) keep(ctx context.Context, cancel context.CancelCauseFunc) {
	left := func() time.Duration { return Time - renewal - time.Since(l.asked) }
	expiry := time.AfterFunc(left(), func() { cancel(ErrLost) })
	defer expiry.Stop()
	for ticks := time.Tick(renewal); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		now := time.Now()
		if _, err := l.leases.db.RenewLock(ctx, l.Lock, Time); err == nil {
			l.asked = now
			expiry.Reset(left())
		}
	}
}
