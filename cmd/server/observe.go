package server

import (
	"cmp"
	"log/slog"
	"net/http"
	"time"

	"github.com/tarn-catalog/tarn/catalog/requestid"
)

const slowRequest = 5 * time.Second

// observe gives each of a door's requests an id, and counts and logs it.
func observe(door string, metrics metrics, log *slog.Logger, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, id := requestid.With(r.Context(), r.Header.Get(requestid.Header))
		w.Header().Set(requestid.Header, id)
		began, reply, path := time.Now(), &statusWriter{w, http.StatusOK}, r.URL.Path // a door may cut it
		next.ServeHTTP(reply, r.WithContext(ctx))
		took := time.Since(began)
		metrics.observeRequest(door, cmp.Or(methodLabels[r.Method], "unknown"), reply.status, took)

		level := slog.LevelDebug
		// Engines find out what exists by asking for it.
		if reply.status >= http.StatusBadRequest && reply.status != http.StatusNotFound || took > slowRequest {
			level = slog.LevelInfo
		}
		if log.Enabled(ctx, level) {
			log.Log(ctx, level, "request", "method", r.Method, "path", path, "status", reply.status,
				"seconds", took.Seconds(), "client", r.RemoteAddr)
		}
	})
}

// methodLabels keeps made-up methods from making new series.
var methodLabels = map[string]string{"GET": "get", "HEAD": "head", "POST": "post", "PUT": "put", "DELETE": "delete"}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
