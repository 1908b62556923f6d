//go:build stores

package stores

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"

	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func testCatalog(t *testing.T, root string) {
	server := stack.Start(t, stack.Config{Files: files.Config{Warehouse: root + "/wh", Allowed: []string{root + "/other"}}})
	store, rest := open(t, server.Config.Files), server.REST("main")
	rest.CreateNamespace("sales")
	require.Contains(t, rest.CreateTable("sales.orders").MetadataLocation, root+"/wh/sales/orders-")
	rest.CreateTable("sales.packed", "write.metadata.compression-codec", "gzip")
	rest.CreateView("sales.recent", "select 1")
	snapshot := rest.Append("sales.packed")
	server.Branch("dev", "main")
	appendRows(t, server, store, "dev", "sales.orders", `[{"id": 7}, {"id": 8}]`)

	cold := server.Another()
	packed := cold.REST("main").Load("sales.packed")
	require.Equal(t, []int64{snapshot}, packed.Lineage())
	require.Empty(t, cold.REST("main").Load("sales.orders").Lineage())
	cold.REST("main").Do(http.MethodGet, stack.ViewPath("sales.recent"), nil).OK()
	head, err := cold.API.Rows(t.Context(), "dev", "sales.orders", 10)
	require.NoError(t, err)
	require.Len(t, head.Rows, 2)
	require.Equal(t, "7 8", string(head.Rows[0][0])+" "+string(head.Rows[1][0]))

	data, err := store.Read(t.Context(), packed.MetadataLocation, 1<<20)
	require.NoError(t, err)
	require.Equal(t, []byte{0x1f, 0x8b}, data[:2], "gzip")
	require.NoError(t, store.Write(t.Context(), root+"/other/copy.metadata.json", data))
	rest.Drop("sales.packed")
	register := func(path string) stack.Reply {
		return rest.Do(http.MethodPost, "/namespaces/sales/register", stack.Object{"name": "copy", "metadata-location": root + path})
	}
	register("/other/none.metadata.json").Fails(http.StatusBadRequest, "BadRequestException", "no such file")
	register("/other2/copy.metadata.json").Fails(http.StatusForbidden, "ForbiddenException", "--allow-location")
	register("/other/copy.metadata.json").OK()
	next := rest.Append("sales.copy")
	require.Equal(t, []int64{next, snapshot}, cold.REST("main").Load("sales.copy").Lineage())
}

// appendRows has iceberg-go write Parquet and manifests through store, and commit them over REST.
func appendRows(t *testing.T, server *stack.Server, store *files.Store, branch, name, rows string) {
	tables := server.IcebergGo(branch)
	loaded, err := tables.LoadTable(t.Context(), strings.Split(name, "."))
	require.NoError(t, err)
	through := func(ctx context.Context) (icebergio.IO, error) { return storeIO{ctx, store}, nil }
	stack.AppendRows(t, table.New(loaded.Identifier(), loaded.Metadata(), loaded.MetadataLocation(), through, tables), rows)
}

type storeIO struct {
	ctx   context.Context
	store *files.Store
}

func (s storeIO) Open(name string) (icebergio.File, error) { return s.store.OpenFile(s.ctx, name) }
func (s storeIO) WriteFile(name string, data []byte) error { return s.store.Write(s.ctx, name, data) }
func (storeIO) Remove(string) error                        { return errors.ErrUnsupported }

func (s storeIO) Create(name string) (icebergio.FileWriter, error) {
	file := &pendingFile{}
	file.write = sync.OnceValue(func() error { return s.WriteFile(name, file.Bytes()) })
	return file, nil
}

type pendingFile struct {
	bytes.Buffer
	write func() error
}

func (f *pendingFile) Close() error { return f.write() }
