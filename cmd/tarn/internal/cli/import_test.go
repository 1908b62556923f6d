package cli_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

// twoCatalogs runs the demo as a source, and then an empty server that may read its files.
func twoCatalogs(t *testing.T) (source string) {
	isolate(t)
	serve(t, "--demo")
	source, warehouse := os.Getenv("TARN_SERVER"), os.Getenv("TARN_WAREHOUSE")
	isolate(t)
	serve(t, "--allow-location", warehouse)
	return source
}

// inFrontOf passes on to a server the requests that intercept does not answer, in pages of one.
func inFrontOf(t *testing.T, server string, intercept func(http.ResponseWriter, *http.Request) bool) string {
	target, err := url.Parse(server)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery = strings.Replace(r.URL.RawQuery, "pageSize=1000", "pageSize=1", 1); !intercept(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	return front.URL + "/iceberg"
}

func answer(w http.ResponseWriter, status int, body string) bool {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, body)
	return true
}

func importJSON(t *testing.T, line string) (result client.ImportResult) {
	t.Helper()
	require.NoError(t, json.NewDecoder(strings.NewReader(succeed(t, line+" --json"))).Decode(&result))
	return result
}

func names(lines []client.Imported) (names []string) {
	for _, line := range lines {
		names = append(names, line.Name)
	}
	return names
}

func TestImportFollowsAnotherTarn(t *testing.T) {
	source := twoCatalogs(t)
	command := "tarn import rest " + inFrontOf(t, source, func(http.ResponseWriter, *http.Request) bool { return false })
	succeed(t, "tarn branch create move")
	command += " --on move"

	output := succeed(t, command+" --dry-run")
	require.Contains(t, output, "Dry run. This would change on move:")
	require.Regexp(t, `! Loading tables and views: \d+ of \d+\n`, output)
	require.Contains(t, output, "! Warning: Tarn and the old catalog share")
	require.Empty(t, succeed(t, "tarn diff main move"))

	first := importJSON(t, command+" -m Moving --meta run=7")
	require.Equal(t, "Moving", first.Commit.Message)
	require.Equal(t, "7", first.Commit.Meta["run"])
	for _, read := range []string{"tarn table list", "tarn table head shop.orders"} {
		require.Equal(t, succeed(t, read+" --server "+source), succeed(t, read+" --at move"))
	}
	require.Empty(t, succeed(t, "tarn diff main move~1"))
	require.Contains(t, succeed(t, command), "Nothing to change on move.")

	later := importJSON(t, command+" --warehouse dev")
	require.Contains(t, names(later.Added), "shop.returns")
	require.Contains(t, names(later.Updated), "shop.orders")
	require.Empty(t, later.Skipped)
	require.Regexp(t, `gone +table +shop.returns`, succeed(t, command))
}

func TestImportSelectsNestedNamespaces(t *testing.T) {
	source := twoCatalogs(t)
	for _, namespace := range []string{`"raw","a+b c/é","deep"`, `"raw","other"`, `"rawer"`} {
		response, err := http.Post(source+"/iceberg/v1/main/namespaces", "application/json", strings.NewReader(`{"namespace":[`+namespace+`]}`))
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
	}
	command := "tarn import rest " + source + "/iceberg"
	require.Equal(t, []string{"raw.`a+b c/é`", "raw.`a+b c/é`.deep"}, names(importJSON(t, command+" --namespace R?W.a*").Added))
	require.Equal(t, []string{"raw.other", "rawer"}, names(importJSON(t, command+" --namespace raw*").Added))
	require.Contains(t, run(t, command+" --namespace raw --namespace shpo"), "no namespace matches \"shpo\"\n[exit 1]")
}

func TestImportSignsInAndPrintsNoSecret(t *testing.T) {
	command := "tarn import rest " + inFrontOf(t, twoCatalogs(t), func(w http.ResponseWriter, r *http.Request) bool {
		switch secret := r.PostFormValue("client_secret"); {
		case secret == "right:s3cret" && r.PostFormValue("client_id") == "ada" && r.PostFormValue("scope") == "catalog":
			return answer(w, http.StatusOK, `{"access_token":"s3cret-token","token_type":"bearer"}`)
		case secret != "":
			return answer(w, http.StatusUnauthorized, `{"error":"invalid_client","error_description":"not `+secret+`"}`)
		case r.Header.Get("Authorization") != "Bearer s3cret-token":
			return answer(w, http.StatusUnauthorized, `{"error":{"message":"refused `+r.Header.Get("Authorization")+`"}}`)
		}
		return false
	})
	for line, want := range map[string]string{
		command:                                  "401 Unauthorized",
		command + " --source-token wrong-s3cret": "refused Bearer xxxxx",
		command + " --source-credential ada:wrong-s3cret":    "invalid_client",
		command + " --source-credential s3cret":              "[exit 2]",
		strings.Replace(command, "://", "://ada:s3cret@", 1): "[exit 2]",
		command + " --source-credential ada:right:s3cret":    " 0 skipped",
		"TARN_SOURCE_TOKEN=s3cret-token " + command:          " 0 skipped",
	} {
		output := run(t, line)
		require.Contains(t, output, want, line)
		require.NotContains(t, output, "s3cret", line)
	}
	require.NotContains(t, succeed(t, "tarn log --json"), "s3cret")
}

func TestImportCopesWithALimitedSource(t *testing.T) {
	source := twoCatalogs(t)
	var wasBusy atomic.Bool
	result := importJSON(t, "tarn import rest "+inFrontOf(t, source, func(w http.ResponseWriter, r *http.Request) bool {
		switch path := r.URL.Path; {
		case strings.HasSuffix(path, "/config"):
			return answer(w, http.StatusOK, `{"defaults":{"prefix":"main"},"overrides":{}}`)
		case strings.HasSuffix(path, "/namespaces"): // whatever the parent
			return answer(w, http.StatusOK, `{"namespaces":[["shop"],["private"]]}`)
		case strings.Contains(path, "/private"), strings.HasSuffix(path, "/denied"):
			return answer(w, http.StatusForbidden, `{"error":{"message":"no grant"}}`)
		case strings.HasSuffix(path, "/views"):
			return answer(w, http.StatusNotFound, "")
		case strings.HasSuffix(path, "/tables"):
			return answer(w, http.StatusOK, `{"identifiers":[{"name":"orders"},{"name":"denied"},{"name":"delta"}]}`)
		case strings.HasSuffix(path, "/delta"):
			return answer(w, http.StatusOK, `{}`)
		case strings.HasSuffix(path, "/orders") && (r.URL.RawQuery != "snapshots=refs" || !wasBusy.Swap(true)):
			return answer(w, http.StatusTooManyRequests, "")
		}
		return false
	}))
	require.Equal(t, []string{"shop", "shop.orders"}, names(result.Added))
	require.Equal(t, []string{"private", "shop.delta", "shop.denied"}, names(result.Skipped))
	require.Equal(t, "it is not an Iceberg table", result.Skipped[1].Reason)
	require.Equal(t, "it is unreadable: the source answered 403 Forbidden: no grant", result.Skipped[2].Reason)

	for body, want := range map[string]string{`{"next-page-token":"again"}`: "never end", `<html>`: "not that of an Iceberg REST catalog"} {
		output := run(t, "tarn import rest "+inFrontOf(t, source, func(w http.ResponseWriter, _ *http.Request) bool { return answer(w, http.StatusOK, body) }))
		require.Contains(t, output, want)
		require.Contains(t, output, "[exit 1]")
	}
}
