package client

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAProxysReplyIsNoSuccess(t *testing.T) {
	for status, want := range map[int]string{
		http.StatusMovedPermanently: "301 Moved Permanently, and not as a Tarn server does$",
		http.StatusFound:            "302 Found, and not as a Tarn server does$",
		http.StatusGatewayTimeout:   "may or may not have been made$",
	} {
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				_, _ = w.Write([]byte("{}"))
			} else {
				http.Redirect(w, r, r.URL.Path, status)
			}
		}))
		t.Cleanup(proxy.Close)
		for _, own := range []*http.Client{nil, proxy.Client()} {
			c, err := New(Config{Server: proxy.URL, HTTPClient: own})
			require.NoError(t, err)
			_, err = c.Merge(t.Context(), MergeRequest{Source: "dev"})
			require.Error(t, err)
			require.Regexp(t, want, err.Error())
		}
	}
}
