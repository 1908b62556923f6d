package api

import (
	"cmp"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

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
		return nil, catalog.Errorf(catalog.Invalid, "malformed query: %w", err)
	}
	for name, values := range query {
		i := slices.IndexFunc(in.parameters, func(f reflect.StructField) bool { return f.Tag.Get("query") == name })
		if i < 0 || name == "" {
			return nil, catalog.Errorf(catalog.Invalid, "unknown parameter %.60q: see %s", name, descriptionPath)
		}
		if len(values) > 1 && !isRepeatable(in.parameters[i]) {
			return nil, catalog.Errorf(catalog.Invalid, "the parameter %q is given twice", name)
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
			return catalog.Errorf(catalog.Invalid, "invalid %s %.40q: it must be its number", tag.Get("noun"), text)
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
				return catalog.Errorf(catalog.Invalid, "invalid %s filter %.100q: expected KEY=VALUE", name, pair)
			}
			(*target)[key] = value
		}
	case *bool:
		if text != "" && text != "true" && text != "false" {
			return catalog.Errorf(catalog.Invalid, "invalid %s %.40q: it must be true or false", name, text)
		}
		*target = text == "true"
	case *int:
		*target, err = strconv.Atoi(text)
		if err != nil || *target < 1 {
			return catalog.Errorf(catalog.Invalid, "invalid %s %.40q: it must be a positive number", name, text)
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
