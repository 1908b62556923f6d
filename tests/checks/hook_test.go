package checks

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
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const (
	yes        = `{"allow":true}`
	secretPath = "/T0KEN-in-the-path"
)

// question is a webhook's request, which waits for its answer.
type question struct {
	Commit, Source string
	Changes        []struct {
		Name  string
		Added struct{ Rows int }
		Rows  *client.RowCounts
	}
	answer chan string
}

// hook makes a webhook the only check.
func (l *lake) hook(options string) <-chan *question {
	questions := make(chan *question, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mac := hmac.New(sha256.New, []byte(secret))
		fmt.Fprintf(mac, "%s.%s.%s", r.Header.Get("Webhook-Id"), r.Header.Get("Webhook-Timestamp"), body)
		assert.Equal(l.t, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)), r.Header.Get("Webhook-Signature"))
		q := &question{answer: make(chan string, 1)}
		assert.NoError(l.t, json.Unmarshal(body, q))
		questions <- q
		select {
		case answer := <-q.answer:
			fmt.Fprint(w, answer)
		case <-r.Context().Done():
		}
	}))
	l.t.Cleanup(server.Close)
	l.apply(fmt.Sprintf("name: audit, webhook: {url: '%s', secret: HOOK}, %s", server.URL+secretPath, options))
	return questions
}

func (l *lake) mergeLater(source string) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := l.tryMerge(source)
		done <- err
	}()
	return done
}

func TestASlowCheckBlocksNobodyAndLetsNothingSlipIn(t *testing.T) {
	l := start(t, "")
	questions := l.hook("timeout: 5m")
	l.etl.Append(`{"id":2},{"id":3}`)
	done := l.mergeLater("etl")
	q := receive(t, questions)
	require.Equal(t, "etl sales.orders 2", fmt.Sprint(q.Source, " ", q.Changes[0].Name, " ", q.Changes[0].Added.Rows))
	l.Rows(q.Commit, orders).Has(1, 2, 3)

	l.etl.Append(`{"id":666}`)
	l.main.Append(`{"id":4}`).Append(`{"id":5}`).Has(1, 4, 5)
	l.REST("main").CreateTable("sales.other")
	q.answer <- yes
	require.NoError(t, receive(t, done))
	l.main.Has(1, 2, 3, 4, 5)
	require.Empty(t, questions, "appends to the target make nobody ask again")
}

func TestAStreamOfAppendsDoesNotStarveAMerge(t *testing.T) {
	l := start(t, "")
	questions := l.hook("timeout: 5m")
	l.etl.Append(`{"id":2}`)
	var stream sync.WaitGroup
	stop, ids := make(chan struct{}), []any{1, 2}
	stream.Go(func() {
		for id := 100; ; id++ {
			select {
			case <-stop:
				return
			default:
			}
			if l.main.TryAppend(fmt.Sprintf(`{"id":%d}`, id)) == nil {
				ids = append(ids, id)
			}
		}
	})
	end := sync.OnceFunc(func() { close(stop); stream.Wait() })
	defer end()
	done := l.mergeLater("etl")
	q := receive(t, questions)
	for head, deadline := l.Head("main").ID, time.Now().Add(patience); l.Head("main").ID == head; {
		require.True(t, time.Now().Before(deadline), "no append landed")
	}
	q.answer <- yes
	err := receive(t, done)
	end()
	require.NoError(t, err)
	l.main.Has(ids...)
}

func TestAVerdictIsAskedAgainAfterMoreThanAppends(t *testing.T) {
	l := start(t, "")
	questions := l.hook("timeout: 5m")
	l.etl.Append(`{"id":2}`)
	l.fork("rival").Append(`{"id":3}`)
	done := l.mergeLater("etl")
	first := receive(t, questions)

	rival := l.mergeLater("rival")
	receive(t, questions).answer <- yes
	require.NoError(t, receive(t, rival))
	first.answer <- yes
	second := receive(t, questions)
	l.Rows(second.Commit, orders).Has(1, 2, 3)

	l.main.Delete(1)
	second.answer <- yes
	third := receive(t, questions)
	l.Rows(third.Commit, orders).Has(2, 3)
	third.answer <- `{"allow":false,"message":"order 1 is missing"}`
	failure(t, receive(t, done), "order 1 is missing")
	l.main.Has(3)
}

func TestAnythingButAYesDeniesAndShowsNoSecret(t *testing.T) {
	t.Parallel()
	log, err := os.Create(t.TempDir() + "/log")
	require.NoError(t, err)
	t.Cleanup(func() { _ = log.Close() })
	l := startWith(t, stack.Config{Log: log}, "", plainColumns)
	l.etl.Append(`{"id":2}`)
	l.hook("timeout: 50ms")
	l.stopped("etl", "did not answer in 50ms")

	questions := l.hook("timeout: 5m")
	for _, answer := range []string{"", "OK", `{"allow":"yes"}`, `{"allowed":true}`, "no route " + secretPath} {
		done := l.mergeLater("etl")
		receive(t, questions).answer <- answer
		failure(t, receive(t, done), "did not answer with")
	}
	l.main.Has(1)
	_, err = l.API.ApplyChecks(t.Context(), client.ChecksFile{YAML: "checks: [{name: a, webhook: {url: 'ftp://h" + secretPath + "', secret: " + secret + "}}]"})
	require.ErrorContains(t, err, "line 1")
	logged, readErr := os.ReadFile(log.Name())
	require.NoError(t, readErr)
	shown := err.Error() + string(logged)
	for _, path := range []string{"checks", "check-runs", "audit"} {
		shown += string(l.Do(http.MethodGet, "/api/v1/"+path, nil).OK().Body)
	}
	require.False(t, strings.Contains(shown, secretPath) || strings.Contains(shown, secret), shown)
}
