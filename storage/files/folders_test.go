package files

import (
	"io/fs"
	"os"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// What every kind of storage promises is in tests/stores. These are the cases of the local disk alone.

func listNames(t *testing.T, store *Store, folder string) (names []string, err error) {
	for info, err := range store.List(t.Context(), folder) {
		if err != nil {
			return names, err
		}
		names = append(names, info.Name)
	}
	return names, nil
}

func TestRelative(t *testing.T) {
	for _, test := range [][3]string{
		{"/wh", "file:/wh/p=a%2Fb c/f#1?", "p=a%2Fb c/f#1?"},
		{"file:///wh//t/", "/wh/t", ""},
		{"/", "FILE:///a//..b/", "a/..b"},
		{"s3://b", "s3n://b//k/", "k"},
		{"abfss://c@a.dfs.core.windows.net/t", "wasb://c@a.blob.core.windows.net/t/表", "表"},
	} {
		name, ok := Relative(test[0], test[1])
		require.True(t, ok, test)
		require.Equal(t, test[2], name)
	}
	for _, test := range [][2]string{
		{"/wh", "/wh2/f"}, {"/wh/t", "/wh"}, {"/wh", "/wh/a/../f"}, {"/wh", "/wh/./f"}, {"/wh/..", "/wh/../f"}, {"wh", "wh/f"}, {"", ""},
		{"/wh", "file://host/wh/f"}, {"/wh", "s3://b/wh/f"}, {"s3://b", "gs://b/f"}, {"s3://b", "s3://b2/f"}, {"/wh", "hdfs://host/wh/f"},
		{"abfss://c@a.dfs.core.windows.net", "abfss://c@b.dfs.core.windows.net/f"},
	} {
		_, ok := Relative(test[0], test[1])
		require.False(t, ok, test)
	}
}

func TestSpecialFilesAreNamedAndLeftAlone(t *testing.T) {
	ctx := t.Context()
	store, base := newStore(t)
	wh := base + "/wh"
	require.NoError(t, store.Write(ctx, wh+"/file", nil))
	require.NoError(t, store.MakeFolder(ctx, wh+"/empty/inner"))
	for name, create := range map[string]func(string) error{
		"to-file":   func(at string) error { return os.Symlink(wh+"/file", at) },
		"to-folder": func(at string) error { return os.Symlink(wh+"/empty", at) },
		"fifo":      func(at string) error { return syscall.Mkfifo(at, 0o644) },
	} {
		folder := wh + "/" + name
		require.NoError(t, store.MakeFolder(ctx, folder+"/p"))
		require.NoError(t, create(folder+"/p/odd"))
		_, err := listNames(t, store, folder)
		require.ErrorIs(t, err, ErrBadLocation)
		require.ErrorContains(t, err, "p/odd")
		require.ErrorIs(t, store.Remove(ctx, folder+"/p/odd"), ErrBadLocation)
		require.ErrorIs(t, store.Removals().Remove(ctx, folder+"/p/odd"), ErrBadLocation)
		require.NoError(t, store.RemoveEmptyFolders(ctx, folder))
	}
	require.ErrorIs(t, store.RemoveEmptyFolders(ctx, wh+"/to-folder/p/odd/"), ErrBadLocation)
	require.ErrorIs(t, store.Remove(ctx, wh+"/empty/inner"), ErrBadLocation)
	require.ErrorIs(t, store.MakeFolder(ctx, wh+"/file"), ErrBadLocation)
	_, err := store.Link(ctx, wh+"/fifo/p/odd", wh+"/new", 0)
	require.ErrorIs(t, err, ErrBadLocation)
	_, err = listNames(t, store, wh+"/file")
	require.ErrorIs(t, err, ErrBadLocation)
	require.FileExists(t, wh+"/file")
	require.DirExists(t, wh+"/empty/inner")
}

func TestListPassesOverWhatVanishes(t *testing.T) {
	store, base := newStore(t)
	for _, name := range []string{"a/1", "a/2", "b/1", "b/2", unfinishedPrefix + "x"} {
		require.NoError(t, store.Write(t.Context(), base+"/wh/t/"+name, nil))
	}
	names, err := listNames(t, store, base+"/wh/t")
	require.NoError(t, err)
	require.Len(t, names, 4)
	seen := 0
	for _, err := range store.List(t.Context(), base+"/wh/t") {
		require.NoError(t, err)
		require.NoError(t, os.RemoveAll(base+"/wh/t"))
		seen++
	}
	require.Equal(t, 1, seen)
}

func TestRemovalsSyncEachFolderOnceAndPassOverThoseThatWent(t *testing.T) {
	store, _ := newStore(t)
	ctx, wh := t.Context(), store.Warehouse()
	removals := store.Removals()
	for _, name := range []string{"/a/1", "/a/2", "/a/kept", "/b/1"} {
		require.NoError(t, store.Write(ctx, wh+name, nil))
	}
	for _, name := range []string{"/a/1", "/a/2", "/a/missing", "/b/1", "/missing/1"} {
		require.NoError(t, removals.Remove(ctx, wh+name))
	}
	require.Len(t, removals.unsynced, 2)
	require.NoError(t, store.RemoveEmptyFolders(ctx, wh+"/b"))
	require.NoError(t, removals.Sync(ctx))
	require.Empty(t, removals.unsynced)
	names, err := listNames(t, store, wh)
	require.NoError(t, err)
	require.Equal(t, []string{"a/kept"}, names)
}

func TestAMissingWarehouseIsNotEmpty(t *testing.T) {
	base := t.TempDir()
	for _, allowed := range [][]string{nil, {base}} {
		store, err := Open(t.Context(), Config{Warehouse: base + "/wh", Allowed: allowed})
		require.NoError(t, err)
		require.NoError(t, store.RemoveEmptyFolders(t.Context(), base+"/wh"))
		require.NoError(t, os.Remove(base+"/wh"), "a root stays")
		_, listErr := listNames(t, store, base+"/wh/t")
		_, statErr := store.Stat(t.Context(), base+"/wh/t/f")
		for _, err := range []error{
			listErr, statErr, store.Remove(t.Context(), base+"/wh/t/f"),
			store.Write(t.Context(), base+"/wh/t/f", nil), store.MakeFolder(t.Context(), base+"/wh/t"),
		} {
			require.ErrorIs(t, err, ErrUnavailable)
		}
		require.NoDirExists(t, base+"/wh")
	}
}

func TestLinkSharesTheFileAndCopyDoesNot(t *testing.T) {
	ctx := t.Context()
	store, base := newStore(t)
	source := base + "/wh/f"
	require.NoError(t, store.Write(ctx, source, []byte("12345")))
	before, err := store.Stat(ctx, source)
	require.NoError(t, err)
	copied, err := store.Copy(ctx, source, base+"/allowed/copy/f", 5)
	require.NoError(t, err)
	require.NotEqual(t, before.Version, copied.Version)
	linked, err := store.Link(ctx, source, base+"/allowed/link/f", 5)
	require.NoError(t, err)
	require.Equal(t, before, linked)
	for path, writable := range map[string]bool{source: false, base + "/allowed/link/f": false, base + "/allowed/copy/f": true} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.Equal(t, writable, info.Mode()&writeBits != 0, path)
	}
	left, err := os.ReadDir(base + "/allowed/copy")
	require.NoError(t, err)
	require.Len(t, left, 1)

	require.NoError(t, os.Chtimes(source, time.Time{}, before.Modified.Add(time.Second)))
	after, err := store.Stat(ctx, source)
	require.NoError(t, err)
	require.NotEqual(t, before.Version, after.Version)
}

func TestOneOfManyCopiesWinsWhileFoldersArePruned(t *testing.T) {
	ctx := t.Context()
	store, base := newStore(t)
	var group errgroup.Group
	results := make([]error, 8)
	for i := range results {
		source := base + "/wh/" + strconv.Itoa(i)
		require.NoError(t, store.Write(ctx, source, []byte(strconv.Itoa(i))))
		group.Go(func() error {
			_, results[i] = store.Copy(ctx, source, base+"/wh/t/p/f", 1)
			return nil
		})
	}
	group.Go(func() error { return store.RemoveEmptyFolders(ctx, base+"/wh/t") })
	require.NoError(t, group.Wait())
	winner, err := os.ReadFile(base + "/wh/t/p/f")
	require.NoError(t, err)
	for i, err := range results {
		if strconv.Itoa(i) == string(winner) {
			require.NoError(t, err)
		} else {
			require.ErrorIs(t, err, fs.ErrExist)
		}
	}
}

// BenchmarkLink links from 16 goroutines, into a new folder for every ten files.
func BenchmarkLink(b *testing.B) {
	store, base := newStore(b)
	for i := range b.N {
		require.NoError(b, os.WriteFile(base+"/wh/"+strconv.Itoa(i), []byte("x"), 0o644))
	}
	b.ResetTimer()
	var group errgroup.Group
	group.SetLimit(16)
	for i := range b.N {
		group.Go(func() error {
			name := strconv.Itoa(i)
			_, err := store.Link(b.Context(), base+"/wh/"+name, base+"/wh/db/t/"+strconv.Itoa(i/10)+"/"+name, 1)
			return err
		})
	}
	require.NoError(b, group.Wait())
}
