// Package keylock lets the goroutines of one server take turns by key. It imports nothing of Tarn's.
package keylock

import (
	"context"
	"slices"
	"sync"
)

// Locks is safe for concurrent use. Its zero value is ready.
type Locks struct {
	mu    sync.Mutex
	byKey map[string]*turn
}

type turn struct {
	held  chan struct{}
	users int
}

// Take waits for the turn of every key, in one order for all callers.
func (t *Locks) Take(ctx context.Context, keys ...string) (release func(), err error) {
	keys = slices.Compact(slices.Sorted(slices.Values(keys)))
	var held []*turn
	release = func() {
		for i, turn := range held {
			<-turn.held
			t.leave(keys[i], turn)
		}
	}
	for _, key := range keys {
		turn := t.join(key)
		select {
		case turn.held <- struct{}{}:
			held = append(held, turn)
		case <-ctx.Done():
			t.leave(key, turn)
			release()
			return nil, ctx.Err()
		}
	}
	return release, nil
}

func (t *Locks) join(key string) *turn {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byKey == nil {
		t.byKey = map[string]*turn{}
	}
	if t.byKey[key] == nil {
		t.byKey[key] = &turn{held: make(chan struct{}, 1)}
	}
	t.byKey[key].users++
	return t.byKey[key]
}

func (t *Locks) leave(key string, turn *turn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if turn.users--; turn.users == 0 {
		delete(t.byKey, key)
	}
}
