package manifest

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/files"
)

func TestTheCacheServesOnlyThoseWhoAskAndMayRead(t *testing.T) {
	ctx, folder := t.Context(), t.TempDir()
	storage, err := files.Open(ctx, files.Config{Warehouse: folder})
	require.NoError(t, err)
	list := List{{Path: folder + "/m.avro", AddedFiles: 1}}
	require.NoError(t, storage.Write(ctx, list[0].Path, manifestOf(t, value{`"int"`, int32(1)})))
	cached := func(storage *files.Store) *Workspace {
		w := NewWorkspace(storage)
		w.UseCache(true)
		return w
	}
	entries, err := cached(storage).Entries(ctx, list)
	require.NoError(t, err)
	statistics, err := cached(storage).Statistics(ctx, entries, []int{1})
	require.NoError(t, err)
	statistics[entries[0]][1] = Statistics{Nulls: 7}
	require.NoError(t, storage.Remove(ctx, list[0].Path))

	w := cached(storage)
	again, err := w.Entries(ctx, list)
	require.NoError(t, err)
	require.Equal(t, entries, again)
	statistics, err = w.Statistics(ctx, again, []int{1})
	require.NoError(t, err)
	require.EqualValues(t, -1, statistics[again[0]][1].Nulls, "a caller's edit reached the cache")
	_, err = w.Statistics(ctx, again, []int{1, 2})
	require.ErrorIs(t, err, ErrUnreadable, "nobody has read that column")

	refusal := errors.New("not yours")
	guarded := cached(storage.Guarded(func(context.Context, string) error { return refusal }))
	_, err = guarded.Entries(ctx, list)
	require.ErrorIs(t, err, refusal)
	_, err = guarded.Statistics(ctx, entries, []int{1})
	require.ErrorIs(t, err, refusal)

	w.UseCache(false)
	_, err = w.Entries(ctx, list)
	require.ErrorIs(t, err, ErrUnreadable)
	_, err = w.Statistics(ctx, entries, []int{1})
	require.ErrorIs(t, err, ErrUnreadable)
}
