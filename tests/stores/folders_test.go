//go:build stores

package stores

import (
	"io/fs"
	"net/http"
	"path"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tarn-catalog/tarn/storage/files"
)

func list(t *testing.T, store *files.Store, folder string) map[string]files.Info {
	t.Helper()
	found := map[string]files.Info{}
	for info, err := range store.List(t.Context(), folder) {
		require.NoError(t, err)
		require.NotContains(t, found, info.Name)
		found[info.Name] = info
	}
	return found
}

func listError(t *testing.T, store *files.Store, folder string) (last error) {
	for _, err := range store.List(t.Context(), folder) {
		last = err
	}
	return last
}

func requireExists(t *testing.T, store *files.Store, base string, names map[string]bool) {
	t.Helper()
	for name, want := range names {
		found, err := store.Exists(t.Context(), base+name)
		require.NoError(t, err)
		require.Equal(t, want, found, name)
	}
}

// testPages lists one file more than a page holds, and then fails the second page.
func (s objectStore) testPages(t *testing.T) {
	const count = 1001
	root := s.root + "/pages"
	store := open(t, files.Config{Warehouse: root})
	var group errgroup.Group
	group.SetLimit(16)
	for i := range count {
		group.Go(func() error { return store.Write(t.Context(), root+"/a+b %/"+strconv.Itoa(i), nil) })
	}
	require.NoError(t, group.Wait())
	require.Len(t, list(t, store, root), count)

	var requests atomic.Int64
	s.proxy.inject(t, when(func(*http.Request) bool { return requests.Add(1) > 1 }, answer(http.StatusForbidden)))
	require.ErrorIs(t, listError(t, store, root), files.ErrUnavailable)
}

// testFolders holds what every kind of storage promises to directory tables.
func testFolders(t *testing.T, root, alias string) {
	root, alias = root+"/folders", alias+"/folders"
	ctx, store := t.Context(), open(t, files.Config{Warehouse: root, Allowed: []string{root + "/prune/root"}})

	t.Run("copies keep raw names and one version", func(t *testing.T) {
		want := map[string]files.Info{}
		for i, name := range append([]string{"p=a%2Fb c/ends in a space "}, oddNames...) {
			duplicate := store.Copy
			if i%2 == 0 {
				duplicate = store.Link
			}
			from, to := root+"/from/"+name, root+"/to +%/"+name
			require.NoError(t, store.Write(ctx, from, []byte(name)))
			made, err := duplicate(ctx, from, alias+"/to +%/"+name, int64(len(name)))
			require.NoError(t, err)
			require.Equal(t, path.Base(name), made.Name)
			require.EqualValues(t, len(name), made.Size)
			require.NotEmpty(t, made.Version)
			require.NotZero(t, made.Modified)
			seen, err := store.Stat(ctx, to)
			require.NoError(t, err)
			require.Equal(t, made, seen)
			made.Name = name
			want[name] = made
			require.NoError(t, store.Remove(ctx, from))
			requireContent(t, store, to, name)
		}
		require.NoError(t, store.Write(ctx, root+"/to +%2/beside", nil))
		require.Equal(t, want, list(t, store, root+"/to +%/"))
		require.Empty(t, list(t, store, root+"/from"))
		require.Empty(t, list(t, store, root+"/none/at/all"))
		for range store.List(ctx, root) {
			break // the iterator would panic if it went on
		}
	})
	t.Run("a refused copy makes nothing", func(t *testing.T) {
		require.NoError(t, store.Write(ctx, root+"/one", []byte("1")))
		require.NoError(t, store.Write(ctx, root+"/two", []byte("2")))
		for _, duplicate := range []func(from, to string, size int64) (files.Info, error){
			func(from, to string, size int64) (files.Info, error) {
				return store.Copy(ctx, root+from, root+to, size)
			},
			func(from, to string, size int64) (files.Info, error) {
				return store.Link(ctx, root+from, root+to, size)
			},
		} {
			for _, test := range []struct {
				from, to string
				size     int64
				want     error
			}{
				{"/one", "/two", 1, fs.ErrExist}, {"/one", "/one", 1, fs.ErrExist}, {"/none", "/new/f", 1, files.ErrNotFound},
				{"/one", "/new/f", 2, files.ErrChanged}, {"/one", "/new/", 1, files.ErrBadLocation},
				{"/one", "2/f", 1, files.ErrNotAllowed}, {"2/f", "/new/f", 1, files.ErrNotAllowed},
			} {
				info, err := duplicate(test.from, test.to, test.size)
				require.ErrorIs(t, err, test.want)
				require.Zero(t, info)
			}
		}
		requireContent(t, store, root+"/two", "2")
		requireExists(t, store, root, map[string]bool{"/new": false})
	})
	t.Run("a replaced file has a new version", func(t *testing.T) {
		require.NoError(t, store.Write(ctx, root+"/empty", nil))
		first, err := store.Copy(ctx, root+"/empty", root+"/replaced", 0)
		require.NoError(t, err)
		require.NoError(t, store.Write(ctx, root+"/full", []byte("x")))
		for range 2 {
			require.NoError(t, store.Remove(ctx, root+"/replaced"))
		}
		_, err = store.Stat(ctx, root+"/replaced")
		require.ErrorIs(t, err, files.ErrNotFound)
		second, err := store.Link(ctx, root+"/full", root+"/replaced", 1)
		require.NoError(t, err)
		require.NotEqual(t, first.Version, second.Version)
	})
	t.Run("empty folders", func(t *testing.T) {
		base := root + "/prune"
		for _, name := range []string{"/a", "/a", "/a/p=%2F +/q", "/b", "/b/c", "/b/d", "/bb", "/root", "/root/e", "2"} {
			require.NoError(t, store.MakeFolder(ctx, base+name))
		}
		require.NoError(t, store.Write(ctx, base+"/b/c/f", nil))
		require.Len(t, list(t, store, base), 1)
		_ = store.Remove(ctx, base+"/bb") // refused, or no such file
		requireExists(t, store, base, map[string]bool{"/a/p=%2F +/q": true, "/bb": true})
		for _, name := range []string{"/none", "/b/c/f", "/a"} {
			require.NoError(t, store.RemoveEmptyFolders(ctx, base+name))
		}
		requireExists(t, store, base, map[string]bool{"/a": false, "/b/d": true})
		require.NoError(t, store.RemoveEmptyFolders(ctx, base))
		requireExists(t, store, base, map[string]bool{"/b/c/f": true, "/b/d": false, "/bb": false, "/root": true, "/root/e": false, "2": true})
		require.NoError(t, store.Remove(ctx, base+"/b/c/f"))
		requireExists(t, store, base, map[string]bool{"/b/c": true})
		require.NoError(t, store.RemoveEmptyFolders(ctx, base+"/b/"))
		requireExists(t, store, base, map[string]bool{"/b": false})
	})
}
