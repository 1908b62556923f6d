package api

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestBadInputChangesNothing(t *testing.T) {
	s, _, dev := fork(t, "db.t")
	dev.CreateTable("db.new")
	s.Tag("frozen", "main")
	state := func() string {
		return string(s.Do(http.MethodGet, root+"/branches", nil).OK().Body) + string(s.Do(http.MethodGet, root+"/tags", nil).OK().Body)
	}
	before := state()
	types := map[int]string{400: "invalid", 404: "not_found", 405: "invalid", 413: "too_large"}
	for _, bad := range []struct {
		path, body string
		status     int
		message    string
	}{
		{"/commit?rev=nope", "", 404, `"nope"`},
		{"/commit?rev=main~9", "", 404, "not that long"},
		{"/commit?rev=a%20b", "", 400, "revision"},
		{"/branches/nope", "", 404, `"nope"`},
		{"/branches/%00", "", 404, `\x00`},
		{"/branches?page_token=eyJhIjoiXHUwMDAwIn0", "", 400, "page_token"},
		{"/log?limit=0", "", 400, "limit"},
		{"/log?page_token=x", "", 400, "page_token"},
		{"/log?since=soon", "", 400, `"soon"`},
		{"/log?meta=run", "", 400, "KEY=VALUE"},
		{"/log?meta=", "", 400, "KEY=VALUE"},
		{"/graph?not=&not=dev", "", 400, `"not" is empty`},
		{"/log?table=t", "", 400, "NAMESPACE.TABLE"},
		{"/log?revision=dev", "", 400, `unknown parameter "revision"`},
		{"/log?rev=main&rev=dev", "", 400, `"rev" is given twice`},
		{"/commit?rev=dev%", "", 400, "query"},
		{"/diff?to=dev", "", 400, `"from" is missing`},
		{"/diff?from=main&to=dev&merge_base=yes", "", 400, "merge_base"},
		{"/diff?from=main&to=dev&table=db.nope", "", 404, "db.nope"},
		{"/tables?namespace=nope", "", 404, "nope"},
		{"/table", "", 400, "NAMESPACE.TABLE"},
		{"/table?table=db.%60t", "", 400, "quote"},
		{"/table?table=db.t@nope", "", 404, `"nope"`},
		{"/table/rows?table=db.t&limit=10001", "", 400, "10000"},
		{"/nothing", "", 404, "openapi.json"},
		{"/merge", "", 405, "openapi.json"},
		{"/branches", `{"name": "a b"}`, 400, "ref name"},
		{"/branches", `{"name": "a", "from": "nope"}`, 404, `"nope"`},
		{"/branches", `{"name": "a", "ttl_seconds": -1}`, 400, "time to live"},
		{"/tags", `{"name": "a", "message": "\u0000"}`, 400, "message"},
		{"/tags", `{"name": 1}`, 400, `"name" cannot be a JSON number`},
		{"/tags", `{"name": "a", "meta": {"k": 1}}`, 400, `"meta" cannot be a JSON number`},
		{"/diff?from=main&to=dev&merge_base=on", "", 400, "true or false"},
		{"/tags", `{"name": "a"`, 400, "malformed JSON"},
		{"/tags", `null`, 400, "malformed JSON"},
		{"/tags", `{"name": "a"}` + strings.Repeat(" ", 1<<20), 413, "limit"},
		{"/table/drop", `{"table": "db.nope"}`, 404, "db.nope"},
		{"/table/drop", `{"table": "db.t", "branch": "frozen"}`, 400, "is a tag"},
		{"/merge", `{"source": "dev"}`, 400, `"target" is missing`},
		{"/merge", `{"source": "nope", "target": "main"}`, 404, `"nope"`},
		{"/merge", `{"source": "dev", "target": "frozen"}`, 400, "is a tag"},
		{"/merge", `{"source": "dev", "target": "main", "dryrun": true}`, 400, "dryrun"},
		{"/merge?dry_run=true", `{"source": "dev", "target": "main"}`, 400, `unknown parameter "dry_run"`},
		{"/merge", `{"source": "dev", "target": "main", "take": {"db.t": "ours"}}`, 400, "source or target"},
		{"/merge", `{"source": "dev", "target": "main", "take": {"db.nope": "source"}}`, 400, "db.nope"},
	} {
		method := http.MethodGet
		if bad.body != "" {
			method = http.MethodPost
		}
		t.Run(bad.path, func(t *testing.T) {
			stack.Connect(t, s.URL).Do(method, root+bad.path, bad.body).Fails(bad.status, types[bad.status], bad.message)
		})
	}
	require.Equal(t, before, state())
}
