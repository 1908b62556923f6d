package postgres

import (
	"errors"
	"net"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestServersThatStartTogetherMigrateOnce(t *testing.T) {
	url := pgtest.NewDatabase(t)
	var group errgroup.Group
	for range 6 {
		group.Go(func() error {
			db, err := Open(t.Context(), url)
			if err == nil {
				db.Close()
			}
			return err
		})
	}
	require.NoError(t, group.Wait())
}

func TestANewerDatabaseIsRefused(t *testing.T) {
	url := pgtest.NewDatabase(t)
	db, err := Open(t.Context(), url)
	require.NoError(t, err)
	defer db.Close()
	unsafe, err := db.UnsafeSettings(t.Context())
	require.NoError(t, err)
	require.Empty(t, unsafe)
	_, err = db.pool.Exec(t.Context(), `INSERT INTO tarn_migrations (version_id, is_applied) VALUES (999, true)`)
	require.NoError(t, err)
	_, err = Open(t.Context(), url)
	require.ErrorContains(t, err, "newer release of Tarn")
}

func TestADirectConnectionKeepsPreparedStatements(t *testing.T) {
	db, err := Open(t.Context(), pgtest.NewDatabase(t))
	require.NoError(t, err)
	defer db.Close()
	var prepared int
	require.NoError(t, db.pool.QueryRow(t.Context(), `SELECT count(*) FROM pg_prepared_statements WHERE name <> ''`).Scan(&prepared))
	require.Positive(t, prepared)
}

func TestErrorsKeepThePasswordSecret(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	_, err = Open(t.Context(), "postgres://tarn:s3cret@"+listener.Addr().String()+"/tarn")
	require.ErrorIs(t, err, ErrUnavailable)
	require.NotContains(t, err.Error(), "s3cret")
	_, err = Open(t.Context(), "postgres://tarn:s3cret%zz@127.0.0.1:port/tarn")
	require.ErrorContains(t, err, "not valid")
	require.NotContains(t, err.Error(), "s3cret")
}

func TestNoPlanIsKeptForBatchesOfFiles(t *testing.T) {
	ctx, keys := t.Context(), [][]byte{{1}}
	db, err := Open(ctx, pgtest.NewDatabase(t))
	require.NoError(t, err)
	defer db.Close()
	_, knownErr := db.Garbage.KnownGarbage(ctx, keys)
	_, allErr := db.Garbage.AllGarbage(ctx, keys[0], 1)
	_, filesErr := db.Directories.DirectoryFiles(ctx, 1, []string{"day=1/"})
	require.NoError(t, errors.Join(knownErr, allErr, filesErr, db.Garbage.DeleteGarbage(ctx, keys)))
	require.ErrorIs(t, db.Directories.SaveDirectory(ctx, LockID{}, Directory{}, nil), ErrLockLost)
	conns := db.pool.AcquireAllIdle(ctx)
	require.NotEmpty(t, conns)
	var kept []string
	for _, conn := range conns {
		rows, _ := conn.Query(ctx, `SELECT statement FROM pg_prepared_statements WHERE statement ~ $1`, "tarn_garbage|tarn_directory_files")
		statements, queryErr := pgx.CollectRows(rows, pgx.RowTo[string])
		kept, err = append(kept, statements...), errors.Join(err, queryErr)
		conn.Release()
	}
	require.NoError(t, err)
	require.Empty(t, kept)
}
