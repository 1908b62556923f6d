package icebergrest

import (
	"context"
	"net/http"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg"
)

// StateTables are the read-only tables of catalog.StateNamespace.
type StateTables interface {
	Names() []string
	Load(context.Context, catalog.Caller, iceberg.Target) (*iceberg.Loaded, error)
}

// withState sends a route's requests for the state tables to them. Their namespace is in no listing,
// so that whatever walks the whole catalog does not generate them.
func (d *door) withState(route route) func(*request) error {
	return func(r *request) error {
		params := r.ParamValues()
		if len(params) == 0 || !strings.HasPrefix(strings.ToLower(params[0]), catalog.StateNamespace) {
			return route.handle(r)
		}
		at, spelled, err := d.pathAddress(r)
		if err != nil {
			return err
		}
		if len(at.Name) != len(params) || !at.Name[:1].IsState() {
			return route.handle(r)
		}
		return d.serveState(r, route, spelled, at)
	}
}

func (d *door) serveState(r *request, route route, spelled []string, at catalog.Address) error {
	switch route.method + " " + route.path {
	case "GET " + namespacePath:
		return d.sendNamespace(r, spelled, at.Name, map[string]string{"comment": "Tarn's branches, tags and history"})
	case "HEAD " + namespacePath, "POST " + tablePath + "/metrics":
		return r.NoContent(http.StatusNoContent)
	case "GET " + namespacePath + "/tables":
		return r.sendIdentifiers(spelled, d.State.Names(), nil)
	case "GET " + namespacePath + "/views":
		return r.sendIdentifiers(spelled, nil, nil)
	case "GET " + tablePath:
		return r.sendLoaded(d.State.Load(r.ctx, r.caller, r.target(catalog.Table, at)))
	case "HEAD " + tablePath:
		_, err := d.State.Load(r.ctx, r.caller, iceberg.Target{Address: at, Kind: catalog.Table})
		return r.sendDone(err)
	case "GET " + viewPath, "HEAD " + viewPath:
		return catalog.ErrMissing(catalog.View, at.Name)
	}
	return catalog.ErrStateNamespace
}
