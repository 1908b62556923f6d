package generated

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/files"
)

func TestFilesLastTwoPeriodsAtMost(t *testing.T) {
	ctx, now := t.Context(), time.Now().Truncate(period)
	storage, err := files.Open(ctx, files.Config{Warehouse: t.TempDir()})
	require.NoError(t, err)
	store := New(storage, func() time.Time { return now })
	load := func(value string) string {
		file, err := store.Table(ctx, "t", []catalog.StateColumn{{Name: "c", Type: "string"}}, []catalog.StateRow{{value}})
		require.NoError(t, err)
		return file.Location
	}
	remaining := func() (count int) {
		require.NoError(t, store.Sweep(ctx))
		for _, err := range storage.List(ctx, storage.Warehouse()) {
			require.NoError(t, err)
			count++
		}
		return count
	}
	first := load("a")
	require.Equal(t, first, load("a"))
	require.NotEqual(t, first, load("b"))
	require.NoError(t, storage.Write(ctx, first+".of-a-user", nil))

	now = now.Add(period)
	require.NotEqual(t, first, load("a"))
	require.Equal(t, 13, remaining())
	now = now.Add(period)
	require.Equal(t, 5, remaining())
	now = now.Add(period)
	require.Equal(t, 1, remaining())

	removed := load("a")
	require.NoError(t, store.Remove(ctx, "other"))
	require.Equal(t, removed, load("a"))
	require.NoError(t, New(storage, time.Now).Remove(ctx, "t"))
	require.Equal(t, 1, remaining())
	require.NotEqual(t, removed, load("a"))
}
