package hive

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Locks only let clients take turns, which spares them retries. No write depends on one.

const (
	maxClaims    = 1000
	maxLockField = 2000
	// pathEnd follows each name in a claim's path, so that a prefix is a whole database or table.
	pathEnd = "\x01"
)

// LockMode says which other locks a lock goes with.
type LockMode = postgres.LockMode

// Readers go with readers and with one writer. Nothing goes with an exclusive lock.
const (
	ReadLock      = postgres.ReadLock
	WriteLock     = postgres.WriteLock
	ExclusiveLock = postgres.ExclusiveLock
)

// Holder says who asks for a lock.
type Holder = postgres.Holder

// Claim covers a database, or a table in it, or a partition of that. None of them need exist.
type Claim struct {
	Address
	Partition string
	Mode      LockMode
}

// HeldClaim is a claim of a lock that is granted or waits.
type HeldClaim struct {
	Claim
	Holder
	Lock      int64
	Granted   bool
	RenewedAt time.Time
}

func checkLockText(texts ...string) error {
	for _, text := range texts {
		if len(text) > maxLockField || strings.ContainsAny(text, "\x00"+pathEnd) {
			return catalog.Invalidf("invalid lock: %.100q is over %d bytes long, or holds a control character",
				text, maxLockField)
		}
	}
	return nil
}

func (s Locks) stored(ctx context.Context, caller catalog.Caller, claim Claim) (postgres.Claim, error) {
	open := s.open
	if claim.Name == "" {
		open = s.openDatabase
	}
	t, err := open(ctx, caller, claim.Address)
	if err == nil && claim.Mode != ReadLock && !caller.IsAdmin() { // such a lock holds others up
		_, err = s.writable(ctx, caller, open, claim.Address)
	}
	if err != nil {
		return postgres.Claim{}, err
	}
	stored := postgres.Claim{Scope: strings.ToLower(t.revision.String()), Path: t.name.Key(), Mode: claim.Mode}
	if claim.Partition != "" && claim.Name != "" {
		stored.Path += claim.Partition + "/"
	} else if claim.Name == "" && claim.Mode == ReadLock {
		stored.Path += pathEnd // Hive holds one while it locks tables, so it must not cover them
	}
	return stored, checkLockText(claim.Partition)
}

// Lock queues a lock on all of the claims, each on its own branch. Locks are granted in order.
func (s Locks) Lock(
	ctx context.Context, caller catalog.Caller, claims []Claim, holder Holder,
) (id int64, granted bool, err error) {
	if len(claims) == 0 || len(claims) > maxClaims {
		return 0, false, catalog.Invalidf("invalid lock: it has %d components, and must have 1 to %d",
			len(claims), maxClaims)
	}
	if err := checkLockText(holder.User, holder.Host, holder.Agent); err != nil {
		return 0, false, err
	}
	stored := make([]postgres.Claim, len(claims))
	for i, claim := range claims {
		stored[i], err = s.stored(ctx, caller, claim)
		if err != nil {
			return 0, false, err
		}
	}
	if principal := caller.Principal; principal != nil {
		holder.Principal = principal.Name
	}
	lock, granted, err := s.db.Lock(ctx, stored, holder, s.timeout)
	return lock.Number, granted, err
}

// checkOwnLock refuses anyone but an admin the lock of another principal. It returns postgres.ErrNotFound for one that
// is not there, whose number may be the next to be given out.
func (s Locks) checkOwnLock(ctx context.Context, caller catalog.Caller, lock postgres.LockID) error {
	if caller.IsAdmin() {
		return nil
	}
	owner, err := s.db.LockPrincipal(ctx, lock)
	if err != nil {
		return err
	}
	if caller.Principal == nil || caller.Principal.Name != owner {
		return catalog.Errorf(catalog.Forbidden,
			"the lock %d is another principal's: wait for it to end, or have an admin release it", lock.Number)
	}
	return nil
}

// Renew keeps a lock from expiring, and reports whether it is granted.
func (s Locks) Renew(ctx context.Context, caller catalog.Caller, id int64) (granted bool, err error) {
	lock := postgres.LockID{Number: id}
	err = s.checkOwnLock(ctx, caller, lock)
	if err == nil {
		granted, err = s.db.RenewLock(ctx, lock, s.timeout)
	}
	if errors.Is(err, postgres.ErrNotFound) {
		err = catalog.Errorf(catalog.NoSuchLock,
			"No such lock %d: it was released, or expired after %s without a heartbeat", id, s.timeout)
	}
	return granted, err
}

// Unlock releases a lock. One that is gone is no error.
func (s Locks) Unlock(ctx context.Context, caller catalog.Caller, id int64) error {
	lock := postgres.LockID{Number: id}
	switch err := s.checkOwnLock(ctx, caller, lock); {
	case errors.Is(err, postgres.ErrNotFound):
		return nil
	case err != nil:
		return err
	}
	return s.db.Unlock(ctx, lock)
}

// List returns the claims within one, or those on a whole revision if it names no database.
func (s Locks) List(ctx context.Context, caller catalog.Caller, within Claim) (claims []HeldClaim, err error) {
	stored := postgres.Claim{Scope: strings.ToLower(within.Revision.String())}
	seesTables := true
	within.Mode = ReadLock
	if within.Database == "" {
		if err := caller.RequireAdmin("list the locks of every database"); err != nil {
			return nil, err
		}
	} else {
		stored, err = s.stored(ctx, caller, within)
		if err != nil {
			return nil, err
		}
		if within.Name == "" { // a database's own read lock covers none of its tables
			stored.Path = strings.TrimSuffix(stored.Path, pathEnd)
		}
		// A database is also known to those who may read only a namespace within it.
		database, err := s.openDatabase(ctx, caller, within.Address)
		if err != nil {
			return nil, err
		}
		seesTables = database.reader.CanRead(catalog.Table, database.name.Child(""))
	}
	locks, err := s.db.Locks(ctx, stored.Scope, stored.Path)
	for _, lock := range locks {
		parts := strings.Split(lock.Path+pathEnd, pathEnd)
		if parts[1] != "" && !seesTables {
			continue
		}
		at := Address{Database: cmp.Or(within.Database, parts[0]), Name: parts[1]}
		claim := Claim{at, strings.TrimSuffix(parts[2], "/"), lock.Mode}
		claims = append(claims, HeldClaim{claim, lock.Holder, lock.ID, lock.Granted, lock.RenewedAt})
	}
	return claims, err
}
