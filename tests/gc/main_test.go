// Package gc tests retention, collection, erasure and verification from outside, on real files and a fake clock.
package gc

import (
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const (
	day     = 24 * time.Hour
	orders  = "sales.orders"
	columns = "id long, key string"
)

func TestMain(m *testing.M) {
	slog.SetLogLoggerLevel(slog.LevelError) // iceberg-go warns of every overwrite
	pgtest.Main(m)
}

// lake has sales.orders with the row 1 on main.
type lake struct {
	*stack.Server
	t     testing.TB
	ahead atomic.Int64
	main  *stack.Rows
}

func start(t *testing.T, properties ...string) *lake {
	t.Parallel()
	return startWith(t, stack.Config{}, properties...)
}

func startWith(t testing.TB, config stack.Config, properties ...string) *lake {
	l := &lake{t: t}
	config.Now = func() time.Time { return time.Now().Add(time.Duration(l.ahead.Load())) }
	l.Server = stack.Start(t, config)
	l.REST("main").CreateNamespace("sales")
	l.main = l.Rows("main", orders).Create(columns, properties...).Append(`{"id":1}`)
	return l
}

func (l *lake) wait(time time.Duration) { l.ahead.Add(int64(time)) }

func (l *lake) fork(name string) *stack.Rows {
	l.Branch(name, "main")
	return l.Rows(name, orders)
}

func (l *lake) try(request client.CollectRequest) client.Collection {
	l.t.Helper()
	collection, err := l.API.Collect(l.t.Context(), request)
	require.NoError(l.t, err)
	return collection
}

func (l *lake) collect() client.Collection {
	l.t.Helper()
	collection := l.try(client.CollectRequest{Confirm: true})
	require.Equal(l.t, client.CollectionDone, collection.State, collection.Error)
	return collection
}

// age lets all history that there is expire, and its files be deleted. It takes two retentions, because the
// commit that expires a table's snapshots has a predecessor that names them.
func (l *lake) age() {
	l.t.Helper()
	for _, pause := range []time.Duration{31 * day, 31 * day, 4 * day} {
		l.wait(pause)
		l.collect()
	}
	l.isWhole()
}

func (l *lake) isWhole() {
	l.t.Helper()
	verdict, err := l.API.Verify(l.t.Context(), "")
	require.NoError(l.t, err)
	require.Empty(l.t, verdict.Problems)
}

func (l *lake) filesWith(text string) []string {
	return slices.DeleteFunc(l.Files(), func(path string) bool { return !strings.Contains(path, text) })
}

func (l *lake) delete(kind client.RefKind, name string) {
	l.t.Helper()
	_, err := l.API.DeleteRef(l.t.Context(), kind, name)
	require.NoError(l.t, err)
}

func (l *lake) merge(source, target string) {
	l.t.Helper()
	_, err := l.API.Merge(l.t.Context(), client.MergeRequest{Source: source, Target: target})
	require.NoError(l.t, err)
}

func (l *lake) retain(refs string, keep time.Duration) {
	l.t.Helper()
	_, err := l.API.Retain(l.t.Context(), client.Retention{Refs: refs, Seconds: int64(keep.Seconds())})
	require.NoError(l.t, err)
}

// execute changes the server's database behind its back.
func (l *lake) execute(statement string) {
	l.t.Helper()
	l.executeOn(l.Config.DatabaseURL, statement)
}

func (l *lake) executeOn(url, statement string) {
	l.t.Helper()
	db, err := pgx.Connect(l.t.Context(), url)
	require.NoError(l.t, err)
	defer db.Close(l.t.Context())
	_, err = db.Exec(l.t.Context(), statement)
	require.NoError(l.t, err)
}

// plant writes a file that no table names, and returns its path.
func (l *lake) plant(location string) string {
	require.NoError(l.t, stack.WriteFile(location, []byte("stray")))
	return stack.LocalPath(location)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
