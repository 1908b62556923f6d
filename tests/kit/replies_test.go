//go:build kit

package kit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// exchange is a reply, with the method and escaped path of its request.
type exchange struct {
	request string
	status  int
	body    []byte
}

// recorder is a proxy that keeps every reply of the Iceberg door.
type recorder struct {
	*stack.Client
	mutex     sync.Mutex
	exchanges []exchange
}

func record(t *testing.T, server *stack.Client) *recorder {
	target, err := url.Parse(server.URL)
	require.NoError(t, err)
	r := &recorder{}
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(request *httputil.ProxyRequest) {
			request.SetURL(target)
			request.Out.Header.Del("Accept-Encoding")
		},
		ModifyResponse: func(response *http.Response) error {
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			response.Body = io.NopCloser(bytes.NewReader(body))
			request := response.Request.Method + " " + strings.TrimPrefix(response.Request.URL.EscapedPath(), "/iceberg")
			r.mutex.Lock()
			defer r.mutex.Unlock()
			r.exchanges = append(r.exchanges, exchange{request, response.StatusCode, body})
			return err
		},
	})
	t.Cleanup(proxy.Close)
	r.Client = stack.Connect(t, proxy.URL)
	return r
}

// callWhatTheKitDoesNot leaves errors to checkReplies, which makes them for every endpoint.
func callWhatTheKitDoesNot(rest *stack.REST) {
	rest.CreateNamespace("rest.a")
	rest.CreateNamespace("rest.b")
	for format := 1; format <= 3; format++ {
		name := fmt.Sprintf("rest.v%d", format)
		path := stack.TablePath(name)
		rest.Do(http.MethodPost, "/namespaces/rest/tables", createTable(fmt.Sprint("v", format), format)).OK()
		for _, updates := range tableUpdates(format) {
			rest.Update(name, updates...).OK()
		}
		commit := rest.Load(name).NextAppend()
		commit.Identifier = stack.Identifier(name)
		rest.Do(http.MethodPost, "/transactions/commit", object{"table-changes": []stack.Commit{commit}}).OK()
		rest.Do(http.MethodPost, "/transactions/commit", object{"table-changes": []stack.Commit{commit, commit}})
		etag := rest.Do(http.MethodGet, path+"?snapshots=refs", nil).OK().Header.Get("ETag")
		rest.Do(http.MethodGet, path+"?snapshots=refs", nil, "If-None-Match", etag)
		rest.Do(http.MethodGet, "/namespaces/rest/tables?pageToken=&pageSize=1", nil).OK()
	}
	rest.Do(http.MethodPost, stack.TablePath("rest.v3")+"/unregister", nil).OK()
	rest.Do(http.MethodGet, "/namespaces?parent=rest&pageToken=&pageSize=1", nil).OK()
	rest.Do(http.MethodPost, "/namespaces/rest/properties", object{"updates": object{"a": "1"}, "removals": []string{"a"}})
}

// responseClass names the Java class of an endpoint's successes, or returns "" if they have no body.
func responseClass(endpoint string) string {
	for _, c := range []struct{ pattern, class string }{
		{`/config$`, "ConfigResponse"},
		{`^(HEAD|DELETE) |/(rename|metrics|commit)$`, ""},
		{`^GET .*/namespaces$`, "ListNamespacesResponse"},
		{`/namespaces$`, "CreateNamespaceResponse"},
		{`\{namespace\}$`, "GetNamespaceResponse"},
		{`/properties$`, "UpdateNamespacePropertiesResponse"},
		{`^GET .*/(tables|views)$`, "ListTablesResponse"},
		{`view`, "LoadViewResponse"},
	} {
		if regexp.MustCompile(c.pattern).MatchString(endpoint) {
			return c.class
		}
	}
	return "LoadTableResponse"
}

var pathParameter = regexp.MustCompile(`\{\w+\}`)

// checkReplies requires a success and an error from every advertised endpoint, all in Java's format.
func checkReplies(t *testing.T, proxy *recorder) {
	var config struct{ Endpoints []string }
	proxy.Do(http.MethodGet, "/iceberg/v1/config", nil).Into(&config)
	require.NotEmpty(t, config.Endpoints)
	proxy.Do(http.MethodGet, "/iceberg/v1/config?warehouse=missing", nil)
	for _, endpoint := range config.Endpoints {
		method, path, _ := strings.Cut(endpoint, " ")
		for _, prefix := range []string{"main", "missing"} {
			proxy.Do(method, "/iceberg"+pathParameter.ReplaceAllString(strings.Replace(path, "{prefix}", prefix, 1), "missing"), "{}")
		}
	}

	proxy.mutex.Lock()
	defer proxy.mutex.Unlock()
	var samples []sample
	byEndpoint, matched := map[string][]exchange{}, 0
	for _, endpoint := range append(config.Endpoints, "GET /v1/config") {
		pattern, class := regexp.MustCompile("^"+pathParameter.ReplaceAllString(endpoint, "[^/]+")+"$"), responseClass(endpoint)
		outcomes := map[bool]int{}
		for _, e := range proxy.exchanges {
			if !pattern.MatchString(e.request) {
				continue
			}
			byEndpoint[endpoint] = append(byEndpoint[endpoint], e)
			matched++
			outcomes[e.status < 400]++
			origin := fmt.Sprint(e.request, " answered ", e.status)
			require.Less(t, e.status, 500, "%s: %s", origin, e.body)
			switch {
			case e.status >= 400 && !strings.HasPrefix(endpoint, "HEAD "):
				var reply struct{ Error struct{ Code int } }
				require.NoError(t, json.Unmarshal(e.body, &reply), origin)
				require.Equal(t, e.status, reply.Error.Code, origin)
				samples = append(samples, sample{"ErrorResponse", e.body, origin})
			case class == "" || e.status == http.StatusNotModified:
				require.Empty(t, e.body, origin)
			default:
				samples = append(samples, sample{class, e.body, origin})
			}
		}
		require.Len(t, outcomes, 2, "%s needs a success and an error", endpoint)
	}
	require.Equal(t, len(proxy.exchanges), matched, "a request went to an endpoint that is not advertised")
	requireJavaParses(t, samples)
	t.Logf("checked %d replies from %d endpoints", matched, len(byEndpoint))

	validate(t, byEndpoint, replySchemaFile, loadReplySchema(t))
	if path := os.Getenv("ICEBERG_REST_SPEC"); path != "" {
		validate(t, byEndpoint, path, loadSpec(t, path))
	}
}

// judge says what is wrong with the status or the body of an endpoint's reply.
type judge func(endpoint string, e exchange) error

// validate reports each distinct fault once.
func validate(t *testing.T, byEndpoint map[string][]exchange, source string, check judge) {
	faults := map[string]bool{}
	for endpoint, exchanges := range byEndpoint {
		for _, e := range exchanges {
			if err := check(endpoint, e); err != nil {
				faults[fmt.Sprintf("%s answered %d, against %s: %.400s", endpoint, e.status, source, err)] = true
			}
		}
	}
	for fault := range faults {
		t.Error(fault)
	}
	t.Logf("validated them against %s", source)
}
