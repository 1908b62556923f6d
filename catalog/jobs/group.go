package jobs

import (
	"context"
	"math"
	"sync"

	"github.com/tarn-catalog/tarn/catalog"
)

// NoLimit lets a Group run any number of tasks.
const NoLimit = math.MaxInt

// Group runs the tasks that a job finds to be due: at most one for a key, and a limited number in all.
type Group[Key comparable] struct {
	runner *Runner
	limit  int

	mu      sync.Mutex
	running map[Key]bool
}

// NewGroup returns a group whose tasks a runner runs.
func NewGroup[Key comparable](runner *Runner, limit int) *Group[Key] {
	return &Group[Key]{runner: runner, limit: limit, running: map[Key]bool{}}
}

// HasRoom reports whether Go would start a task for a key.
func (g *Group[Key]) HasRoom(key Key) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.hasRoom(key)
}

func (g *Group[Key]) hasRoom(key Key) bool { return !g.running[key] && len(g.running) < g.limit }

// Go starts a task if there is room, and logs a warning if it fails. Otherwise the job's next run finds it again.
func (g *Group[Key]) Go(key Key, task func(context.Context) error, warning string, attributes ...any) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.hasRoom(key) {
		return
	}
	g.running[key] = true
	_ = g.runner.Go(func(ctx context.Context) { // after Stop, no key is needed again
		g.runner.warn(Recover(ctx, task), warning, attributes...)
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.running, key)
	})
}

// IgnoreRefusal is for a task that shows its refusals to users, and needs only its failures logged.
func IgnoreRefusal(err error) error {
	if catalog.KindOf(err).IsRefusal() {
		return nil
	}
	return err
}
