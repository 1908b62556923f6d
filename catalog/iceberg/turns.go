package iceberg

import (
	"context"
	"slices"
	"strings"
	"sync"
)

// turns lets this server's writers of one table go one at a time. Correctness does not depend on it:
// it only spares those who would lose from writing a metadata file first.
type turns struct {
	mu    sync.Mutex
	byKey map[string]*turn
}

type turn struct {
	held  chan struct{}
	users int
}

// take waits for the turn of every address, in one order for all callers.
func (t *turns) take(ctx context.Context, addresses ...Address) (release func(), err error) {
	keys := make([]string, len(addresses))
	for i, at := range addresses {
		keys[i] = strings.ToLower(at.Revision.String()) + " " + at.Name.Key()
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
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

func (t *turns) join(key string) *turn {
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

func (t *turns) leave(key string, turn *turn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if turn.users--; turn.users == 0 {
		delete(t.byKey, key)
	}
}
