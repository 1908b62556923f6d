//go:build kit

package kit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/require"
)

// loadSpec returns a judge that knows the statuses and bodies in a copy of rest-catalog-open-api.yaml.
func loadSpec(t *testing.T, specPath string) judge {
	text, err := os.ReadFile(specPath)
	require.NoError(t, err)
	// The spec describes a header by a reference to a parameter, which OpenAPI does not allow.
	text = bytes.ReplaceAll(text, []byte("$ref: '#/components/parameters/etag'"), []byte("schema: {type: string}"))
	spec, err := openapi3.NewLoader().LoadFromData(text)
	require.NoError(t, err)
	// The spec says oneOf, but "variant" fits two types, and any number or string several values.
	schemas := spec.Components.Schemas
	for _, name := range []string{"Type", "PrimitiveTypeValue"} {
		choice := schemas[name].Value
		choice.AnyOf, choice.OneOf = choice.OneOf, nil
	}

	return func(endpoint string, e exchange) error {
		method, path, _ := strings.Cut(endpoint, " ")
		item := spec.Paths.Value(path)
		require.NotNil(t, item, "the spec lacks %s: use a newer one", path)
		return conforms(item.GetOperation(method).Responses.Status(e.status), schemas, e)
	}
}

func conforms(response *openapi3.ResponseRef, schemas openapi3.Schemas, e exchange) error {
	if response == nil {
		return fmt.Errorf("the spec does not list this status: %s", e.body)
	}
	content := response.Value.Content.Get("application/json")
	if content == nil || strings.HasPrefix(e.request, "HEAD ") {
		return nil
	}
	var body any
	if err := json.Unmarshal(e.body, &body); err != nil {
		return err
	}
	schema := content.Schema
	// Some errors of views are described without the wrapper that all clients read.
	if schema.Value == schemas["ErrorModel"].Value {
		schema = schemas["IcebergErrorResponse"]
	}
	return schema.Value.VisitJSON(body, openapi3.VisitAsResponse())
}
