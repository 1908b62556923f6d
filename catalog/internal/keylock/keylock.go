// Package keylock has a mutex for each key, within one server. It imports nothing of Tarn's.
package keylock

import (
	"context"
	"slices"
	"sync"
)

// Locks is safe for concurrent use. Its zero value is ready.
type Locks struct {
	mu    sync.Mutex
	byKey map[string]*lock
}

type lock struct {
	held  chan struct{}
	users int
}

// Take locks every key, in one order for all callers.
func (l *Locks) Take(ctx context.Context, keys ...string) (release func(), err error) {
	keys = slices.Compact(slices.Sorted(slices.Values(keys)))
	var held []*lock
	release = func() {
		for i, lock := range held {
			<-lock.held
			l.leave(keys[i], lock)
		}
	}
	for _, key := range keys {
		lock := l.join(key)
		select {
		case lock.held <- struct{}{}:
			held = append(held, lock)
		case <-ctx.Done():
			l.leave(key, lock)
			release()
			return nil, ctx.Err()
		}
	}
	return release, nil
}

func (l *Locks) join(key string) *lock {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byKey == nil {
		l.byKey = map[string]*lock{}
	}
	if l.byKey[key] == nil {
		l.byKey[key] = &lock{held: make(chan struct{}, 1)}
	}
	l.byKey[key].users++
	return l.byKey[key]
}

func (l *Locks) leave(key string, lock *lock) {
	l.mu.Lock()
	defer l.mu.Unlock()
	lock.users--
	if lock.users == 0 {
		delete(l.byKey, key)
	}
}
