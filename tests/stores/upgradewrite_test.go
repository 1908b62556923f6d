//go:build stores

package stores

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

var keepFormat = flag.String("keep-format", "", "store a catalog in this new folder, such as testdata/format-2")

// TestTodaysFormatOpensWhole keeps the writer of stored catalogs working for the day that the format changes.
func TestTodaysFormatOpensWhole(t *testing.T) {
	folder := cmp.Or(*keepFormat, filepath.Join(t.TempDir(), "format"))
	require.NoError(t, os.Mkdir(folder, 0o777))
	require.True(t, t.Run("store", func(t *testing.T) { storeCatalog(t, folder) }))
	t.Run("open", func(t *testing.T) { checkStored(t, folder) })
}

func storeCatalog(t *testing.T, folder string) {
	minio := startMinIO(t)
	s := serveStored(t, "")
	said := answers{Token: s.Principal("admin", "admin * *"), Replies: map[string]json.RawMessage{}, HiveFiles: map[string][]string{}}
	s.Client = s.WithToken(said.Token)
	s.fillTables()
	s.fillRules()
	for _, revision := range []string{"main", "dev", "v1"} {
		said.HiveFiles[revision] = s.hiveFiles(revision)
	}
	for _, path := range s.questions() {
		said.Replies[path] = s.Do(http.MethodGet, path, nil).OK().Body
	}

	var database, objects bytes.Buffer
	_, err := postgres.Dump(t.Context(), s.Config.DatabaseURL, &database)
	require.NoError(t, err)
	archive := zip.NewWriter(&objects)
	for _, key := range minio.rawKeys(t) {
		if !strings.HasSuffix(key, "/") {
			data, err := s.store.Read(t.Context(), storedWarehouse+"/"+key, 1<<20)
			require.NoError(t, err)
			file, err := archive.Create(key)
			require.NoError(t, err)
			_, err = file.Write(data)
			require.NoError(t, err)
		}
	}
	require.NoError(t, archive.Close())
	text, err := json.Marshal(said)
	require.NoError(t, err)
	for name, data := range map[string][]byte{"catalog.zip": database.Bytes(), "warehouse.zip": objects.Bytes(), "answers.json": text} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), data, 0o666))
	}
}

func (s *stored) fillTables() {
	main := s.REST("main")
	main.CreateNamespace("sales")
	main.CreateNamespace("sales.eu")
	main.CreateTable("sales.orders", "comment", "Zoë's orders")
	main.CreateTable("sales.eu.old", "format-version", "1", "write.metadata.compression-codec", "gzip")
	main.CreateTable("sales.eu.new", "format-version", "3")
	main.Rename("sales.eu.old", "sales.eu.renamed")
	main.CreateView("sales.recent", "select * from orders")
	add := func(branch, id string) {
		appendRows(s.t, s.Server, s.store, branch, "sales.orders", `[{"id": `+id+`}]`)
	}
	add("main", "1")
	s.ThriftAs("admin", "main").Do("create_table", metastore.Table{
		Database: "sales", Name: "visits", PartitionKeys: []metastore.Column{{Name: "day", Type: "int"}},
		Storage: metastore.Storage{Columns: []metastore.Column{{Name: "page", Type: "string", Comment: new("its path")}}},
	})
	visit := func(branch, day string) {
		p := stack.Ask[metastore.Partition](s.ThriftAs("admin", branch), "append_partition", "sales", "visits", []string{day})
		require.NoError(s.t, s.store.Write(s.t.Context(), p.Storage.Location+"/000000_0", []byte("seen on "+branch)))
		s.post("record", `{"branch":"`+branch+`"}`)
	}
	visit("main", "1")
	s.post("tags", `{"name":"v1","message":"The first","meta":{"run":"7"}}`)
	s.post("branches", `{"name":"dev","ttl_seconds":3000000000}`)
	add("dev", "2")
	add("main", "3")
	s.post("cherry-pick", `{"commit":"dev","branch":"main"}`)
	add("dev", "4")
	visit("dev", "2")
	for _, squash := range []string{"true", "false"} {
		s.Branch("gone", "main")
		s.REST("gone").Update("sales.eu.new", stack.SetProperties("squash", squash)).OK()
		s.post("merge", `{"source":"gone","target":"main","squash":`+squash+`}`)
		s.Do(http.MethodDelete, "/api/v1/branches/gone", nil).OK()
	}
	s.post("revert", `{"commit":"main","branch":"main"}`)
	require.NoError(s.t, s.store.Write(s.t.Context(), main.Load("sales.orders").Folder()+"/data/stray.parquet", []byte("garbage")))
}

func (s *stored) fillRules() {
	s.Principal("analyst", "read main sales")
	s.post("protections", `{"refs":"main","exempt":[{"principal":"stream","namespaces":"events"}]}`)
	s.post("retention", `{"refs":"*","seconds":3000000000}`)
	s.post("checks", `{"yaml":"checks: [{name: positive, tables: sales.orders, range: {column: id, min: 0}}]"}`)
	s.post("check-runs", `{"source":"dev"}`)
	s.post("merge-requests", `{"source":"dev","target":"main","message":"Publish","require":["ci"]}`)
	s.post("merge-requests/1/statuses", `{"commit":"`+s.Head("dev").ID+`","name":"ci","state":"success"}`)
	// No ref matches, so nothing is ever sent.
	s.post("webhooks", `{"name":"hook","url":"https://hook.invalid/","secret":"HOOK","refs":"never"}`)
	s.post("exports", `{"rev":"v1","to":"`+storedWarehouse+`/exports","tables":["sales.orders"]}`)
	s.post("collections", "{}")
}

// questions returns the paths that show all of the catalog, each of its tables at each of its commits included.
func (s *stored) questions() (paths []string) {
	asked := strings.Fields(`branches tags reflog reflog?ref=main reflog?ref=gone graph?rev=main&rev=dev log?table=sales.orders roles tokens protections
		audit retention checks check-runs merge-requests webhooks exports exports/1 collections identity`)
	var graph client.LogPage
	s.Do(http.MethodGet, "/api/v1/graph?rev=main&rev=dev", nil).Into(&graph)
	for _, commit := range graph.Commits {
		asked = append(asked, "tables?rev="+commit.ID, "namespaces?rev="+commit.ID)
		if len(commit.Parents) > 0 {
			asked = append(asked, "diff?from="+commit.Parents[0]+"&to="+commit.ID)
		}
		for _, entry := range stack.Collect(s.t, s.API.Tables(s.t.Context(), commit.ID, "")) {
			asked = append(asked, "table/partitions?rev="+commit.ID+"&table="+entry.Name)
			if entry.Name == "sales.orders" {
				asked = append(asked, "table/rows?table=sales.orders&rev="+commit.ID)
			}
		}
	}
	for _, ref := range []string{"main", "dev", "v1"} {
		asked = append(asked, "table?table=sales.visits&rev="+ref)
		for _, path := range []string{stack.TablePath("sales.orders"), stack.TablePath("sales.eu.renamed"), stack.TablePath("sales.eu.new"), stack.ViewPath("sales.recent")} {
			paths = append(paths, "/iceberg/v1/"+ref+path)
		}
	}
	for _, path := range asked {
		paths = append(paths, "/api/v1/"+path)
	}
	return paths
}
