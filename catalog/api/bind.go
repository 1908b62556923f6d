package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/labstack/echo/v4"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/versioning"
)

// input says where the parts of a request go in the struct that a handler takes. Huma could bind them too, but not
// with this API's refusals: it takes the first of a repeated parameter, and has messages of its own.
type input struct {
	// parameters have the tag path or query. The tag required is enforced for a revision, and else by the handler.
	parameters []reflect.StructField
	// body is set for a POST. It is the field Body or, without one, the whole struct.
	body *reflect.StructField
}

// nothing is an input without parameters, or the body {}.
type nothing struct{}

func inputOf(method string, t reflect.Type) (in input) {
	for _, field := range reflect.VisibleFields(t) {
		if field.Tag.Get("path") != "" || field.Tag.Get("query") != "" {
			in.parameters = append(in.parameters, field)
		}
	}
	if method == http.MethodPost {
		in.body = &reflect.StructField{Type: t}
		if field, found := t.FieldByName("Body"); found {
			in.body = &field
		}
	}
	return in
}

// bind fills a handler's input, and returns the body's note.
func (in input) bind(c echo.Context, into reflect.Value) (note client.Note, err error) {
	query, err := in.readQuery(c.Request().URL)
	if err != nil {
		return note, err
	}
	for _, field := range in.parameters {
		target := into.FieldByIndex(field.Index).Addr().Interface()
		if name := field.Tag.Get("path"); name != "" {
			err = bindPath(c, name, field.Tag, target)
		} else {
			err = bindQuery(query, field.Tag, target)
		}
		if err != nil {
			return note, err
		}
	}
	if in.body == nil {
		return note, nil
	}
	return bindBody(c.Request().Body, into.FieldByIndex(in.body.Index))
}

// readQuery refuses what would otherwise be ignored: a misspelt rev must not read main, and a dry_run in the wrong
// place must not merge.
func (in input) readQuery(address *url.URL) (url.Values, error) {
	query, err := url.ParseQuery(address.RawQuery)
	if err != nil {
		return nil, catalog.Invalidf("malformed query: %w", err)
	}
	for name, values := range query {
		i := slices.IndexFunc(in.parameters, func(f reflect.StructField) bool { return f.Tag.Get("query") == name })
		if i < 0 || name == "" {
			return nil, catalog.Invalidf("unknown parameter %.60q: see %s", name, descriptionPath)
		}
		if len(values) > 1 && !isRepeatable(in.parameters[i]) {
			return nil, catalog.Invalidf("the parameter %q is given twice", name)
		}
	}
	return query, nil
}

func isRepeatable(parameter reflect.StructField) bool {
	return parameter.Type.Kind() == reflect.Slice || parameter.Type.Kind() == reflect.Map
}

// bindPath takes a slash in a name escaped or as it is. The tag noun says what a number counts.
func bindPath(c echo.Context, name string, tag reflect.StructTag, target any) (err error) {
	text := c.Param(name)
	if number, isNumber := target.(*int64); isNumber {
		*number, err = strconv.ParseInt(text, 10, 63)
		if err != nil {
			return catalog.Invalidf("invalid %s %.40q: it must be its number", tag.Get("noun"), text)
		}
		return nil
	}
	// The router works on the raw path only if there is one. The other is unescaped already.
	if unescaped, err := url.PathUnescape(text); err == nil && name == "name" && c.Request().URL.RawPath != "" {
		text = unescaped
	}
	*target.(*string) = text
	return nil
}

// bindQuery takes an empty value for none.
func bindQuery(query url.Values, tag reflect.StructTag, target any) (err error) {
	name := tag.Get("query")
	text := cmp.Or(query.Get(name), tag.Get("default"))
	switch target := target.(type) {
	case *string:
		*target = text
	case *[]string:
		*target = query[name]
	case *map[string]string:
		*target = map[string]string{}
		for _, pair := range query[name] {
			key, value, isPair := strings.Cut(pair, "=")
			if !isPair {
				return catalog.Invalidf("invalid %s filter %.100q: expected KEY=VALUE", name, pair)
			}
			(*target)[key] = value
		}
	case *bool:
		if text != "" && text != "true" && text != "false" {
			return catalog.Invalidf("invalid %s %.40q: it must be true or false", name, text)
		}
		*target = text == "true"
	case *int:
		*target, err = strconv.Atoi(text)
		if err != nil || *target < 1 {
			return catalog.Invalidf("invalid %s %.40q: it must be a positive number", name, text)
		}
	case *versioning.Revision:
		if text == "" && tag.Get("required") == "true" {
			return errMissing(name)
		}
		*target, err = optionalRevision(text)
	case *position:
		err = target.read(text)
	default:
		err = catalog.Errorf(catalog.Internal, "the parameter %q cannot be bound to a %T", name, target)
	}
	return err
}

const (
	maxBodyBytes = 1 << 20
	// serverMeta starts the keys that the server writes, and acts on. No other door takes metadata.
	serverMeta = "tarn."
)

var fullCommitID = regexp.MustCompile(`^[0-9a-f]{40}$`)

// bindBody fills a struct, and returns its note. It refuses metadata under serverMeta.
func bindBody(from io.Reader, into reflect.Value) (note client.Note, err error) {
	body, limit := into.Addr().Interface(), maxBodyBytes
	switch body := body.(type) {
	case *client.ImportRequest:
		limit = client.MaxImportBytes
	case *client.Retention:
		body.Seconds = -1 // leaving it out must not mean that nothing is kept
	}
	if err := decode(from, limit, body); err != nil {
		return note, err
	}
	if field := into.FieldByName("Note"); field.IsValid() {
		note = field.Interface().(client.Note)
	}
	for _, key := range slices.Sorted(maps.Keys(note.Meta)) {
		if strings.HasPrefix(key, serverMeta) && !isProvenance(body, key, note.Meta[key]) {
			return note, catalog.Invalidf(
				"invalid metadata key %.100q: all under %q is the server's, so choose another key", key, serverMeta)
		}
	}
	return note, nil
}

// decode refuses unknown fields: a misspelt dry_run must not merge.
func decode(from io.Reader, limit int, into any) error {
	body, err := io.ReadAll(io.LimitReader(from, int64(limit)+1))
	switch {
	case len(body) > limit:
		return catalog.Errorf(catalog.TooLarge, "the request's body is over the limit of %d bytes", limit)
	case err != nil:
		return catalog.Invalidf("the request's body did not arrive: %w", err)
	case !utf8.Valid(body) || !json.Valid(body) || bytes.TrimSpace(body)[0] != '{':
		return catalog.Invalidf("malformed JSON: the body must be one object, in UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return catalog.Invalidf("invalid request: %q cannot be a JSON %s", wrong.Field, wrong.Value)
	}
	if err != nil {
		return catalog.Invalidf("invalid request: %w", err)
	}
	return nil
}

// isProvenance knows what the Python client records of a transaction and of a pin. The server acts on neither.
func isProvenance(body any, key, value string) bool {
	switch body.(type) {
	case *client.MergeRequest:
		return key == "tarn.inputs" && fullCommitID.MatchString(value)
	case *client.NewRef:
		return key == "tarn.source"
	}
	return false
}
