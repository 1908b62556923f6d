package workdir

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

const (
	// leaseTime is how long a directory stays closed to other servers after its holder dies.
	leaseTime = 15 * time.Second
	renewal   = leaseTime / 5
	leasePoll = 50 * time.Millisecond
)

var errLeaseLost = catalog.Errorf(catalog.Unavailable, "the server lost its lock on a working directory; the next access goes on from there")

// withLease runs fn while no one else, on any server, holds the key. Its context ends before the lease can.
func (m *Manager) withLease(ctx context.Context, key string, fn func(ctx context.Context, lock postgres.LockID) error) error {
	release, err := m.turns.Take(ctx, key)
	if err != nil {
		return err
	}
	defer release()
	claim := postgres.Claim{Scope: postgres.ServerScope, Path: key + "/", Mode: postgres.ExclusiveLock}
	asked := time.Now()
	lock, granted, err := m.db.Lock(ctx, []postgres.Claim{claim}, postgres.Holder{}, leaseTime)
	if err != nil {
		return err
	}
	defer func() { _ = m.db.Unlock(context.WithoutCancel(ctx), lock) }() // else it expires
	for !granted {
		time.Sleep(leasePoll)
		asked = time.Now()
		if granted, err = m.db.RenewLock(ctx, lock, leaseTime); errors.Is(err, postgres.ErrNotFound) {
			return errLeaseLost
		} else if err != nil {
			return err
		}
	}

	ctx, cancel := context.WithCancelCause(ctx)
	var keeper sync.WaitGroup
	keeper.Go(func() { m.keep(ctx, lock, asked, cancel) })
	defer keeper.Wait()
	defer cancel(nil)
	if err = fn(ctx, lock); err != nil && errors.Is(context.Cause(ctx), errLeaseLost) {
		return errLeaseLost
	}
	return err
}

// keep renews a lease that was last asked for at a time, until ctx ends.
func (m *Manager) keep(ctx context.Context, lock postgres.LockID, asked time.Time, cancel context.CancelCauseFunc) {
	left := func() time.Duration { return leaseTime - renewal - time.Since(asked) }
	expiry := time.AfterFunc(left(), func() { cancel(errLeaseLost) })
	defer expiry.Stop()
	for ticks := time.Tick(renewal); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		now := time.Now()
		if _, err := m.db.RenewLock(ctx, lock, leaseTime); err == nil {
			asked = now
			expiry.Reset(left())
		}
	}
}
