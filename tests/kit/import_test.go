//go:build kit

package kit

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestImportFromTheReferenceServer(t *testing.T) {
	warehouse := t.TempDir()
	reference := java(t, t.TempDir(), "ReferenceServer", warehouse)
	stdin, err := reference.StdinPipe()
	require.NoError(t, err)
	source, server := listen(t, reference, stdin.Close), serve(t, warehouse)
	post := func(path string, body any) (table stack.Table) {
		source.Do(http.MethodPost, "/v1"+path, body).Into(&table)
		return table
	}
	runImport := func() (result client.ImportResult) {
		output, err := tarn(t, "import", "rest", source.URL, "--on", "main", "--server", server.URL, "--json").Output()
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(output, &result))
		require.Empty(t, result.Skipped)
		require.Empty(t, result.Gone)
		return result
	}

	// This server asks for a dot between the levels of a namespace.
	post("/namespaces", object{"namespace": []string{"sales"}, "properties": object{"owner": "ana"}})
	post("/namespaces", object{"namespace": []string{"sales", "eu west"}})
	post("/namespaces/sales/views", createView("recent"))
	tables := map[string]stack.Table{
		"sales.v1":            post("/namespaces/sales/tables", createTable("v1", 1)),
		"sales.v2":            post("/namespaces/sales/tables", createTable("v2", 2)),
		"sales.eu west.a+b é": post("/namespaces/sales%2Eeu%20west/tables", createTable("a+b é", 3)),
	}
	require.Len(t, runImport().Added, 6)
	rest := server.REST("main")
	for name, table := range tables {
		require.Equal(t, table.MetadataLocation, rest.Load(name).MetadataLocation, name)
	}
	rest.Do(http.MethodGet, stack.ViewPath("sales.recent"), nil).OK()
	require.Contains(t, string(rest.Do(http.MethodGet, "/namespaces/sales", nil).OK().Body), `"owner":"ana"`)
	require.Nil(t, runImport().Commit)

	moved := post(stack.TablePath("sales.v2"), tables["sales.v2"].NextAppend())
	require.Len(t, runImport().Updated, 1)
	imported := rest.Load("sales.v2")
	require.Equal(t, moved.MetadataLocation, imported.MetadataLocation)
	rest.Do(http.MethodPost, stack.TablePath("sales.v2"), imported.NextAppend()).OK()
	require.Len(t, rest.Load("sales.v2").Lineage(), 2)
}
