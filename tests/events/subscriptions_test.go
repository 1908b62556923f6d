package events

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const route = "/api/v1/webhooks"

func TestDeletingDropsTheQueueAndSaysSo(t *testing.T) {
	l, dead, to := start(t), receive(t, refuse), receive(t, nil)
	l.subscribe("hook", dead, "main", "merge", "commit", "merge")
	l.commit()
	l.commit()
	deleted, err := l.As("ann").DeleteWebhook(t.Context(), "HOOK")
	require.NoError(t, err)
	require.EqualValues(t, 2, deleted.Pending)
	l.Do(http.MethodDelete, route+"/hook", nil).Fails(404, "not_found", `no webhook "hook"`)
	l.commit()
	left, err := l.exec(`SELECT FROM tarn_events`)
	require.NoError(t, err)
	require.Zero(t, left)

	var logged []string
	for _, e := range stack.Collect(t, l.API.Audit(t.Context()))[:2] {
		logged = append(logged, strings.Join([]string{e.Actor, e.Action, e.Subject, e.Detail}, "|"))
	}
	require.Equal(t, []string{
		"ann|delete|webhook HOOK|pending events dropped: 2",
		"tester|set|webhook hook|commit,merge on main to " + strings.TrimSuffix(dead.url, secretPath) + ", signed with PLAIN",
	}, logged)

	l.subscribe("hook", to, "")
	only := l.commit()
	l.await("hook", drained)
	require.Equal(t, []string{only}, to.each(commitID))
}

func TestBadWebhooksAreRefused(t *testing.T) {
	l, to := start(t), receive(t, nil)
	for _, bad := range []struct {
		field   string
		value   any
		message string
	}{
		{"name", "", "its name"},
		{"name", to.url, "its name"},
		{"refs", "a%", "pattern of refs"},
		{"events", []string{"push"}, `no event "push"`},
		{"url", "", "http://"},
		{"url", "file:///hidden", "http://"},
		{"url", strings.Replace(to.url, "//", "//me:hidden@", 1), "password"},
		{"url", to.url + "#\x00", "malformed"},
		{"secret", "", "secret's name"},
		{"secret", key, "not its value"},
		{"secret", "PATH", "no TARN_SECRET_PATH"},
	} {
		body := stack.Object{"name": "hook", "url": to.url, "secret": "PLAIN"}
		maps.Copy(body, stack.Object{bad.field: bad.value})
		reply := l.Do(http.MethodPost, route, body)
		reply.Fails(400, "invalid", bad.message)
		require.NotContains(t, string(reply.Body), "hidden")
	}
	l.Do(http.MethodDelete, route+"/%00", nil).Fails(404, "not_found", "no webhook")
	require.JSONEq(t, `{"webhooks":[]}`, string(l.Do(http.MethodGet, route, nil).OK().Body))

	for i := range 100 {
		l.subscribe(fmt.Sprint("hook", i), to, "")
	}
	l.Do(http.MethodPost, route, client.NewWebhook{Name: "more", URL: to.url, Secret: "PLAIN"}).Fails(413, "too_large", "at most 100")
	l.subscribe("hook0", to, "main")
}

func TestNoSecretIsShown(t *testing.T) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	t.Cleanup(func() { log.Close() })
	l := startWith(t, stack.Config{Log: log})
	garbled := receive(t, func(_ int, w http.ResponseWriter, r *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			fmt.Fprintf(conn, "%s\x00\xff\r\n\r\n", r.RequestURI)
			conn.Close()
		}
	})
	cut := receive(t, func(int, http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	hooks := map[string]client.NewWebhook{
		"status 503":         {Name: "echoing", URL: receive(t, refuse).url, Secret: "PLAIN"},
		"not valid HTTP":     {Name: "garbled", URL: garbled.url, Secret: "ENCODED"},
		"post to http://":    {Name: "cut", URL: cut.url, Secret: "PLAIN"},
		"TARN_SECRET_BROKEN": {Name: "unsigned", URL: cut.url, Secret: "BROKEN"},
	}
	var shown []byte
	show := func(method, path string, body any) { shown = append(shown, l.Do(method, path, body).OK().Body...) }
	for _, hook := range hooks {
		show(http.MethodPost, route, hook)
	}
	l.commit()
	for reason, hook := range hooks {
		require.Contains(t, l.await(hook.Name, failing).LastError, reason)
		show(http.MethodGet, route, nil)
		show(http.MethodDelete, route+"/"+hook.Name, nil)
	}
	show(http.MethodGet, "/api/v1/audit", nil)
	l.Jobs.Stop()
	logged, err := os.ReadFile(log.Name())
	require.NoError(t, err)
	for reason := range hooks {
		require.Contains(t, string(logged), reason)
	}
	for _, secret := range []string{"hidden", strings.TrimPrefix(os.Getenv("TARN_SECRET_ENCODED"), "whsec_")} {
		require.NotContains(t, string(shown)+string(logged), secret)
	}
}
