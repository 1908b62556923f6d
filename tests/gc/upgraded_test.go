package gc

import (
	"encoding/json"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// forgetMarkers leaves the warehouse as a release without markers does.
func (l *lake) forgetMarkers() {
	l.execute(`DELETE FROM tarn_warehouse_markers`)
	require.NoError(l.t, os.RemoveAll(stack.LocalPath(l.Config.Files.Warehouse)+"/_tarn/databases"))
}

// upgradeCopy starts a server with a daily schedule on a copy that does not know it is one, as pg_dump makes it.
func (l *lake) upgradeCopy(config stack.Config) *lake {
	paths, err := filepath.Glob("../../storage/postgres/migrations/*_warehouse_claim.sql")
	require.NoError(l.t, err)
	migration, err := os.ReadFile(paths[0])
	require.NoError(l.t, err)
	config.DatabaseURL, config.Files, config.GCEvery = l.copyDatabase(), l.Config.Files, day
	l.executeOn(config.DatabaseURL, "COMMENT ON TABLE tarn_refs IS NULL; DROP TABLE tarn_warehouse_claim;\n"+string(migration))
	upgraded := &lake{t: l.t}
	config.Now = func() time.Time { return time.Now().Add(time.Duration(upgraded.ahead.Load())) }
	upgraded.Server = stack.Start(l.t, config)
	return upgraded
}

// writeVersionAfter writes the next metadata file as an engine or another catalog does. The log ends in more, if given.
func (l *lake) writeVersionAfter(previous string, more ...string) string {
	data, err := os.ReadFile(stack.LocalPath(previous))
	require.NoError(l.t, err)
	var table map[string]json.RawMessage
	require.NoError(l.t, json.Unmarshal(data, &table))
	var log []stack.Object
	require.NoError(l.t, json.Unmarshal(table["metadata-log"], &log))
	for _, file := range append([]string{previous}, more...) {
		log = append(log, stack.Object{"metadata-file": file, "timestamp-ms": table["last-updated-ms"]})
	}
	table["metadata-log"], err = json.Marshal(log)
	require.NoError(l.t, err)
	data, err = json.Marshal(table)
	require.NoError(l.t, err)
	folder, _ := path.Split(previous)
	location := folder + "00099-" + uuid.NewString() + ".metadata.json"
	require.NoError(l.t, stack.WriteFile(location, data))
	now := time.Now() // a file's own clock is coarse
	require.NoError(l.t, os.Chtimes(stack.LocalPath(location), now, now))
	return location
}

func TestAnUpgradedDatabaseChangesNothingByItselfUntilAnAdminCollects(t *testing.T) {
	l := start(t)
	require.NoError(t, l.main.TryAppendEach(slices.Repeat([]string{`{"id":2}`}, 100)...))
	l.forgetMarkers()
	upgraded := l.upgradeCopy(stack.Config{})
	theirs := l.plant(l.main.Folder() + "/data/theirs.parquet")
	files := l.Files()

	for _, pause := range []time.Duration{day, 4 * day, 40 * day} {
		require.NoError(t, upgraded.Upkeep.Round(t.Context()))
		require.Contains(t, upgraded.after(pause).Error, "no other database uses the warehouse")
		upgraded.try(client.CollectRequest{DryRun: true})
		require.Equal(t, "tarn gc --yes", upgraded.waitsFor())
	}
	require.Equal(t, l.Head("main").ID, upgraded.Head("main").ID)
	require.Equal(t, files, l.Files(), "not even a marker")

	upgraded.collect()
	require.Empty(t, upgraded.waitsFor())
	for range 4 {
		require.Equal(t, client.CollectionDone, upgraded.after(day).State)
	}
	require.NoFileExists(t, theirs)
}

func TestTheCollectionsThatAnAdminHasSetUpGoOnAfterAnUpgrade(t *testing.T) {
	l := start(t)
	l.forgetMarkers()
	byCron := l.upgradeCopy(stack.Config{})
	require.Equal(t, client.CollectionDone, byCron.try(client.CollectRequest{}).State)
	require.Equal(t, client.CollectionDone, byCron.after(2*day).State)

	byFlag := l.upgradeCopy(stack.Config{IsGCEveryGiven: true})
	require.Contains(t, byFlag.after(day).Error, "a copy of this database, or its original")
	l.forgetMarkers()
	require.Equal(t, client.CollectionDone, byFlag.after(day).State)
}

func TestACopyThatIsConfirmedBlindlyStopsAtItsOriginalsCommits(t *testing.T) {
	l := start(t)
	l.forgetMarkers()
	upgraded := l.upgradeCopy(stack.Config{})
	theirs := l.writeVersionAfter(l.writeVersionAfter(l.main.Load().MetadataLocation()))
	files := l.Files()

	upgraded.refusesToCollect()
	upgraded.Do(http.MethodPost, "/api/v1/erase", stack.Object{"table": orders, "confirm": true})
	require.Contains(t, upgraded.after(day).Error, theirs)
	require.Equal(t, "tarn gc --take-over", upgraded.waitsFor())
	require.Equal(t, files, l.Files())

	require.Equal(t, client.CollectionDone, upgraded.try(client.CollectRequest{TakeOver: true}).State)
	require.Equal(t, client.CollectionDone, upgraded.try(atOnce).State)
	require.NoFileExists(t, stack.LocalPath(theirs))
}

func TestTheScheduleStopsOnceAnIdleOriginalCommitsAgain(t *testing.T) {
	l := start(t)
	l.forgetMarkers()
	upgraded := l.upgradeCopy(stack.Config{})
	upgraded.collect()

	first := l.writeVersionAfter(l.main.Load().MetadataLocation())
	require.Equal(t, client.CollectionDone, upgraded.after(day).State)
	l.writeVersionAfter(first)
	for range 4 {
		require.Contains(t, upgraded.after(day).Error, "has committed to sales.orders")
	}
	require.FileExists(t, stack.LocalPath(first))
}

func TestWhatFailedCommitsLeaveIsNoSignOfAnotherDatabase(t *testing.T) {
	l := start(t)
	l.writeVersionAfter(l.writeVersionAfter(l.main.Load().MetadataLocation())) // a batch, before the upgrade
	l.main.Append(`{"id":2}`)
	l.forgetMarkers()
	upgraded := l.upgradeCopy(stack.Config{})

	current := l.main.Load().MetadataLocation()
	byThrift := l.writeVersionAfter(current, l.Iceberg.GuardedCopies()+"/ab/empty/"+path.Base(current))
	unsigned := stack.LocalPath(l.writeVersionAfter(byThrift))
	signer := format.Signer{Warehouse: l.Storage.Warehouse(), TableID: l.REST("main").Load(orders).Metadata.UUID}
	signed := "/00100-" + signer.NewUUID(l.main.Folder()+"/metadata").String() + ".metadata.json"
	require.NoError(t, os.Rename(unsigned, filepath.Dir(unsigned)+signed))
	l.plant(l.main.Folder() + "/metadata/half-written.metadata.json")

	collection := upgraded.try(atOnce)
	require.Equal(t, client.CollectionDone, collection.State, collection.Error)
	require.Empty(t, slices.Concat(l.filesWith("/00099-"), l.filesWith("/00100-"), l.filesWith("half-written")))
}
