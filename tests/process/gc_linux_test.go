package process

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const appendsPerTable = 20

// BenchmarkCollection collects a catalog whose history and ten branches share their manifests. It deletes a stray
// file for every ten live ones, while a client commits every 10 ms.
func BenchmarkCollection(b *testing.B) {
	for _, count := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) { benchmarkCollection(b, count) })
	}
}

func benchmarkCollection(b *testing.B, count int) {
	dir := b.TempDir()
	s := serve(b, dir)
	s.REST("main").CreateNamespace("db")
	s.REST("main").CreateTable("db.busy")
	var strays []string
	var created, manifests int
	for i := range count / appendsPerTable / filesPerAppend {
		manifests += len(largeTable(b, s, fmt.Sprint("t", i), appendsPerTable, 50, func(location string) {
			require.NoError(b, stack.WriteFile(location, nil))
			if created++; created%10 == 0 {
				strays = append(strays, stack.LocalPath(location)+".failed")
			}
		}))
	}
	for i := range 10 {
		s.Branch(fmt.Sprint("b", i), fmt.Sprint("main~", i))
	}
	require.NoError(b, s.signal(syscall.SIGTERM)) // so that the peak is the collection's
	s = serve(b, dir)

	var waits []time.Duration
	for b.Loop() {
		b.StopTimer()
		for _, path := range strays {
			require.NoError(b, os.WriteFile(path, nil, 0o666))
		}
		b.StartTimer()
		stop := commitMeanwhile(b, s, &waits)
		done, err := s.API.Collect(b.Context(), client.CollectRequest{GraceSeconds: new(int64), Confirm: true})
		stop()
		require.NoError(b, err)
		require.Equal(b, client.CollectionDone, done.State, done.Error)
		require.EqualValues(b, manifests, done.ManifestsRead)
		require.EqualValues(b, len(strays), done.Deleted.Files)
	}
	slices.Sort(waits)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "seconds")
	b.ReportMetric(float64(manifests), "manifests-read")
	b.ReportMetric(float64(len(waits))/b.Elapsed().Seconds(), "commits/s")
	b.ReportMetric(waits[len(waits)*99/100].Seconds()*1000, "commit-p99-ms")
	s.reportPeak(b)
	// In ticks of 10 ms, its own and the kernel's on its behalf.
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.cmd.Process.Pid))
	require.NoError(b, err)
	for field, unit := range map[int]string{13: "user-seconds", 14: "system-seconds"} {
		ticks, err := strconv.ParseFloat(strings.Fields(string(stat))[field], 64)
		require.NoError(b, err)
		b.ReportMetric(ticks/100/float64(b.N), unit)
	}
}

func commitMeanwhile(b *testing.B, s *server, waits *[]time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(b.Context())
	rest := s.REST("main")
	var writer sync.WaitGroup
	writer.Go(func() {
		for ticks := time.Tick(10 * time.Millisecond); ctx.Err() == nil; <-ticks {
			start := time.Now()
			assert.NoError(b, rest.Update("db.busy", stack.SetProperties("at", start.String())).Err())
			*waits = append(*waits, time.Since(start))
		}
	})
	return func() { cancel(); writer.Wait() }
}
