package icebergrest

import (
	"net/http"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/hidden"
)

// withHidden serves a route's requests for the tables of hidden branches, and leaves all others to next.
func (d *door) withHidden(route route, next func(*request) error) func(*request) error {
	return func(r *request) error {
		params := r.ParamValues()
		if len(params) == 0 || !strings.HasPrefix(params[0], hidden.Namespace) {
			return next(r)
		}
		at, _, err := d.pathAddress(r)
		if err != nil || len(at.Name) != 2 || !hidden.IsBranch(at.Revision) {
			return next(r)
		}
		switch route.method + " " + route.path {
		case "GET " + tablePath:
			return r.sendLoaded(d.Iceberg.LoadHidden(r.ctx, r.caller, r.target(catalog.Table, at)))
		case "POST " + tablePath:
			return d.commitHidden(r, at)
		case "POST " + tablePath + "/metrics":
			return r.NoContent(http.StatusNoContent)
		case "GET " + viewPath, "HEAD " + viewPath:
			return catalog.ErrMissing(catalog.View, at.Name)
		}
		return next(r)
	}
}

func (d *door) commitHidden(r *request, at catalog.Address) error {
	var body commitBody
	if err := r.decode(&body); err != nil {
		return err
	}
	change, err := body.changeAt(at)
	if err != nil {
		return err
	}
	return r.sendLoaded(d.Iceberg.CommitHidden(r.ctx, r.caller, change))
}
