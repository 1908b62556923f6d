//go:build kit

package kit

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

const replySchemaFile = "replies.schema.yaml"

// loadReplySchema returns a judge that knows the statuses and bodies in replySchemaFile.
func loadReplySchema(t *testing.T) judge {
	text, err := os.ReadFile(replySchemaFile)
	require.NoError(t, err)
	var document any
	require.NoError(t, yaml.Unmarshal(text, &document))
	var index struct {
		Endpoints map[string]struct {
			Body string
			Also []int
		}
	}
	require.NoError(t, yaml.Unmarshal(text, &index))
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	compiler.AssertContent()
	require.NoError(t, compiler.AddResource(replySchemaFile, document))

	return func(endpoint string, e exchange) error {
		allowed, known := index.Endpoints[endpoint]
		if !known {
			return fmt.Errorf("%s lacks this endpoint", replySchemaFile)
		}
		definition, success := allowed.Body, http.StatusOK
		if definition == "" {
			success = http.StatusNoContent
		}
		switch {
		case e.status != success && e.status != http.StatusBadRequest && !slices.Contains(allowed.Also, e.status):
			return fmt.Errorf("this status is not listed: %s", e.body)
		case e.status == http.StatusNoContent || e.status == http.StatusNotModified || strings.HasPrefix(endpoint, "HEAD "):
			return nil // HTTP gives these no body
		case e.status != success:
			definition = "error"
		}
		schema, err := compiler.Compile(replySchemaFile + "#/$defs/" + definition)
		if err != nil {
			return err
		}
		body, err := jsonschema.UnmarshalJSON(bytes.NewReader(e.body))
		if err != nil {
			return err
		}
		return schema.Validate(body)
	}
}

func TestReplySchemaRejectsBrokenReplies(t *testing.T) {
	const (
		tables = "GET /v1/{prefix}/namespaces/{namespace}/tables"
		views  = "GET /v1/{prefix}/namespaces/{namespace}/views"
	)
	check := loadReplySchema(t)
	for _, c := range []struct {
		endpoint string
		status   int
		valid    string
		breaks   [][3]string // old text, new text, and what the complaint says
	}{
		{"GET /v1/config", 200, `{"defaults":{"a":"1"},"overrides":{},"idempotency-key-lifetime":"PT30M"}`, [][3]string{
			{`"overrides"`, `"other"`, "missing property 'overrides'"},
			{`"1"`, `1`, "/defaults/a"},
			{`PT30M`, `30m`, "/idempotency-key-lifetime"},
		}},
		{tables, 404, `{"error":{"code":404,"type":"T","message":"m"}}`, [][3]string{
			{`404`, `200`, "/error/code"},
			{`}}`, `},"id":1}`, "'id' not allowed"},
		}},
		{tables, 200, `{"identifiers":[{"namespace":["a"],"name":"t"},{"namespace":["a"],"name":"u"}]}`, [][3]string{
			{`"u"`, `"t"`, "are equal"},
			{`["a"]`, `null`, "/identifiers/0/namespace"},
		}},
		{tables + "/{table}", 200, `{"metadata":{"format-version":3,"table-uuid":"u","schemas":[{"type":"struct","fields":[` + fields + `]}],
			"sort-orders":[{"order-id":1,"fields":[` + sortField + `]}],"encryption-keys":[{"key-id":"k","encrypted-key-metadata":"a2V5"}],
			"snapshots":[{"snapshot-id":9223372036854775807,"timestamp-ms":1,"manifest-list":"l","summary":{"operation":"append","n":"1"}}]}}`, [][3]string{
			{`"format-version":3`, `"format-version":4`, "/format-version"},
			{`"element-id":8,`, ``, "missing property 'element-id'"},
			{`"id":7`, `"id":"7"`, "/fields/3/type/fields/0/id"},
			{`"asc"`, `"ASC"`, "/direction"},
			{`a2V5`, `?`, "/encrypted-key-metadata"},
			{`807`, `808`, "/snapshot-id"},
			{`"append"`, `"merge"`, "/summary/operation"},
			{`"n":"1"`, `"n":1`, "/summary/n"},
		}},
		{views + "/{view}", 200, `{"metadata-location":"m","metadata":{"format-version":1,"view-uuid":"u","location":"l","schemas":[],
			"current-version-id":1,"version-log":[],"versions":[{"version-id":1,"timestamp-ms":1,"schema-id":0,"summary":{},
			"default-namespace":[],"representations":[{"type":"sql","dialect":"trino","sql":"select 1"}]}]}}`, [][3]string{
			{`"m"`, `null`, "/metadata-location"},
			{`"dialect":"trino",`, ``, "missing property 'dialect'"},
		}},
	} {
		require.NoError(t, check(c.endpoint, exchange{status: c.status, body: []byte(c.valid)}))
		require.ErrorContains(t, check(c.endpoint, exchange{status: http.StatusCreated, body: []byte(c.valid)}), "status is not listed")
		for _, b := range c.breaks {
			broken := strings.Replace(c.valid, b[0], b[1], 1)
			require.ErrorContains(t, check(c.endpoint, exchange{status: c.status, body: []byte(broken)}), b[2])
		}
	}
	require.ErrorContains(t, check("GET /v1/other", exchange{status: http.StatusOK}), "lacks this endpoint")
}
