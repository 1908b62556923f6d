package bench_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

// BenchmarkDelivery measures how fast one webhook's backlog reaches a receiver that answers at once.
func BenchmarkDelivery(b *testing.B) {
	b.Setenv("TARN_SECRET_BENCH", "secret")
	server, queued, done := catalogOf(b, liveTables), make(chan struct{}), make(chan struct{})
	var received atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		<-queued
		if received.Add(1) == int64(b.N) {
			close(done)
		}
	}))
	defer receiver.Close()
	_, err := server.API.AddWebhook(b.Context(), client.NewWebhook{Name: "bench", URL: receiver.URL, Secret: "BENCH"})
	require.NoError(b, err)
	for i := 0; b.Loop(); i++ {
		commit(server.REST("main"), liveTable(i))
	}
	start := time.Now()
	close(queued)
	<-done
	b.ReportMetric(float64(b.N)/time.Since(start).Seconds(), "events/s")
}
