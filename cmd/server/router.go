package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tarn-catalog/tarn/catalog/api"
	"github.com/tarn-catalog/tarn/catalog/api/client"
)

const signpost = "The web UI is at /, Iceberg REST at /iceberg, " +
	"and Tarn's own API at /api/v1 (see /api/v1/openapi.json)."

// newRouter picks a door by the path as it was sent. An http.ServeMux would clean it and redirect,
// though a name may well be ".." or hold a slash.
func newRouter(b *Backend, info Info, metrics metrics, ready *atomic.Bool, insecure bool) http.Handler {
	door := func(name string, handler http.Handler) http.Handler {
		return observe(name, metrics, b.log, guard(insecure, handler))
	}
	var room capacity
	rest := door("iceberg", room.limit("SlowDownException", b.IcebergREST))
	own := door("api", room.limit("overloaded", b.OwnAPI))
	metastore := ""
	if len(info.Thrift) > 0 {
		metastore = info.Thrift[0].URI
	}
	ui := door("ui", room.limit("overloaded", api.NewUI(b.OwnAPI, metastore)))
	other := door("other", pages{
		"/healthz": text("ok"),
		"/readyz":  readiness(b, ready),
		"/metrics": promhttp.HandlerFor(metrics.registry, promhttp.HandlerOpts{}),
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.EscapedPath() + "/"; {
		case strings.HasPrefix(path, "/iceberg/"):
			rest.ServeHTTP(w, r)
		case strings.HasPrefix(path, "/api/v1/"):
			own.ServeHTTP(w, r)
		case path == "//" || strings.HasPrefix(path, "/ui/"):
			ui.ServeHTTP(w, r)
		default:
			other.ServeHTTP(w, r)
		}
	})
}

// pages are read-only handlers by their exact path.
type pages map[string]http.Handler

func (p pages) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch page, ok := p[r.URL.Path]; {
	case !ok:
		refuse(w, http.StatusNotFound, "not_found", "Nothing is at this path. "+signpost)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		refuse(w, http.StatusMethodNotAllowed, "invalid", "this path takes only GET and HEAD")
	default:
		page.ServeHTTP(w, r)
	}
}

func text(line string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintln(w, line)
	}
}

func readiness(b *Backend, ready *atomic.Bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !ready.Load() {
			http.Error(w, "starting", http.StatusServiceUnavailable)
			return
		}
		if err := b.db.Ping(r.Context()); err != nil {
			b.log.WarnContext(r.Context(), "not ready", "error", err)
			http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
			return
		}
		text("ok")(w, r)
	}
}

// refuse answers in the shape that both doors' clients read.
func refuse(w http.ResponseWriter, status int, kind, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	body := map[string]client.Error{"error": {Code: status, Type: kind, Message: message}}
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}
