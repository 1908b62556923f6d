// Package importer lists what another catalog holds, for tarn import. It runs in the command, so the
// source's credentials never reach the server.
package importer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

const (
	parallelRequests = 8
	requestTimeout   = 2 * time.Minute
	firstBackoff     = 250 * time.Millisecond
)

// Entry is a namespace, table, view or function of another catalog.
type Entry = client.ImportEntry

// Source is another catalog.
type Source interface {
	// Name says which catalog this is, and holds no secret. It may be more exact after Walk.
	Name() string
	// Walk returns the selected namespaces with all that they hold. What the source refuses to
	// describe has a Problem.
	Walk(ctx context.Context, filter client.NamespaceFilter, progress Progress) ([]Entry, error)
}

// Progress hears how many things of a stage are done. The total is negative while it is unknown. Calls
// never overlap.
type Progress func(stage string, done, total int)

// problem says why one entry cannot be imported. It does not end the import.
type problem string

func (p problem) Error() string { return string(p) }

// checkPatterns refuses a pattern that matches nothing, which is likely misspelt.
func checkPatterns(filter client.NamespaceFilter, namespaces []Entry) error {
	for _, pattern := range filter {
		if !slices.ContainsFunc(namespaces, func(namespace Entry) bool {
			selected, reachable := client.NamespaceFilter{pattern}.Match(namespace.Path)
			return selected || reachable && namespace.Problem != ""
		}) {
			return fmt.Errorf("no namespace matches %q", pattern)
		}
	}
	return nil
}

// forEach calls fn on entries in parallel and joins what it returns. A refusal or a problem becomes the entry's
// Problem.
func forEach(ctx context.Context, entries []Entry, stage string, progress Progress,
	fn func(context.Context, *Entry) ([]Entry, error),
) ([]Entry, error) {
	results := make([][]Entry, len(entries))
	var mutex sync.Mutex
	var done int
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for i := range entries {
		group.Go(func() (err error) {
			entry := &entries[i]
			results[i], err = fn(ctx, entry)
			if _, refused := errors.AsType[*refusal](err); refused {
				entry.Problem = "it is unreadable: " + err.Error()
			} else if reason, ok := errors.AsType[problem](err); ok {
				entry.Problem = string(reason)
			} else if err != nil {
				return fmt.Errorf("%s %q: %w", entry.Kind, entry.Path, err)
			}
			mutex.Lock()
			defer mutex.Unlock()
			done++
			progress(stage, done, len(entries))
			return nil
		})
	}
	err := group.Wait()
	return slices.Concat(results...), err
}

// unreadable is the problem of an entry that the source refuses to describe.
func unreadable(refusal error) error {
	return problem(fmt.Sprintf("it is unreadable: the source answered %.300s", refusal.Error()))
}

// outage ends the import. It wraps nothing, or it could be taken for a problem or a failure to reach Tarn.
func outage(err error) error { return errors.New(err.Error()) }
