// Package api is the door for Tarn's own API, which openapi.json describes. It decodes a request, calls one
// operation, and encodes its result or error. It may import catalog and what is below it.
package api

import (
	_ "embed"
	"log/slog"
	"net/http"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"github.com/tarn-catalog/tarn/catalog/operations"
	"github.com/tarn-catalog/tarn/versioning"
)

//go:embed openapi.json
var description []byte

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

	e.GET(descriptionPath, func(c echo.Context) error { return c.JSONBlob(http.StatusOK, description) })
	for path, kind := range map[string]versioning.RefKind{"/api/v1/branches": versioning.Branch, "/api/v1/tags": versioning.Tag} {
		refs := refRoutes{d, kind}
		e.GET(path, serve(refs.list))
		e.POST(path, serve(refs.create))
		e.GET(path+"/:name", serve(refs.get))
		e.DELETE(path+"/:name", serve(refs.delete))
	}
	e.GET("/api/v1/commit", serve(d.commit))
	e.GET("/api/v1/log", serve(d.listCommits))
	e.GET("/api/v1/graph", serve(d.graph))
	e.GET("/api/v1/diff", serve(d.diff))
	e.GET("/api/v1/namespaces", serve(d.listNamespaces))
	e.GET("/api/v1/search", serve(d.search))
	e.GET("/api/v1/tables", serve(d.listTables))
	e.GET("/api/v1/table", serve(d.table))
	e.GET("/api/v1/table/rows", serve(d.rows))
	e.GET("/api/v1/table/snapshots", serve(d.snapshots))
	e.GET("/api/v1/table/partitions", serve(d.partitions))
	e.POST("/api/v1/table/drop", serve(d.drop))
	e.POST("/api/v1/table/adopt", serve(d.adopt))
	e.POST("/api/v1/table/share", serve(d.share))
	e.POST("/api/v1/merge", serve(d.merge))
	e.GET("/api/v1/merge/preview", serve(d.previewMerge))
	e.POST("/api/v1/revert", serve(d.revert))
	e.GET("/api/v1/revert/preview", serve(d.previewRevert))
	e.POST("/api/v1/cherry-pick", serve(d.cherryPick))
	e.POST("/api/v1/restore", serve(d.restore))
	e.POST("/api/v1/reset", serve(d.reset))
	e.GET("/api/v1/reflog", serve(d.refLog))
	e.GET("/api/v1/status", serve(d.status))
	e.POST("/api/v1/record", serve(d.record))
	e.POST("/api/v1/sync", serve(d.sync))
	e.POST("/api/v1/import", serve(d.importCatalog))
	e.GET("/api/v1/exports", serve(d.listExports))
	e.POST("/api/v1/exports", serve(d.export))
	e.GET("/api/v1/exports/:id", serve(d.getExport))
	e.DELETE("/api/v1/exports/:id", serve(d.deleteExport))
	e.GET("/api/v1/follows", serve(d.listFollows))
	e.DELETE("/api/v1/follows", serve(d.unfollow))
	e.GET("/api/v1/checks", serve(d.listChecks))
	e.POST("/api/v1/checks", serve(d.applyChecks))
	e.GET("/api/v1/check-runs", serve(d.listCheckRuns))
	e.POST("/api/v1/check-runs", serve(d.runChecks))
	e.GET("/api/v1/check-runs/:id", serve(d.getCheckRun))
	e.GET("/api/v1/merge-requests", serve(d.listReviews))
	e.POST("/api/v1/merge-requests", serve(d.openReview))
	e.GET("/api/v1/merge-requests/:id", serve(d.getReview))
	e.POST("/api/v1/merge-requests/:id/statuses", serve(d.reportStatus))
	e.POST("/api/v1/merge-requests/:id/merge", serve(d.mergeReview))
	e.POST("/api/v1/merge-requests/:id/close", serve(d.closeReview))
	e.GET("/api/v1/webhooks", serve(d.listWebhooks))
	e.POST("/api/v1/webhooks", serve(d.addWebhook))
	e.DELETE("/api/v1/webhooks/:name", serve(d.deleteWebhook))
	e.GET("/api/v1/retention", serve(d.listRetentions))
	e.POST("/api/v1/retention", serve(d.retain))
	e.DELETE("/api/v1/retention", serve(d.unretain))
	e.GET("/api/v1/collections", serve(d.listCollections))
	e.POST("/api/v1/collections", serve(d.collect))
	e.GET("/api/v1/collections/:id", serve(d.getCollection))
	e.POST("/api/v1/erase", serve(d.erase))
	e.GET("/api/v1/verify", serve(d.verify))
	e.GET("/api/v1/identity", serve(d.identity))
	e.GET("/api/v1/roles", serve(d.listRoles))
	e.POST("/api/v1/roles/:name", serve(d.changeRole))
	e.DELETE("/api/v1/roles/:name", serve(d.deleteRole))
	e.GET("/api/v1/tokens", serve(d.listTokens))
	e.POST("/api/v1/tokens", serve(d.createToken))
	e.DELETE("/api/v1/tokens/:id", serve(d.revokeToken))
	e.GET("/api/v1/protections", serve(d.listProtections))
	e.POST("/api/v1/protections", serve(d.protect))
	e.DELETE("/api/v1/protections", serve(d.unprotect))
	e.GET("/api/v1/audit", serve(d.audit))
	return e
}
