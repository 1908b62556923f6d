//go:build stores

package stores

import (
	"crypto/rand"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/files"
)

func isCopy(r *http.Request) bool {
	return r.Header.Get("X-Amz-Copy-Source")+r.Header.Get("X-Ms-Copy-Source") != "" || strings.Contains(r.URL.Path, "/rewriteTo/")
}

// onFirstCopy applies a fault to the first request that copies.
func onFirstCopy(f fault) fault { return when(isCopy, once(f)) }

func (s objectStore) testCopies(t *testing.T) {
	root, disk := s.root+"/copies", t.TempDir()
	ctx, store := t.Context(), open(t, files.Config{Warehouse: root, Allowed: []string{disk}})
	require.NoError(t, store.Write(ctx, root+"/f", []byte("123")))

	_, err := store.Link(ctx, root+"/f", disk+"/f", 3)
	require.ErrorIs(t, err, files.ErrBadLocation)
	require.ErrorContains(t, err, "one kind of store to another")

	for i, f := range []fault{loseReply, answer(http.StatusServiceUnavailable)} {
		s.proxy.inject(t, onFirstCopy(f))
		made, err := store.Copy(ctx, root+"/f", root+"/retried/"+strconv.Itoa(i), 3)
		require.NoError(t, err)
		require.Equal(t, made, list(t, store, root+"/retried")[made.Name])
	}

	s.proxy.inject(t, onFirstCopy(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		assert.NoError(t, store.Write(ctx, root+"/taken", []byte("abc")))
		cut(w, r, server)
	}))
	_, err = store.Copy(ctx, root+"/f", root+"/taken", 3)
	require.ErrorIs(t, err, fs.ErrExist, "another's file of the same size is not the copy")

	s.proxy.inject(t, onFirstCopy(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		assert.NoError(t, store.Remove(ctx, root+"/f"))
		assert.NoError(t, store.Write(ctx, root+"/f", []byte("456")))
		server.ServeHTTP(w, r)
	}))
	_, err = store.Copy(ctx, root+"/f", root+"/late", 3)
	require.ErrorIs(t, err, files.ErrChanged)
	requireExists(t, store, root, map[string]bool{"/late": false})
}

func (s objectStore) testMarkers(t *testing.T) {
	root := s.root + "/markers"
	ctx, store := t.Context(), open(t, files.Config{Warehouse: root})
	for name, content := range map[string]string{"/t/p_$folder$": "", "/t/q_$folder$": "", "/t/q/f": "", "/t/r_$folder$": "data"} {
		require.NoError(t, store.Write(ctx, root+name, []byte(content)))
	}
	require.Len(t, list(t, store, root), 1)
	require.ErrorIs(t, store.Remove(ctx, root+"/t/p_$folder$"), files.ErrBadLocation)
	require.NoError(t, store.RemoveEmptyFolders(ctx, root))
	requireExists(t, store, root, map[string]bool{"/t/p_$folder$": false, "/t/q_$folder$": true, "/t/r_$folder$": true})
}

func testCopyInParts(t *testing.T, s objectStore) {
	root := s.root + "/parts"
	ctx, store := t.Context(), open(t, files.Config{Warehouse: root, CopyInPartsAbove: 1 << 20})
	content := make([]byte, 5<<20+7)
	_, _ = rand.Read(content) // it never fails
	from, size := root+"/a+b %2F", int64(len(content))
	require.NoError(t, store.Write(ctx, from, content))
	made, err := store.Copy(ctx, from, root+"/to/f", size)
	require.NoError(t, err)
	require.True(t, strings.HasSuffix(made.Version, "-2"), "the ETag counts the parts")
	require.Equal(t, made, list(t, store, root+"/to")["f"])
	requireContent(t, store, root+"/to/f", string(content))

	var aborted atomic.Bool
	s.proxy.inject(t, when(func(r *http.Request) bool {
		aborted.CompareAndSwap(false, r.Method == http.MethodDelete && r.URL.Query().Has("uploadId"))
		return r.URL.Query().Get("partNumber") == "2"
	}, answer(http.StatusForbidden)))
	_, err = store.Copy(ctx, from, root+"/failed", size)
	require.ErrorIs(t, err, files.ErrUnavailable)
	require.True(t, aborted.Load())
	requireExists(t, store, root, map[string]bool{"/failed": false})
}

// testBackgroundCopy has Azurite, which copies at once, tell of a copy as Azure does of a slow one.
func testBackgroundCopy(t *testing.T, s objectStore) {
	root := s.root + "/background"
	ctx, store := t.Context(), open(t, files.Config{Warehouse: root})
	require.NoError(t, store.Write(ctx, root+"/f", []byte("123")))
	report := func(statuses ...string) {
		var replies atomic.Int64
		s.proxy.inject(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			reply := httptest.NewRecorder()
			server.ServeHTTP(reply, r)
			maps.Copy(w.Header(), reply.Header())
			if w.Header().Get("X-Ms-Copy-Status") != "" {
				w.Header().Set("X-Ms-Copy-Status", statuses[min(int(replies.Add(1)), len(statuses))-1])
			}
			w.WriteHeader(reply.Code)
			_, _ = w.Write(reply.Body.Bytes())
		})
	}
	report("pending", "pending", "success")
	made, err := store.Copy(ctx, root+"/f", root+"/slow", 3)
	require.NoError(t, err)
	require.Equal(t, made, list(t, store, root)["slow"])

	report("failed")
	_, err = store.Stat(ctx, root+"/slow")
	require.ErrorIs(t, err, files.ErrNotFound)
	report("failed", "failed", "success")
	_, err = store.Copy(ctx, root+"/f", root+"/slow", 3)
	require.NoError(t, err, "what a failed copy left is not in the way")

	report("pending", "failed")
	_, err = store.Copy(ctx, root+"/f", root+"/failed", 3)
	require.ErrorContains(t, err, "gave the copy up as failed")
	requireExists(t, store, root, map[string]bool{"/failed": false})
}
