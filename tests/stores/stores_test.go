//go:build stores

package stores

import (
	"io/fs"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/files"
)

func TestLocalDisk(t *testing.T) {
	root := t.TempDir()
	t.Run("contract", func(t *testing.T) { testContract(t, "file://"+root, root) })
	t.Run("folders", func(t *testing.T) { testFolders(t, "file://"+root, root) })
	t.Run("catalog", func(t *testing.T) { testCatalog(t, "file://"+root) })
}

func TestS3(t *testing.T) {
	s := startMinIO(t)
	s.test(t)
	t.Run("wrong key", func(t *testing.T) {
		t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong"+secret)
		requireRefusedAtStart(t, s.root, "403 Forbidden (SignatureDoesNotMatch")
	})
	t.Run("no conditional writes", func(t *testing.T) {
		store := open(t, files.Config{Warehouse: s.root + "/plain"})
		s.proxy.inject(t, when(func(r *http.Request) bool { return r.Header.Get("If-None-Match") != "" }, answer(http.StatusNotImplemented)))
		location := store.Warehouse() + "/f"
		require.NoError(t, store.Write(t.Context(), location, []byte("first")))
		require.ErrorIs(t, store.Write(t.Context(), location, []byte("second")), fs.ErrExist)
		requireContent(t, store, location, "first")
		_, err := store.Copy(t.Context(), location, location+"2", 5)
		require.NoError(t, err)
	})
	t.Run("erasure", s.testErasure)
	t.Run("copy in parts", func(t *testing.T) { testCopyInParts(t, s) })
	t.Run("wrong region", func(t *testing.T) {
		s.proxy.inject(t, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
			w.WriteHeader(http.StatusMovedPermanently)
		})
		requireRefusedAtStart(t, s.root, "the bucket is in eu-north-1")
	})
}

func TestGCS(t *testing.T) { startFakeGCS(t).test(t) }

func TestAzure(t *testing.T) {
	s, client := startAzurite(t)
	s.test(t)
	t.Run("wrong key", func(t *testing.T) {
		const variable = "AZURE_STORAGE_CONNECTION_STRING"
		t.Setenv(variable, strings.Replace(os.Getenv(variable), secret, "AAAA"+secret, 1))
		requireRefusedAtStart(t, s.root, "403 Forbidden")
	})
	t.Run("background copy", func(t *testing.T) { testBackgroundCopy(t, s) })
	t.Run("SAS token", func(t *testing.T) {
		signed, err := client.GetSASURL(sas.ContainerPermissions{Read: true, Create: true, Write: true, List: true, Delete: true}, time.Now().Add(time.Hour), nil)
		require.NoError(t, err)
		_, token, _ := strings.Cut(signed, "?")
		setenv(t, "AZURE_STORAGE_CONNECTION_STRING", "", "AZURE_STORAGE_SAS_TOKEN", "?"+token, "AZURE_STORAGE_SERVICE_ENDPOINT", s.proxy.url+"/"+account)
		testContract(t, s.root+"/sas", s.alias+"/sas")
		testFolders(t, s.root+"/sas", s.alias+"/sas")
	})
}

func (s objectStore) test(t *testing.T) {
	t.Run("Hive tables", s.testHiveTables)
	t.Run("the limit on copies", s.testCopyLimit)
	t.Run("a wiped table", s.testWipedTable)
	t.Run("contract", func(t *testing.T) {
		testContract(t, s.root, s.alias)
		keys := s.rawKeys(t)
		for _, name := range oddNames {
			require.Contains(t, keys, "contract/"+name)
		}
	})
	t.Run("catalog", func(t *testing.T) { testCatalog(t, s.root) })
	t.Run("folders", func(t *testing.T) { testFolders(t, s.root, s.alias) })
	t.Run("copies", s.testCopies)
	t.Run("pages", s.testPages)
	t.Run("markers", s.testMarkers)
	t.Run("missing bucket", s.testMissingBucket)
	t.Run("retries", s.testRetries)
	t.Run("outages", s.testOutages)
}

func (s objectStore) testMissingBucket(t *testing.T) {
	root := strings.Replace(s.root, bucket, "missing", 1)
	requireRefusedAtStart(t, root, "404 Not Found (")
	requireUnavailable(t, open(t, files.Config{Warehouse: s.root, Allowed: []string{root}}), root+"/f", "404 Not Found (")
}

func requireRefusedAtStart(t *testing.T, root, cause string) {
	_, err := files.Open(t.Context(), files.Config{Warehouse: root})
	require.ErrorIs(t, err, files.ErrUnavailable)
	require.ErrorContains(t, err, cause)
	require.NotContains(t, err.Error(), secret)
}

func requireUnavailable(t *testing.T, store *files.Store, location, cause string) {
	_, readErr := store.Read(t.Context(), location, 100)
	_, openErr := store.OpenFile(t.Context(), location)
	_, existsErr := store.Exists(t.Context(), location)
	_, statErr := store.Stat(t.Context(), location)
	_, copyErr := store.Copy(t.Context(), location, location+"2", 0)
	for _, err := range []error{
		readErr, openErr, existsErr, store.Write(t.Context(), location, nil), listError(t, store, location), statErr, copyErr,
		store.Remove(t.Context(), location), store.MakeFolder(t.Context(), location), store.RemoveEmptyFolders(t.Context(), location),
	} {
		require.ErrorIs(t, err, files.ErrUnavailable)
		require.NotErrorIs(t, err, files.ErrNotFound)
		require.ErrorContains(t, err, cause)
	}
}
