// Package ui is the web UI: pages that the server renders, with no script. It is a client of Tarn's own API, so it
// can do nothing that its user's token cannot. Of Tarn it imports only the API's client types and catalog/words.
package ui

import (
	"embed"
	"net/http"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

const (
	pageSize     = "50"
	maxFormBytes = 1 << 20
	policy       = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; " +
		"base-uri 'none'; frame-ancestors 'none'"
)

//go:embed assets
var assets embed.FS

type site struct {
	api       http.Handler
	metastore string
}

// New returns the handler for / and all below /ui.
func New(api http.Handler, metastore string) http.Handler {
	s := &site{api, metastore}
	mux := http.NewServeMux()
	// No GET changes anything, since any other site can make a browser send one.
	for pattern, handle := range map[string]func(*visit) (page, error){
		"GET /{$}":               browse,
		"GET /ui/search":         search,
		"GET /ui/table":          table,
		"GET /ui/history":        history,
		"GET /ui/commit":         commit,
		"GET /ui/compare":        compare,
		"POST /ui/merge":         merge,
		"POST /ui/checks":        runChecks,
		"GET /ui/checks":         checkRun,
		"GET /ui/revert":         previewRevert,
		"POST /ui/revert":        revert,
		"GET /ui/refs":           refs,
		"POST /ui/refs":          createRef,
		"GET /ui/requests":       requests,
		"POST /ui/requests":      openRequest,
		"GET /ui/request":        request,
		"POST /ui/request/merge": mergeRequest,
		"POST /ui/request/close": closeRequest,
		"GET /ui/exports":        exports,
		"GET /ui/export":         export,
		"GET /ui/collections":    collections,
		"GET /ui/collection":     collection,
		"/":                      notFound,
	} {
		mux.Handle(pattern, s.serve(signedIn(handle)))
	}
	mux.Handle("GET /ui/{$}", http.RedirectHandler("/", http.StatusSeeOther))
	mux.Handle("POST /ui/sign-in", s.serve(signIn))
	mux.Handle("POST /ui/sign-out", s.serve(signOut))
	mux.HandleFunc("GET /ui/assets/{name}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, assets, strings.TrimPrefix(r.URL.Path, "/ui/"))
	})
	guarded := http.NewCrossOriginProtection().Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		guarded.ServeHTTP(w, r)
	})
}

func (s *site) serve(handle func(*visit) (page, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v := &visit{site: s, w: w, r: r, authorization: authorizationOf(r)}
		r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
		if err := r.ParseForm(); err != nil {
			v.render(v.failure(invalid("the form or the address cannot be read: " + err.Error())))
		} else if shown, err := handle(v); err != nil {
			v.render(v.failure(err))
		} else {
			v.render(shown)
		}
	}
}

func notFound(*visit) (page, error) {
	return page{}, &client.Error{
		Code: http.StatusNotFound, Type: "not_found", Message: "There is no page at this address.",
	}
}
