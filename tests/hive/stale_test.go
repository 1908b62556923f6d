package hive

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestTwoOverwritesOfOnePartitionDoNotAddUp(t *testing.T) {
	l, dev := forked(t)
	dev.overwrite("t", "1", "from dev")
	stale := l.main.folder("t", "1")
	l.merge("dev")
	require.NoError(t, os.RemoveAll(stale))
	write(t, stale, "from main")
	require.Contains(t, l.main.Throws(ms.Meta, "get_table", "sales", "t"), "--discard")

	_, err := l.API.Sync(t.Context(), client.SyncRequest{Discard: true})
	require.NoError(t, err)
	l.main.sees("t", "from dev", "b")
	require.Equal(t, []string{"from main"}, l.setAside())
}

func TestADiscardedFileTakesItsChecksumAlong(t *testing.T) {
	l, dev := forked(t)
	names, err := filepath.Glob(dev.folder("t", "1") + "/part-*")
	require.NoError(t, err)
	checksum := filepath.Dir(names[0]) + "/." + filepath.Base(names[0]) + ".crc"
	require.NoError(t, os.Remove(names[0]))
	require.NoError(t, os.WriteFile(names[0], []byte("rewritten"), 0o666))
	require.NoError(t, os.WriteFile(checksum, nil, 0o666))

	_, err = l.API.Sync(t.Context(), client.SyncRequest{Revision: "dev", Discard: true})
	require.NoError(t, err)
	dev.sees("t", "a", "b")
	require.NoFileExists(t, checksum)
}

func TestACreateThatWasCutShortKeepsItsRowsForTheRetry(t *testing.T) {
	l := start(t)
	location := stack.Ask[ms.Database](l.main.Thrift, "get_database", "sales").Location + "/t"
	write(t, stack.LocalPath(location), "a")
	db, err := postgres.Open(t.Context(), l.Config.DatabaseURL)
	require.NoError(t, err)
	defer db.Close()
	claimed := postgres.Directory{Place: "main", TableID: "00000000-0000-0000-0000-000000000001", Path: location}
	_, err = db.Directories.AddDirectory(t.Context(), claimed) // all that the server got to do
	require.NoError(t, err)

	l.main.Throws(ms.NoSuchObject, "get_table", "sales", "t")
	l.main.create("t")
	l.main.sees("t", "a")
}

func TestAMissingDirectoryIsNotMergedAsAnEmptyTable(t *testing.T) {
	l, dev := forked(t)
	require.NoError(t, os.RemoveAll(filepath.Dir(dev.folder("t", ""))))
	dev.Do("get_database", "sales") // which makes its folder again
	l.requireConflict("dev", "is gone")
	dev.Do("drop_table", "sales", "t", true)
}
