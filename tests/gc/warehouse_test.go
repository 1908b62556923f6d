package gc

import (
	"archive/zip"
	"bytes"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// atOnce gives up all that no head names.
var atOnce = client.CollectRequest{KeepSeconds: new(int64), GraceSeconds: new(int64), Confirm: true}

func (l *lake) beside(config stack.Config) *lake {
	return &lake{t: l.t, Server: stack.Start(l.t, config)}
}

// loadBackup starts a server on a copy of the database.
func (l *lake) loadBackup(storage files.Config) *lake {
	return l.beside(stack.Config{DatabaseURL: l.copyDatabase(), Files: storage})
}

func (l *lake) copyDatabase() (url string) {
	var backup bytes.Buffer
	_, err := postgres.Dump(l.t.Context(), l.Config.DatabaseURL, &backup)
	require.NoError(l.t, err)
	archive, err := zip.NewReader(bytes.NewReader(backup.Bytes()), int64(backup.Len()))
	require.NoError(l.t, err)
	url = pgtest.NewDatabase(l.t)
	_, err = postgres.Load(l.t.Context(), url, archive)
	require.NoError(l.t, err)
	return url
}

func (l *lake) refusesToCollect() {
	l.t.Helper()
	collection := l.try(atOnce)
	require.Equal(l.t, client.CollectionStopped, collection.State)
	require.Contains(l.t, collection.Error, "--take-over")
}

func TestASecondCatalogCollectsNothingInTheFirstsWarehouse(t *testing.T) {
	l := start(t)
	second := l.beside(stack.Config{Files: l.Config.Files})
	second.REST("main").CreateNamespace("sales")
	second.register("orders", l.main.Load().MetadataLocation()).OK()
	second.adopt(orders)
	l.main.Append(`{"id":2}`)
	copied := l.plant(l.Iceberg.GuardedCopies() + "/in-use.metadata.json")

	second.refusesToCollect()
	second.Do(http.MethodPost, "/api/v1/erase", stack.Object{"table": orders, "confirm": true})
	l.main.Has(1, 2)

	// The first goes on, but not in folders that both would name alike.
	stray := l.plant(l.main.Folder() + "/data/stray.parquet")
	require.Contains(t, l.try(atOnce).Notes[0], "Another Tarn catalog")
	require.NoFileExists(t, stray)
	require.FileExists(t, copied)
}

func TestALoadedBackupAndItsOriginalSpareEachOther(t *testing.T) {
	l := start(t)
	restored := l.loadBackup(l.Config.Files)
	elsewhere := l.loadBackup(files.Config{Warehouse: t.TempDir(), Allowed: []string{l.Config.Files.Warehouse}})
	l.main.Append(`{"id":2}`)
	restored.refusesToCollect()
	elsewhere.refusesToCollect()
	l.main.Has(1, 2)
	l.collect() // a copy that was only read is in nobody's way

	theirs := restored.Rows("main", orders).Append(`{"id":3}`)
	l.refusesToCollect()
	theirs.Has(1, 3)

	takeOver := atOnce
	takeOver.TakeOver, takeOver.DryRun = true, true
	require.Positive(t, restored.try(takeOver).Deleted.Files)
	restored.refusesToCollect()
	takeOver.DryRun = false
	require.Equal(t, client.CollectionDone, restored.try(takeOver).State)
	require.Len(t, l.filesWith(".parquet"), 2)
	restored.collect()
	l.refusesToCollect()
	theirs.Has(1, 3)
}

func TestALoadedBackupCompactsNothingUntilItIsWrittenTo(t *testing.T) {
	l := start(t)
	require.NoError(t, l.main.TryAppendEach(slices.Repeat([]string{`{"id":2}`}, 100)...))
	restored := l.loadBackup(l.Config.Files)

	require.NoError(t, restored.Upkeep.Round(t.Context()))
	require.Equal(t, l.Head("main").ID, restored.Head("main").ID)
	l.collect()

	restored.Rows("main", orders).Append(`{"id":3}`)
	require.NoError(t, restored.Upkeep.Round(t.Context()))
	require.Equal(t, "Compact sales.orders", restored.Head("main").Message)
}

func TestTheBackupOfAReleaseWithoutMarkersSparesItsOriginal(t *testing.T) {
	l := start(t)
	l.forgetMarkers()
	restored := l.loadBackup(l.Config.Files)
	theirs := l.plant(l.main.Folder() + "/data/theirs.parquet")

	restored.refusesToCollect()
	require.FileExists(t, theirs)

	takeOver := atOnce
	takeOver.TakeOver = true
	require.Equal(t, client.CollectionDone, restored.try(takeOver).State)
	require.NoFileExists(t, theirs)
	restored.collect()
}
