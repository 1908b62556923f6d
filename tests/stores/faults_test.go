//go:build stores

package stores

import (
	"context"
	"io/fs"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// shortTimeout is only for servers that are meant to time out, so that a slow machine fails no test.
const shortTimeout = 300 * time.Millisecond

// impatient reaches the root, but does not ask for it at start.
func impatient(t *testing.T, root string) files.Config {
	return files.Config{Warehouse: t.TempDir(), Allowed: []string{root}, Timeout: shortTimeout}
}

func (s objectStore) testRetries(t *testing.T) {
	store := open(t, files.Config{Warehouse: s.root + "/retries"})
	content := strings.Repeat("0123456789", 100)
	location := store.Warehouse() + "/f"

	s.proxy.inject(t, once(loseReply))
	require.NoError(t, store.Write(t.Context(), location, []byte(content)), "the first try landed")
	for _, other := range []string{"short", content[1:] + "x"} {
		s.proxy.inject(t, once(loseReply))
		require.ErrorIs(t, store.Write(t.Context(), location, []byte(other)), fs.ErrExist)
	}
	for _, f := range []fault{cut, answer(http.StatusTooManyRequests), answer(http.StatusServiceUnavailable), halfReplyThen(cut)} {
		s.proxy.inject(t, once(f))
		requireContent(t, store, location, content)
	}

	file, err := store.OpenFile(t.Context(), location)
	require.NoError(t, err)
	var asked atomic.Value
	s.proxy.inject(t, func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		asked.Store(r.Header.Get("Range") + r.Header.Get("X-Ms-Range"))
		store.ServeHTTP(w, r)
	})
	footer := make([]byte, 4)
	_, err = file.ReadAt(footer, 996)
	require.NoError(t, err)
	require.Equal(t, "6789", string(footer))
	require.Equal(t, "bytes=996-999", asked.Load())

	s.proxy.inject(t, answer(http.StatusForbidden))
	requireUnavailable(t, store, location, "403 Forbidden")
	_, denied := store.Read(t.Context(), location, 1)
	require.ErrorIs(t, denied, fs.ErrPermission, "by which a collection tells one file's trouble from an outage")
	_, err = file.ReadAt(footer, 0)
	require.ErrorIs(t, err, files.ErrUnavailable)

	s.proxy.inject(t, halfReplyThen(hang))
	_, err = open(t, impatient(t, s.root)).Read(t.Context(), location, 1000)
	require.ErrorContains(t, err, "did not answer within")

	ctx, cancel := context.WithCancel(t.Context())
	s.proxy.inject(t, func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		cancel()
		hang(w, r, store)
	})
	require.ErrorIs(t, store.Write(ctx, location+"2", nil), context.Canceled)
}

func (s objectStore) testOutages(t *testing.T) {
	for name, test := range map[string]struct {
		fault fault
		cause string
	}{
		"hang":         {hang, "did not answer within 300ms"},
		"500":          {answer(http.StatusInternalServerError), "500 Internal Server Error"},
		"503":          {answer(http.StatusServiceUnavailable), "503 Service Unavailable"},
		"403":          {answer(http.StatusForbidden), "403 Forbidden"},
		"cut":          {cut, "gave up after 4 tries"},
		"lost replies": {loseReply, "gave up after 4 tries"},
	} {
		t.Run(name, func(t *testing.T) {
			healthy := stack.Start(t, stack.Config{Files: files.Config{Warehouse: s.root + "/outages"}})
			server := healthy
			if name == "hang" {
				server = stack.Start(t, stack.Config{DatabaseURL: healthy.Config.DatabaseURL, Files: impatient(t, s.root)})
			}
			requests := prepareWrites(healthy.REST("main"), s.root+"/outages")
			before := healthy.Head("main").ID

			s.proxy.inject(t, test.fault)
			for _, send := range requests {
				send(server.REST("main")).Fails(http.StatusServiceUnavailable, "ServiceUnavailableException", test.cause)
			}
			require.Equal(t, before, healthy.Head("main").ID)

			s.proxy.heal()
			for _, send := range requests {
				send(healthy.REST("main")).OK()
			}
			require.Equal(t, before, healthy.Head("main~3").ID)
		})
	}
	t.Run("half a transaction", func(t *testing.T) {
		server := stack.Start(t, stack.Config{Files: files.Config{Warehouse: s.root + "/outages"}})
		rest := server.REST("main")
		transaction := prepareWrites(rest, s.root+"/outages")[2]
		before := server.Head("main").ID
		var writes atomic.Int64
		s.proxy.inject(t, when(func(r *http.Request) bool { return r.ContentLength != 0 && writes.Add(1) > 1 }, answer(http.StatusInternalServerError)))
		transaction(rest).Fails(http.StatusServiceUnavailable, "ServiceUnavailableException", "500 Internal Server Error")
		require.Equal(t, before, server.Head("main").ID)
		require.Empty(t, rest.Load("n.b").Lineage())
		require.Empty(t, rest.Load("n.c").Lineage())
	})
}

// prepareWrites makes three tables, and returns a create, a commit and a transaction that can all succeed.
func prepareWrites(rest *stack.REST, root string) (requests []func(*stack.REST) stack.Reply) {
	rest.CreateNamespace("n")
	next := func(name string) stack.Commit { return rest.CreateTable(name).NextAppend().To(name) }
	post := func(path string, body any) {
		requests = append(requests, func(to *stack.REST) stack.Reply { return to.Do(http.MethodPost, path, body) })
	}
	post("/namespaces/n/tables", stack.Object{"name": "new", "schema": stack.Schema(), "location": root + "/new"})
	post(stack.TablePath("n.a"), next("n.a"))
	post("/transactions/commit", stack.Transaction(next("n.b"), next("n.c")))
	return requests
}
