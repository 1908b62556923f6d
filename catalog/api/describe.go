package api

import (
	"embed"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

const (
	schemaPrefix = "#/components/schemas/"

	apiDoc = "Branches, tags, history and merges of a Tarn catalog. Engines use Iceberg REST, at /iceberg.\n\n" +
		"A name is its parts joined by dots, with a part in backticks or double quotes if it holds a dot or a " +
		"quote. Names match without regard to case. Apart from those of refs, all pages of a listing describe the " +
		"commit that the first page saw. A body is at most 1 MiB unless its operation says otherwise, and an " +
		"unknown field or query parameter is refused. Replies may gain fields.\n\n" +
		"A 4xx changed nothing: 400 invalid, 403 forbidden, 404 not_found, 409 already_exists, conflict, " +
		"check_failed or cancelled, 413 too_large. After a 5xx (500 internal or outcome_unknown, 503 overloaded or " +
		"unavailable), read the log before repeating a write."
)

// The tag schema names one of these, where Go's type says too little. On a list or a map, it is for the elements.
var (
	namedSchemas = map[string]*huma.Schema{
		"CommitID": {Type: huma.TypeString, Pattern: fullCommitID.String(), Description: "A commit's full id."},
		"Revision": {Type: huma.TypeString, Examples: []any{"main~1"}, Description: "A branch, a tag, a commit id " +
			"or a unique prefix of at least four digits, REV~N (first parents), or REF@{TIME}."},
		"PageToken": {Type: huma.TypeString, Description: "Pass it as page_token, with the same other parameters, " +
			"for the next page. The last page has none."},
		"ExpectedHead": {Type: huma.TypeString, Description: "A commit id. The request is a conflict if the branch " +
			"is anywhere else."},
	}
	inlineSchemas = map[string]huma.Schema{
		"text":       {Type: huma.TypeString},
		"object":     {Type: huma.TypeObject},
		"any":        {Extensions: map[string]any{"nullable": true}},
		"preference": {Type: huma.TypeString, Enum: []any{client.Source, client.Target, client.Both}},
		"side":       {Type: huma.TypeString, Enum: []any{client.Source, client.Target}},
	}
)

// clientSource is read for the comments on its types, since a type cannot have a doc tag.
//
//go:embed client/*.go
var clientSource embed.FS

// newDescription returns what Huma adds the operations to.
func newDescription() *huma.OpenAPI {
	bearer := &huma.SecurityScheme{Type: "http", Scheme: "bearer", Description: "Needed if the server has --auth."}
	return &huma.OpenAPI{
		Info:    &huma.Info{Title: "Tarn", Version: "1", Description: apiDoc},
		Servers: []*huma.Server{{URL: root}}, Security: []map[string][]string{{}, {"bearer": {}}},
		Components: &huma.Components{SecuritySchemes: map[string]*huma.SecurityScheme{"bearer": bearer}},
	}
}

func (d *door) describe(*request, nothing) (json.RawMessage, error) { return d.description() }

// finishDescription adds what Huma cannot see in the types of bodies. It returns version 3.0, which more generators
// of clients read than 3.1.
func finishDescription(description *huma.OpenAPI) (json.RawMessage, error) {
	comments, err := typeComments()
	if err != nil {
		return nil, err
	}
	registry := description.Components.Schemas
	for _, name := range slices.Collect(maps.Keys(registry.Map())) {
		refine(registry, registry.TypeFromRef(schemaPrefix+name), comments)
	}
	maps.Copy(registry.Map(), namedSchemas)
	return description.Downgrade()
}

// typeComments returns those of the package client, by the type's name.
func typeComments() (map[string]string, error) {
	comments := map[string]string{}
	names, _ := fs.Glob(clientSource, "client/*.go") // the pattern is well-formed
	for _, name := range names {
		text, _ := clientSource.ReadFile(name) // it has just been listed
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		for _, declaration := range file.Decls {
			if d, ok := declaration.(*ast.GenDecl); ok && d.Tok == token.TYPE {
				comments[d.Specs[0].(*ast.TypeSpec).Name.Name] = strings.Join(strings.Fields(d.Doc.Text()), " ")
			}
		}
	}
	return comments, nil
}

// refine completes the schema of a struct. An embedded one becomes a part of an allOf.
func refine(registry huma.Registry, t reflect.Type, comments map[string]string) {
	schema := registry.Schema(t, false, "")
	if schema.AdditionalProperties == nil {
		return // it is refined already
	}
	own := huma.Schema{Type: huma.TypeObject, Properties: map[string]*huma.Schema{}} // open: replies may gain fields
	var embedded []*huma.Schema
	for field := range t.Fields() {
		if field.Anonymous {
			refine(registry, field.Type, comments)
			embedded = append(embedded, registry.Schema(field.Type, true, ""))
			continue
		}
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		own.Properties[name] = schema.Properties[name]
		if slices.Contains(schema.Required, name) {
			own.Required = append(own.Required, name)
		}
		refineField(own.Properties[name], field.Tag)
	}
	*schema = own
	if embedded != nil {
		*schema = huma.Schema{AllOf: append(embedded, &own)}
	}
	schema.Description = comments[t.Name()]
}

// refineField applies the tag schema, and keeps a list from being null unless the tag nullable says so.
func refineField(schema *huma.Schema, tag reflect.StructTag) {
	for schema.Items != nil {
		schema.Nullable = tag.Get("nullable") == "true"
		schema = schema.Items
	}
	if values, isMap := schema.AdditionalProperties.(*huma.Schema); isMap {
		schema = values
	}
	name := tag.Get("schema")
	if inline, found := inlineSchemas[name]; found {
		inline.Description = schema.Description
		*schema = inline
	} else if name != "" {
		*schema = huma.Schema{Ref: schemaPrefix + name}
	}
}
