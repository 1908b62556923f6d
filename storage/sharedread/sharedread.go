// Package sharedread lets requests share reads without seeing a stale value. It imports nothing of Tarn.
package sharedread

import (
	"context"
	"runtime"
	"sync"
)

// Reader shares only a read that is sent after all who share it arrived. singleflight joins one that is already
// in flight, which could miss a commit or a revoked right that had been acknowledged before.
type Reader[K comparable, V any] struct {
	fetch func(context.Context, K) (V, error)
	mu    sync.Mutex
	// next has a key while a read of it is in flight, and holds the read to send after that, if any.
	next map[K]*read[V]
}

type read[V any] struct {
	done  chan struct{}
	value V
	err   error
}

// NewReader returns a reader of what fetch returns.
func NewReader[K comparable, V any](fetch func(context.Context, K) (V, error)) *Reader[K, V] {
	return &Reader[K, V]{fetch: fetch, next: map[K]*read[V]{}}
}

// Read returns a value that others may hold too.
func (r *Reader[K, V]) Read(ctx context.Context, key K) (value V, err error) {
	r.mu.Lock()
	shared, inFlight := r.next[key]
	if shared == nil {
		shared = &read[V]{done: make(chan struct{})}
		r.next[key] = shared
	}
	r.mu.Unlock()
	if !inFlight {
		go r.send(key)
	}
	select {
	case <-shared.done:
		return shared.value, shared.err
	case <-ctx.Done():
		return value, ctx.Err()
	}
}

func (r *Reader[K, V]) send(key K) {
	for {
		runtime.Gosched() // requests that are ready to run get to share this read
		r.mu.Lock()
		shared := r.next[key]
		if shared == nil {
			delete(r.next, key)
			r.mu.Unlock()
			return
		}
		r.next[key] = nil
		r.mu.Unlock()
		shared.value, shared.err = r.fetch(context.Background(), key)
		close(shared.done)
	}
}
