// Package checks tests checks and merge requests from outside, on real Parquet files.
package checks

import (
	"errors"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const (
	secret = "the-hook's-own-secret"
	orders = "sales.orders"
	// patience ends a test that hangs. Nothing that works comes near it.
	patience = 2 * time.Minute
)

func TestMain(m *testing.M) {
	slog.SetLogLoggerLevel(slog.LevelError) // iceberg-go warns of every overwrite
	if err := os.Setenv("TARN_SECRET_HOOK", secret); err != nil {
		panic(err)
	}
	pgtest.Main(m)
}

// lake has sales.orders with the row 1 on main, and a branch etl from there.
type lake struct {
	*stack.Server
	t         *testing.T
	main, etl *stack.Rows
}

const plainColumns = "id long, key string, amount double, at timestamptz"

func start(t *testing.T, checks string) *lake {
	t.Parallel()
	return startWith(t, stack.Config{}, checks, plainColumns)
}

func startWith(t *testing.T, config stack.Config, checks, columns string, properties ...string) *lake {
	config.ReviewPoll = 10 * time.Millisecond
	l := &lake{Server: stack.Start(t, config), t: t}
	if config.Access.Required {
		l.Client = l.WithToken(l.Principal("admin", "admin * *"))
	}
	l.REST("main").CreateNamespace("sales")
	l.main = l.Rows("main", orders).Create(columns, properties...).Append(`{"id":1,"key":"a","amount":1,"part":"x"}`)
	l.etl = l.fork("etl")
	l.apply(checks)
	return l
}

func (l *lake) fork(name string) *stack.Rows {
	l.Branch(name, "main")
	return l.Rows(name, orders)
}

// apply takes one check on each line, in YAML's flow style without the outer braces.
func (l *lake) apply(checks string) {
	l.t.Helper()
	var items []string
	for line := range strings.Lines(strings.TrimSpace(checks)) {
		items = append(items, "{"+strings.TrimSpace(line)+"}")
	}
	_, err := l.API.ApplyChecks(l.t.Context(), client.ChecksFile{YAML: "checks: [" + strings.Join(items, ",\n") + "]"})
	require.NoError(l.t, err)
}

func (l *lake) tryMerge(source string) (client.Result, error) {
	return l.API.Merge(l.t.Context(), client.MergeRequest{Source: source, Target: "main"})
}

func (l *lake) merge(source string) client.Result {
	l.t.Helper()
	result, err := l.tryMerge(source)
	require.NoError(l.t, err)
	require.NotNil(l.t, result.Commit)
	return result
}

// stopped requires that a check stops the merge with some text and leaves main alone. It returns the worst result.
func (l *lake) stopped(source, text string) client.CheckResult {
	l.t.Helper()
	head := l.Head("main").ID
	_, err := l.tryMerge(source)
	require.Equal(l.t, head, l.Head("main").ID)
	return failure(l.t, err, text).Results[0]
}

func failure(t *testing.T, err error, text string) *client.CheckRun {
	t.Helper()
	require.True(t, client.IsCheckFailure(err), "%v", err)
	require.ErrorContains(t, err, text)
	refusal, _ := errors.AsType[*client.Error](err)
	return refusal.Checks
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatal("nothing came")
	}
	return value
}
