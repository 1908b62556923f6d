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

func (s objectStore) testWipedTable(t *testing.T) {
	config, ctx := files.Config{Warehouse: s.root + "/wiped-warehouse"}, t.Context()
	server, store := stack.Start(t, stack.Config{Files: config}), open(t, config)
	main := server.Thrift("main")
	main.Do("create_table", metastore.Table{Database: "default", Name: "t"})
	folder := stack.Ask[metastore.Table](main, "get_table", "default", "t").Storage.Location
	wipe := func() {
		require.NoError(t, store.Remove(ctx, folder+"/file"))
		require.NoError(t, store.RemoveEmptyFolders(ctx, folder))
	}
	fill := func(row string) {
		require.NoError(t, store.Write(ctx, folder+"/file", []byte(row)))
		server.Tag(row, "main")
	}
	isRecordedEmpty := func(tag string) {
		server.Tag(tag, "main")
		tagged := stack.Ask[metastore.Table](main, "get_table", "default@"+tag, "t")
		require.Empty(t, list(t, store, tagged.Storage.Location))
	}
	fill("first")

	wipe()
	_, err := server.API.CreateRef(ctx, client.Tag, client.NewRef{Name: "wiped"})
	require.ErrorContains(t, err, "is gone")
	require.Contains(t, main.Throws(metastore.Meta, "get_table", "default", "t"), "is gone")
	_, err = server.API.Sync(ctx, client.SyncRequest{Discard: true})
	require.NoError(t, err)

	// Spark's TRUNCATE makes the folder again.
	wipe()
	require.NoError(t, store.MakeFolder(ctx, folder))
	isRecordedEmpty("truncated")

	// Spark's overwrite takes the marker, and Trino's DELETE asks for the table and deletes its files.
	require.NoError(t, store.RemoveEmptyFolders(ctx, folder))
	fill("second")
	main.Do("get_table", "default", "t")
	require.NoError(t, store.Remove(ctx, folder+"/file"))
	isRecordedEmpty("deleted")
}
