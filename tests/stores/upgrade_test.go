//go:build stores

package stores

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/access"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// A folder of testdata holds a catalog as some release stored it, and is never changed: catalog.zip is its backup,
// warehouse.zip its bucket, and answers.json what that release said of it. A bucket has the same name everywhere.
const storedWarehouse = "s3://" + bucket

// answers is by path, or by revision for the files of the Hive table.
type answers struct {
	Token     string
	Replies   map[string]json.RawMessage
	HiveFiles map[string][]string
}

// stored is a server with authentication on a stored catalog, with its admin's client.
type stored struct {
	*stack.Server
	t     *testing.T
	store *files.Store
}

func serveStored(t *testing.T, databaseURL string) *stored {
	t.Setenv("TARN_SECRET_HOOK", "a test's secret")
	config := stack.Config{DatabaseURL: databaseURL, Files: files.Config{Warehouse: storedWarehouse}, Access: access.Config{Required: true}}
	return &stored{stack.Start(t, config), t, open(t, config.Files)}
}

func (s *stored) post(path, body string) stack.Reply {
	return s.Do(http.MethodPost, "/api/v1/"+path, body).OK()
}

func (s *stored) hiveFiles(revision string) (contents []string) {
	for _, p := range stack.Ask[[]metastore.Partition](s.ThriftAs("admin", revision), "get_partitions", "sales", "visits", int16(-1)) {
		for name := range list(s.t, s.store, p.Storage.Location) {
			data, err := s.store.Read(s.t.Context(), p.Storage.Location+"/"+name, 100)
			require.NoError(s.t, err)
			contents = append(contents, fmt.Sprintf("%s %s %s", p.Values, name, data))
		}
	}
	return contents
}

func TestEveryStoredFormatOpensWhole(t *testing.T) {
	folders, err := filepath.Glob("testdata/format-*")
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) { checkStored(t, folder) })
	}
}

func checkStored(t *testing.T, folder string) {
	s, old := openStored(t, folder)
	for path, reply := range old.Replies {
		requireKept(t, path, withEmptyLocation(parse(t, reply)), parse(t, s.Do(http.MethodGet, path, nil).OK().Body))
	}
	for revision, contents := range old.HiveFiles {
		require.ElementsMatch(t, contents, s.hiveFiles(revision), revision)
	}
	s.requireItGoesOn()
}

// withEmptyLocation spells a loaded table's location as it is served today. Format 1 served the real one.
func withEmptyLocation(reply any) any {
	object, _ := reply.(map[string]any)
	table, _ := object["metadata"].(map[string]any)
	if location, ok := table["location"].(string); ok && table["table-uuid"] != nil {
		table["location"] = strings.TrimSuffix(location, "/tarn.empty") + "/tarn.empty"
	}
	return reply
}

// parse keeps every digit of a snapshot's id.
func parse(t *testing.T, text []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&value))
	return value
}

func openStored(t *testing.T, folder string) (_ *stored, old answers) {
	startMinIO(t)
	unzip := func(name string) fs.FS {
		archive, err := zip.OpenReader(filepath.Join(folder, name))
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, archive.Close()) })
		return archive
	}
	objects, store := unzip("warehouse.zip"), open(t, files.Config{Warehouse: storedWarehouse})
	require.NoError(t, fs.WalkDir(objects, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(objects, path)
		require.NoError(t, err)
		return store.Write(t.Context(), storedWarehouse+"/"+path, data)
	}))
	url := pgtest.NewDatabase(t)
	_, err := postgres.Load(t.Context(), url, unzip("catalog.zip"))
	require.NoError(t, err)
	data, err := os.ReadFile(filepath.Join(folder, "answers.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &old))
	s := serveStored(t, url)
	s.Client = s.WithToken(old.Token)
	return s, old
}

// requireKept lets an object gain fields.
func requireKept(t *testing.T, where string, want, got any) {
	require.IsType(t, want, got, where)
	switch want := want.(type) {
	case map[string]any:
		for key, value := range want {
			requireKept(t, where+" ."+key, value, got.(map[string]any)[key])
		}
	case []any:
		require.Len(t, got, len(want), where)
		for i, value := range want {
			requireKept(t, fmt.Sprintf("%s [%d]", where, i), value, got.([]any)[i])
		}
	default:
		require.Equal(t, want, got, where)
	}
}

// requireItGoesOn uses what no listing shows: the merge ledger, the rules, the sequences and the collector's notes.
func (s *stored) requireItGoesOn() {
	t, ctx := s.t, s.t.Context()
	ids := func() (ids []string) {
		rows, err := s.API.Rows(ctx, "main", "sales.orders", 100)
		require.NoError(t, err)
		for _, row := range rows.Rows {
			ids = append(ids, string(row[0]))
		}
		return ids
	}
	require.ElementsMatch(t, strings.Fields("1 2 3"), ids())
	var merged client.Result
	s.post("merge-requests/1/merge", "{}").Into(&merged)
	require.ElementsMatch(t, strings.Fields("1 2 3 4"), ids(), "the row that was picked arrives once")
	require.Len(t, s.hiveFiles("main"), 2)
	s.post("revert", `{"commit":"`+merged.Commit.ID+`","branch":"main"}`)
	require.ElementsMatch(t, strings.Fields("1 2 3"), ids())

	s.Branch("later", "main")
	appendRows(t, s.Server, s.store, "later", "sales.orders", `[{"id": -1}]`)
	s.Do(http.MethodPost, "/api/v1/merge", `{"source":"later","target":"main"}`).Fails(http.StatusConflict, "check_failed", "positive")
	require.Equal(t, http.StatusForbidden, s.REST("main").Update("sales.orders", stack.SetProperties("a", "b")).Status)

	collection, err := s.API.Collect(ctx, client.CollectRequest{GraceSeconds: new(int64), Confirm: true, TakeOver: true})
	require.NoError(t, err)
	require.Equal(t, client.CollectionDone, collection.State, collection.Error)
	require.Positive(t, collection.Deleted.Files)
	verdict, err := s.API.Verify(ctx, "")
	require.NoError(t, err)
	require.Empty(t, verdict.Problems)
}
