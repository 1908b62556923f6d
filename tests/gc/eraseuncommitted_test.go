package gc

import (
	"crypto/sha256"
	"fmt"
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
