// Package lease gives a key to one holder at a time among all servers, for work that outlasts a transaction. It may
// import catalog, jobs and storage.
package lease

import (
	"context"
	"errors"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/keylock"
	"github.com/tarn-catalog/tarn/catalog/jobs"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

const (
	// Time is how long a key stays closed to other servers after its holder dies.
	Time    = 15 * time.Second
	renewal = Time / 5
	poll    = 50 * time.Millisecond
)

// ErrLost means that the holder could not renew its lease in time.
var ErrLost = catalog.Errorf(catalog.Unavailable,
	"the server lost its lock in the database; the next attempt goes on from there")

// Leases is safe for concurrent use.
type Leases struct {
	db    Store
	local keylock.Locks
}

// New returns the leases that are kept in db.
func New(db Store) *Leases { return &Leases{db: db} }

// Lease is the right to a key. No one else has a key that starts with it and a slash, or the reverse.
type Lease struct {
	// Release gives up a lease that is not going to be Run.
	Release func()
	lock    postgres.LockID
	db      Store
	asked   time.Time
}

// Hold runs fn under the lease of a key.
func (l *Leases) Hold(ctx context.Context, key string, fn func(ctx context.Context, lock postgres.LockID) error) error {
	lease, err := l.Take(ctx, key)
	if err != nil {
		return err
	}
	return lease.Run(ctx, fn)
}

// Take waits for a key until ctx ends. The lease must be Run at once, or released.
func (l *Leases) Take(ctx context.Context, key string) (*Lease, error) {
	unlockLocal, err := l.local.Take(ctx, key)
	if err != nil {
		return nil, err
	}
	lease, granted, err := l.ask(ctx, key, unlockLocal)
	for !granted && err == nil {
		time.Sleep(poll)
		lease.asked = time.Now()
		granted, err = l.db.RenewLock(ctx, lease.lock, Time)
		if err != nil {
			lease.Release()
		}
	}
	if errors.Is(err, postgres.ErrNotFound) {
		err = ErrLost
	}
	if err != nil {
		return nil, err
	}
	return lease, nil
}

// Try is Take without the wait. It returns nil if another has the key.
func (l *Leases) Try(ctx context.Context, key string) (*Lease, error) {
	lease, granted, err := l.ask(ctx, key, func() {})
	if err == nil && !granted {
		lease.Release()
		return nil, nil
	}
	return lease, err
}

// ask joins the queue for a key.
func (l *Leases) ask(ctx context.Context, key string, unlockLocal func()) (_ *Lease, granted bool, err error) {
	claim := postgres.Claim{Scope: postgres.ServerScope, Path: key + "/", Mode: postgres.ExclusiveLock}
	lease := &Lease{db: l.db, asked: time.Now()}
	lease.lock, granted, err = l.db.Lock(ctx, []postgres.Claim{claim}, postgres.Holder{}, Time)
	if err != nil {
		unlockLocal()
		return nil, false, err
	}
	lease.Release = func() {
		_ = l.db.Unlock(context.WithoutCancel(ctx), lease.lock) // else it expires
		unlockLocal()
	}
	return lease, granted, nil
}

// Run runs fn and gives the lease up. The context of fn ends before the lease can.
func (l *Lease) Run(ctx context.Context, fn func(ctx context.Context, lock postgres.LockID) error) error {
	defer l.Release()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	expiry := time.AfterFunc(l.timeLeft(), func() { cancel(ErrLost) })
	defer expiry.Stop()
	stop := jobs.Heartbeat(ctx, renewal, func(ctx context.Context) {
		now := time.Now()
		if _, err := l.db.RenewLock(ctx, l.lock, Time); err == nil {
			l.asked = now
			expiry.Reset(l.timeLeft())
		}
	})
	defer stop()
	err := fn(ctx, l.lock)
	if err != nil && errors.Is(context.Cause(ctx), ErrLost) {
		return ErrLost
	}
	return err
}

func (l *Lease) timeLeft() time.Duration { return Time - renewal - time.Since(l.asked) }

// Store is what the package needs of the database.
type Store interface {
	Lock(context.Context, []postgres.Claim, postgres.Holder, time.Duration) (postgres.LockID, bool, error)
	RenewLock(ctx context.Context, id postgres.LockID, ttl time.Duration) (granted bool, err error)
	Unlock(ctx context.Context, id postgres.LockID) error
}
