// Package upkeep_test compacts tables that iceberg-go has written, and reads them back with it.
package upkeep_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// lake is a server with the namespace db, on a clock that a test advances.
type lake struct {
	*stack.Server
	t     *testing.T
	ahead atomic.Int64
}

func start(t *testing.T) *lake {
	t.Parallel()
	l := &lake{t: t}
	l.Server = stack.Start(t, stack.Config{Now: func() time.Time { return time.Now().Add(time.Duration(l.ahead.Load())) }})
	l.REST("main").CreateNamespace("db")
	return l
}

// round lets some time pass, and then has the server look for tables to compact.
func (l *lake) round(after time.Duration) {
	l.ahead.Add(int64(after))
	require.NoError(l.t, l.Upkeep.Round(l.Context()))
}

// fill appends a file for each id from first to last.
func fill(rows *stack.Rows, first, last int) *stack.Rows {
	for id := first; id <= last; id++ {
		rows.Append(fmt.Sprintf(`{"id":%d}`, id))
	}
	return rows
}

// fillAtOnce is fill in one commit.
func (l *lake) fillAtOnce(rows *stack.Rows, first, last int) *stack.Rows {
	require.NoError(l.t, rows.TryAppendEach(objects(first, last)...))
	return rows
}

func objects(first, last int) (rows []string) {
	for id := first; id <= last; id++ {
		rows = append(rows, fmt.Sprintf(`{"id":%d}`, id))
	}
	return rows
}

func (l *lake) compact(branch, table string) client.Compaction {
	l.t.Helper()
	done, err := l.API.Compact(l.Context(), client.CompactRequest{Table: table, Branch: branch})
	require.NoError(l.t, err)
	return done
}

func (l *lake) dataFiles(rows *stack.Rows) (files []iceberg.DataFile) {
	l.t.Helper()
	tasks, err := rows.Load().Scan().PlanFiles(l.Context())
	require.NoError(l.t, err)
	for _, task := range tasks {
		files = append(files, task.File)
	}
	return files
}

func (l *lake) compactions(branch string) (count int) {
	for _, commit := range stack.Collect(l.t, l.API.Log(l.Context(), client.LogQuery{Revision: branch})) {
		if strings.HasPrefix(commit.Message, "Compact ") {
			count++
		}
	}
	return count
}

// status is what a table's health says of its compaction on main.
func (l *lake) status(table string) string {
	l.t.Helper()
	described, err := l.API.Table(l.Context(), "main", table)
	require.NoError(l.t, err)
	return described.Health.Compaction
}
