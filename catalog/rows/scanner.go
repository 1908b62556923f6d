package rows

import (
	"context"
	"sync"

	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
)

// Scanner reads data files for one piece of work, and remembers what it found, for when that work is tried again.
type Scanner struct {
	// Slots bounds how many files are read at once, by all scanners that share it.
	Slots chan struct{}
	// Refusal, while it is set, is the result of anything that would read a file.
	Refusal error

	known sync.Map
}

// Run does work on a data file when there is room for it.
func (s *Scanner) Run(ctx context.Context, work func() error) error {
	if s.Refusal != nil {
		return s.Refusal
	}
	select {
	case s.Slots <- struct{}{}:
		defer func() { <-s.Slots }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// ScanAll returns a result for each file. Plan says how to read one, under a key that has all that decides the result.
func ScanAll[F, T any](
	ctx context.Context, s *Scanner, files []F, plan func(context.Context, F) (key any, read func() (T, error)),
) ([]T, error) {
	all := make([]T, len(files))
	group, ctx := parallel.New(ctx, cap(s.Slots))
	for i, file := range files {
		key, read := plan(ctx, file)
		if known, isKnown := s.known.Load(key); isKnown {
			all[i] = known.(T)
			continue
		}
		group.Go(func() error {
			return s.Run(ctx, func() (err error) {
				all[i], err = read()
				if err == nil {
					s.known.Store(key, all[i])
				}
				return err
			})
		})
	}
	return all, group.Wait()
}
