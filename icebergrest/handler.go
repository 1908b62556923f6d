// Package icebergrest is the door for the Iceberg REST protocol. It turns requests into catalog calls
// and catalog errors into protocol errors, and nothing else. It may import catalog and versioning.
package icebergrest

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/access"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg"
	"github.com/tarn-catalog/tarn/versioning"
)

// Config is what the door needs.
type Config struct {
	Access  *access.Service
	Iceberg *iceberg.Service
	State   StateTables
	// Logger gets failures that are not the client's fault. The default is slog's.
	Logger *slog.Logger
}

type door struct {
	Config
	endpoints []string
}

// route is an endpoint, with its path as the spec writes it after /v1/{prefix}.
type route struct {
	method, path string
	handle       func(*request) error
}

const (
	namespacePath = "/namespaces/{namespace}"
	tablePath     = namespacePath + "/tables/{table}"
	viewPath      = namespacePath + "/views/{view}"
)

func (d *door) routes() []route {
	const namespace, table, view = namespacePath, tablePath, viewPath
	namespaces := entryRoutes{d, catalog.Namespace}
	tables, views := entryRoutes{d, catalog.Table}, entryRoutes{d, catalog.View}
	return []route{
		{http.MethodGet, "/namespaces", d.listNamespaces},
		{http.MethodPost, "/namespaces", d.createNamespace},
		{http.MethodGet, namespace, d.loadNamespace},
		{http.MethodHead, namespace, namespaces.exists},
		{http.MethodDelete, namespace, namespaces.drop},
		{http.MethodPost, namespace + "/properties", d.updateNamespace},

		{http.MethodGet, namespace + "/tables", tables.list},
		{http.MethodPost, namespace + "/tables", tables.create},
		{http.MethodPost, namespace + "/register", tables.register},
		{http.MethodGet, table, tables.load},
		{http.MethodHead, table, tables.exists},
		{http.MethodPost, table, tables.commit},
		{http.MethodDelete, table, tables.drop},
		{http.MethodPost, table + "/unregister", d.unregisterTable},
		{http.MethodPost, table + "/metrics", d.reportMetrics},
		{http.MethodPost, "/tables/rename", tables.rename},
		{http.MethodPost, "/transactions/commit", d.commitTransaction},

		{http.MethodGet, namespace + "/views", views.list},
		{http.MethodPost, namespace + "/views", views.create},
		{http.MethodPost, namespace + "/register-view", views.register},
		{http.MethodGet, view, views.load},
		{http.MethodHead, view, views.exists},
		{http.MethodPost, view, views.commit},
		{http.MethodDelete, view, views.drop},
		{http.MethodPost, "/views/rename", views.rename},
	}
}

// NewHandler returns the handler for /iceberg and all below it. It needs the path as the client sent
// it, neither cleaned nor unescaped.
func NewHandler(config Config) http.Handler {
	d := &door{Config: config}
	d.Logger = cmp.Or(d.Logger, slog.Default())
	e := echo.New()
	e.HTTPErrorHandler = d.renderError
	e.Pre(takeRevisions)
	e.Use(middleware.RecoverWithConfig(middleware.RecoverConfig{LogErrorFunc: d.recovered, DisableStackAll: true}))
	e.Use(d.authenticate)

	e.POST(tokenPath, d.issueToken)
	e.GET("/config", serve(d.config))
	parameters := strings.NewReplacer("{namespace}", ":namespace", "{table}", ":name", "{view}", ":name")
	for _, route := range d.routes() {
		e.Add(route.method, parameters.Replace(route.path), serve(d.withHidden(route, d.withState(route))))
		d.endpoints = append(d.endpoints, route.method+" /v1/{prefix}"+route.path)
	}
	return e
}

func (d *door) config(r *request) error {
	rev := r.revision
	if warehouse := r.QueryParam("warehouse"); warehouse != "" && !isStorageURI(warehouse) {
		if r.hasRevision && !strings.EqualFold(warehouse, rev.String()) {
			return catalog.Invalidf(
				"the uri names the revision %q and the warehouse names %.300q: give one", rev, warehouse)
		}
		var err error
		rev, err = versioning.ParseRevision(warehouse)
		if err != nil {
			return fmt.Errorf("the warehouse setting names a revision: %w", err)
		}
	}
	name, err := d.Iceberg.StableName(r.ctx, r.caller, rev)
	if catalog.KindOf(err) == catalog.UnknownRevision {
		return &protocolError{Code: http.StatusNotFound, Type: "NoSuchWarehouseException", Message: err.Error()}
	}
	if err != nil {
		return err
	}
	// Compactions learn of Spark's statements from its reports.
	overrides := map[string]string{"prefix": prefixFor(name), "rest-metrics-reporting-enabled": "true"}
	return r.JSON(http.StatusOK, map[string]any{
		"defaults":                 d.Iceberg.ClientSettings(),
		"overrides":                overrides,
		"endpoints":                d.endpoints,
		"idempotency-key-lifetime": fmt.Sprintf("PT%.0fM", versioning.ReceiptLifetime.Minutes()),
	})
}

func isStorageURI(warehouse string) bool {
	return strings.Contains(warehouse, ":/") || strings.HasPrefix(warehouse, "/")
}
