//go:build stores

package stores

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestADeniedMetadataFileSparesOnlyItsTable(t *testing.T) {
	s := startMinIO(t)
	server := stack.Start(t, stack.Config{Files: files.Config{Warehouse: s.root + "/wh"}})
	store, rest := open(t, server.Config.Files), server.REST("main")
	rest.CreateNamespace("sales")
	strays := map[string]string{}
	for _, name := range []string{"sales.denied", "sales.other"} {
		strays[name] = rest.CreateTable(name).Folder() + "/data/stray.parquet"
		appendRows(t, server, store, "main", name, `[{"id": 7}]`)
		require.NoError(t, store.Write(t.Context(), strays[name], []byte("stray")))
	}
	denied := rest.Load("sales.denied").MetadataLocation
	isDenied := func(r *http.Request) bool { return strings.HasSuffix(denied, r.URL.Path) }
	s.proxy.inject(t, when(isDenied, answer(http.StatusForbidden)))

	request := client.CollectRequest{GraceSeconds: new(int64), Confirm: true}
	collection, err := server.Another().API.Collect(t.Context(), request)

	require.NoError(t, err)
	require.Equal(t, client.CollectionDone, collection.State, collection.Error)
	notes := strings.Join(collection.Notes, "\n")
	require.Contains(t, notes, "All files of sales.denied stay")
	require.Contains(t, notes, denied)
	require.NotContains(t, notes, "sales.other")
	requireContent(t, store, strays["sales.denied"], "stray")
	isLeft, err := store.Exists(t.Context(), strays["sales.other"])
	require.NoError(t, err)
	require.False(t, isLeft)
}
