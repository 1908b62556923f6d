package server

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

type metrics struct {
	registry *prometheus.Registry
	requests *prometheus.CounterVec
	latency  *prometheus.HistogramVec
	calls    *prometheus.CounterVec
	callTime *prometheus.HistogramVec
}

func newMetrics() metrics {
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
	m.registry.MustRegister(m.requests, m.latency, m.calls, m.callTime,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// measure counts and times a door's requests.
func (m metrics) measure(door string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began, reply := time.Now(), &statusWriter{w, http.StatusOK}
		next.ServeHTTP(reply, r)
		method := cmp.Or(methodLabels[r.Method], "unknown")
		m.requests.WithLabelValues(door, method, strconv.Itoa(reply.status)).Inc()
		m.latency.WithLabelValues(door, method).Observe(time.Since(began).Seconds())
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

func (m metrics) observeCall(method, outcome string, took time.Duration) {
	m.calls.WithLabelValues(method, outcome).Inc()
	m.callTime.WithLabelValues(method).Observe(took.Seconds())
}

func (m metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}
