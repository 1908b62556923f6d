// Package postgres holds all of Tarn's SQL and its migrations. It stores bytes and rows without
// knowing what they mean, and imports nothing else of Tarn's.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	defaultConnections = 16
	minConnections     = 2
	minServerVersion   = 14_0000
	connectTimeout     = 5 * time.Second
	readTimeout        = 15 * time.Second
	// writeTimeout outlasts lockHoldLimit, so that a writer survives a frozen holder of its branch.
	writeTimeout = 45 * time.Second
)

var (
	// ErrUnavailable wraps every failure of the database.
	ErrUnavailable = errors.New("the catalog's database is unavailable")
	// ErrNotFound means that no row matched.
	ErrNotFound = errors.New("not found")
	// ErrExists means that the key is taken.
	ErrExists = errors.New("already exists")
)

// DB is a pool of connections to a migrated database, with a store for each concern.
type DB struct {
	*conn
	Refs          RefStore
	Objects       ObjectStore
	Receipts      ReceiptStore
	Locks         LockStore
	Access        AccessStore
	Checks        CheckStore
	MergeRequests MergeRequestStore
	Webhooks      WebhookStore
	Exports       ExportStore
	Directories   DirectoryStore
	SharedFolders SharedFolderStore
	Iceberg       IcebergStore
	Collections   CollectionStore
	Garbage       GarbageStore
	Usage         UsageStore
	Folders       FolderStore
	RunningMerges RunningMergeStore
	Upkeep        UpkeepStore
	Erasures      ErasureStore
}

// conn is the pool, which all stores share.
type conn struct {
	pool *pgxpool.Pool
	// writers leaves half the pool to reads. The holder of a ref's lock reads through the pool, and
	// would wait for ever if writers queued behind it had taken every connection.
	writers chan struct{}
}

// Open connects to the database at url and brings its tables up to date.
func Open(ctx context.Context, url string) (*DB, error) {
	db, err := connect(ctx, url)
	if err != nil {
		return nil, err
	}
	if err := db.migrate(ctx); err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

func connect(ctx context.Context, url string) (*DB, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The parser's own message quotes the URL, and cannot always find the password in a broken one.
		return nil, errors.New("the database URL is not valid: expected postgres://USER:PASSWORD@HOST:PORT/DATABASE")
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultConnections
	}
	config.MaxConns = max(config.MaxConns, minConnections)
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	if !strings.Contains(url, "default_query_exec_mode") {
		config.ConnConfig.DefaultQueryExecMode, err = chooseExecMode(ctx, config.ConnConfig)
		if err != nil {
			return nil, failure(err)
		}
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, failure(err)
	}
	c := &conn{pool: pool, writers: make(chan struct{}, config.MaxConns/2)}
	db := &DB{
		conn: c, Refs: RefStore{c}, Objects: ObjectStore{c}, Receipts: ReceiptStore{c}, Locks: LockStore{c},
		Access: AccessStore{c}, Checks: CheckStore{c}, MergeRequests: MergeRequestStore{c}, Webhooks: WebhookStore{c},
		Exports: ExportStore{c}, Directories: DirectoryStore{c}, SharedFolders: SharedFolderStore{c},
		Iceberg: IcebergStore{c}, Collections: CollectionStore{c}, Garbage: GarbageStore{c}, Folders: FolderStore{c},
		RunningMerges: RunningMergeStore{c}, Upkeep: UpkeepStore{c}, Usage: UsageStore{c}, Erasures: ErasureStore{c},
	}
	if err := db.checkServer(ctx); err != nil {
		pool.Close()
		return nil, err
	}
	return db, nil
}

// chooseExecMode keeps prepared statements unless a pooler is in the way, whose next transaction may run on
// a backend that lacks them. A pooler shows itself by making up the process id of its handshake.
func chooseExecMode(ctx context.Context, config *pgx.ConnConfig) (pgx.QueryExecMode, error) {
	probe, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	defer probe.Close(ctx)
	var backend uint32
	err = probe.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeSimpleProtocol).Scan(&backend)
	if err != nil {
		return 0, err
	}
	if backend != probe.PgConn().PID() {
		// Still one round trip, with binary values, but each query brings its own text.
		return pgx.QueryExecModeCacheDescribe, nil
	}
	return pgx.QueryExecModeCacheStatement, nil
}

// Close waits for the queries in flight and closes the connections.
func (db *DB) Close() { db.pool.Close() }

// Ping reports whether the database answers.
func (db *DB) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	return failure(db.pool.Ping(ctx))
}

// PoolState is how busy the connections are. Waited adds up all waits for one.
type PoolState struct {
	InUse, Limit int32
	Waited       time.Duration
}

// PoolState asks nothing of the database.
func (db *DB) PoolState() PoolState {
	stat := db.pool.Stat()
	return PoolState{stat.AcquiredConns(), stat.MaxConns(), stat.EmptyAcquireWaitTime()}
}

// UnsafeSettings names the server's settings under which a crash can lose an acknowledged commit.
func (db *DB) UnsafeSettings(ctx context.Context) ([]string, error) {
	return queryAll[string](ctx, db, `
		SELECT name FROM pg_settings WHERE name IN ('fsync', 'synchronous_commit') AND setting = 'off'`)
}

func (db *DB) checkServer(ctx context.Context) error {
	var version int
	var encoding string
	err := db.pool.QueryRow(ctx, `
		SELECT current_setting('server_version_num')::int, current_setting('server_encoding')`,
	).Scan(&version, &encoding)
	switch {
	case err != nil:
		return failure(err)
	case version < minServerVersion:
		return fmt.Errorf("the database runs Postgres %d, and Tarn needs 14 or later", version/1_0000)
	case encoding != "UTF8" && encoding != "SQL_ASCII":
		return fmt.Errorf("the database's encoding is %s, which cannot hold every name: create it with ENCODING 'UTF8'",
			encoding)
	}
	return nil
}

// write runs fn within the share of the pool and the time that writers have.
func (c *conn) write(ctx context.Context, fn func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	select {
	case c.writers <- struct{}{}:
		defer func() { <-c.writers }()
		return fn(ctx)
	case <-ctx.Done():
		return failure(ctx.Err())
	}
}

// planEachTime, as the first argument, is for a statement on a large batch of keys. Postgres would keep a plan that it
// made while the table was empty, and scan the grown table for each key until autovacuum next came by.
const planEachTime = pgx.QueryExecModeCacheDescribe

func (c *conn) exec(ctx context.Context, sql string, args ...any) error {
	return c.execOne(ctx, nil, sql, args...)
}

// execOne returns none if a statement touches no row.
func (c *conn) execOne(ctx context.Context, none error, sql string, args ...any) error {
	return c.write(ctx, func(ctx context.Context) error {
		tag, err := c.pool.Exec(ctx, sql, args...)
		if err == nil && tag.RowsAffected() == 0 {
			return none
		}
		return failure(err)
	})
}

func (c *conn) execBatch(ctx context.Context, batch *pgx.Batch) error {
	return c.write(ctx, func(ctx context.Context) error { return failure(c.pool.SendBatch(ctx, batch).Close()) })
}

// store is anything that embeds conn.
type store interface{ connections() *pgxpool.Pool }

func (c *conn) connections() *pgxpool.Pool { return c.pool }

// collect reads each row into the fields of a struct, in their order, or its one column into any other T.
// It takes the results of a query, whose rows report its error too.
func collect[T any](rows pgx.Rows, _ error) ([]T, error) {
	if t := reflect.TypeFor[T](); t.Kind() == reflect.Struct && t != reflect.TypeFor[time.Time]() {
		return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
	}
	return pgx.CollectRows(rows, pgx.RowTo[T])
}

// firstRow returns ErrNotFound if there is none.
func firstRow[T any](all []T, err error) (T, error) {
	if err != nil || len(all) == 0 {
		var none T
		return none, cmp.Or(err, ErrNotFound)
	}
	return all[0], nil
}

func queryAll[T any](ctx context.Context, db store, sql string, args ...any) ([]T, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	all, err := collect[T](db.connections().Query(ctx, sql, args...))
	return all, failure(err)
}

func queryOne[T any](ctx context.Context, db store, sql string, args ...any) (T, error) {
	return firstRow(queryAll[T](ctx, db, sql, args...))
}

// writeOne is queryOne among the writers.
func writeOne[T any](ctx context.Context, c *conn, sql string, args ...any) (T, error) {
	var all []T
	err := c.write(ctx, func(ctx context.Context) (err error) {
		all, err = collect[T](c.pool.Query(ctx, sql, args...))
		return failure(err)
	})
	return firstRow(all, err)
}

// querier is a connection or a transaction.
type querier interface {
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

func failure(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}
