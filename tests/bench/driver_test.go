package bench_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/bench/driver"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func trial(t *testing.T) driver.Options {
	return driver.Options{
		Clients: 4, Rounds: 1, Round: 50 * time.Millisecond, WarmUp: 50 * time.Millisecond,
		Tables: 10, HiveTables: 5, Snapshots: 10, Partitions: 100, Namespace: "bench", FloorDir: t.TempDir(),
	}
}

func TestDriverRunsEveryWorkload(t *testing.T) {
	server := stack.New(t)
	target := driver.Target{
		REST:   []string{server.URL + "/iceberg", server.Another().URL + "/iceberg"},
		Thrift: "thrift://" + server.ListenThrift("main"),
	}
	for _, workload := range []string{driver.Load, driver.Commit, driver.History, driver.GetTable, driver.Partitions} {
		results, err := driver.Run(t.Context(), workload, target, trial(t))
		require.NoError(t, err)
		for _, result := range results {
			require.NoError(t, result.Err, workload)
			require.Positive(t, result.PerSecond, workload)
		}
	}

	more := trial(t)
	more.Reuse, more.HiveTables, more.Partitions = true, more.HiveTables+1, more.Partitions+1
	for _, workload := range []string{driver.GetTable, driver.Partitions} {
		_, err := driver.Run(t.Context(), workload, target, more)
		require.ErrorContains(t, err, "unexpected reply")
	}
}

func TestDriverCountsACommitThatDidNothingAsAnError(t *testing.T) {
	server := stack.Start(t, stack.Config{Wrap: func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.Contains(r.URL.Path, "/tables/") {
				r.Method = http.MethodGet
			}
			next.ServeHTTP(w, r)
		})
	}})
	results, err := driver.Run(t.Context(), driver.Commit, driver.Target{REST: []string{server.URL + "/iceberg"}}, trial(t))
	require.NoError(t, err)
	require.Zero(t, results[0].PerSecond)
	require.ErrorContains(t, results[0].Err, "the current one is")
}
