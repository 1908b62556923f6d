package merge_test

import (
	"fmt"
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// BenchmarkMergeOneAppend merges an append into a table of 100 manifests that the target appended to
// as well, through the API. The cost should not follow the number of files in them.
func BenchmarkMergeOneAppend(b *testing.B) {
	const manifests = 100
	for _, files := range []int{100, 100_000} {
		server := stack.New(b)
		server.REST("main").CreateNamespace("db")
		main := open(b, server, "main", table.Identifier{"db", "t"})
		main.create(shape{version: 2})
		for i := range manifests {
			require.NoError(b, main.fastAppend(files/manifests, i))
		}
		require.NoError(b, main.fork("dev").fastAppend(1, 200))
		require.NoError(b, main.fastAppend(1, 201))
		targets := 0
		b.Run(fmt.Sprint("files=", files), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				targets++
				target := fmt.Sprint("target", targets)
				server.Branch(target, "main")
				b.StartTimer()
				result, err := server.API.Merge(b.Context(), client.MergeRequest{Source: "dev", Target: target})
				require.NoError(b, err)
				require.Len(b, result.Changes, 1)
			}
		})
	}
}

func newBenchTable(b *testing.B) (main, dev *branch) {
	b.Helper()
	server := stack.New(b)
	server.REST("main").CreateNamespace("db")
	main = open(b, server, "main", table.Identifier{"db", "t"})
	main.create(shape{version: 2, partitioned: true})
	main.inBulk(func(k *bulk) { k.add("append", "main", 0) })
	return main, main.fork("dev")
}

// measureMerge merges into new branches of the target, and returns the last.
func measureMerge(b *testing.B, source, target *branch) (merged *branch) {
	b.Helper()
	b.ReportAllocs()
	for b.Loop() {
		b.StopTimer()
		merged = target.fork("target" + uuid.NewString())
		b.StartTimer()
		result, err := target.server.API.Merge(b.Context(), client.MergeRequest{Source: source.name, Target: merged.name})
		require.NoError(b, err)
		require.Len(b, result.Changes, 1)
	}
	b.ReportMetric(float64(len(merged.manifests())), "manifests")
	return merged
}

// BenchmarkMergeLongHistory merges many snapshots into a target that has moved. Twice as many should cost at most
// twice as much.
func BenchmarkMergeLongHistory(b *testing.B) {
	histories := []struct {
		name string
		// Each size starts with ten appends, and then repeats the operations.
		operations []string
		sizes      []int
	}{
		{"appends", []string{"append"}, []int{1000, 2000, 4000}},
		{"overwrites", []string{"overwrite"}, []int{250, 500, 1000}},
		{"alternating", []string{"append", "overwrite"}, []int{250, 500, 1000}},
	}
	for _, history := range histories {
		for _, size := range history.sizes {
			b.Run(fmt.Sprint(history.name, "=", size), func(b *testing.B) {
				main, dev := newBenchTable(b)
				files := 2
				dev.inBulk(func(k *bulk) {
					for i := range size {
						operation := choose(history.operations, i)
						if i < 10 || operation == "append" {
							operation = "append"
							files++
						}
						k.add(operation, "dev", 2+i)
					}
				})
				main.inBulk(func(k *bulk) { k.add("append", "main", 1) })
				tasks, err := measureMerge(b, dev, main).load().Scan().PlanFiles(b.Context())
				require.NoError(b, err)
				require.Len(b, tasks, files)
			})
		}
	}
}

// BenchmarkMergeAgain measures the first and the hundredth merge of a branch, with an append on each side before
// each merge.
func BenchmarkMergeAgain(b *testing.B) {
	for _, ways := range []int{1, 2} {
		main, dev := newBenchTable(b)
		merge := func(source, target *branch) {
			_, err := main.server.API.Merge(b.Context(), client.MergeRequest{Source: source.name, Target: target.name})
			require.NoError(b, err)
		}
		for round := 1; round <= 100; round++ {
			main.inBulk(func(k *bulk) { k.add("append", "main", 2*round) })
			dev.inBulk(func(k *bulk) { k.add("append", "dev", 2*round+1) })
			if round == 1 || round == 100 {
				b.Run(fmt.Sprintf("ways=%d/merge=%d", ways, round), func(b *testing.B) { measureMerge(b, dev, main) })
			}
			merge(dev, main)
			if ways == 2 {
				dev.inBulk(func(k *bulk) { k.add("append", "dev", -round) }) // or dev would only move forward
				merge(main, dev)
			}
		}
	}
}
