package api

import (
	"cmp"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

const (
	apiDoc = "Branches, tags, history and merges of a Tarn catalog. Engines use Iceberg REST, at /iceberg.\n\n" +
		"A name is its parts joined by dots, with a part in backticks or double quotes if it holds a dot or a " +
		"quote. Names match without regard to case. Apart from those of refs, all pages of a listing describe the " +
		"commit that the first page saw. A body is at most 1 MiB unless its operation says otherwise, and an " +
		"unknown field or query parameter is refused. Replies may gain fields."
	bearerDoc = "Needed if the server runs with --auth."
	errorDoc  = "A 4xx changed nothing: 400 invalid, 403 forbidden, 404 not_found, 409 already_exists, conflict or " +
		"check_failed, 413 too_large. After a 5xx (500 internal or outcome_unknown, 503 overloaded or " +
		"unavailable), read the log before repeating a write."
)

var authorParameter = &huma.Param{
	Name: client.AuthorHeader, In: "header", Schema: &huma.Schema{Type: huma.TypeString},
	Description: "The name that the commit or ref records. The default is anonymous.",
}

// describe returns the OpenAPI description, in version 3.0, which more generators of clients read than 3.1.
func describe(routes []route) ([]byte, error) {
	schemas, err := newSchemas()
	if err != nil {
		return nil, err
	}
	failure := &huma.Schema{
		Type: huma.TypeObject, Required: []string{"error"},
		Properties: map[string]*huma.Schema{"error": schemas.of(reflect.TypeFor[client.Error]())},
	}
	bearer := &huma.SecurityScheme{Type: "http", Scheme: "bearer", Description: bearerDoc}
	doc := &huma.OpenAPI{
		OpenAPI: "3.1.0", Info: &huma.Info{Title: "Tarn", Version: "1", Description: apiDoc},
		Servers: []*huma.Server{{URL: root}}, Security: []map[string][]string{{}, {"bearer": {}}},
		Components: &huma.Components{
			Schemas: schemas.Registry, SecuritySchemes: map[string]*huma.SecurityScheme{"bearer": bearer},
			Responses: map[string]*huma.Response{"Error": {Description: errorDoc, Content: asJSON(failure)}},
		},
	}
	itself := route{
		method: http.MethodGet, path: "/openapi.json", id: "describe", summary: "Get this description",
		reply: reflect.TypeFor[nothing](),
	}
	doc.AddOperation(itself.describe(schemas))
	for _, route := range routes {
		doc.AddOperation(route.describe(schemas))
	}
	return doc.Downgrade()
}

func (r route) describe(schemas schemas) *huma.Operation {
	described := &huma.Operation{
		Method: r.method, Path: r.path, OperationID: r.id, Summary: r.summary, Description: r.description,
		Responses: map[string]*huma.Response{
			"200":     {Description: "Done.", Content: asJSON(schemas.of(r.reply))},
			"default": {Ref: "#/components/responses/Error"},
		},
	}
	for _, field := range r.input.parameters {
		described.Parameters = append(described.Parameters, describeParameter(schemas, field))
	}
	if r.recordsAuthor {
		described.Parameters = append(described.Parameters, authorParameter)
	}
	if body := r.input.body; body != nil {
		described.RequestBody = &huma.RequestBody{Required: true, Content: asJSON(schemas.of(body.Type))}
	}
	return described
}

func describeParameter(schemas schemas, field reflect.StructField) *huma.Param {
	if isRepeatable(field) {
		field.Type = reflect.TypeFor[[]string]()
	} else if field.Type.Kind() == reflect.Struct { // it is parsed from a text
		field.Type = reflect.TypeFor[string]()
	}
	described := &huma.Param{
		Name: cmp.Or(field.Tag.Get("query"), field.Tag.Get("path")), In: "query", Description: field.Tag.Get("doc"),
		Required: field.Tag.Get("required") == "true", Schema: huma.SchemaFromField(schemas.Registry, field, ""),
	}
	if field.Tag.Get("path") != "" {
		described.In, described.Required = "path", true
	}
	described.Schema.Description = ""
	refineField(described.Schema, field.Tag)
	return described
}

func asJSON(schema *huma.Schema) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{"application/json": {Schema: schema}}
}
