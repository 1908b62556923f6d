// Package api is the door for Tarn's own API. It binds a request, calls one operation, and presents its result or
// error. It may import catalog and what is below it, but no format.
//
// The API has one source: the list in routes.go, and the types of its handlers, most of which are those of the package
// client. Binding (bind.go) and the OpenAPI description (describe.go) read the same struct tags.
package api

import (
	"context"
	"log/slog"
	"net/http"
	"reflect"
	"strings"
	"sync"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/ui"
	"github.com/tarn-catalog/tarn/catalog/operations"
)

const (
	root            = "/api/v1"
	descriptionPath = root + "/openapi.json"
	callerKey       = "caller"
)

type door struct {
	*operations.Operations
	// log gets failures that are not the client's fault.
	log *slog.Logger
}

// NewHandler returns the handler for /api/v1 and all below it.
func NewHandler(verbs *operations.Operations, log *slog.Logger) http.Handler {
	d := &door{verbs, log}
	e := echo.New()
	e.HTTPErrorHandler = d.renderError
	e.Use(middleware.RecoverWithConfig(middleware.RecoverConfig{LogErrorFunc: d.recovered, DisableStackAll: true}))
	e.Use(d.authenticate)

	routes := d.routes()
	asEcho := strings.NewReplacer("{", ":", "}", "")
	for _, route := range routes {
		e.Add(route.method, root+asEcho.Replace(route.path), route.serve)
	}
	description := sync.OnceValues(func() ([]byte, error) { return describe(routes) })
	e.GET(descriptionPath, func(c echo.Context) error {
		text, err := description()
		if err != nil {
			return err
		}
		return c.JSONBlob(http.StatusOK, text)
	})
	return e
}

// NewUI returns the handler for the web UI, which is at / and below /ui. It acts only through own, the handler of
// NewHandler. metastore is the thrift:// address that it shows for Hive tables, or empty.
func NewUI(own http.Handler, metastore string) http.Handler { return ui.New(own, metastore) }

// authenticate comes before every route but the description.
func (d *door) authenticate(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if c.Path() == descriptionPath {
			return next(c)
		}
		caller, err := d.Access.Authenticate(c.Request().Context(), c.Request().Header.Get(echo.HeaderAuthorization))
		if err != nil {
			return err
		}
		caller.Label = catalog.AuthorInHeader(c.Request().Header.Get(client.AuthorHeader))
		c.Set(callerKey, caller)
		return next(c)
	}
}

// request is what a handler gets besides its input.
type request struct {
	ctx context.Context
	// caller has the message and metadata of the body, if that has a client.Note.
	caller      catalog.Caller
	replyHeader http.Header
}

// route is one operation of the API.
type route struct {
	method, path, id     string
	summary, description string
	recordsAuthor        bool
	input                input
	reply                reflect.Type
	serve                echo.HandlerFunc
}

// op makes a route for a pattern such as "GET /tags/{name}". The lines of its description are joined by spaces.
func op[In, Reply any](
	pattern, id string, handle func(*request, In) (Reply, error), summary string, description ...string,
) route {
	method, path, _ := strings.Cut(pattern, " ")
	input := inputOf(method, reflect.TypeFor[In]())
	serve := func(c echo.Context) error {
		var in In
		note, err := input.bind(c, reflect.ValueOf(&in).Elem())
		if err != nil {
			return err
		}
		caller := c.Get(callerKey).(catalog.Caller)
		caller.Message, caller.Meta = note.Message, note.Meta
		reply, err := handle(&request{c.Request().Context(), caller, c.Response().Header()}, in)
		if err != nil {
			return err
		}
		return c.JSON(http.StatusOK, reply)
	}
	return route{
		method: method, path: path, id: id, summary: summary, description: strings.Join(description, " "),
		input: input, reply: reflect.TypeFor[Reply](), serve: serve,
	}
}

// withAuthor has the description name the header client.AuthorHeader.
func (r route) withAuthor() route {
	r.recordsAuthor = true
	return r
}
