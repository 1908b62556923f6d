package api

import (
	"encoding/json"
	"net/url"
	"strings"
	"sync"

	"github.com/tarn-catalog/tarn/catalog"
)

// parameter is a parameter of an operation in the description, or a reference to a shared one.
type parameter struct {
	Ref      string `json:"$ref"`
	Name, In string
	Schema   struct{ Type string }
}

// queryParameters holds the query parameters that the description gives each "METHOD /route".
var queryParameters = sync.OnceValues(func() (map[string]map[string]parameter, error) {
	var doc struct {
		Paths      map[string]map[string]struct{ Parameters []parameter }
		Components struct{ Parameters map[string]parameter }
	}
	err := json.Unmarshal(description, &doc)
	routes, asRouted := map[string]map[string]parameter{}, strings.NewReplacer("{", ":", "}", "")
	for path, operations := range doc.Paths {
		for method, operation := range operations {
			byName := map[string]parameter{}
			for _, p := range operation.Parameters {
				if shared, ok := strings.CutPrefix(p.Ref, "#/components/parameters/"); ok {
					p = doc.Components.Parameters[shared]
				}
				if p.In == "query" {
					byName[p.Name] = p
				}
			}
			routes[strings.ToUpper(method)+" /api/v1"+asRouted.Replace(path)] = byName
		}
	}
	return routes, err
})

// checkQuery refuses what would otherwise be ignored: a misspelt rev must not read main, and a
// dry_run in the wrong place must not merge.
func (r *request) checkQuery() error {
	routes, err := queryParameters()
	if err != nil {
		return err
	}
	query, err := url.ParseQuery(r.Request().URL.RawQuery)
	if err != nil {
		return catalog.Errorf(catalog.Invalid, "malformed query: %w", err)
	}
	for name, values := range query {
		switch p, known := routes[r.Request().Method+" "+r.Path()][name]; {
		case !known:
			return catalog.Errorf(catalog.Invalid, "unknown parameter %.60q: see /api/v1/openapi.json", name)
		case len(values) > 1 && p.Schema.Type != "array":
			return catalog.Errorf(catalog.Invalid, "the parameter %q is given twice", name)
		}
	}
	return nil
}
