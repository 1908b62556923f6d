package server

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/cmd/config"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func newSettings(t *testing.T) config.Config {
	return config.Config{DatabaseURL: pgtest.NewDatabase(t), Warehouse: t.TempDir(), Listen: "127.0.0.1:0"}
}

// start returns once the server is ready, and checks on the way that it did not claim so earlier.
func start(t *testing.T, settings config.Config) (url string, stop func() error) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	steps, resume, done := make(chan Info), make(chan struct{}), make(chan error, 1)
	go func() {
		defer close(steps)
		done <- Run(ctx, settings, slog.New(slog.DiscardHandler), Hooks{
			Prepare: func(_ context.Context, info Info) error { steps <- info; <-resume; return nil },
			Ready:   func(info Info) { steps <- info },
		})
	}()
	stop = sync.OnceValue(func() error { cancel(); return <-done })
	info, ok := <-steps
	if !ok {
		require.FailNow(t, "the server did not start", stop())
	}
	early, _ := send(t, http.MethodGet, info.URL+"/readyz", "")
	close(resume)
	<-steps
	t.Cleanup(func() { require.NoError(t, stop()) })
	require.Equal(t, http.StatusServiceUnavailable, early)
	return info.URL, stop
}

func send(t *testing.T, method, url, origin string) (status int, body string) {
	t.Helper()
	request, err := http.NewRequest(method, url, nil)
	require.NoError(t, err)
	if origin != "" {
		request.Header.Set("Origin", origin)
	}
	response, err := http.DefaultTransport.RoundTrip(request) // follows no redirect
	require.NoError(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(data)
}

func TestPathsAndMetrics(t *testing.T) {
	url, _ := start(t, newSettings(t))
	for path, want := range map[string]int{
		"/": 200, "/healthz": 200, "/readyz": 200, "/iceberg/v1/config": 200, "/api/v1/branches": 200,
		"/icebergs": 404, "/x/../healthz": 404,
	} {
		status, body := send(t, http.MethodGet, url+path, "")
		require.Equal(t, want, status, "%s: %s", path, body)
		status, _ = send(t, http.MethodGet, url+path, "http://site.example")
		require.Equal(t, http.StatusForbidden, status, path)
	}
	status, _ := send(t, "BREW", url+"/healthz", "")
	require.Equal(t, http.StatusMethodNotAllowed, status)

	_, metrics := send(t, http.MethodGet, url+"/metrics", "")
	require.Contains(t, metrics, `tarn_http_requests_total{code="200",door="iceberg",method="get"} 1`)
	require.Contains(t, metrics, `tarn_http_requests_total{code="405",door="other",method="unknown"} 1`)
	require.Contains(t, metrics, `tarn_http_request_duration_seconds_count{door="api",method="get"} 2`)
	require.Contains(t, metrics, "go_goroutines")
}

func TestGuard(t *testing.T) {
	for _, test := range []struct {
		host, origin      string
		insecure, allowed bool
	}{
		{host: "127.0.0.1:8181", allowed: true},
		{host: "LOCALHOST", allowed: true},
		{host: "[::1]:8181", origin: "http://[::1]:8181", allowed: true},
		{host: "site.example:8181"},
		{host: "site.example:8181", origin: "http://site.example:8181"},
		{host: "localhost.site.example"},
		{host: "localhost:8181", origin: "http://localhost:3000"},
		{host: "localhost:8181", origin: "null"},
		{host: "tarn.example", insecure: true, allowed: true},
		{host: "tarn.example", origin: "https://tarn.example", insecure: true, allowed: true},
		{host: "tarn.example", origin: "http://site.example", insecure: true},
	} {
		request, reply := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
		request.Host = test.host
		if test.origin != "" {
			request.Header.Set("Origin", test.origin)
		}
		guard(test.insecure, text("ok")).ServeHTTP(reply, request)
		if test.allowed {
			require.Equal(t, "ok\n", reply.Body.String(), "%+v", test)
		} else {
			require.Equal(t, http.StatusForbidden, reply.Code, "%+v", test)
			require.Contains(t, reply.Body.String(), `{"error":{"code":403,"type":"forbidden","message":"`)
		}
	}
}

func TestDataDirectoryIsRefusedBeforeThePort(t *testing.T) {
	settings := newSettings(t)
	settings.DataDir = t.TempDir()
	url, _ := start(t, settings)
	settings.Listen = strings.TrimPrefix(url, "http://")
	require.ErrorContains(t, Run(t.Context(), settings, slog.Default(), Hooks{}), "in use by another Tarn server")
	settings.DataDir = ""
	require.ErrorContains(t, Run(t.Context(), settings, slog.Default(), Hooks{}), "choose another address with --listen")
}

func TestStoppingFinishesARequestInFlight(t *testing.T) {
	url, stop := start(t, newSettings(t))
	dial := func() (net.Conn, *bufio.Reader) {
		conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
		require.NoError(t, err)
		t.Cleanup(func() { conn.Close() })
		return conn, bufio.NewReader(conn)
	}
	statusOf := func(replies *bufio.Reader) int {
		response, err := http.ReadResponse(replies, nil)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response.StatusCode
	}
	idle, idleReplies := dial()
	fmt.Fprint(idle, "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
	require.Equal(t, http.StatusOK, statusOf(idleReplies))

	const body = `{"name":"late"}`
	busy, replies := dial()
	fmt.Fprintf(busy, "POST /api/v1/branches HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"+
		"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n", len(body))
	require.Equal(t, http.StatusContinue, statusOf(replies))

	go stop() //nolint:errcheck // the cleanup checks it
	_, err := idleReplies.ReadByte()
	require.ErrorIs(t, err, io.EOF, "closing idle connections shows that the shutdown has begun")
	fmt.Fprint(busy, body)
	require.Equal(t, 2, statusOf(replies)/100)
}
