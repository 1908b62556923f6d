package process

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestAKillLosesNoEvent(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var isUp bool
	var accepted []string
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		var event struct{ Commit client.Commit }
		if err := json.NewDecoder(r.Body).Decode(&event); err != nil || !isUp {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		accepted = append(accepted, event.Commit.ID)
	}))
	t.Cleanup(receiver.Close)

	dir := t.TempDir()
	s := serve(t, dir)
	s.REST("main").CreateNamespace("db")
	lineages := make([][]int64, 8)
	for i := range lineages {
		s.REST("main").CreateTable(tableName(i))
	}
	_, err := s.API.AddWebhook(t.Context(), client.NewWebhook{Name: "all", URL: receiver.URL, Secret: "TEST"})
	require.NoError(t, err)
	before := s.Head("main").ID
	awaitWriters := startWriters(t, s, lineages)
	require.EqualError(t, s.signal(syscall.SIGKILL), "signal: killed")
	awaitWriters()

	mu.Lock()
	isUp = true
	mu.Unlock()
	s = serve(t, dir)
	require.Eventually(t, func() bool {
		webhooks, err := s.API.Webhooks(t.Context())
		return err == nil && webhooks[0].Pending == 0
	}, patience, 20*time.Millisecond)

	// The log also has the commits that landed without a reply.
	var landed []string
	for _, commit := range slices.Backward(stack.Collect(t, s.API.Log(t.Context(), client.LogQuery{}))) {
		landed = append(landed, commit.ID)
	}
	landed = landed[slices.Index(landed, before)+1:]
	require.GreaterOrEqual(t, len(landed), 100)
	mu.Lock()
	defer mu.Unlock()
	require.Equal(t, landed, slices.Compact(accepted))
}
