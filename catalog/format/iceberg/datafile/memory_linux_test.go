package datafile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
)

// BenchmarkRewrite shows that the child's memory does not grow with the file.
func BenchmarkRewrite(b *testing.B) {
	for _, rows := range []int{1_000_000, 10_000_000} {
		b.Run(fmt.Sprint(rows, "rows"), func(b *testing.B) {
			l := newLake(b)
			data, table := l.writeNoise(rows, 64), l.open(tableWith(noisy, noisyRenamed))
			deletes := []*manifest.Entry{l.vector(data.Path, 7), l.equalityDeletes("1:n:int", `[{"n":8}]`, 1)}
			b.SetBytes(data.Bytes)
			for b.Loop() {
				left, err := table.Rewrite(b.Context(), data, deletes, func([]byte) error { return nil })
				require.NoError(b, err)
				require.EqualValues(b, rows-2, left)
			}
			b.ReportMetric(float64(data.Bytes)/(1<<20), "file-MiB")
			b.ReportMetric(peakKiBOfChild(b)/1024, "child-peak-MiB")
		})
	}
}

func peakKiBOfChild(b *testing.B) (peak float64) {
	paths, err := filepath.Glob("/proc/[0-9]*/status")
	require.NoError(b, err)
	for _, path := range paths {
		if status, err := os.ReadFile(path); err == nil && strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", os.Getpid())) {
			_, rest, _ := strings.Cut(string(status), "VmHWM:")
			_, err = fmt.Sscan(rest, &peak)
			require.NoError(b, err)
		}
	}
	require.Positive(b, peak)
	return peak
}
