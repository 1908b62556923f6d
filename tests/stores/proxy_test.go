//go:build stores

package stores

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
)

// A fault handles a request in place of the store, which it may call.
type fault func(w http.ResponseWriter, r *http.Request, store http.Handler)

// proxy stands between Tarn and a store, and passes requests on until it is given a fault.
type proxy struct {
	url   string
	fault atomic.Pointer[fault]
}

func newProxy(t *testing.T, address string) *proxy {
	store := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	store.ErrorLog = log.New(io.Discard, "", 0)
	p := &proxy{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if f := p.fault.Load(); f != nil {
			(*f)(w, r, store)
		} else {
			store.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

// inject lasts until heal or the end of the test.
func (p *proxy) inject(t *testing.T, f fault) {
	p.fault.Store(&f)
	t.Cleanup(p.heal)
}

func (p *proxy) heal() { p.fault.Store(nil) }

func hang(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
	_, _ = io.Copy(io.Discard, r.Body) // or the server would not notice that the client has left
	<-r.Context().Done()
}

func cut(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

func answer(status int) fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(status)
	}
}

// loseReply lets the store do the work.
func loseReply(_ http.ResponseWriter, r *http.Request, store http.Handler) {
	store.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// halfReplyThen sends the headers and half of the body.
func halfReplyThen(next fault) fault {
	return func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		reply := httptest.NewRecorder()
		store.ServeHTTP(reply, r)
		for name, values := range reply.Header() {
			w.Header()[name] = values
		}
		w.WriteHeader(reply.Code)
		_, _ = w.Write(reply.Body.Bytes()[:reply.Body.Len()/2])
		_ = http.NewResponseController(w).Flush()
		next(w, r, store)
	}
}

// when applies a fault to some requests only.
func when(applies func(*http.Request) bool, f fault) fault {
	return func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if applies(r) {
			f(w, r, store)
		} else {
			store.ServeHTTP(w, r)
		}
	}
}

func once(f fault) fault {
	var done atomic.Bool
	return when(func(*http.Request) bool { return !done.Swap(true) }, f)
}
