// Package bench_test measures the catalog through its protocols. docs/performance.md has the figures.
package bench_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
	"github.com/tarn-catalog/tarn/versioning"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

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
		_, err := server.Catalog.Write(b.Context(), versioning.Revision{}, func(ctx context.Context, w *catalog.Writer) error {
			for i := start; i < min(start+250_000, tables); i++ {
				id := uuid.NewString()
				err := w.Put(ctx, catalog.Entry{
					ID: id, Kind: catalog.Table, Name: catalog.Name{"db", fmt.Sprint("t", i)}, Format: catalog.Iceberg,
					MetadataLocation: fmt.Sprintf("s3://lake/warehouse/db/t%d-%s/metadata/00000-%s.metadata.json", i, id, id),
				})
				if err != nil {
					return err
				}
			}
			return nil
		})
		require.NoError(b, err)
	}
	return server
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
		branch, first := s.newBranch(), rand.IntN(liveTables)
		var changed []string
		for i := range 10 {
			changed = append(changed, liveTable(first+i))
		}
		commit(s.REST(branch), changed...)
		commit(s.main, liveTable(first+10)) // the target moves too
		return func() {
			result, err := s.API.Merge(b.Context(), client.MergeRequest{Source: branch, Target: "main"})
			require.NoError(b, err)
			require.Len(b, result.Changes, 10)
		}
	}},
}

// BenchmarkCatalogSize shows that cost does not follow the number of tables. The two catalogs take
// turns, so that changes in the disk's speed hit both alike.
func BenchmarkCatalogSize(b *testing.B) {
	var catalogs [2]*sized
	for i, tables := range []int{1_000, 1_000_000} {
		server := catalogOf(b, tables)
		catalogs[i] = &sized{Server: server, main: server.REST("main")}
		for j := range 3 * liveTables {
			commit(catalogs[i].main, liveTable(j))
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
