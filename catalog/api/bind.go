package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
)

// Huma binds a handler's input by its tags. It sees an embedded struct only if that is exported.

const (
	maxBodyBytes = 1 << 20
	// serverMeta starts the keys that the server writes, and acts on. No other door takes metadata.
	serverMeta = "tarn."
)

// nothing is an input without parameters, or the body {}.
type nothing struct{}

// only is a request or reply that has a body and no parameters.
type only[Body any] struct{ Body Body }

// route is one operation of the API.
type route struct {
	huma.Operation
	register func(huma.API, huma.Operation)
}

// op makes a route for a pattern such as "GET /tags/{name}". The lines of its description are joined by spaces.
func op[In, Reply any](
	pattern, id string, handle func(*request, In) (Reply, error), summary string, description ...string,
) route {
	method, path, _ := strings.Cut(pattern, " ")
	operation := huma.Operation{
		Method: method, Path: path, OperationID: id, Summary: summary, Description: strings.Join(description, " "),
		SkipValidateBody: true, // the verbs do that, and can say more
	}
	serve := func(ctx context.Context, in *In) (*only[Reply], error) {
		reply, err := handle(requestIn(ctx), *in)
		if err != nil {
			return nil, requestIn(ctx).fail(err)
		}
		return &only[Reply]{reply}, nil
	}
	register := func(api huma.API, operation huma.Operation) { huma.Register(api, operation, serve) }
	return route{operation, register}.upTo(maxBodyBytes)
}

// post is op for a handler that takes only a body. The body's note goes to the caller.
func post[Body, Reply any](
	path, id string, handle func(*request, Body) (Reply, error), summary string, description ...string,
) route {
	return op("POST "+path, id, func(r *request, in only[Body]) (reply Reply, err error) {
		if field := reflect.ValueOf(in.Body).FieldByName("Note"); field.IsValid() {
			note := field.Interface().(client.Note)
			r.caller.Message, r.caller.Meta = note.Message, note.Meta
		}
		for _, key := range slices.Sorted(maps.Keys(r.caller.Meta)) {
			if strings.HasPrefix(key, serverMeta) && !isProvenance(in.Body, key, r.caller.Meta[key]) {
				return reply, catalog.Invalidf(
					"invalid metadata key %.100q: all under %q is the server's, so choose another key", key, serverMeta)
			}
		}
		return handle(r, in.Body)
	}, summary, description...)
}

var fullCommitID = regexp.MustCompile(`^[0-9a-f]{40}$`)

// isProvenance knows what the Python client records of a transaction and of a pin. The server acts on neither.
func isProvenance(body any, key, value string) bool {
	switch body.(type) {
	case client.MergeRequest:
		return key == "tarn.inputs" && fullCommitID.MatchString(value)
	case client.NewRef:
		return key == "tarn.source"
	}
	return false
}

// upTo sets the size of the largest body.
func (r route) upTo(bytes int64) route {
	r.MaxBodyBytes = bytes + 1 // Huma's is the first size that it refuses
	return r
}

// withAuthor has the description name the header client.AuthorHeader.
func (r route) withAuthor() route {
	r.Parameters = []*huma.Param{{
		Name: client.AuthorHeader, In: "header", Schema: &huma.Schema{Type: huma.TypeString},
		Description: "The name that the commit or ref records. The default is anonymous.",
	}}
	return r
}

func parameterOf(operation *huma.Operation, in, name string) *huma.Param {
	for _, parameter := range operation.Parameters {
		if parameter.In == in && parameter.Name == name {
			return parameter
		}
	}
	return nil
}

// prepare returns a request as Huma is to see it. It refuses what Huma would ignore: a misspelt or second rev must
// not read main, and a dry_run in the wrong place must not merge.
func prepare(c echo.Context, operation *huma.Operation) (*http.Request, error) {
	r := c.Request().Clone(c.Request().Context())
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, catalog.Invalidf("malformed query: %w", err)
	}
	for name, values := range query {
		parameter := parameterOf(operation, "query", name)
		if parameter == nil {
			return nil, catalog.Invalidf("unknown parameter %.60q: see %s", name, descriptionPath)
		}
		if len(values) > 1 && !*parameter.Explode {
			return nil, catalog.Invalidf("the parameter %q is given twice", name)
		}
		if values[0] == "" && *parameter.Explode && (name != "rev" || len(values) > 1) {
			return nil, catalog.Invalidf("the parameter %q is empty (%s)", name, parameter.Description)
		}
	}
	r.URL.RawQuery = query.Encode()
	r.Header.Set(echo.HeaderContentType, echo.MIMEApplicationJSON) // whatever curl -d says
	for _, name := range c.ParamNames() {
		text := c.Param(name)
		// The router works on the raw path only if there is one. The other is unescaped already.
		if unescaped, err := url.PathUnescape(text); err == nil && r.URL.RawPath != "" {
			text = unescaped
		}
		r.SetPathValue(name, text)
	}
	return r, nil
}

// embeddedName matches the Go types that encoding/json puts in a field's path.
var embeddedName = regexp.MustCompile(`\b[A-Z]\w*\.`)

// decodeBody refuses unknown fields: a misspelt dry_run must not merge.
func decodeBody(body []byte, into any) error {
	if !utf8.Valid(body) || !json.Valid(body) || bytes.TrimSpace(body)[0] != '{' {
		return errors.New("malformed JSON: the body must be one object, in UTF-8")
	}
	if retention, ok := into.(*client.Retention); ok {
		retention.Seconds = -1 // leaving it out must not mean that nothing is kept
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := embeddedName.ReplaceAllString(wrong.Field, "")
		return catalog.Invalidf("%q cannot be a JSON %s", field, wrong.Value)
	}
	return err
}
