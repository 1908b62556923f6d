package events

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/events"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestAnEventIsRepeatedUnchangedAndHoldsBackTheNext(t *testing.T) {
	l := start(t)
	to := receive(t, func(n int, w http.ResponseWriter, r *http.Request) {
		switch n {
		case 1:
			w.WriteHeader(http.StatusInternalServerError)
		case 2:
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		case 3:
			panic(http.ErrAbortHandler)
		case 4:
			w.WriteHeader(http.StatusGone)
		default:
			w.WriteHeader(http.StatusNoContent)
		}
	})
	l.subscribe("flaky", to, "")
	first, second := l.commit(), l.commit()
	status := l.await("flaky", drained)
	require.Equal(t, []string{first, first, first, first, first, second}, to.each(commitID))
	require.Equal(t, to.all()[0], to.all()[4])
	require.Zero(t, status.Failures)
	require.Empty(t, status.LastError)
}

func TestASilentReceiverTimesOut(t *testing.T) {
	l := startWith(t, stack.Config{Events: events.Timing{Timeout: 20 * time.Millisecond}})
	l.subscribe("silent", receive(t, func(_ int, _ http.ResponseWriter, r *http.Request) { hang(t, r) }), "")
	l.commit()
	status := l.await("silent", func(w client.Webhook) bool { return w.Failures > 1 })
	require.Contains(t, status.LastError, "did not answer within 20ms")
	require.EqualValues(t, 1, status.Pending)
}

func TestDeadReceiversDelayNoOther(t *testing.T) {
	l, to := start(t), receive(t, nil)
	l.subscribe("a-silent", receive(t, func(_ int, _ http.ResponseWriter, r *http.Request) { hang(t, r) }), "")
	l.subscribe("b-refusing", receive(t, refuse), "")
	l.subscribe("c-sound", to, "")
	var want []string
	for range 3 {
		want = append(want, l.commit())
		l.await("c-sound", drained)
	}
	require.Equal(t, want, to.each(commitID))
	status := l.await("b-refusing", failing)
	require.EqualValues(t, 3, status.Pending)
	require.True(t, l.Head(want[0]).Time.Equal(*status.OldestPending))
	require.Contains(t, status.LastError, "status 503")
}

func TestAnotherServerTakesOver(t *testing.T) {
	for name, end := range map[string]func(*lake){
		"from one that stops": func(l *lake) { l.Jobs.Stop() },
		"when a lease ends": func(l *lake) {
			_, err := l.exec(`UPDATE tarn_deliveries SET due_at = now()`)
			require.NoError(l.t, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			l, arrived := start(t), make(chan struct{})
			to := receive(t, func(n int, _ http.ResponseWriter, r *http.Request) {
				if n == 1 {
					close(arrived)
					hang(t, r)
				}
			})
			l.subscribe("all", to, "")
			first := l.commit()
			<-arrived
			l.Another()
			second := l.commit()
			end(l)
			l.await("all", drained)
			require.Equal(t, []string{first, first, second}, to.each(commitID))
		})
	}
}

func TestReplacingAWebhookKeepsItsQueueAndEndsItsPause(t *testing.T) {
	l := startWith(t, stack.Config{Events: events.Timing{Backoff: time.Hour}})
	wrong, right := receive(t, refuse), receive(t, nil)
	l.subscribe("hook", wrong, "")
	first := l.commit()
	l.await("hook", failing)
	second := l.commit()
	l.subscribe("Hook", right, "")
	l.await("Hook", drained)
	require.Equal(t, []string{first, second}, right.each(commitID))
	require.Equal(t, right.all()[:1], wrong.all())
}
