package postgres_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
)

func TestOnlyItsHolderReachesAServersLock(t *testing.T) {
	ctx := t.Context()
	db, err := postgres.Open(ctx, pgtest.NewDatabase(t))
	require.NoError(t, err)
	defer db.Close()
	lock, _, err := db.Locks.Lock(ctx, []postgres.Claim{{Scope: postgres.ServerScope, Mode: postgres.ExclusiveLock}}, postgres.Holder{}, time.Hour)
	require.NoError(t, err)
	dir, err := db.Directories.AddDirectory(ctx, postgres.Directory{Place: "main", TableID: "id", Path: "/path"})
	require.NoError(t, err)

	guessed := postgres.LockID{Number: lock.Number}
	_, err = db.Locks.RenewLock(ctx, guessed, 0)
	require.ErrorIs(t, err, postgres.ErrNotFound)
	require.NoError(t, db.Locks.Unlock(ctx, guessed))
	require.NoError(t, db.Directories.SaveDirectory(ctx, lock, dir, nil))

	require.NoError(t, db.Locks.Unlock(ctx, lock))
	require.ErrorIs(t, db.Directories.SaveDirectory(ctx, lock, dir, nil), postgres.ErrLockLost)
}
