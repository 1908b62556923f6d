// Package bench_test measures the catalog through its protocols. docs/performance.md has the figures.
package bench_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
	"github.com/tarn-catalog/tarn/versioning"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var million = flag.Int("million", 1_000_000, "the size of the larger catalog, for a trial")

// liveTables are those that get commits. The others are only entries, with no file behind them.
const liveTables = 200

func liveTable(i int) string { return fmt.Sprint("db.live", i%liveTables) }

func catalogOf(b *testing.B, tables int) *stack.Server {
	server := stack.New(b)
	main := server.REST("main")
	main.CreateNamespace("db")
	for i := range liveTables {
		main.CreateTable(liveTable(i), "write.metadata.previous-versions-max", "1")
	}
	for start := liveTables; start < tables; start += 250_000 {
		_, err := server.Catalog.Write(server.Context(), catalog.Server, versioning.Revision{}, func(ctx context.Context, w *catalog.Writer) error {
			for i := start; i < min(start+250_000, tables); i++ {
				if err := w.Put(ctx, bareEntry(uuid.NewString(), i)); err != nil {
					return err
				}
			}
			return nil
		})
		require.NoError(b, err)
	}
	return server
}

// bareEntry has a new location each time.
func bareEntry(id string, i int) catalog.Entry {
	return catalog.Entry{
		ID: id, Kind: catalog.Table, Name: catalog.Name{"db", fmt.Sprint("t", i)}, Format: "iceberg",
		MetadataLocation: fmt.Sprintf("s3://lake/warehouse/db/t%d-%s/metadata/00000-%s.metadata.json", i, id, uuid.NewString()),
	}
}

// historyOf returns a small catalog whose main has had that many more commits, each to one table.
func historyOf(b *testing.B, commits int) *stack.Server {
	server := catalogOf(b, liveTables)
	lengthen(b, server, commits)
	return server
}

func lengthen(b *testing.B, server *stack.Server, commits int) {
	const writers = 100
	before := historyLength(b, server)
	var left atomic.Int64
	left.Store(int64(commits))
	group, ctx := errgroup.WithContext(server.Context())
	for i := range writers {
		id := uuid.NewString()
		group.Go(func() (err error) {
			for err == nil && left.Add(-1) >= 0 {
				_, err = server.Catalog.Write(ctx, catalog.Server, versioning.Revision{}, func(ctx context.Context, w *catalog.Writer) error {
					return w.Put(ctx, bareEntry(id, -1-i))
				})
			}
			return err
		})
	}
	require.NoError(b, group.Wait())
	require.Equal(b, before+commits, historyLength(b, server))
}

func historyLength(b *testing.B, server *stack.Server) (commits int) {
	for _, err := range server.API.Log(b.Context(), client.LogQuery{PageSize: 1000}) {
		require.NoError(b, err)
		commits++
	}
	return commits
}

func commit(rest *stack.REST, tables ...string) {
	var commits []stack.Commit
	for _, table := range tables {
		commits = append(commits, stack.Commit{Updates: []stack.Object{stack.SetProperties("run", uuid.NewString())}}.To(table))
	}
	rest.Do(http.MethodPost, "/transactions/commit", stack.Transaction(commits...)).OK()
}

// sized is a warm catalog of some size.
type sized struct {
	*stack.Server
	main     *stack.REST
	branches int
}

func (s *sized) newBranch() string {
	s.branches++
	name := fmt.Sprint("b", s.branches)
	s.Branch(name, "main")
	return name
}

// Each operation does what it needs first, and returns the part to measure.
var operations = []struct {
	name    string
	prepare func(*testing.B, *sized) func()
}{
	{"branch", func(_ *testing.B, s *sized) func() { return func() { s.newBranch() } }},
	{"commit", func(_ *testing.B, s *sized) func() {
		return func() { commit(s.main, liveTable(rand.IntN(liveTables))) }
	}},
	{"merge10", func(b *testing.B, s *sized) func() {
		branch := s.diverge()
		return func() {
			result, err := s.API.Merge(b.Context(), client.MergeRequest{Source: branch, Target: "main"})
			require.NoError(b, err)
			require.Len(b, result.Changes, 10)
		}
	}},
	{"diff10", func(b *testing.B, s *sized) func() {
		query := client.DiffQuery{From: "main", To: s.diverge(), MergeBase: true}
		return func() { require.Len(b, stack.Collect(b, s.API.Diff(b.Context(), query)), 10) }
	}},
}

// diverge returns a new branch that has changed 10 tables, while main has changed another.
func (s *sized) diverge() string {
	branch, first := s.newBranch(), rand.IntN(liveTables)
	var changed []string
	for i := range 10 {
		changed = append(changed, liveTable(first+i))
	}
	commit(s.REST(branch), changed...)
	commit(s.main, liveTable(first+10))
	return branch
}

// BenchmarkCatalogSize shows that cost does not follow the number of tables.
func BenchmarkCatalogSize(b *testing.B) { compareCatalogs(b, catalogOf) }

// BenchmarkHistorySize shows that cost does not follow the number of commits.
func BenchmarkHistorySize(b *testing.B) { compareCatalogs(b, historyOf) }

// compareCatalogs has the two catalogs take turns, so that changes in the disk's speed hit both alike.
func compareCatalogs(b *testing.B, build func(b *testing.B, size int) *stack.Server) {
	var catalogs [2]*sized
	for i, size := range []int{1_000, *million} {
		server := build(b, size)
		catalogs[i] = &sized{Server: server, main: server.REST("main")}
	}
	for _, s := range catalogs {
		for i := range liveTables {
			commit(s.main, liveTable(i))
		}
	}
	for _, operation := range operations {
		b.Run(operation.name, func(b *testing.B) { compare(b, catalogs, operation.prepare) })
	}
}

// compare times an operation on something of a thousand and of a million, in turns.
func compare[T any](b *testing.B, subjects [2]T, prepare func(*testing.B, T) func()) {
	var spent [2]time.Duration
	for b.Loop() {
		for i, subject := range subjects {
			run := prepare(b, subject)
			start := time.Now()
			run()
			spent[i] += time.Since(start)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(spent[0].Seconds()*1000/float64(b.N), "ms/thousand")
	b.ReportMetric(spent[1].Seconds()*1000/float64(b.N), "ms/million")
	b.ReportMetric(float64(spent[1])/float64(spent[0]), "ratio")
}
