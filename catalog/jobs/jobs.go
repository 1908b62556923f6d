// Package jobs runs all of a server's background work, and stops it. It may import catalog.
//
// Nothing is queued here. Whether work is due follows from what the database holds, so any server can take it up, also
// after a crash. Package lease keeps two servers from doing the same.
package jobs

import (
	"context"
	"log/slog"
	"math"
	"runtime/debug"
	"sync"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
)

// ErrStopping is why work ends, or does not start, once its runner stops.
var ErrStopping = catalog.Errorf(catalog.Unavailable, "the server is stopping")

// Runner is safe for concurrent use.
type Runner struct {
	log    *slog.Logger
	ctx    context.Context
	cancel context.CancelCauseFunc
	// mu keeps work from starting while Stop waits for it.
	mu      sync.Mutex
	running sync.WaitGroup
}

// NewRunner returns a runner, which must be stopped.
func NewRunner(log *slog.Logger) *Runner {
	ctx, cancel := context.WithCancelCause(context.Background())
	return &Runner{log: log, ctx: ctx, cancel: cancel}
}

// Stop interrupts all work, and waits for it.
func (r *Runner) Stop() {
	r.mu.Lock()
	r.cancel(ErrStopping)
	r.mu.Unlock()
	r.running.Wait()
}

// Go starts a task, whose context ends at Stop, or returns ErrStopping.
func (r *Runner) Go(task func(context.Context)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		return ErrStopping
	}
	r.running.Go(func() {
		err := Recover(r.ctx, func(ctx context.Context) error {
			task(ctx)
			return nil
		})
		if err != nil {
			r.log.Error("a background task has crashed", "error", err)
		}
	})
	return nil
}

// Job is work that is done again and again, one run at a time.
type Job struct {
	Run   func(context.Context) error
	Every time.Duration
	// AtStart spares the first run its wait.
	AtStart bool
	// Warning is logged when a run fails. Of a job that runs more than once a minute, only the first of a series of
	// failures is.
	Warning string
}

// Schedule runs jobs until Stop.
func (r *Runner) Schedule(jobs ...Job) {
	for _, job := range jobs {
		_ = r.Go(func(ctx context.Context) { r.repeat(ctx, job) }) // after Stop, no run is owed
	}
}

func (r *Runner) repeat(ctx context.Context, job Job) {
	isLogged := false
	run := func() {
		err := Recover(ctx, job.Run)
		if !isLogged {
			r.warn(err, job.Warning)
		}
		isLogged = err != nil && job.Every < time.Minute
	}
	ticks := time.Tick(job.Every)
	if job.AtStart {
		run()
	}
	onTicks(ctx, ticks, run)
}

// warn logs a failure, unless Stop may have caused it.
func (r *Runner) warn(err error, warning string, attributes ...any) {
	if err != nil && r.ctx.Err() == nil {
		r.log.With(attributes...).Warn(warning, "error", err)
	}
}

// Heartbeat calls beat at intervals, beside the caller's own work, until ctx ends. stop ends it too, and waits for it.
func Heartbeat(ctx context.Context, every time.Duration, beat func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var beating sync.WaitGroup
	beating.Go(func() { onTicks(ctx, time.Tick(every), func() { beat(ctx) }) })
	return func() {
		cancel()
		beating.Wait()
	}
}

func onTicks(ctx context.Context, ticks <-chan time.Time, fn func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			fn()
		}
	}
}

// Recover runs work, and returns a panic as its error.
func Recover(ctx context.Context, work func(context.Context) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = catalog.Errorf(catalog.Internal, "panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return work(ctx)
}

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
