package rest

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestMalformedJSON(t *testing.T) {
	s, main := shop(t)
	main.CreateView("sales.report", "SELECT 1")
	defer unchanged(t, s)()
	for _, path := range []string{
		"/namespaces", "/namespaces/sales/properties", "/namespaces/sales/register", "/namespaces/sales/register-view",
		"/namespaces/sales/views", reportPath, tablesPath, ordersPath, ordersPath + "/metrics", "/tables/rename", "/transactions/commit",
	} {
		for _, body := range []string{"", "{", "null", "[]", "{} {}", "{\"name\": \"\xff\"}", strings.Repeat(`{"a":`, 20_000)} {
			main.Do(post, path, body).Fails(400, "BadRequestException", "malformed JSON")
		}
	}
}

func TestInvalidRequests(t *testing.T) {
	s, main := shop(t)
	defer unchanged(t, s)()
	updates := func(update string) string { return `{"requirements": [], "updates": [` + update + `]}` }
	for _, bad := range []struct {
		path    string
		body    any
		message string
	}{
		{"/namespaces", `{}`, `"namespace" is missing`},
		{"/namespaces", `{"namespace": "a"}`, `"namespace" cannot be a JSON string`},
		{"/namespaces", `{"namespace": ["a", ""]}`, "empty"},
		{"/namespaces", `{"namespace": ["a\u0000"]}`, "control characters"},
		{"/namespaces", `{"namespace": ["me@example.com!"]}`, "@ starts a revision"},
		{"/namespaces", object{"namespace": strings.Split(strings.Repeat("a.", 16)+"a", ".")}, "1 to 16"},
		{"/namespaces", object{"namespace": []string{"a"}, "properties": object{"k": strings.Repeat("v", 300_000)}}, "the limit is"},
		{tablesPath, newTable(strings.Repeat("n", 256), nil), "the limit is 255"},
		{tablesPath, `{"name": "t"}`, "schema"},
		{tablesPath, `{"name": "t", "schema": {"type": "struct", "fields": [null]}}`, "fields"},
		{tablesPath, newTable("", nil), `"name" is missing`},
		{tablesPath, newTable("t", object{"properties": object{"format-version": "9"}}), "9"},
		{tablesPath, newTable("t", object{"properties": object{"write.metadata.compression-codec": "lz4"}}), "gzip or none"},
		{tablesPath, newTable("t", object{"location": "relative/path"}), "absolute"},
		{"/namespaces/sales/views", newTable("v", nil), "version"},
		{"/namespaces/sales/register", `{"name": "t"}`, `"metadata-location" is missing`},
		{"/namespaces/sales/register", object{"name": "t", "metadata-location": s.Config.Files.Warehouse + "/none.json"}, "no such file"},
		{"/namespaces/sales/register", object{"name": "t", "metadata-location": s.Config.Files.Warehouse + "/sales"}, "cannot read"},
		{ordersPath, `{}`, `"updates" is missing`},
		{ordersPath, `{"updates": null}`, `"updates" is missing`},
		{ordersPath, updates(`null`), "updates"},
		{ordersPath, updates(`{"action": "levitate"}`), "levitate"},
		{ordersPath, updates(`{"action": "set-current-schema", "schema-id": 7}`), "7"},
		{ordersPath, `{"requirements": [{"type": "assert-luck"}], "updates": []}`, "assert-luck"},
		{"/tables/rename", `{}`, `"source" is missing`},
		{"/tables/rename", object{"source": stack.Identifier("sales.orders"), "destination": object{"name": "t"}}, "needs a namespace"},
		{"/transactions/commit", `{"table-changes": []}`, "1 to 1000"},
		{"/transactions/commit", `{"table-changes": [null]}`, `"identifier" is missing`},
	} {
		main.Do(post, bad.path, bad.body).Fails(400, "BadRequestException", bad.message)
	}
	for path, message := range map[string]string{
		"/namespaces?pageSize=0": "pageSize", "/namespaces?pageToken=x": "pageToken", ordersPath + "?snapshots=some": "all or refs",
		tablesPath + "/%00": "control characters", tablesPath + "/%FF": "UTF-8", "/namespaces/a%1F": "empty",
	} {
		main.Do(get, path, nil).Fails(400, "BadRequestException", message)
	}
	main.Do(del, ordersPath+"/extra", nil).Fails(404, "UnsupportedOperationException", "not an endpoint")
}

// Like Java's and Python's libraries, this client reads nothing until it has sent everything.
func TestOversizedBody(t *testing.T) {
	s, main := shop(t)
	defer unchanged(t, s)()
	body := `{"namespace": ["big"]}` + strings.Repeat(" ", 24<<20)
	for _, framed := range []string{
		fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(body), body),
		fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", len(body), body),
	} {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
		require.NoError(t, err)
		defer conn.Close()
		_, err = conn.Write([]byte("POST /iceberg/v1/namespaces HTTP/1.1\r\nHost: localhost\r\n" + framed))
		require.NoError(t, err)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, 413, response.StatusCode)
	}
	main.Do(post, "/namespaces", body).Fails(413, "BadRequestException", "over the limit of 16777216 bytes")
}

func TestLocationOutsideTheWarehouse(t *testing.T) {
	s, main := shop(t)
	main.CreateView("sales.report", "SELECT 1")
	warehouse := s.Config.Files.Warehouse
	outside := warehouse + "-outside"
	require.NoError(t, os.Mkdir(outside, 0o755))
	require.NoError(t, os.Symlink(outside, filepath.Join(warehouse, "link")))
	orders := main.Load("sales.orders")
	require.NoError(t, os.Link(stack.LocalPath(orders.MetadataLocation), filepath.Join(outside, "t.metadata.json")))
	foreign := []string{
		foreignCopy(t, orders.MetadataLocation, orders.Folder(), outside),
		foreignCopy(t, orders.MetadataLocation, `"gc.enabled":"false"`, `"write.metadata.path":"`+outside+`"`),
	}
	defer unchanged(t, s)()

	for _, location := range []string{outside, "file://" + outside, warehouse + "/../warehouse-outside", warehouse + "/link"} {
		relocate := stack.Commit{Updates: []object{{"action": "set-location", "location": location}}}
		redirect := stack.Commit{Updates: []object{stack.SetProperties("write.metadata.path", location)}}
		for _, reply := range []stack.Reply{
			main.Do(post, tablesPath, newTable("t", object{"location": location})),
			main.Do(post, tablesPath, newTable("t", object{"location": location, "stage-create": true})),
			main.Do(post, tablesPath, newTable("t", object{"properties": object{"write.metadata.path": location}})),
			main.Do(post, tablesPath, newTable("t", object{"location": location, "properties": object{"write.metadata.path": warehouse}})),
			main.Do(post, "/namespaces/sales/views", newTable("v", object{"location": location, "view-version": stack.ViewVersion("SELECT 1")})),
			main.Do(post, "/namespaces", object{"namespace": []string{"n"}, "properties": object{"location": location}}),
			main.Do(post, "/namespaces/sales/properties", object{"updates": object{"location": location}}),
			main.Do(post, ordersPath, relocate), main.Do(post, ordersPath, redirect),
			main.Do(post, reportPath, relocate), main.Do(post, reportPath, redirect),
			register(main, "t", location+"/t.metadata.json", false),
		} {
			reply.Fails(403, "ForbiddenException", "outside the warehouse")
		}
	}
	for _, location := range foreign {
		register(main, "t", location, false).Fails(403, "ForbiddenException", outside)
	}
	entries, err := os.ReadDir(outside)
	require.NoError(t, err)
	require.Len(t, entries, 1)
}

func TestAllowedLocation(t *testing.T) {
	t.Parallel()
	allowed := t.TempDir()
	main := stack.Start(t, stack.Config{Files: files.Config{Allowed: []string{allowed}}}).REST("main")
	main.CreateNamespace("sales")
	require.FileExists(t, table(main.Do(post, tablesPath, newTable("t", object{"location": allowed + "/t"}))).MetadataLocation)
}

func TestLocationThatIsAFile(t *testing.T) {
	s, main := shop(t)
	blocked := filepath.Join(s.Config.Files.Warehouse, "blocked")
	require.NoError(t, os.WriteFile(blocked, nil, 0o644))
	defer unchanged(t, s)()
	reply := main.Do(post, tablesPath, newTable("t", object{"location": blocked}))
	require.ErrorContains(t, reply.Err(), blocked)
}
