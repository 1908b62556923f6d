package server

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/tarn-catalog/tarn/cmd/config"
)

// guard keeps out other sites' web pages, which a browser on this machine would let reach a loopback
// port: directly, as Origin shows, or by pointing their own name at it, as Host shows.
func guard(insecure bool, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !insecure && !config.IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
			refuse(w, http.StatusForbidden, "forbidden", fmt.Sprintf("the host %q is not a loopback name: "+
				"use localhost or 127.0.0.1, or start the server with --insecure", r.Host))
			return
		}
		for _, origin := range r.Header.Values("Origin") {
			overTLS := (insecure || r.TLS != nil) && strings.EqualFold(origin, "https://"+r.Host)
			if !overTLS && !strings.EqualFold(origin, "http://"+r.Host) {
				refuse(w, http.StatusForbidden, "forbidden",
					fmt.Sprintf("web pages from the origin %q may not call this server", origin))
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}
