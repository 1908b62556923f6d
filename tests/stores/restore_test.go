//go:build stores

package stores

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestARestoreBringsHiveTablesBack(t *testing.T) {
	t.Run("local", func(t *testing.T) { restoreHiveTables(t, "file://"+t.TempDir()) })
	t.Run("S3", func(t *testing.T) { restoreHiveTables(t, startMinIO(t).root) })
}

func restoreHiveTables(t *testing.T, warehouse string) {
	config, ctx := files.Config{Warehouse: warehouse}, t.Context()
	server, store := stack.Start(t, stack.Config{Files: config}), open(t, config)
	folder := func(name string) string {
		return stack.Ask[metastore.Table](server.Thrift("main"), "get_table", "default", name).Storage.Location
	}
	names := []string{"dropped", "renamed", "overwritten"}
	for _, name := range names {
		server.Thrift("main").Do("create_table", metastore.Table{Database: "default", Name: name})
		require.NoError(t, store.Write(ctx, folder(name)+"/000000_0", []byte("old")))
	}
	server.Tag("before", "main")
	url := copyOfDatabase(t, server)

	main := server.Thrift("main")
	main.Do("drop_table", "default", "dropped", true)
	renamed := stack.Ask[metastore.Table](main, "get_table", "default", "renamed")
	renamed.Name = "other"
	main.Do("alter_table", "default", "renamed", renamed)
	overwritten := folder("overwritten")
	require.NoError(t, store.Remove(ctx, overwritten+"/000000_0"))
	require.NoError(t, store.Write(ctx, overwritten+"/000000_0", []byte("new")))
	require.NoError(t, store.Write(ctx, overwritten+"/000001_0", []byte("new")))
	server.Tag("after", "main")

	server = stack.Start(t, stack.Config{Files: config, DatabaseURL: url})
	_, err := server.API.Sync(ctx, client.SyncRequest{Discard: true, AnySize: true})
	require.NoError(t, err)
	for _, name := range names {
		require.Len(t, list(t, store, folder(name)), 1, name)
		content, err := store.Read(ctx, folder(name)+"/000000_0", 10)
		require.NoError(t, err)
		require.Equal(t, "old", string(content))
	}
	server.Tag("restored", "main")
	require.Equal(t, server.Head("before"), server.Head("main"), "nothing is left to record")
}
