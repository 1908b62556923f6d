// Package events tests webhooks from outside, with receivers on loopback.
package events

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/events"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const (
	// patience ends a test that hangs. Nothing that works comes near it.
	patience = time.Minute
	// Whatever must not be shown has the word hidden in it.
	key        = "hidden-signing-key"
	secretPath = "/hooks/hidden-path?token=hidden-query"
)

func TestMain(m *testing.M) {
	os.Setenv("TARN_SECRET_PLAIN", key)
	os.Setenv("TARN_SECRET_ENCODED", "whsec_"+base64.StdEncoding.EncodeToString([]byte(key)))
	os.Setenv("TARN_SECRET_BROKEN", "whsec_hidden!")
	pgtest.Main(m)
}

// lake is a server whose main has sales.orders.
type lake struct {
	*stack.Server
	t    *testing.T
	main *stack.REST
}

func start(t *testing.T) *lake { return startWith(t, stack.Config{}) }

// startWith makes the time-out too long to reach, unless config has one.
func startWith(t *testing.T, config stack.Config) *lake {
	t.Parallel()
	if config.Events.Timeout == 0 {
		config.Events.Timeout = time.Hour
	}
	config.Events = events.Timing{Poll: 10 * time.Millisecond, Backoff: max(config.Events.Backoff, time.Millisecond), Timeout: config.Events.Timeout}
	l := &lake{Server: stack.Start(t, config), t: t}
	l.main = l.REST("main")
	l.main.CreateNamespace("sales")
	l.main.CreateTable("sales.orders")
	return l
}

func (l *lake) subscribe(name string, to *receiver, refs string, kinds ...string) {
	l.t.Helper()
	_, err := l.API.AddWebhook(l.t.Context(), client.NewWebhook{Name: name, URL: to.url, Secret: "PLAIN", Refs: refs, Events: kinds})
	require.NoError(l.t, err)
}

// commit returns the id of a new commit on main.
func (l *lake) commit() string {
	l.main.Append("sales.orders")
	return l.Head("main").ID
}

// await returns a webhook once a condition holds of it.
func (l *lake) await(name string, holds func(client.Webhook) bool) client.Webhook {
	l.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		all, err := l.API.Webhooks(l.t.Context())
		require.NoError(l.t, err)
		found := all[slices.IndexFunc(all, func(w client.Webhook) bool { return w.Name == name })]
		if holds(found) {
			return found
		}
		require.True(l.t, time.Now().Before(deadline), "still %+v", found)
	}
}

func drained(w client.Webhook) bool { return w.Pending == 0 }

func failing(w client.Webhook) bool { return w.Failures > 0 }

// exec runs SQL behind the servers' backs.
func (l *lake) exec(sql string) (rows int64, err error) {
	conn, err := pgx.Connect(l.t.Context(), l.Config.DatabaseURL)
	require.NoError(l.t, err)
	defer conn.Close(l.t.Context())
	tag, err := conn.Exec(l.t.Context(), sql)
	return tag.RowsAffected(), err
}

type event struct {
	ID, Kind, Ref, Author, Previous string
	Time                            time.Time
	Commit                          client.Commit
	Changes                         []change
	IsCut                           bool `json:"changes_truncated"`
}

type change struct {
	Kind, Name, Change string
	OldName            string `json:"old_name"`
}

// receiver checks the signature of each request, and keeps its event whatever it answers.
type receiver struct {
	url    string
	mu     sync.Mutex
	events []event
}

// receive starts a receiver. answer gets the number of the request, from 1, and may be nil.
func receive(t *testing.T, answer func(n int, w http.ResponseWriter, r *http.Request)) *receiver {
	to := &receiver{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the sender has given up
		}
		mac := hmac.New(sha256.New, []byte(key))
		fmt.Fprintf(mac, "%s.%s.%s", r.Header.Get("webhook-id"), r.Header.Get("webhook-timestamp"), body)
		assert.Equal(t, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)), r.Header.Get("webhook-signature"))
		seconds, _ := strconv.ParseInt(r.Header.Get("webhook-timestamp"), 10, 64)
		assert.WithinDuration(t, time.Now(), time.Unix(seconds, 0), time.Hour)
		assert.Equal(t, "POST application/json "+secretPath, r.Method+" "+r.Header.Get("Content-Type")+" "+r.RequestURI)
		var e event
		assert.NoError(t, json.Unmarshal(body, &e))
		assert.Equal(t, e.ID, r.Header.Get("webhook-id"))
		to.mu.Lock()
		to.events = append(to.events, e)
		n := len(to.events)
		to.mu.Unlock()
		if answer != nil {
			answer(n, w, r)
		}
	}))
	t.Cleanup(server.Close)
	to.url = server.URL + secretPath
	return to
}

// hang answers only when the sender or the test has ended.
func hang(t *testing.T, r *http.Request) {
	select {
	case <-r.Context().Done():
	case <-t.Context().Done():
	}
}

func refuse(_ int, w http.ResponseWriter, r *http.Request) {
	http.Error(w, "cannot POST "+r.RequestURI, http.StatusServiceUnavailable)
}

func (r *receiver) all() []event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.events)
}

func (r *receiver) each(field func(event) string) (values []string) {
	for _, e := range r.all() {
		values = append(values, field(e))
	}
	return values
}

func commitID(e event) string { return e.Commit.ID }

func kindAndRef(e event) string { return e.Kind + " " + e.Ref }
