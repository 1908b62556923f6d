package gc

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestAnErasureDeletesJustTheUncommittedFilesThatHoldItsRows(t *testing.T) {
	l := start(t)
	rows := fmt.Sprintf(`{"id":2,"key":%q},{"id":3}`, person)
	stale := l.main.Append(rows).Load()
	// This write has got as far as its manifests and their list.
	require.NoError(t, stale.NewTransaction().AddDataFiles(t.Context(), []iceberg.DataFile{l.main.Write(rows)}, nil))
	matching, other := l.main.Write(rows), l.main.Write(`{"id":4,"key":"a"}`)
	torn := l.plant(l.main.Folder() + "/data/torn.parquet")
	hidden := func(tableID string) string {
		name := fmt.Sprintf("hidden-%d-%.4x-%s", time.Now().Unix()-10, sha256.Sum256([]byte(tableID)), strings.Repeat("a", 26))
		return l.plant(l.Config.Files.Warehouse + "/_tarn/hidden/" + name + "/changes/data/0.orc")
	}
	ownWork, othersWork := hidden(stale.Metadata().TableUUID().String()), hidden("another table")

	_, err := l.API.Erase(t.Context(), erasing(orders, "key"))
	require.NoError(t, err)
	require.NoFileExists(t, torn)
	require.Empty(t, l.traces())
	require.NoFileExists(t, ownWork)
	require.FileExists(t, othersWork)

	commit := func(path string) error {
		file, err := iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, iceberg.EntryContentData, path, iceberg.ParquetFile, nil, nil, nil, 1, other.FileSizeBytes())
		require.NoError(t, err)
		return l.main.TryChange(func(_ *table.Table, txn *table.Transaction) error {
			return txn.AddDataFiles(t.Context(), []iceberg.DataFile{file.Build()}, nil)
		})
	}
	for _, scheme := range []string{"file://", "file:"} { // as Hadoop spells it
		require.ErrorContains(t, commit(scheme+stack.LocalPath(matching.FilePath())), "rows were erased")
	}
	require.NoError(t, commit(other.FilePath()))
	l.main.Has(1, 3, 4)
	l.isWhole()
}

func TestAnErasureNamesStrayFilesInAFolderThatIsNotTarnsAlone(t *testing.T) {
	l := start(t)
	people := l.Rows("main", "sales.people").Create(columns, "write.data.path", l.Config.Files.Warehouse+"/chosen")
	rows := fmt.Sprintf(`{"id":2,"key":%q},{"id":3}`, person)
	stray := stack.LocalPath(people.Append(rows).Write(rows).FilePath())
	people.Write(`{"id":4}`)

	_, err := l.API.Erase(t.Context(), erasing("sales.people", "key"))
	require.ErrorContains(t, err, "1 file of no table")
	require.ErrorContains(t, err, stray)
	require.FileExists(t, stray)
	people.Has(3)
}

func TestAServerWithoutTheFilterFailsAnErasureThatEnginesFilesMayOutlive(t *testing.T) {
	l := start(t)
	rows := fmt.Sprintf(`{"id":2,"key":%q},{"id":3}`, person)
	running, late := l.main.Append(rows).Write(rows), l.main.Write(fmt.Sprintf(`{"id":4,"key":%q}`, person))
	pending := l.checkpoint(1, `{"id":5}`)
	dying, gate := l.gated()
	reached, cut := gate.Hold("SELECT key, path, is_garbage", 0)
	outcome := eraseInBackground(t, dying)
	<-reached
	cut()
	require.Error(t, <-outcome)
	dying.Jobs.Stop()
	require.NoError(t, l.main.TryChange(func(_ *table.Table, txn *table.Transaction) error {
		return txn.AddDataFiles(t.Context(), []iceberg.DataFile{late}, nil)
	}))
	l.main.Append(`{"id":6}`)

	l.wait(time.Hour)
	require.Eventually(t, func() bool {
		return strings.Contains(stack.Collect(t, l.API.Collections(t.Context()))[0].Error, "4 files that engines had not committed")
	}, time.Minute, 100*time.Millisecond)
	require.NoError(t, <-eraseInBackground(t, l.Server))
	require.NoFileExists(t, stack.LocalPath(running.FilePath()))
	require.Subset(t, l.Files(), pending)
	require.Empty(t, l.traces())
	l.main.Has(1, 3, 6)
}

// The write's new file has no erased row, so it stays. Only the file that it replaces gives the write away.
func TestARetriedRewriteFromBeforeAnErasureRepeatsNoRow(t *testing.T) {
	l := start(t, "commit.retry.num-retries", "2", "commit.retry.min-wait-ms", "1")
	txn := l.main.Append(`{"id":2},{"id":3}`).Load().NewTransaction()
	require.NoError(t, txn.Delete(t.Context(), iceberg.EqualTo(iceberg.Reference("id"), int64(2)), nil))
	l.eraseWhere("id = 2")
	_, err := txn.Commit(t.Context())
	require.ErrorContains(t, err, "rows were erased")
	l.main.Has(1, 3)

	// Java's library drops from its commit a file that it no longer finds, so only the age of the new one tells.
	replaced, early := l.main.Write(`{"id":4}`), l.main.Write(`{"id":3}`)
	require.NoError(t, os.Chtimes(stack.LocalPath(early.FilePath()), time.Time{}, time.Now().Add(-time.Minute)))
	require.NoError(t, l.main.TryChange(func(_ *table.Table, txn *table.Transaction) error {
		return txn.AddDataFiles(t.Context(), []iceberg.DataFile{replaced}, nil)
	}))
	overwrite := func(with iceberg.DataFile) error {
		return l.main.TryChange(func(_ *table.Table, txn *table.Transaction) error {
			return txn.ReplaceDataFilesWithDataFiles(t.Context(), []iceberg.DataFile{replaced}, []iceberg.DataFile{with}, nil)
		})
	}
	require.ErrorContains(t, overwrite(early), "after this overwrite had written its files")
	require.NoError(t, overwrite(l.main.Write(`{"id":5}`)))
	l.main.Has(1, 3, 5)
	l.isWhole()
}
