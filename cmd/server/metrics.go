package server

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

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

func (m metrics) observeRequest(door, method string, status int, took time.Duration) {
	m.requests.WithLabelValues(door, method, strconv.Itoa(status)).Inc()
	m.latency.WithLabelValues(door, method).Observe(took.Seconds())
}

func (m metrics) observeCall(method, outcome string, took time.Duration) {
	m.calls.WithLabelValues(method, outcome).Inc()
	m.callTime.WithLabelValues(method).Observe(took.Seconds())
}

func (m metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}
