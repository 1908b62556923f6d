package trino

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/internal/webhook"
)

// coordinator stands in for the network, so that the clock can be a fake one.
type coordinator func(*http.Request) (*http.Response, error)

func (c coordinator) RoundTrip(r *http.Request) (*http.Response, error) { return c(r) }

func answer(status int, body string) coordinator {
	return func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(body))}, nil
	}
}

func TestAStatementThatIsGivenUpIsCancelled(t *testing.T) {
	const running = `{"nextUri":"http://127.0.0.1/next"}`
	silence := func(r *http.Request) (*http.Response, error) {
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	t.Cleanup(func() { webhook.Client.Transport = nil })
	for _, c := range []struct {
		poll   coordinator
		cancel time.Duration
		want   string
	}{
		{silence, time.Hour, "cannot be asked: it has been silent or too busy for 2m0s"},
		{answer(503, ""), time.Hour, "cannot be asked: it has been silent or too busy for 2m0s"},
		{answer(404, ""), time.Hour, "cannot be asked: it answered with the status 404"},
		{answer(200, `{"nextUri":"/next","columns":[{"name":"n"}],"data":[[1],[2]]}`), time.Hour, "does not answer as Trino does"},
		{silence, time.Second, context.Canceled.Error()},
	} {
		synctest.Test(t, func(t *testing.T) {
			var cancelled []string
			webhook.Client.Transport = coordinator(func(r *http.Request) (*http.Response, error) {
				switch r.Method {
				case http.MethodGet:
					return c.poll(r)
				case http.MethodDelete:
					cancelled = append(cancelled, r.URL.Path)
				}
				return answer(200, running)(r)
			})
			ctx, cancel := context.WithCancel(t.Context())
			defer time.AfterFunc(c.cancel, cancel).Stop()

			_, _, err := Server{URL: "http://127.0.0.1"}.Run(ctx, Statement{Timeout: 24 * time.Hour, MaxRows: 1})

			require.ErrorContains(t, err, c.want)
			require.Equal(t, []string{"/next"}, cancelled)
		})
	}
}
