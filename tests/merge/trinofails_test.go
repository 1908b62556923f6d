package merge_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/access"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/sqlmerge"
	"github.com/tarn-catalog/tarn/catalog/trino"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// failingTrino finds one row to add, writes a file for it, and then fails.
type failingTrino struct {
	t      *testing.T
	server *stack.Server
	// errorName is empty for a Trino that goes away.
	errorName, written atomic.Value
}

var insertOfResult = regexp.MustCompile(`^INSERT INTO "tarn"\."([^"]+)"\."result"`)

func (f *failingTrino) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	sql, _ := io.ReadAll(r.Body)
	switch result := insertOfResult.FindSubmatch(sql); {
	case result != nil:
		loaded, err := f.server.REST("main").TryLoad(string(result[1]) + ".result")
		if assert.NoError(f.t, err) {
			f.written.Store(stack.LocalPath(loaded.Metadata.Properties["write.data.path"]) + "/rows.parquet")
			f.write()
		}
		fmt.Fprint(w, `{"nextUri":"/next"}`)
	case r.Method == http.MethodPost:
		fmt.Fprint(w, `{"columns":[{},{},{},{},{},{}],"data":[["combine",true,1,0,1,0]],"stats":{"state":"FINISHED"}}`)
	case f.errorName.Load() == "":
		panic(http.ErrAbortHandler)
	default:
		fmt.Fprintf(w, `{"error":{"message":"it broke","errorName":%q}}`, f.errorName.Load())
	}
}

func (f *failingTrino) write() {
	path := f.written.Load().(string)
	assert.NoError(f.t, os.MkdirAll(filepath.Dir(path), 0o777))
	assert.NoError(f.t, os.WriteFile(path, []byte("rows"), 0o666))
}

func serverWithTrino(mock *failingTrino, rules access.Config) *stack.Server {
	listener := httptest.NewServer(mock)
	mock.t.Cleanup(listener.Close)
	mock.server = stack.Start(mock.t, stack.Config{
		Access: rules, MaxRowBytes: 1, Trino: sqlmerge.Trino{Server: trino.Server{URL: listener.URL}, Catalog: "tarn"},
	})
	return mock.server
}

func TestATrinoThatFailsMidwayChangesNothing(t *testing.T) {
	mock := &failingTrino{t: t}
	server := serverWithTrino(mock, access.Config{})
	server.REST("main").CreateNamespace("db")
	// In a folder of the user's choice, collection takes only what it knows to be Tarn's.
	main := server.Rows("main", "db.t").Create("id long", "tarn.merge.key", "id", "write.data.path", server.Config.Files.Warehouse+"/chosen")
	server.Branch("dev", "main")
	main.Append(`{"id":1}`)
	server.Rows("dev", "db.t").Append(`{"id":1}, {"id":2}`)
	head, files := server.Head("main").ID, server.Files()

	for _, c := range []struct {
		errorName  string
		prefer     client.Side
		kind, text string
	}{
		{"ICEBERG_BAD_DATA", client.Source, "conflict", "the query failed: it broke"},
		// That preference would merge a table unread that is itself at fault.
		{"REMOTE_HOST_GONE", client.Both, "unavailable", "the query failed: it broke"},
		{"", client.Both, "unavailable", server.Config.Trino.URL + " cannot be asked"},
	} {
		mock.errorName.Store(c.errorName)
		request := client.MergeRequest{Source: "dev", Target: "main"}
		request.Prefer = map[string]client.Side{"db.t": c.prefer}

		_, err := server.API.Merge(t.Context(), request)

		var refusal *client.Error
		require.ErrorAs(t, err, &refusal)
		require.Equal(t, c.kind, refusal.Type)
		require.Regexp(t, "db.t.*for Trino: "+c.text, strings.ReplaceAll(refusal.Message, "\n", " "))
		require.Equal(t, head, server.Head("main").ID)
		require.Equal(t, files, server.Files())
	}

	mock.write() // as a worker may that has not heard of the end
	_, err := server.API.Collect(t.Context(), client.CollectRequest{GraceSeconds: new(int64), Confirm: true})
	require.NoError(t, err)
	require.NoFileExists(t, mock.written.Load().(string))
	main.Has(1)
}

func TestWhatTrinoWouldMisreadOrLeakIsRefused(t *testing.T) {
	server := serverWithTrino(&failingTrino{t: t}, access.Config{Required: true})
	admin := server.WithToken(server.Principal("admin", "admin * *"))
	admin.REST("main").CreateNamespace("db")
	admin.REST("main").CreateNamespace("hr")
	foreign, err := admin.Rows("main", "hr.pay").Create("id long").Append(`{"id":1}`).Load().Scan().PlanFiles(t.Context())
	require.NoError(t, err)

	for name, c := range map[string]struct {
		change func(*stack.Rows)
		want   string
	}{
		"vectors": {func(r *stack.Rows) { r.Append(`{"id":1}, {"id":2}`).Delete(2) }, "cannot apply the deletion vectors"},
		"defaults": {func(r *stack.Rows) {
			r.Append(`{"id":1}`).Alter(func(s *table.UpdateSchema) {
				s.AddColumn([]string{"n"}, iceberg.PrimitiveTypes.Int64, "", false, iceberg.Int64Literal(7))
			})
		}, "cannot read the initial default of the column n"},
		"copies": {func(r *stack.Rows) {
			require.NoError(t, r.TryChange(func(_ *table.Table, txn *table.Transaction) error {
				return txn.AddFiles(t.Context(), []string{foreign[0].File.FilePath()}, nil, false)
			}))
		}, "does not pass it on"},
	} {
		main := admin.Rows("main", "db."+name)
		main.Create("id long", "format-version", "3", "tarn.merge.key", "id", "write.delete.mode", "merge-on-read")
		admin.Branch(name, "main")
		main.Append(`{"id":1}`)
		c.change(admin.Rows(name, "db."+name))
		request := client.MergeRequest{Source: name, Target: "main"}
		request.DryRun = true

		_, err := admin.API.Merge(t.Context(), request)

		require.ErrorContains(t, err, c.want)
	}
}
