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

// checkSchemas validates statuses and bodies against a copy of rest-catalog-open-api.yaml.
func checkSchemas(t *testing.T, specPath string, byEndpoint map[string][]exchange) {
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

	faults := map[string]bool{}
	for endpoint, exchanges := range byEndpoint {
		method, path, _ := strings.Cut(endpoint, " ")
		item := spec.Paths.Value(path)
		require.NotNil(t, item, "the spec lacks %s: use a newer one", path)
		for _, e := range exchanges {
			if err := conforms(item.GetOperation(method).Responses.Status(e.status), schemas, e); err != nil {
				faults[fmt.Sprintf("%s answered %d: %.300s", endpoint, e.status, err)] = true
			}
		}
	}
	for fault := range faults {
		t.Error(fault)
	}
	t.Logf("validated them against %s", specPath)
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
