// Package api is the door for Tarn's own API. It binds a request, calls one operation, and presents its result or
// error. It may import catalog and what is below it, but no format.
//
// The API has one source: the list in routes.go, and the types of its handlers, most of which are those of the package
// client.
package api

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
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
)

type door struct {
	*operations.Operations
	*echo.Echo
	// log gets failures that are not the client's fault.
	log         *slog.Logger
	description func() (json.RawMessage, error)
}

// NewHandler returns the handler for /api/v1 and all below it.
func NewHandler(verbs *operations.Operations, log *slog.Logger) http.Handler {
	d := &door{Operations: verbs, Echo: echo.New(), log: log}
	d.HTTPErrorHandler = d.renderError
	d.Use(middleware.RecoverWithConfig(middleware.RecoverConfig{LogErrorFunc: d.recovered, DisableStackAll: true}))
	d.Use(d.authenticate)

	formats := map[string]huma.Format{echo.MIMEApplicationJSON: {Marshal: encodeReply, Unmarshal: decodeBody}}
	api := huma.NewAPI(huma.Config{OpenAPI: newDescription(), Formats: formats}, d)
	for _, route := range d.routes() {
		route.register(api, route.Operation)
	}
	d.description = sync.OnceValues(func() (json.RawMessage, error) { return finishDescription(api.OpenAPI()) })
	return d.Echo
}

// NewUI returns the handler for the web UI, which is at / and below /ui. It acts only through own, the handler of
// NewHandler. metastore is the thrift:// address that it shows for Hive tables, or empty.
func NewUI(own http.Handler, metastore string) http.Handler { return ui.New(own, metastore) }

// request is what a handler gets besides its input.
type request struct {
	ctx context.Context
	// caller has the message and metadata of the body, if that has a client.Note.
	caller      catalog.Caller
	replyHeader http.Header
	// key is the value of client.KeyHeader.
	key string
	// fail logs an error if need be, and returns it as the client is to get it.
	fail func(error) *failure
}

type requestKey struct{}

func requestIn(ctx context.Context) *request { return ctx.Value(requestKey{}).(*request) }

// authenticate comes before every route. The description needs no token.
func (d *door) authenticate(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) (err error) {
		r, header := &request{replyHeader: c.Response().Header()}, c.Request().Header
		r.ctx = context.WithValue(c.Request().Context(), requestKey{}, r)
		r.fail = func(err error) *failure { return d.fail(c, err) }
		if c.Path() != descriptionPath {
			r.caller, err = d.Access.Authenticate(r.ctx, header.Get(echo.HeaderAuthorization))
		}
		if err != nil {
			return err
		}
		r.caller.Label = catalog.AuthorInHeader(header.Get(client.AuthorHeader))
		r.key = header.Get(client.KeyHeader)
		c.SetRequest(c.Request().WithContext(r.ctx))
		return next(c)
	}
}

// Handle is how Huma adds an operation to the router.
func (d *door) Handle(operation *huma.Operation, serve func(huma.Context)) {
	path := root + strings.NewReplacer("{", ":", "}", "").Replace(operation.Path)
	d.Add(operation.Method, path, func(c echo.Context) error {
		r, err := prepare(c, operation)
		if err == nil {
			serve(humago.NewContext(operation, r, replyWriter{c.Response(), c}))
		}
		return err
	})
}

// replyWriter hides the connection from Huma, which would replace the server's time limit on a body by its own.
type replyWriter struct {
	http.ResponseWriter
	c echo.Context
}

// WriteHeader waits for the body, which may turn out to have no JSON.
func (w replyWriter) WriteHeader(status int) { w.c.Response().Status = status }

func encodeReply(w io.Writer, body any) error {
	c := w.(replyWriter).c
	if err := c.JSON(c.Response().Status, body); err != nil {
		c.Error(err)
	}
	return nil
}
