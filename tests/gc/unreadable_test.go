package gc

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestAnUnreadableTableKeepsItsFilesAndStopsNoOther(t *testing.T) {
	l := start(t)
	other := l.Rows("main", "sales.other").Create(columns).Folder()
	loaded := l.main.Load()
	for _, location := range []string{
		l.filesWith("-m1.avro")[0], loaded.CurrentSnapshot().ManifestList, loaded.MetadataLocation(),
	} {
		path := stack.LocalPath(location)
		whole, err := os.ReadFile(path)
		require.NoError(t, err)
		for _, spoil := range []func() error{
			func() error { return os.WriteFile(path, whole[:len(whole)-30], 0o644) },
			func() error { return os.Remove(path) },
		} {
			require.NoError(t, spoil())
			stray, before := l.plant(other+"/data/stray.parquet"), l.filesWith("/orders-")
			collection := l.try(client.CollectRequest{Confirm: true, GraceSeconds: new(int64)})
			require.Equal(t, client.CollectionDone, collection.State, collection.Error)
			require.Contains(t, collection.Notes[0], "All files of sales.orders stay")
			require.Contains(t, collection.Notes[0], path)
			require.Equal(t, before, l.filesWith("/orders-"))
			require.NoFileExists(t, stray)
			_, needsAttention, err := l.GC.LastSuccess(t.Context(), catalog.Server)
			require.NoError(t, err)
			require.True(t, needsAttention)
		}
		require.NoError(t, os.WriteFile(path, whole, 0o644))
	}
	l.main.Has(1)
}

func TestAManifestAtTheTopOfTheWarehouseDoesNotSpareAllOfIt(t *testing.T) {
	l := start(t)
	stray := l.plant(l.Rows("main", "sales.other").Create(columns).Folder() + "/data/stray.parquet")
	loaded := l.REST("main").Load(orders)
	commit := loaded.NextAppend()
	missing := iceberg.NewManifestFile(2, l.Config.Files.Warehouse+"/m.avro", 1, 0, commit.Snapshot.ID).
		SequenceNum(commit.Snapshot.SequenceNumber, commit.Snapshot.SequenceNumber).AddedFiles(1).AddedRows(1).Build()
	require.NoError(t, loaded.WriteList(commit.Snapshot, missing))
	l.REST("main").Do(http.MethodPost, stack.TablePath(orders), commit).OK()

	require.Contains(t, l.try(atOnce).Notes[0], "All files of sales.orders stay")
	require.NoFileExists(t, stray)
}

func (l *lake) addFile(path string) {
	require.NoError(l.t, l.main.TryChange(func(_ *table.Table, txn *table.Transaction) error {
		return txn.AddFiles(l.t.Context(), []string{path}, nil, false)
	}))
}

func TestAnUnreadableTableKeepsWhatItHasInOtherTablesFolders(t *testing.T) {
	l := start(t)
	donor := stack.LocalPath(l.Rows("main", "sales.donor").Create(columns).Append(`{"id":2}`).Folder())
	l.addFile(l.filesWith(donor + "/data/")[0])
	l.REST("main").Drop("sales.donor")
	l.age()

	list := stack.LocalPath(l.main.Load().CurrentSnapshot().ManifestList)
	require.NoError(t, os.Rename(list, list+".away"))
	require.Equal(t, client.CollectionDone, l.try(atOnce).State)
	require.NoError(t, os.Rename(list+".away", list))
	l.main.Has(1, 2)
}

func TestAWriteThatOutlastsTheGracePeriodIsReported(t *testing.T) {
	l := start(t)
	l.Rows("main", "sales.donor").Create(columns).Append(`{"id":2}`)
	slow := l.main.Folder() + "/data/slow.parquet"
	require.NoError(t, os.Link(l.filesWith("/donor-")[0], stack.LocalPath(slow)))
	require.NoError(t, l.main.TryChange(func(_ *table.Table, txn *table.Transaction) error {
		err := txn.AddFiles(t.Context(), []string{slow}, nil, false)
		for _, path := range l.filesWith("/orders-") {
			if strings.HasSuffix(path, ".avro") { // an engine writes these as it commits
				data, readErr := os.ReadFile(path)
				require.NoError(t, readErr)
				defer func() { require.NoError(t, os.WriteFile(path, data, 0o644)) }()
			}
		}
		l.collect()
		l.wait(4 * day)
		l.collect()
		return err
	}))
	notes := strings.Join(l.collect().Notes, "\n")
	require.Contains(t, notes, "slow.parquet")
	require.Contains(t, notes, "grace period")
}
