package gc

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/storage/files"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func (l *lake) createAt(name, location string, staged bool) (created stack.Table) {
	body := stack.Object{"name": name, "schema": stack.Schema(), "stage-create": staged}
	if location != "" {
		body["location"] = location
	}
	l.REST("main").Do(http.MethodPost, stack.NamespacePath("sales")+"/tables", body).Into(&created)
	return created
}

func (l *lake) register(name, location string) stack.Reply {
	return l.REST("main").Do(http.MethodPost, stack.NamespacePath("sales")+"/register", stack.Object{"name": name, "metadata-location": location})
}

func TestOnlyATablesOwnFilesAreDeleted(t *testing.T) {
	l := start(t)
	own, warehouse := l.main.Folder(), l.Config.Files.Warehouse
	failed := []string{l.plant(own + "/data/failed.parquet"), l.plant(own + "/data/.failed.parquet.crc"), l.plant(l.createAt("never", "", true).Folder() + "/data/x.parquet")}
	live := l.filesWith("/data/0")[0]
	foreign := []string{
		l.plant(own + "/checkpoints/offsets"), l.plant(warehouse + "/sales/notes.txt"), l.plant(warehouse + "/shared/data/raw.parquet"),
		l.plant(own + "/data/." + live[strings.LastIndex(live, "/")+1:] + ".crc"),
	}
	placed := l.createAt("placed", warehouse+"/shared", false)
	failed = append(failed, l.plant(warehouse+"/shared/data/merged-failed-tarn-"+placed.Metadata.UUID+".parquet"))
	l.Rows("main", "sales.placed").Append(`{"id":1}`)
	l.REST("main").Drop("sales.placed")
	l.Rows("main", "sales.given").Create(columns).Append(`{"id":1}`).Delete(1)
	l.REST("main").Do(http.MethodPost, stack.TablePath("sales.given")+"/unregister", nil).OK()
	foreign = append(foreign, l.filesWith("/given-")...)

	l.age()
	for _, path := range append(failed, foreign...) {
		require.Equal(t, !strings.Contains(path, "failed") && !strings.Contains(path, "/never-"), exists(path), path)
	}
	require.Len(t, l.filesWith("/shared/"), 1)
}

func TestTheMetadataOfAChangeThatNeverLandedGoesFromAChosenFolder(t *testing.T) {
	l := start(t)
	chosen := l.Config.Files.Warehouse + "/chosen"
	l.REST("main").Update(orders, stack.SetProperties("write.metadata.path", chosen+"/")).OK()
	l.fork("dev").Append(`{"id":2}`)
	l.main.Append(`{"id":3}`)
	before := l.filesWith("/chosen/")
	l.merge("dev", "main")
	stray := slices.DeleteFunc(l.filesWith("/chosen/"), func(path string) bool { return slices.Contains(before, path) })
	at := slices.IndexFunc(stray, func(path string) bool { return strings.HasSuffix(path, ".metadata.json") })
	storage, err := files.Open(t.Context(), l.Config.Files)
	require.NoError(t, err)
	signer := format.Signer{Warehouse: storage.Warehouse(), TableID: l.REST("main").Load(orders).Metadata.UUID}
	require.True(t, signer.HasSigned(chosen+"/"+filepath.Base(stray[at])))
	stray = []string{l.plant(chosen + "/00009-" + signer.NewUUID(chosen).String() + ".metadata.json")}
	foreign := []string{l.plant(chosen + "/00009-" + uuid.NewString() + ".metadata.json"), l.plant(chosen + "/copy/" + filepath.Base(stray[0]))}

	l.age()
	for _, path := range slices.Concat(stray, foreign) {
		require.Equal(t, slices.Contains(foreign, path), exists(path), path)
	}
}

func TestAFileLivesWhileAnyTableNamesItInAnySpelling(t *testing.T) {
	l := start(t)
	link := l.Config.Files.Warehouse + "/link"
	for i, spell := range []func(path, folder string) string{
		func(path, _ string) string { return "file:" + path },
		func(path, _ string) string { return strings.Replace(path, "/data/", "//data/../data/", 1) },
		func(path, folder string) string {
			require.NoError(t, os.Symlink(folder, link))
			return strings.Replace(path, folder, link, 1)
		},
		func(path, _ string) string {
			require.NoError(t, os.Symlink(path, link+".parquet"))
			return link + ".parquet"
		},
	} {
		name := fmt.Sprint("sales.donor", i)
		folder := stack.LocalPath(l.Rows("main", name).Create(columns).Append(fmt.Sprintf(`{"id":%d}`, 10+i)).Folder())
		require.NoError(t, l.main.TryChange(func(_ *table.Table, txn *table.Transaction) error {
			return txn.AddFiles(t.Context(), []string{spell(l.filesWith(folder + "/data/")[0], folder)}, nil, false)
		}))
		l.REST("main").Drop(name)
	}
	for range 3 {
		l.wait(31 * day)
		l.collect()
	}
	require.Len(t, l.filesWith("/donor"), 4)
	l.main.Has(1, 10, 11, 12, 13)
}

func TestATableThatOnlyHistoryHasIsSparedIfItCannotBeRead(t *testing.T) {
	l := start(t)
	stray := l.plant(l.Rows("main", "sales.other").Create(columns).Folder() + "/data/stray.parquet")
	l.collect()
	l.wait(4 * day)
	require.NoError(t, os.Remove(l.filesWith("-m1.avro")[0]))
	l.REST("main").Drop(orders)
	require.Contains(t, l.collect().Notes[0], "All files of sales.orders stay")
	require.Len(t, l.filesWith("/orders-"), 4)
	require.False(t, exists(stray))
}

func TestAWriteInProgressIsSafe(t *testing.T) {
	l := start(t)
	require.NoError(t, l.main.TryChange(func(loaded *table.Table, txn *table.Transaction) error {
		l.Rows("main", "sales.donor").Create(columns).Append(`{"id":2}`)
		slow := l.main.Folder() + "/data/slow.parquet"
		require.NoError(t, os.Link(l.filesWith("/donor-")[0], stack.LocalPath(slow)))
		for range 3 {
			require.Positive(t, l.collect().Waiting.Files)
			l.wait(day - time.Minute)
		}
		return txn.AddFiles(t.Context(), []string{slow}, nil, false)
	}))
	l.age()
	l.main.Has(1, 2)
}

func TestRegisteringGarbageKeepsItOrIsRefused(t *testing.T) {
	l := start(t)
	early := l.main.Load().MetadataLocation()
	l.main.Delete(1).Append(`{"id":2}`)
	l.age()
	l.register("early", early).Fails(http.StatusBadRequest, "BadRequestException", "has lost files")
	hive := l.Thrift("main")
	pointer := stack.Ask[ms.Table](hive, "get_table", "sales", "orders")
	pointer.Parameters["previous_metadata_location"], pointer.Parameters["metadata_location"] = pointer.Parameters["metadata_location"], early
	require.Contains(t, hive.Throws(ms.InvalidOperation, "alter_table", "sales", "orders", pointer), "has lost files")

	late := l.main.Load().MetadataLocation()
	l.REST("main").Drop(orders)
	l.wait(31 * day)
	require.Positive(t, l.collect().Waiting.Files)
	l.register("back", late).OK()
	l.age()
	l.Rows("main", "sales.back").Has(2)
}

// The restore has read its source when a check holds it up.
func TestARestoreThatACollectionOvertakesIsRefused(t *testing.T) {
	t.Setenv("TARN_SECRET_HOOK", "secret")
	l := startWith(t, stack.Config{})
	old := l.Head("main").ID
	l.main.Delete(1).Append(`{"id":2}`)
	l.wait(20 * day)
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		l.wait(20 * day)
		_, _ = l.API.Collect(t.Context(), client.CollectRequest{Confirm: true})
		fmt.Fprint(w, `{"allow":true}`)
	}))
	defer hook.Close()
	_, err := l.API.ApplyChecks(t.Context(), client.ChecksFile{YAML: "checks: [{name: slow, timeout: 5m, webhook: {secret: HOOK, url: '" + hook.URL + "'}}]"})
	require.NoError(t, err)
	_, err = l.API.Restore(t.Context(), client.RestoreRequest{Name: orders, From: old, Branch: "main"})
	require.ErrorContains(t, err, "has expired")
	l.main.Has(2)
}

func TestALargeShareAndAShortGraceNeedAConfirmation(t *testing.T) {
	l := start(t)
	l.collect() // a first one has rules of its own
	old := l.Head("main").ID
	l.main.Delete(1)
	for i := range 150 {
		l.plant(fmt.Sprint(l.main.Folder(), "/data/", i))
	}
	for range 2 {
		l.wait(31 * day)
		stopped := l.try(client.CollectRequest{})
		require.Equal(t, client.CollectionStopped, stopped.State)
		require.Contains(t, stopped.Error, "--yes")
	}
	l.Rows(old, orders).Has(1)
	require.Zero(t, l.collect().Deleted, "a run that stopped starts no grace period")
	l.wait(4 * day)
	require.Greater(t, l.try(client.CollectRequest{}).Deleted.Files, int64(150), "what was confirmed is not asked again")

	l.main.Append(`{"id":2}`).Delete(2).Append(`{"id":3}`)
	now := client.CollectRequest{KeepSeconds: new(int64), GraceSeconds: new(int64)}
	require.Contains(t, l.try(now).Error, "a write that is in progress")
	require.Contains(t, l.try(client.CollectRequest{KeepSeconds: new(int64)}).Error, "main's history")
	now.DryRun = true
	foreseen := l.try(now)
	now.DryRun, now.Confirm = false, true
	require.Equal(t, foreseen.Deleted, l.try(now).Deleted)
	require.Len(t, l.filesWith(".parquet"), 1)
	l.main.Has(3)
}

func TestTheScheduleRunsOnceAmongSeveralServers(t *testing.T) {
	t.Parallel()
	l := startWith(t, stack.Config{GCEvery: 2 * time.Second})
	l.Another()
	var all []client.Collection
	require.Eventually(t, func() bool {
		all = stack.Collect(t, l.API.Collections(t.Context()))
		return len(all) >= 2
	}, 2*time.Minute, 50*time.Millisecond)
	require.Equal(t, client.CollectionDone, all[1].State)
	require.GreaterOrEqual(t, all[0].StartedAt.Sub(all[1].StartedAt), 2*time.Second)
}

func TestTheFileOfARefusedCreationGoes(t *testing.T) {
	l := start(t)
	_, err := l.API.ApplyChecks(t.Context(), client.ChecksFile{YAML: "checks: [{name: never, schema: {forbidden-columns: '*'}, direct: true}]"})
	require.NoError(t, err)
	require.Error(t, l.REST("main").Do(http.MethodPost, stack.NamespacePath("sales")+"/tables", stack.Object{"name": "refused", "schema": stack.Schema()}).Err())
	require.Len(t, l.filesWith("/refused-"), 1)
	l.age()
	require.Empty(t, l.filesWith("/refused-"))
}
