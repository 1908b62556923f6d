// Package parallel runs parts of one request side by side. It imports nothing else of Tarn's.
package parallel

import (
	"context"
	"fmt"
	"runtime/debug"

	"golang.org/x/sync/errgroup"
)

// Group is an errgroup in which a panic fails the request and not the server. Files from anywhere
// pass through these goroutines, and a door recovers only its own.
type Group struct{ group *errgroup.Group }

// New returns a group that runs up to limit functions at once, and a context that ends when one fails.
func New(ctx context.Context, limit int) (Group, context.Context) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	return Group{group}, ctx
}

// Go starts fn once there is room.
func (g Group) Go(fn func() error) {
	g.group.Go(func() (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("internal error: %v\n%s", cause, debug.Stack())
			}
		}()
		return fn()
	})
}

// Wait waits for all functions, and returns the first error.
func (g Group) Wait() error { return g.group.Wait() }

// For calls fn with each index below n, in one group.
func For(ctx context.Context, limit, n int, fn func(ctx context.Context, i int) error) error {
	group, ctx := New(ctx, limit)
	for i := range n {
		group.Go(func() error { return fn(ctx, i) })
	}
	return group.Wait()
}

// Each calls fn with each item, in one group.
func Each[T any](ctx context.Context, limit int, items []T, fn func(context.Context, T) error) error {
	return For(ctx, limit, len(items), func(ctx context.Context, i int) error { return fn(ctx, items[i]) })
}
