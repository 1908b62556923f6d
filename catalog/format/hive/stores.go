package hive

import (
	"context"
	"time"

	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Stores are what the package needs of the database.
type Stores struct {
	LockStore
	SharedWriteStore
}

// Package postgres describes the methods.
type (
	LockStore interface {
		Lock(context.Context, []postgres.Claim, postgres.Holder, time.Duration) (postgres.LockID, bool, error)
		RenewLock(ctx context.Context, id postgres.LockID, ttl time.Duration) (granted bool, err error)
		LockPrincipal(ctx context.Context, id postgres.LockID) (string, error)
		Unlock(ctx context.Context, id postgres.LockID) error
		Locks(ctx context.Context, scope, prefix string) (locks []postgres.ListedLock, err error)
	}
	SharedWriteStore interface {
		PutSharedWrites(ctx context.Context, tableID string, at time.Time, writes []postgres.SharedWrite) error
		HadFilesAfter(ctx context.Context, tableID, folder string, after time.Time) (bool, error)
		TablesWithSharedWrites(ctx context.Context, after time.Time) ([]string, error)
		SharedWrites(ctx context.Context, tableID string, after time.Time, limit int) ([]postgres.SharedWrite, error)
	}
)
