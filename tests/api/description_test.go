package api

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api"
)

const root = "/api/v1"

var description = sync.OnceValues(func() (*openapi3.T, error) {
	reply := httptest.NewRecorder()
	api.NewHandler(nil, slog.Default()).ServeHTTP(reply, httptest.NewRequest(http.MethodGet, root+"/openapi.json", nil))
	doc, err := openapi3.NewLoader().LoadFromData(reply.Body.Bytes())
	if err != nil {
		return nil, err
	}
	return doc, doc.Validate(context.Background())
})

// validating fails the test on a reply that the description does not allow, and on a request that it
// does not allow but the server accepted.
func validating(t *testing.T) func(http.Handler) http.Handler {
	doc, err := description()
	require.NoError(t, err)
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !strings.HasPrefix(r.URL.Path, root) {
				next.ServeHTTP(w, r)
				return
			}
			body, err := io.ReadAll(r.Body)
			reply := httptest.NewRecorder()
			r.Body = io.NopCloser(bytes.NewReader(body))
			next.ServeHTTP(reply, r)
			r.Body = io.NopCloser(bytes.NewReader(body))
			if err = errors.Join(err, validate(doc, r, reply)); err != nil {
				t.Errorf("%s %s: %v", r.Method, r.URL, err)
			}
			maps.Copy(w.Header(), reply.Header())
			w.WriteHeader(reply.Code)
			_, _ = reply.Body.WriteTo(w) // the client's error says more
		})
	}
}

func validate(doc *openapi3.T, r *http.Request, reply *httptest.ResponseRecorder) error {
	path, parameters := strings.TrimPrefix(r.URL.Path, root), map[string]string{}
	for _, parameter := range []string{"name", "id"} {
		kind, value, found := strings.Cut(path[1:], "/")
		if found && doc.Paths.Value("/"+kind+"/{"+parameter+"}") != nil {
			path, parameters[parameter] = "/"+kind+"/{"+parameter+"}", value
			if id, action, found := strings.Cut(value, "/"); found && parameter == "id" {
				path, parameters[parameter] = path+"/"+action, id
			}
		}
	}
	item := doc.Paths.Value(path)
	if item == nil || item.GetOperation(r.Method) == nil {
		if reply.Code == http.StatusNotFound || reply.Code == http.StatusMethodNotAllowed {
			return nil
		}
		return errors.New("served, and not described")
	}
	route := &routers.Route{Spec: doc, Path: path, PathItem: item, Method: r.Method, Operation: item.GetOperation(r.Method)}
	request := &openapi3filter.RequestValidationInput{Request: r, PathParams: parameters, Route: route}
	request.Options = &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}
	if reply.Code == http.StatusOK {
		if err := openapi3filter.ValidateRequest(r.Context(), request); err != nil {
			return err
		}
	}
	response := &openapi3filter.ResponseValidationInput{
		RequestValidationInput: request, Status: reply.Code, Header: reply.Header(),
	}
	return openapi3filter.ValidateResponse(r.Context(), response.SetBodyBytes(reply.Body.Bytes()))
}

func TestDescriptionHasExactlyTheRoutes(t *testing.T) {
	s, _ := start(t)
	served, err := openapi3.NewLoader().LoadFromData(s.Do(http.MethodGet, root+"/openapi.json", nil).OK().Body)
	require.NoError(t, err)
	var described []string
	for path, item := range served.Paths.Map() {
		for method := range item.Operations() {
			described = append(described, method+" "+root+strings.NewReplacer("{", ":", "}", "").Replace(path))
		}
	}
	router := api.NewHandler(nil, nil).(*echo.Echo)
	routed := each(router.Routes(), func(r *echo.Route) string { return r.Method + " " + r.Path })
	require.ElementsMatch(t, described, routed)
}

// It sees the calls whose whole path is a literal, which are most.
func TestPythonCallsOnlyDescribedRoutes(t *testing.T) {
	doc, err := description()
	require.NoError(t, err)
	call := regexp.MustCompile(`_api\.(get|pages|post|delete)\(\s*\w+,\s*"([^"]+)"`)
	files, err := filepath.Glob("../../clients/python/src/tarn/*.py")
	require.NoError(t, err)
	var calls [][]string
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		calls = append(calls, call.FindAllStringSubmatch(string(text), -1)...)
	}
	require.NotEmpty(t, calls)
	for _, found := range calls {
		method := strings.ToUpper(strings.Replace(found[1], "pages", "get", 1))
		item := doc.Paths.Value("/" + found[2])
		require.True(t, item != nil && item.GetOperation(method) != nil, "%s /%s", method, found[2])
	}
}
