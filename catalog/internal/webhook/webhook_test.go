package webhook

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The example of the Standard Webhooks libraries.
func TestSignature(t *testing.T) {
	t.Setenv("TARN_SECRET_A", "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")
	key, err := signingKey("A")
	require.NoError(t, err)
	require.Equal(t, "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
		sign(key, "msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", []byte(`{"test": 2432232314}`)))
}

func TestBadEndpointsAreRefusedUnquoted(t *testing.T) {
	for _, e := range []Endpoint{
		{"ftp://127.0.0.1/hidden", "A"},
		{"http:///hidden", "A"},
		{"http://me:hidden@127.0.0.1", "A"},
		{"http://127.0.0.1/%hidden", "A"},
		{"http://127.0.0.1/" + strings.Repeat("hidden", 400), "A"},
		{"http://127.0.0.1", "hidden"},
		{"http://127.0.0.1", ""},
	} {
		err := e.Validate()
		require.Error(t, err, e)
		require.NotContains(t, err.Error(), "hidden")
	}
}

func TestPost(t *testing.T) {
	t.Setenv("TARN_SECRET_A", "hidden")
	t.Setenv("TARN_SECRET_BAD", "whsec_hidden!")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/long":
			_, _ = w.Write(make([]byte, 2*maxReply))
		case "/moved":
			http.Redirect(w, r, "/long", http.StatusTemporaryRedirect)
		case "/hidden/echo":
			w.Header().Set("Location", "/hidden/%")
			w.WriteHeader(http.StatusFound)
		default:
			panic(http.ErrAbortHandler)
		}
	}))
	defer server.Close()

	status, reply, err := Endpoint{server.URL + "/long", "A"}.Post(t.Context(), "1", nil)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, status)
	require.Len(t, reply, maxReply)

	status, _, err = Endpoint{server.URL + "/moved", "A"}.Post(t.Context(), "1", nil)
	require.NoError(t, err)
	require.Equal(t, http.StatusTemporaryRedirect, status)

	for e, want := range map[Endpoint]string{
		{server.URL + "/hidden?hidden", "A"}: server.URL,
		{server.URL + "/hidden/echo", "A"}:   "not valid HTTP",
		{server.URL + "/long", "UNSET"}:      "TARN_SECRET_UNSET",
		{server.URL + "/long", "BAD"}:        "TARN_SECRET_BAD",
	} {
		_, _, err := e.Post(t.Context(), "1", nil)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hidden")
	}
}
