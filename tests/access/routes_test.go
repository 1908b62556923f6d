package access

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// The callers, each of whom may do what those before may.
const (
	anonymous = iota
	outsider
	reader
	writer
	merger
	admin
)

// rule names the least caller that a route serves, and a request to it.
type rule struct {
	least       int
	query, body string
}

const (
	schema  = `"schema":{"type":"struct","fields":[]}`
	renamed = `{"source":{"namespace":["sales"],"name":"x"},"destination":{"namespace":["sales"],"name":"y"}}`
	orders  = `{"table":"sales.orders"}`
)

var rules = map[string]rule{
	"GET /openapi.json": {least: anonymous},

	"GET /branches": {least: outsider}, "GET /tags": {least: outsider}, "GET /reflog": {least: outsider},
	"GET /identity": {least: outsider}, "GET /protections": {least: outsider},

	"GET /branches/{name}": {least: reader}, "GET /tags/{name}": {least: reader}, "GET /commit": {least: reader}, "GET /log": {least: reader},
	"GET /diff": {reader, "from=main~1&to=main", ""}, "GET /tables": {least: reader}, "GET /status": {least: reader}, "POST /sync": {reader, "", "{}"},
	"GET /table": {reader, "table=sales.orders", ""}, "GET /table/rows": {reader, "table=sales.orders", ""},
	"GET /table/snapshots": {reader, "table=sales.orders", ""}, "GET /table/partitions": {reader, "table=sales.orders", ""},
	"GET /diff/rows": {reader, "from=main&to=main&table=sales.orders", ""}, "GET /blame": {reader, "table=sales.orders&where=true", ""},
	"GET /graph": {least: reader}, "GET /namespaces": {least: reader}, "GET /search": {reader, "text=o", ""},

	"GET /merge/preview": {writer, "source=etl&target=main", ""}, "GET /revert/preview": {merger, "commit=main&branch=main", ""},
	"POST /branches": {writer, "", `{"name":"b"}`}, "POST /tags": {writer, "", `{"name":"t"}`},
	"DELETE /branches/{name}": {least: writer}, "DELETE /tags/{name}": {least: writer},
	"POST /table/drop": {writer, "", `{"table":"sales.x"}`}, "POST /record": {writer, "", "{}"}, "POST /reset": {writer, "", `{"branch":"main","to":"main"}`},

	"POST /table/compact": {writer, "", `{"table":"sales.orders"}`},

	"POST /merge":   {merger, "", `{"source":"main","target":"main"}`},
	"POST /revert":  {merger, "", `{"commit":"main","branch":"main","dry_run":true}`},
	"POST /restore": {merger, "", `{"all":true,"from":"main","branch":"main"}`}, "POST /cherry-pick": {merger, "", `{"commit":"main","branch":"main"}`},

	"GET /running-merges": {least: outsider}, "DELETE /running-merges/{id}": {least: outsider}, // see running_test.go

	"POST /table/adopt": {admin, "", orders}, "POST /table/share": {admin, "", orders},
	"POST /import": {admin, "", `{"branch":"main","source":"s","entries":[]}`},
	"GET /exports": {least: admin}, "POST /exports": {admin, "", "{}"}, "GET /exports/{id}": {least: admin}, "DELETE /exports/{id}": {least: admin},
	"GET /follows": {least: admin}, "DELETE /follows": {admin, "destination=x", ""},
	"GET /checks": {least: outsider}, "POST /checks": {admin, "", `{"yaml":"checks: []"}`},
	"GET /check-runs": {least: outsider}, "GET /check-runs/{id}": {least: outsider}, "POST /check-runs": {writer, "", `{"source":"etl"}`},
	"GET /merge-requests": {least: outsider}, "GET /merge-requests/{id}": {least: outsider}, "POST /merge-requests": {writer, "", `{"source":"etl","target":"main"}`},
	"POST /merge-requests/{id}/statuses": {merger, "", `{"commit":"{etl}","name":"ci","state":"pending"}`},
	"POST /merge-requests/{id}/merge":    {merger, "", "{}"}, "POST /merge-requests/{id}/close": {merger, "", "{}"},
	"GET /retention": {least: outsider}, "POST /retention": {admin, "", `{"refs":"r","seconds":1}`}, "DELETE /retention": {admin, "refs=r", ""},
	"GET /collections": {least: admin}, "POST /collections": {admin, "", `{"dry_run":true}`}, "GET /collections/{id}": {least: admin},
	"GET /waiting-collection": {least: outsider}, // see health_test.go
	"POST /erase":             {admin, "", orders}, "GET /verify": {least: admin},
	"GET /webhooks": {least: admin}, "POST /webhooks": {admin, "", "{}"}, "DELETE /webhooks/{name}": {least: admin},
	"GET /roles": {least: admin}, "POST /roles/{name}": {admin, "", "{}"}, "DELETE /roles/{name}": {least: admin},
	"GET /tokens": {least: admin}, "POST /tokens": {admin, "", `{"principal":"p"}`}, "DELETE /tokens/{id}": {least: admin},
	"POST /protections": {admin, "", `{"refs":"p"}`}, "DELETE /protections": {admin, "refs=p", ""}, "GET /audit": {least: admin},

	"GET /v1/config": {least: reader}, "GET /v1/{prefix}/namespaces": {least: reader},
	"GET ~": {least: reader}, "HEAD ~": {least: reader}, "GET ~/tables": {least: reader}, "GET ~/views": {least: reader},
	"GET ~/tables/{table}": {least: reader}, "HEAD ~/tables/{table}": {least: reader}, "GET ~/views/{view}": {least: reader}, "HEAD ~/views/{view}": {least: reader},
	"POST ~/tables/{table}/metrics": {reader, "", `{"report-type":"scan-report"}`},

	"POST /v1/{prefix}/namespaces": {writer, "", `{"namespace":["n"]}`}, "DELETE ~": {least: writer}, "POST ~/properties": {writer, "", "{}"},
	"POST ~/tables": {writer, "", `{"name":"n",` + schema + `}`}, "POST ~/views": {writer, "", `{"name":"n",` + schema + `}`},
	"POST ~/tables/{table}": {writer, "", `{"updates":[]}`}, "POST ~/views/{view}": {writer, "", `{"updates":[]}`},
	"DELETE ~/tables/{table}": {least: writer}, "DELETE ~/views/{view}": {least: writer}, "POST ~/tables/{table}/unregister": {least: writer},
	"POST /v1/{prefix}/tables/rename": {writer, "", renamed}, "POST /v1/{prefix}/views/rename": {writer, "", renamed},
	"POST /v1/{prefix}/transactions/commit": {writer, "", `{"table-changes":[{"identifier":{"namespace":["sales"],"name":"x"},"updates":[]}]}`},

	"POST ~/register": {admin, "", `{"name":"r","metadata-location":"{warehouse}/x"}`}, "POST ~/register-view": {admin, "", `{"name":"r","metadata-location":"{warehouse}/x"}`},
}

const namespacePath = "/v1/{prefix}/namespaces/{namespace}"

// servedRoutes asks both doors. Another test holds the API's description to its routes.
func (l *lake) servedRoutes() []string {
	var description struct {
		Paths map[string]map[string]json.RawMessage
	}
	var config struct{ Endpoints []string }
	get(l.Client, "openapi.json").Into(&description)
	l.admin.Do(http.MethodGet, "/iceberg/v1/config", nil).Into(&config)
	routes := []string{"GET /v1/config"}
	for _, endpoint := range config.Endpoints {
		routes = append(routes, strings.Replace(endpoint, namespacePath, "~", 1))
	}
	for path, operations := range description.Paths {
		for method := range operations {
			routes = append(routes, strings.ToUpper(method)+" "+path)
		}
	}
	return routes
}

// withOpenRequest fills in a request that is open and cannot merge yet, so that only a right decides the reply.
func (l *lake) withOpenRequest(path string) string {
	if !strings.HasPrefix(path, "/merge-requests/{id}") {
		return path
	}
	post(l.admin, "merge-requests", stack.Object{"source": "etl", "target": "main", "require": []string{"ci"}})
	open := stack.Collect(l.t, l.admin.API.Reviews(l.t.Context(), "open"))
	if len(open[0].Require) == 0 {
		_, err := l.admin.API.CloseReview(l.t.Context(), open[0].ID)
		require.NoError(l.t, err)
		return l.withOpenRequest(path)
	}
	return strings.Replace(path, "{id}", strconv.FormatInt(open[0].ID, 10), 1)
}

func TestEveryRouteHasARuleAndKeepsIt(t *testing.T) {
	l := start(t)
	require.ElementsMatch(t, l.servedRoutes(), slices.Collect(maps.Keys(rules)))
	callers := []*stack.Client{l.Client, l.as("outsider"), l.as("reader", "read * *"), l.as("writer", "write * *"), l.as("merger", "merge * *"), l.admin}
	l.admin.Branch("etl", "main")
	change(l.admin.REST("etl"), "sales.orders").OK()
	fill := strings.NewReplacer("{etl}", l.admin.Head("etl").ID, "{prefix}", "main", "{namespace}", "sales", "{table}", "x", "{view}", "x", "{name}", "x", "{id}", "1", "{warehouse}", l.Config.Files.Warehouse)
	for _, route := range slices.Sorted(maps.Keys(rules)) {
		method, path, _ := strings.Cut(strings.Replace(route, "~", namespacePath, 1), " ")
		door, rule := "/api/v1", rules[route]
		if strings.HasPrefix(path, "/v1/") {
			door = "/iceberg"
		}
		path = l.withOpenRequest(path)
		for level, caller := range callers {
			reply := caller.Do(method, door+fill.Replace(path)+"?"+rule.query, fill.Replace(rule.body))
			switch {
			case level == anonymous && rule.least > anonymous:
				assert.Equal(t, http.StatusUnauthorized, reply.Status, route)
			case level == outsider && strings.HasPrefix(path, "/merge-requests/"): // its branches are hidden, and so is it
				assert.Equal(t, http.StatusNotFound, reply.Status, route)
			case level < rule.least:
				assert.Equal(t, http.StatusForbidden, reply.Status, "%s by caller %d: %s", route, level, reply.Body)
			default:
				assert.Contains(t, []int{200, 204, 400, 404, 409}, reply.Status, "%s by caller %d: %s", route, level, reply.Body)
			}
		}
	}
}
