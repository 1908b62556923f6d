package process

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// While main's row is locked no write ends, so the server fills up.
func TestOverloadIsRefusedAndPasses(t *testing.T) {
	for name, flood := range map[string]struct {
		requests, room, padding int
		isChunked               bool
	}{
		"many requests":      {requests: 1200, room: 1024},
		"many chunked":       {requests: 1200, room: 1024, isChunked: true},
		"large bodies":       {requests: 12, room: 7, padding: 8 << 20},
		"undeclared lengths": {requests: 12, room: 4, padding: 1 << 20, isChunked: true},
	} {
		t.Run(name, func(t *testing.T) {
			url := pgtest.NewDatabase(t)
			s := serve(t, t.TempDir(), "--database-url", url, "--hms-listen", "off")
			db, err := pgx.Connect(t.Context(), url)
			require.NoError(t, err)
			defer db.Close(t.Context())
			_, err = db.Exec(t.Context(), `BEGIN; SELECT FROM tarn_refs FOR UPDATE`)
			require.NoError(t, err)

			type outcome struct {
				namespace, retryAfter string
				status                int
			}
			outcomes, padding := make(chan outcome), strings.Repeat(" ", flood.padding)
			for i := range flood.requests {
				go func() {
					got := outcome{namespace: fmt.Sprint("n", i)}
					var body io.Reader = strings.NewReader(`{"namespace":["` + got.namespace + `"]}` + padding)
					if flood.isChunked {
						body = io.MultiReader(body)
					}
					if reply, err := http.Post(s.URL+"/iceberg/v1/namespaces", "application/json", body); assert.NoError(t, err) {
						got.status, got.retryAfter = reply.StatusCode, reply.Header.Get("Retry-After")
						assert.NoError(t, reply.Body.Close())
					}
					outcomes <- got
				}()
			}
			for range flood.requests - flood.room {
				got := <-outcomes
				require.Equal(t, outcome{got.namespace, "1", http.StatusServiceUnavailable}, got)
			}
			s.Do(http.MethodGet, "/healthz", nil).OK()
			if flood.padding > 0 {
				s.REST("main").Do(http.MethodGet, "/namespaces", nil).OK()
			}

			_, err = db.Exec(t.Context(), `ROLLBACK`)
			require.NoError(t, err)
			var created [][]string
			for range flood.room {
				got := <-outcomes
				require.Equal(t, http.StatusOK, got.status)
				created = append(created, []string{got.namespace})
			}
			var listed struct{ Namespaces [][]string }
			s.REST("main").Do(http.MethodGet, "/namespaces", nil).Into(&listed)
			require.ElementsMatch(t, created, listed.Namespaces)
			s.REST("main").Do(http.MethodGet, stack.NamespacePath(created[0][0]), nil).OK()
		})
	}
}
