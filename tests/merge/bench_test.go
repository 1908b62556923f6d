package merge_test

import (
	"fmt"
	"testing"

	"github.com/apache/iceberg-go/table"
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
