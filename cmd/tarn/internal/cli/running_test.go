package cli_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/cmd/tarn/internal/cli"
)

func TestAnInterruptCancelsTheMergeOnTheServer(t *testing.T) {
	isolate(t)
	t.Setenv("TARN_SECRET_HOOK", "the-hook's-own-secret")
	serve(t, "--demo")
	ctx, interrupt := context.WithCancel(t.Context())
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		interrupt()
		<-r.Context().Done()
	}))
	defer hook.Close()
	checks := filepath.Join(t.TempDir(), "checks.yaml")
	require.NoError(t, os.WriteFile(checks, []byte("checks: [{name: slow, timeout: 5m, webhook: {url: '"+hook.URL+"', secret: HOOK}}]"), 0o600))
	succeed(t, "tarn check apply "+checks)
	before := succeed(t, "tarn log --oneline")

	var output strings.Builder
	require.Equal(t, 1, cli.Run(ctx, []string{"merge", "dev", "--into", "main"}, &output, &output))
	require.Contains(t, output.String(), "nothing was changed")
	require.Equal(t, before, succeed(t, "tarn log --oneline"))
	require.Equal(t, "No merge is running.\n", succeed(t, "tarn running list"))
	require.Contains(t, run(t, "tarn running cancel 7"), `invalid id "7": it must be a UUID`)
}

func TestAnInterruptThatComesTooLateSaysSo(t *testing.T) {
	isolate(t)
	ctx, interrupt := context.WithCancel(t.Context())
	asked := make(chan struct{})
	land := sync.OnceFunc(func() { close(asked) })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete {
			land()
			http.NotFound(w, r)
			return
		}
		interrupt()
		<-asked
		fmt.Fprint(w, `{"branch": "main", "commit": {"id": "3f9c2a71d0be"}}`)
	}))
	defer server.Close()
	var output strings.Builder
	require.Zero(t, cli.Run(ctx, []string{"merge", "dev", "--into", "main", "--server", server.URL}, &output, &output))
	require.Contains(t, output.String(), "Too late to cancel: it had landed. `tarn revert 3f9c2a71d0be --on main` undoes it.")
}
