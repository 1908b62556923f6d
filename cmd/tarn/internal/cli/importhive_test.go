package cli_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/metastore"
)

// serveThrift is serve with a Thrift listener, and returns its URI and a way to call it.
func serveThrift(t *testing.T, args ...string) (uri string, call func(method string, result any, arguments ...any)) {
	isolate(t)
	address := freeAddress(t)
	serve(t, append(args, "--hms-listen", address)...)
	connection, err := metastore.Dial(t.Context(), address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = connection.Close() })
	return "thrift://" + address, func(method string, result any, arguments ...any) {
		t.Helper()
		require.NoError(t, connection.Call(t.Context(), method, result, arguments...))
	}
}

func TestImportHMSFollowsAnotherTarn(t *testing.T) {
	uri, source := serveThrift(t, "--demo")
	sourceServer := os.Getenv("TARN_SERVER")
	_, tarn := serveThrift(t, "--allow-location", os.Getenv("TARN_WAREHOUSE"))
	storage := metastore.Storage{Columns: []metastore.Column{{Name: "id", Type: "int"}}, InputFormat: "text"}
	source("create_database", nil, metastore.Database{Name: "logs", Description: "Raw", Owner: "ada"})
	source("create_table", nil, metastore.Table{Database: "logs", Name: "hits", Storage: storage, PartitionKeys: []metastore.Column{{Name: "page", Type: "string"}}})
	source("create_table", nil, metastore.Table{Database: "logs", Name: "top", Storage: storage, Type: metastore.VirtualView, OriginalText: "select 1"})
	source("create_function", nil, metastore.Function{Database: "logs", Name: "hits", Class: "a.B"})
	for _, page := range []string{"/a=b%c", "é"} {
		source("append_partition", nil, "logs", "hits", []string{page})
	}

	command := "tarn import hms " + uri
	output := succeed(t, command+" --dry-run --namespace LO*")
	require.Regexp(t, `added +table +logs.hits +2 partitions\n`, output)
	require.Contains(t, output, "4 added, 0 updated")
	require.Contains(t, output, "! Reading partitions: 2 of 2\n")
	require.Contains(t, output, "Column statistics are not imported")
	require.Contains(t, run(t, command+" --namespace lgos"), "no namespace matches \"lgos\"\n[exit 1]")

	require.Empty(t, importJSON(t, command).Skipped)
	require.NotContains(t, succeed(t, "tarn table list --at main~1"), "logs")
	require.Equal(t, succeed(t, "tarn table head shop.orders --server "+sourceServer), succeed(t, "tarn table head shop.orders"))
	sameOnBoth[metastore.Table](t, source, tarn, "get_table", "logs", "hits")
	sameOnBoth[metastore.Table](t, source, tarn, "get_table", "logs", "top")
	sameOnBoth[metastore.Function](t, source, tarn, "get_function", "logs", "hits")
	require.Contains(t, succeed(t, command), "Nothing to change on main.")

	source("drop_partition", nil, "logs", "hits", []string{"é"}, true)
	source("append_partition", nil, "logs", "hits", []string{"new"})
	require.Regexp(t, `updated +table +logs.hits +2 partitions: 1 added, 0 changed, 1 dropped\n`, succeed(t, command))
	sameOnBoth[[]metastore.Partition](t, source, tarn, "get_partitions", "logs", "hits", int16(-1))

	require.Contains(t, run(t, "tarn import hms localhost:9083"), "[exit 2]")
	output = run(t, "tarn import hms thrift://"+freeAddress(t))
	require.Regexp(t, `nothing was imported .* cannot reach the metastore.*\n\[exit 1\]`, output)
}

func sameOnBoth[T any](t *testing.T, source, tarn func(string, any, ...any), method string, arguments ...any) {
	t.Helper()
	var want, got T
	source(method, &want, arguments...)
	tarn(method, &got, arguments...)
	require.NotEmpty(t, want)
	require.Equal(t, want, got)
}

// pagedGlue serves listings, which are keyed by action, database and table. It gives an empty page and
// then one item a page, throttles once, and denies what it has no listing for.
func pagedGlue(t *testing.T, listings map[string][]string) string {
	var throttled atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ CatalogID, DatabaseName, TableName, NextToken string }
		_ = json.NewDecoder(r.Body).Decode(&request)
		action := strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AWSGlue.")
		items, known := listings[strings.TrimSpace(action+" "+request.DatabaseName+" "+request.TableName)]
		page, _ := strconv.Atoi(cmp.Or(request.NextToken, "0"))
		next := strconv.Itoa(page + 1)
		if page == len(items) {
			next = ""
		}
		field := map[string]string{"GetDatabases": "DatabaseList", "GetTables": "TableList", "GetPartitions": "Partitions"}[action]
		switch {
		case !known || request.CatalogID != "42":
			answer(w, http.StatusBadRequest, `{"__type":"AccessDeniedException","Message":"no grant"}`)
		case action == "GetPartitions" && page == 1 && !throttled.Swap(true):
			answer(w, http.StatusBadRequest, `{"__type":"ThrottlingException","Message":"Rate exceeded"}`)
		default:
			answer(w, http.StatusOK, fmt.Sprintf(`{%q:[%s],"NextToken":%q}`, field, strings.Join(items[max(page-1, 0):page], ""), next))
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestImportGluePagesAndFillsInWhatIsAbsent(t *testing.T) {
	old := t.TempDir()
	_, tarn := serveThrift(t, "--allow-location", old)
	partitioned := `"PartitionKeys":[{"Name":"day","Type":"int"}],"StorageDescriptor":{"Location":"` + old + `","InputFormat":"text","Columns":[{"Name":"ID","Type":"BIGINT"}]}`
	day := func(value string) string {
		return `{"Values":["` + value + `"],"StorageDescriptor":{"Location":"` + old + "/" + value + `"}}`
	}
	endpoint := pagedGlue(t, map[string][]string{
		"GetDatabases": {`{"Name":"s"}`, `{"Name":"link","TargetDatabase":{"CatalogId":"7"}}`, `{"Name":"private"}`},
		"GetTables s": {
			`{"Name":"t","Description":"Hits",` + partitioned + `}`, `{"Name":"denied",` + partitioned + `}`, `{"Name":"holed",` + partitioned + `}`,
			`{"Name":"v","ViewOriginalText":"/* Presto View: e30= */","Description":"Top","Parameters":{"presto_view":"true","comment":"Presto View"}}`,
			`{"Name":"bare"}`, `{"Name":"iceberg","Parameters":{"table_type":"iceberg"}}`, `{"Name":"link","TargetTable":{}}`,
			`{"Name":"mv","IsMaterializedView":true}`, `{"Name":"registry","StorageDescriptor":{"SchemaReference":{}}}`,
		},
		"GetPartitions s t":     {day("1"), day("2"), day("3")},
		"GetPartitions s holed": {day("1"), `{"Values":["2"]}`},
	})
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL_GLUE": endpoint, "AWS_EC2_METADATA_DISABLED": "true", "AWS_REGION": "eu-west-1", "AWS_DEFAULT_REGION": "", "AWS_PROFILE": "",
		"AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "",
	} {
		t.Setenv(name, value)
	}

	result := importJSON(t, "tarn import glue --catalog-id 42")
	require.Equal(t, "Import from Glue catalog 42 in eu-west-1", result.Commit.Message)
	require.Equal(t, []string{"s", "s.t", "s.v"}, names(result.Added))
	reasons := map[string]string{
		"link": "link to another", "private": "no grant", "s.bare": "no location", "s.denied": "no grant", "s.holed": "day=2 has no location",
		"s.iceberg": "no metadata_location", "s.link": "link to another", "s.mv": "MATERIALIZED_VIEW", "s.registry": "Schema Registry",
	}
	require.Len(t, result.Skipped, len(reasons))
	for _, line := range result.Skipped {
		require.Contains(t, reasons, line.Name)
		require.Contains(t, line.Reason, reasons[line.Name])
	}
	var table, view metastore.Table
	var partitions []metastore.Partition
	tarn("get_table", &table, "s", "t")
	tarn("get_table", &view, "s", "v")
	tarn("get_partitions", &partitions, "s", "t", int16(-1))
	require.Equal(t, []string{metastore.ExternalTable, "TRUE", "Hits"}, []string{table.Type, table.Parameters["EXTERNAL"], table.Parameters["comment"]})
	require.Equal(t, []string{metastore.VirtualView, "Presto View"}, []string{view.Type, view.Parameters["comment"]})
	require.Len(t, partitions, 3)
	require.Equal(t, []metastore.Column{{Name: "id", Type: "bigint"}}, partitions[2].Storage.Columns)

	require.Regexp(t, `no grant\n\[exit 1\]`, run(t, "tarn import glue"))
	require.Regexp(t, `(?s)set AWS_REGION.*\[exit 2\]`, run(t, "AWS_REGION= tarn import glue"))
	require.Regexp(t, `connection refused\n\[exit 1\]`, run(t, "AWS_ENDPOINT_URL_GLUE=http://"+freeAddress(t)+" tarn import glue"))
}
