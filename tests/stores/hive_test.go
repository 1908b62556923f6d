//go:build stores

package stores

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// testHiveTables overwrites a partition on a branch and merges it, while the store refuses some copies.
func (s objectStore) testHiveTables(t *testing.T) {
	config := files.Config{Warehouse: s.root + "/hive-warehouse", Allowed: []string{t.TempDir()}}
	server, store := stack.Start(t, stack.Config{Files: config}), open(t, config)
	main := server.Thrift("main")
	main.Do("create_table", metastore.Table{Database: "default", Name: "t", PartitionKeys: []metastore.Column{{Name: "p", Type: "string"}}})
	main.Do("append_partition", "default", "t", []string{"a/b c"})
	folder := func(on *stack.Thrift) string {
		return stack.Ask[metastore.Partition](on, "get_partition", "default", "t", []string{"a/b c"}).Storage.Location
	}
	rows := func(on *stack.Thrift) (rows []string) {
		location := folder(on)
		for name := range list(t, store, location) {
			content, err := store.Read(t.Context(), location+"/"+name, 100)
			require.NoError(t, err)
			rows = append(rows, string(content))
		}
		return slices.Sorted(slices.Values(rows))
	}
	for _, name := range []string{"000000_0", "000001_0"} {
		require.NoError(t, store.Write(t.Context(), folder(main)+"/"+name, []byte("old")))
	}
	server.Branch("dev", "main")
	server.Tag("v1", "main")
	dev := server.Thrift("dev")
	// As Hive does, it gives the new file an old one's name. The size is the same too.
	require.NoError(t, store.Remove(t.Context(), folder(dev)+"/000000_0"))
	require.NoError(t, store.Write(t.Context(), folder(dev)+"/000000_0", []byte("new")))
	require.NoError(t, store.Write(t.Context(), folder(dev)+"/000002_0", []byte("more")))
	require.Equal(t, []string{"old", "old"}, rows(main))
	_, err := server.API.Merge(t.Context(), client.MergeRequest{Source: "dev", Target: "main"})
	require.NoError(t, err)

	s.proxy.inject(t, when(func(r *http.Request) bool { return isCopy(r) && strings.Contains(r.URL.Path, "000002_0") }, answer(http.StatusForbidden)))
	main.Throws(metastore.Meta, "get_table", "default", "t")
	s.proxy.heal()
	require.Equal(t, []string{"more", "new", "old"}, rows(main))
	require.Equal(t, []string{"old", "old"}, rows(server.Thrift("v1")))
	status, err := server.API.Status(t.Context(), "main")
	require.NoError(t, err)
	require.Empty(t, status.Directories)

	location := folder(main)
	main.Do("drop_table", "default", "t", true)
	found, err := store.Exists(t.Context(), location)
	require.NoError(t, err)
	require.False(t, found)

	// No file can be copied from this database to the warehouse.
	main.Do("create_database", metastore.Database{Name: "local", Location: config.Allowed[0]})
	main.Do("create_table", metastore.Table{Database: "local", Name: "t"})
	shown, err := server.API.Table(t.Context(), "main", "local.t")
	require.NoError(t, err)
	require.Equal(t, client.Shared, shown.Files)
}

func (s objectStore) testCopyLimit(t *testing.T) {
	config := files.Config{Warehouse: s.root + "/limited-warehouse"}
	server, store := stack.Start(t, stack.Config{Files: config, MaxCopyBytes: 5}), open(t, config)
	main, ctx := server.Thrift("main"), t.Context()
	main.Do("create_table", metastore.Table{Database: "default", Name: "t"})
	table := stack.Ask[metastore.Table](main, "get_table", "default", "t")
	require.NoError(t, store.Write(ctx, table.Storage.Location+"/large", []byte("ten bytes!")))
	server.Branch("dev", "main")

	dev := server.Thrift("dev")
	require.Regexp(t, "copy 10 bytes.* is 5.*shared mode", dev.Throws(metastore.Meta, "get_table", "default", "t"))
	table.Name = "renamed"
	require.Contains(t, main.Throws(metastore.InvalidOperation, "alter_table", "default", "t", table), "shared mode")
	_, err := server.API.Sync(ctx, client.SyncRequest{Revision: "dev", AnySize: true})
	require.NoError(t, err)
	require.Contains(t, list(t, store, stack.Ask[metastore.Table](dev, "get_table", "default", "t").Storage.Location), "large")

	copied := stack.Ask[metastore.Table](dev, "get_table", "default", "t").Storage.Location
	require.NoError(t, store.Remove(ctx, copied+"/large"))
	require.NoError(t, store.Write(ctx, copied+"/new", []byte("1")))
	_, err = server.API.Sync(ctx, client.SyncRequest{Revision: "dev", Discard: true})
	require.ErrorContains(t, err, "shared mode")
	require.Contains(t, list(t, store, copied), "new", "a refusal moves no file")

	request := client.AdoptRequest{ShareRequest: client.ShareRequest{Table: "default.t"}}
	_, err = server.API.Share(ctx, request.ShareRequest)
	require.NoError(t, err)
	_, err = server.API.Adopt(ctx, request)
	require.ErrorContains(t, err, "--any-size")
	request.AnySize = true
	_, err = server.API.Adopt(ctx, request)
	require.NoError(t, err)
	require.Contains(t, list(t, store, table.Storage.Location), "large")
}
