package api

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/tarn-catalog/tarn/catalog/api"
	"github.com/tarn-catalog/tarn/catalog/api/client"
)

const root = "/api/v1"

var description = sync.OnceValues(func() (*openapi3.T, error) {
	doc, err := openapi3.NewLoader().LoadFromFile("../../catalog/api/openapi.json")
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
		if kind, value, found := strings.Cut(path[1:], "/"); found && doc.Paths.Value("/"+kind+"/{"+parameter+"}") != nil {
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
	response := &openapi3filter.ResponseValidationInput{RequestValidationInput: request, Status: reply.Code, Header: reply.Header()}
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
	require.ElementsMatch(t, described, each(router.Routes(), func(r *echo.Route) string { return r.Method + " " + r.Path }))
}

// A JSON parser keeps the last of two equal keys in silence.
func TestDescriptionRepeatsNoKey(t *testing.T) {
	text, err := os.ReadFile("../../catalog/api/openapi.json")
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, new(any)))
}

// Validation passes over fields that a schema does not name, so compare the schemas with the Go types.
func TestDescriptionHasExactlyTheFields(t *testing.T) {
	doc, err := description()
	require.NoError(t, err)
	for _, value := range []any{
		client.RefPage{}, client.NewRef{}, client.LogPage{}, client.DiffPage{}, client.TablePage{}, client.Table{}, client.Rows{},
		client.DropRequest{}, client.MergeRequest{}, client.Result{}, client.ImportRequest{}, client.ImportResult{}, client.Error{},
		client.RevertRequest{}, client.CherryPickRequest{}, client.RestoreRequest{}, client.ResetRequest{}, client.ResetResult{}, client.RefLogPage{},
		client.Status{}, client.RecordRequest{}, client.SyncRequest{}, client.SyncResult{},
		client.ExportRequest{}, client.ExportPage{}, client.FollowList{}, client.NewWebhook{}, client.WebhookList{},
		client.CheckList{}, client.ChecksFile{}, client.TrialRequest{}, client.CheckRunPage{}, client.NewReview{}, client.ReviewPage{}, client.StatusReport{},
		client.RetentionList{}, client.CollectRequest{}, client.CollectionPage{}, client.EraseRequest{}, client.Erasure{}, client.Verdict{},
		client.NamespacePage{}, client.SearchPage{}, client.SnapshotList{}, client.PartitionPage{}, client.ReviewMerge{},
		client.Identity{}, client.RoleList{}, client.RoleChange{}, client.NewToken{}, client.TokenList{}, client.ProtectionList{}, client.AuditPage{},
		client.ShareRequest{}, client.AdoptRequest{}, client.ModeResult{},
	} {
		compareFields(t, doc, reflect.TypeOf(value))
	}
}

func compareFields(t *testing.T, doc *openapi3.T, goType reflect.Type) {
	for goType.Kind() == reflect.Pointer || goType.Kind() == reflect.Slice {
		goType = goType.Elem()
	}
	if goType.Kind() != reflect.Struct || goType.PkgPath() != reflect.TypeFor[client.Ref]().PkgPath() {
		return
	}
	for field := range goType.Fields() {
		compareFields(t, doc, field.Type)
	}
	require.Contains(t, doc.Components.Schemas, goType.Name())
	require.ElementsMatch(t, fieldsOf(goType), propertiesOf(doc.Components.Schemas[goType.Name()].Value), goType.Name())
}

func fieldsOf(goType reflect.Type) (names []string) {
	for field := range goType.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.Anonymous {
			names = append(names, fieldsOf(field.Type)...)
		} else {
			names = append(names, name)
		}
	}
	return names
}

func propertiesOf(schema *openapi3.Schema) []string {
	names := slices.Collect(maps.Keys(schema.Properties))
	for _, part := range schema.AllOf {
		names = append(names, propertiesOf(part.Value)...)
	}
	return names
}
