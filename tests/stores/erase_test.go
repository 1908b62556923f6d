//go:build stores

package stores

import (
	"archive/zip"
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func (s objectStore) testErasure(t *testing.T) {
	config, ctx := files.Config{Warehouse: s.root + "/erased-warehouse"}, t.Context()
	server, store := stack.Start(t, stack.Config{Files: config}), open(t, config)
	server.REST("main").CreateNamespace("sales")
	server.REST("main").CreateTable("sales.orders")
	appendRows(t, server, store, "main", "sales.orders", `[{"id": 7}, {"id": 8}]`)
	server.Tag("v1", "main")
	appendRows(t, server, store, "main", "sales.orders", `[{"id": 7}]`)
	old := list(t, store, config.Warehouse+"/sales")
	before := copyOfDatabase(t, server)

	_, err := server.API.Erase(ctx, client.EraseRequest{Table: "sales.orders", Where: new("id = 7"), Confirm: true})
	require.NoError(t, err)
	require.NotEmpty(t, old)
	for name := range list(t, store, config.Warehouse+"/sales") {
		require.NotContains(t, old, name)
	}

	restored := stack.Start(t, stack.Config{Files: config, DatabaseURL: copyOfDatabase(t, server)})
	outdated := stack.Start(t, stack.Config{Files: config, DatabaseURL: before})
	for _, revision := range []string{"main", "v1"} {
		head, err := restored.API.Rows(ctx, revision, "sales.orders", 10)
		require.NoError(t, err)
		require.Len(t, head.Rows, 1)
		require.Equal(t, "8", string(head.Rows[0][0]))
		_, err = outdated.API.Rows(ctx, revision, "sales.orders", 10)
		require.ErrorContains(t, err, "the metadata of table sales.orders is gone from storage")
	}
	verdict, err := restored.API.Verify(ctx, "")
	require.NoError(t, err)
	require.Empty(t, verdict.Problems)
	verdict, err = outdated.API.Verify(ctx, "")
	require.NoError(t, err)
	require.Len(t, verdict.Problems, 2)
}

// copyOfDatabase loads a backup of a server's into a new one, and returns its URL.
func copyOfDatabase(t *testing.T, server *stack.Server) string {
	var backup bytes.Buffer
	_, err := postgres.Dump(t.Context(), server.Config.DatabaseURL, &backup)
	require.NoError(t, err)
	archive, err := zip.NewReader(bytes.NewReader(backup.Bytes()), int64(backup.Len()))
	require.NoError(t, err)
	url := pgtest.NewDatabase(t)
	_, err = postgres.Load(t.Context(), url, archive)
	require.NoError(t, err)
	return url
}
