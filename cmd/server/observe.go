package server

import (
	"cmp"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/tarn-catalog/tarn/catalog/requestid"
	"github.com/tarn-catalog/tarn/cmd/build"
)

type metrics struct {
	registry *prometheus.Registry
	requests *prometheus.CounterVec
	latency  *prometheus.HistogramVec
	calls    *prometheus.CounterVec
	callTime *prometheus.HistogramVec
}

func newMetrics(b *Backend) metrics {
	buckets := prometheus.ExponentialBuckets(0.0005, 2, 17)
	m := metrics{
		registry: prometheus.NewRegistry(),
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "tarn_http_requests_total",
			Help: "HTTP requests answered, by door, method and status code.",
		}, []string{"door", "method", "code"}),
		latency: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "tarn_http_request_duration_seconds",
			Help:    "Time taken to answer an HTTP request, by door and method.",
			Buckets: buckets,
		}, []string{"door", "method"}),
		calls: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "tarn_thrift_calls_total",
			Help: "Thrift calls answered, by method and outcome.",
		}, []string{"method", "outcome"}),
		callTime: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "tarn_thrift_call_duration_seconds",
			Help:    "Time taken to work out the answer to a Thrift call, by method.",
			Buckets: buckets,
		}, []string{"method"}),
	}
	version := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "tarn_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": build.Describe().Version},
	})
	version.Set(1)
	m.registry.MustRegister(m.requests, m.latency, m.calls, m.callTime, version, health{b},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func (m metrics) observeCall(method, outcome string, took time.Duration) {
	m.calls.WithLabelValues(method, outcome).Inc()
	m.callTime.WithLabelValues(method).Observe(took.Seconds())
}

const slowRequest = 5 * time.Second

// observe gives each of a door's requests an id, and counts and logs it.
func observe(door string, metrics metrics, log *slog.Logger, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, id := requestid.With(r.Context(), r.Header.Get(requestid.Header))
		w.Header().Set(requestid.Header, id)
		began, reply, path := time.Now(), &statusWriter{w, http.StatusOK}, r.URL.Path // a door may cut it
		next.ServeHTTP(reply, r.WithContext(ctx))
		took := time.Since(began)
		method := cmp.Or(methodLabels[r.Method], "unknown")
		metrics.requests.WithLabelValues(door, method, strconv.Itoa(reply.status)).Inc()
		metrics.latency.WithLabelValues(door, method).Observe(took.Seconds())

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
