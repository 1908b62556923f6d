//go:build stores

package stores

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tarn-catalog/tarn/storage/files"
)

// oddNames are distinct keys, and each must be stored as it is written.
var oddNames = []string{"a b", "a+b", "a%20b", "p=%2F/x#y?z&w", "100%", "..x/x..y", "данные/表", "it's \"q\" <*>;@:"}

func open(t *testing.T, config files.Config) *files.Store {
	store, err := files.Open(t.Context(), config)
	require.NoError(t, err)
	return store
}

func requireContent(t *testing.T, store *files.Store, location, want string) {
	t.Helper()
	data, err := store.Read(t.Context(), location, int64(len(want)))
	require.NoError(t, err)
	require.Equal(t, want, string(data))
}

// testContract holds what every kind of storage promises. Alias is another spelling of root.
func testContract(t *testing.T, root, alias string) {
	ctx, store := t.Context(), open(t, files.Config{Warehouse: root + "/contract/"})
	base := store.Warehouse()
	require.Equal(t, root+"/contract", base)

	t.Run("names are raw", func(t *testing.T) {
		for _, name := range oddNames {
			require.NoError(t, store.Write(ctx, base+"/"+name, []byte(name)))
		}
		for _, name := range oddNames {
			requireContent(t, store, alias+"/contract/"+name, name)
		}
	})
	t.Run("no overwriting", func(t *testing.T) {
		require.NoError(t, store.Write(ctx, base+"/once", []byte("first")))
		for _, content := range []string{"first", "second"} {
			err := store.Write(ctx, base+"/once", []byte(content))
			require.ErrorIs(t, err, fs.ErrExist)
			require.ErrorIs(t, err, files.ErrUnavailable)
		}
		requireContent(t, store, base+"/once", "first")
	})
	t.Run("one of many writers wins", func(t *testing.T) {
		var group errgroup.Group
		var winners, winner atomic.Int64
		for i := range 8 {
			group.Go(func() error {
				err := store.Write(ctx, base+"/race", []byte(strconv.Itoa(i)))
				if errors.Is(err, fs.ErrExist) {
					return nil
				}
				winners.Add(1)
				winner.Store(int64(i))
				return err
			})
		}
		require.NoError(t, group.Wait())
		require.EqualValues(t, 1, winners.Load())
		requireContent(t, store, base+"/race", strconv.FormatInt(winner.Load(), 10))
	})
	t.Run("missing, large and folders", func(t *testing.T) {
		require.NoError(t, store.Write(ctx, base+"/dir/five", []byte("12345")))
		_, err := store.Read(ctx, base+"/dir/five", 4)
		require.ErrorIs(t, err, files.ErrTooLarge)
		_, err = store.Read(ctx, base+"/dir/none", 4)
		require.ErrorIs(t, err, files.ErrNotFound)
		_, err = store.OpenFile(ctx, base+"/dir/none")
		require.ErrorIs(t, err, files.ErrNotFound)
		for name, want := range map[string]bool{"": true, "/dir": true, "/dir/": true, "/dir/five": true, "/di": false, "/dir/fiv": false} {
			found, err := store.Exists(ctx, base+name)
			require.NoError(t, err)
			require.Equal(t, want, found, name)
		}
		require.ErrorIs(t, store.Write(ctx, base, nil), files.ErrBadLocation)
		require.ErrorIs(t, store.Write(ctx, base+"/new/", nil), files.ErrBadLocation)
		require.ErrorIs(t, store.Write(ctx, base+"2/f", nil), files.ErrNotAllowed)
	})
	t.Run("seeking", func(t *testing.T) {
		for _, content := range []string{"", "0123456789"} {
			location := base + "/seek" + content
			require.NoError(t, store.Write(ctx, location, []byte(content)))
			requireContent(t, store, location, content)
			file, err := store.OpenFile(ctx, location)
			require.NoError(t, err)
			require.NoError(t, iotest.TestReader(file, []byte(content)))
			require.NoError(t, file.Close())
		}
	})
	t.Run("a large file", func(t *testing.T) {
		content := make([]byte, 5<<19+7)
		_, _ = rand.Read(content) // it never fails
		require.NoError(t, store.Write(ctx, base+"/large", content))
		file, err := store.OpenFile(ctx, base+"/large")
		require.NoError(t, err)
		defer file.Close()
		info, err := file.Stat()
		require.NoError(t, err)
		require.EqualValues(t, len(content), info.Size())
		data, err := io.ReadAll(file)
		require.NoError(t, err)
		require.Equal(t, content, data)
	})
}
