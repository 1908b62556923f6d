package server

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
)

// healthTimeout is below the usual timeout of a scrape, which must say that the database is down, and not fail.
const healthTimeout = 3 * time.Second

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

var (
	databaseUp  = gauge("tarn_database_up", "Whether Postgres answered this scrape.")
	connections = gauge("tarn_database_connections", "Connections of the pool that are in use, and their limit.",
		"state")
	connectionWait = gauge("tarn_database_wait_seconds_total", "Time that queries have waited for a connection.")
	webhookLag     = gauge("tarn_webhook_lag_seconds", "The age of a webhook's oldest undelivered event.", "webhook")
	failingFollows = gauge("tarn_export_follows_failing", "Followed branches whose last export failed.")
	lastCollection = gauge("tarn_gc_last_success_timestamp_seconds",
		"When the last collection that ran to its end began.")
	collectionBad   = gauge("tarn_gc_failing", "Whether the last collection failed, or stopped for a confirmation.")
	collectionWaits = gauge("tarn_gc_waiting", "Whether scheduled collections wait for a command of an admin's.")
)

// health reads, at each scrape, how the database and the background work stand.
type health struct{ *Backend }

// Describe names nothing, which leaves the collector unchecked: a scrape leaves out what it cannot read.
func (health) Describe(chan<- *prometheus.Desc) {}

func (h health) Collect(metrics chan<- prometheus.Metric) {
	set := func(description *prometheus.Desc, value float64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, labels...)
	}
	pool := h.db.PoolState()
	set(connections, float64(pool.InUse), "in_use")
	set(connections, float64(pool.Limit), "limit")
	metrics <- prometheus.MustNewConstMetric(connectionWait, prometheus.CounterValue, pool.Waited.Seconds())

	ctx, cancel := context.WithTimeout(context.Background(), healthTimeout)
	defer cancel()
	err := h.db.Ping(ctx)
	set(databaseUp, truth(err == nil))
	if err != nil {
		return
	}
	// What cannot be read is left out, and not reported as well.
	if lags, err := h.db.Webhooks.WebhookLags(ctx); err == nil {
		for _, lag := range lags {
			set(webhookLag, lag.Seconds, lag.Name)
		}
	}
	if follows, err := h.Operations.Exports.Follows(ctx, catalog.Server); err == nil {
		failing := slices.DeleteFunc(follows, func(f client.Follow) bool { return f.LastError == "" })
		set(failingFollows, float64(len(failing)))
	}
	if waiting, err := h.GC.Waiting(ctx, catalog.Server); err == nil {
		set(collectionWaits, truth(waiting != nil))
	}
	if succeeded, isFailing, err := h.GC.LastSuccess(ctx, catalog.Server); err == nil {
		set(collectionBad, truth(isFailing))
		if !succeeded.IsZero() {
			set(lastCollection, float64(succeeded.Unix()))
		}
	}
}

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
