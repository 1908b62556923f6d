package files

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

func TestEveryOperationIsConfined(t *testing.T) {
	store, base := newStore(t)
	require.NoError(t, os.MkdirAll(base+"/wh/a/b", 0o755))
	require.NoError(t, store.Write(t.Context(), base+"/wh/a/f", nil))
	for link, target := range map[string]string{
		"out": base + "/wh2", "up": "..", "dangling": "../wh2/new", "chain": "dangling", "loop": "loop", "deep": "a/b",
	} {
		require.NoError(t, os.Symlink(target, base+"/wh/"+link))
	}
	refusals := map[error][]string{
		ErrNotAllowed: {
			base, base + "/wh2/secret", base + "/wh/../wh2/secret", base + "/wh/out/secret", base + "/wh/out/new/file",
			base + "/wh/up/wh2/secret", base + "/wh/dangling", base + "/wh/chain/below", base + "/wh/none/../out/secret",
			base + "/wh/out/../new", base + "/wh/deep/../../wh2/secret", "s3://bucket" + base + "/wh/f",
		},
		ErrBadLocation: {
			"", "wh/f", "file:wh/f", "file://", "file://host" + base + "/wh/f", "/" + base + "/wh/f", base + "/wh/a\x00b",
			base + "/wh/loop", base + "/wh/deep/../f", base + "/wh/" + strings.Repeat("n", 300), base + "/wh" + strings.Repeat("/n", 3000),
		},
	}
	for want, locations := range refusals {
		for _, location := range locations {
			_, readErr := store.Read(t.Context(), location, 100)
			_, openErr := store.OpenFile(t.Context(), location)
			_, existsErr := store.Exists(t.Context(), location)
			_, listErr := listNames(t, store, location)
			_, statErr := store.Stat(t.Context(), location)
			_, fromErr := store.Link(t.Context(), location, base+"/wh/new", 6)
			_, toErr := store.Copy(t.Context(), base+"/wh/a/f", location, 0)
			for _, err := range []error{
				store.Check(location), readErr, openErr, existsErr, store.Write(t.Context(), location, nil), listErr, statErr, fromErr, toErr,
				store.Remove(t.Context(), location), store.MakeFolder(t.Context(), location), store.RemoveEmptyFolders(t.Context(), location),
				store.Removals().Remove(t.Context(), location),
			} {
				require.ErrorIs(t, err, want, location)
			}
		}
	}
	require.ErrorContains(t, store.Check(base), "--allow-location")
	requireUntouched(t, base+"/wh2")
}

func TestLinksBetweenRootsAreFollowed(t *testing.T) {
	store, base := newStore(t)
	require.NoError(t, os.Symlink(base+"/allowed", base+"/wh/across"))
	require.NoError(t, os.Symlink("wh", base+"/alias"))
	require.NoError(t, store.Check(store.Warehouse()))
	require.NoError(t, store.Write(t.Context(), base+"/alias/none/../across/t/f", nil))
	require.FileExists(t, base+"/allowed/t/f")

	aliased, err := Open(t.Context(), Config{Warehouse: base + "/alias"})
	require.NoError(t, err)
	require.NoError(t, aliased.Write(t.Context(), aliased.Warehouse()+"/f", nil))
	require.FileExists(t, base+"/wh/f")
}

func TestALinkPlantedMidwayLeadsNowhere(t *testing.T) {
	store, base := newStore(t)
	swapped := base + "/wh/swapped"
	done := make(chan struct{})
	var group errgroup.Group
	group.Go(func() error {
		for {
			select {
			case <-done:
				return nil
			default:
				// Either may fail, when the writer below has made a folder here.
				_ = os.Symlink("../wh2", swapped)
				_ = os.RemoveAll(swapped)
			}
		}
	})
	leaks := 0
	for i := range 5000 {
		if _, err := store.Read(t.Context(), swapped+"/secret", 100); err == nil {
			leaks++
		}
		if i%50 == 0 {
			_ = store.Write(t.Context(), swapped+"/new", nil)
		}
	}
	close(done)
	require.NoError(t, group.Wait())
	require.Zero(t, leaks)
	requireUntouched(t, base+"/wh2")
}

func requireUntouched(t *testing.T, outside string) {
	entries, err := os.ReadDir(outside)
	require.NoError(t, err)
	require.Len(t, entries, 1)
}
