package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// newStore has the warehouse base/wh and the root base/allowed. base/wh2/secret is out of bounds.
func newStore(tb testing.TB) (store *Store, base string) {
	base = tb.TempDir()
	require.NoError(tb, os.Mkdir(base+"/wh2", 0o755))
	require.NoError(tb, os.WriteFile(base+"/wh2/secret", []byte("secret"), 0o644))
	store, err := Open(tb.Context(), Config{Warehouse: base + "/wh", Allowed: []string{"file:" + base + "/allowed/"}})
	require.NoError(tb, err)
	return store, base
}

func TestWarehouseIsCanonicalAndCreated(t *testing.T) {
	base := t.TempDir()
	t.Chdir(base)
	for _, spelling := range []string{"a b/%41", "./x/../a b/%41/", "file:" + base + "/a b/%41", "FILE://" + base + "//a b/%41/"} {
		store, err := Open(t.Context(), Config{Warehouse: spelling})
		require.NoError(t, err)
		require.Equal(t, "file://"+base+"/a b/%41", store.Warehouse())
		require.DirExists(t, base+"/a b/%41")
	}
}

func TestBadRootsAreRefused(t *testing.T) {
	_, base := newStore(t)
	for _, root := range []string{"", "hdfs://host/wh", "file://host/wh", "file:wh", base + "/wh2/secret"} {
		for _, config := range []Config{{Warehouse: root}, {Warehouse: base, Allowed: []string{root}}} {
			_, err := Open(t.Context(), config)
			require.ErrorIs(t, err, ErrBadLocation, root)
			require.ErrorContains(t, err, root)
		}
	}
}

func TestEverySpellingNamesOneRawPath(t *testing.T) {
	store, base := newStore(t)
	for _, root := range []string{"/wh", "/allowed"} {
		path := base + root + "/a b/x=%2F#?/..%2e.json"
		require.NoError(t, store.Write(t.Context(), "file://"+path, []byte("content")))
		require.FileExists(t, path)
		for _, location := range []string{path, "file:" + path, "file://" + path} {
			require.True(t, IsLocal(location))
			data, err := store.Read(t.Context(), location, math.MaxInt64)
			require.NoError(t, err)
			require.Equal(t, "content", string(data))
		}
	}
	require.False(t, IsLocal("s3://bucket/key"))
	require.False(t, IsLocal("relative/path"))
}

func TestWriteNeverOverwrites(t *testing.T) {
	store, _ := newStore(t)
	location := store.Warehouse() + "/f"
	require.NoError(t, store.Write(t.Context(), location, []byte("first")))
	err := store.Write(t.Context(), location, []byte("second"))
	require.ErrorIs(t, err, ErrUnavailable)
	require.ErrorIs(t, err, fs.ErrExist)
	data, err := store.Read(t.Context(), location, 5)
	require.NoError(t, err)
	require.Equal(t, "first", string(data))
	require.ErrorIs(t, store.Write(t.Context(), store.Warehouse(), nil), ErrBadLocation)
	require.ErrorIs(t, store.Write(t.Context(), store.Warehouse()+"/new/", nil), ErrBadLocation)
}

func TestWritersShareNewFolders(t *testing.T) {
	store, base := newStore(t)
	for range 2 {
		var group errgroup.Group
		for i := range 16 {
			group.Go(func() error { return store.Write(t.Context(), fmt.Sprintf("%s/wh/a/b/c/%d", base, i), nil) })
		}
		require.NoError(t, group.Wait())
		entries, err := os.ReadDir(base + "/wh/a/b/c")
		require.NoError(t, err)
		require.Len(t, entries, 16)
		require.NoError(t, os.RemoveAll(base+"/wh/a"))
	}
}

func TestReadRefusals(t *testing.T) {
	store, base := newStore(t)
	require.NoError(t, store.Write(t.Context(), base+"/wh/dir/five", []byte("12345")))
	require.NoError(t, syscall.Mkfifo(base+"/wh/fifo", 0o644))
	for name, want := range map[string]error{
		"wh/dir/five": ErrTooLarge, "wh/dir": ErrBadLocation, "wh/fifo": ErrBadLocation,
		"wh/none": ErrNotFound, "wh/dir/five/below": ErrNotFound, "wh/fifo/below": ErrNotFound, "allowed/none": ErrNotFound,
	} {
		location := filepath.Join(base, name)
		_, err := store.Read(t.Context(), location, 4)
		require.ErrorIs(t, err, want, name)
		require.ErrorContains(t, err, location)
		found, err := store.Exists(t.Context(), location)
		require.NoError(t, err)
		require.Equal(t, !errors.Is(want, ErrNotFound), found, name)
	}
	require.ErrorIs(t, store.Write(t.Context(), base+"/wh/fifo/below", nil), ErrUnavailable)
}

func TestOpenFileSeeks(t *testing.T) {
	store, base := newStore(t)
	require.NoError(t, store.Write(t.Context(), base+"/wh/f", []byte("0123456789")))
	file, err := store.OpenFile(t.Context(), base+"/wh/f")
	require.NoError(t, err)
	_, err = file.Seek(-3, io.SeekEnd)
	require.NoError(t, err)
	data, err := io.ReadAll(file)
	require.NoError(t, err)
	require.Equal(t, "789", string(data))
	_, err = file.ReadAt(data, 2)
	require.NoError(t, err)
	require.Equal(t, "234", string(data))
	require.NoError(t, file.Close())
	_, err = file.Read(data)
	require.ErrorIs(t, err, ErrUnavailable)
}

func TestAVanishedWarehouseIsAFailure(t *testing.T) {
	store, base := newStore(t)
	require.NoError(t, os.Rename(base+"/wh", base+"/moved"))
	require.ErrorIs(t, store.Write(t.Context(), base+"/wh/f", nil), ErrUnavailable)
	_, err := store.Exists(t.Context(), base+"/wh/f")
	require.ErrorIs(t, err, ErrUnavailable)
}

func TestACancelledWriteWritesNothing(t *testing.T) {
	store, base := newStore(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, store.Write(ctx, base+"/wh/f", nil), context.Canceled)
	require.NoFileExists(t, base+"/wh/f")
}

func BenchmarkWrite(b *testing.B) {
	store, _ := newStore(b)
	data := make([]byte, 4096)
	for i := 0; b.Loop(); i++ {
		require.NoError(b, store.Write(b.Context(), fmt.Sprintf("%s/sales/orders/metadata/%d.json", store.Warehouse(), i), data))
	}
}
