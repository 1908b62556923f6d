package api

import (
	"embed"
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

const schemaPrefix = "#/components/schemas/"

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
		"text":   {Type: huma.TypeString},
		"object": {Type: huma.TypeObject},
		"any":    {Extensions: map[string]any{"nullable": true}},
		"side":   {Type: huma.TypeString, Enum: []any{client.Source, client.Target}},
	}
)

// clientSource is read for the comments on its types, since a type cannot have a doc tag.
//
//go:embed client/*.go
var clientSource embed.FS

// schemas are those that Huma derives from Go's types, with what it cannot see in them.
type schemas struct {
	huma.Registry
	comments map[string]string
	refined  map[reflect.Type]bool
}

func newSchemas() (schemas, error) {
	registry := huma.NewMapRegistry(schemaPrefix, huma.DefaultSchemaNamer)
	s := schemas{registry, map[string]string{}, map[reflect.Type]bool{}}
	maps.Copy(s.Map(), namedSchemas)
	names, _ := fs.Glob(clientSource, "client/*.go") // the pattern is well-formed
	for _, name := range names {
		text, _ := clientSource.ReadFile(name) // it has just been listed
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ParseComments)
		if err != nil {
			return s, err
		}
		for _, declaration := range file.Decls {
			if d, ok := declaration.(*ast.GenDecl); ok && d.Tok == token.TYPE {
				s.comments[d.Specs[0].(*ast.TypeSpec).Name.Name] = strings.Join(strings.Fields(d.Doc.Text()), " ")
			}
		}
	}
	return s, nil
}

// of returns the schema of a body or a reply.
func (s schemas) of(t reflect.Type) *huma.Schema {
	if t == reflect.TypeFor[nothing]() {
		return &huma.Schema{Type: huma.TypeObject}
	}
	s.refine(t)
	return s.Schema(t, true, "")
}

// refine completes the schemas of the client's structs in a type. An embedded struct becomes a part of an allOf.
func (s schemas) refine(t reflect.Type) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || t.PkgPath() != reflect.TypeFor[client.Error]().PkgPath() || s.refined[t] {
		return
	}
	s.refined[t] = true
	schema := s.Schema(t, false, "")
	own := huma.Schema{Type: huma.TypeObject, Properties: map[string]*huma.Schema{}} // open: replies may gain fields
	var embedded []*huma.Schema
	for field := range t.Fields() {
		if field.Anonymous {
			embedded = append(embedded, s.of(field.Type))
			continue
		}
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		own.Properties[name] = schema.Properties[name]
		if slices.Contains(schema.Required, name) {
			own.Required = append(own.Required, name)
		}
		s.refine(field.Type)
		refineField(own.Properties[name], field.Tag)
	}
	*schema = own
	if embedded != nil {
		*schema = huma.Schema{AllOf: append(embedded, &own)}
	}
	schema.Description = s.comments[t.Name()]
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
