package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// callTimeout bounds one call, so that a server that hangs counts as an error.
const callTimeout = 2 * time.Minute

// errSpent ends a round early, because a client has nothing left to work on.
var errSpent = errors.New("nothing left to do")

// Result is one round, or the medians of several.
type Result struct {
	Server, Workload string
	// PerSecond, P50 and P99 are of the calls that succeeded.
	PerSecond float64
	P50, P99  time.Duration
	// Errors is a total, which includes the warm-up. Err is the first of them.
	Errors int
	Err    error
	// Before and Peak are the resident bytes of the largest process, or 0 if unknown.
	Before, Peak int64
}

// round has each client make calls, one after another, for a while.
func round(ctx context.Context, clients int, length time.Duration, call func(client int) error) Result {
	var (
		group sync.WaitGroup
		spent atomic.Bool
		lock  sync.Mutex
		all   []time.Duration
		total Result
	)
	start := time.Now()
	for client := range clients {
		group.Go(func() {
			var took []time.Duration
			var own Result
			for began := time.Since(start); (began < length || len(took)+own.Errors == 0) && !spent.Load() && ctx.Err() == nil; {
				err := call(client)
				ended := time.Since(start)
				switch {
				case err == nil:
					took = append(took, ended-began)
				case errors.Is(err, errSpent):
					spent.Store(true)
				default:
					own.Errors, own.Err = own.Errors+1, cmp.Or(own.Err, err)
				}
				began = ended
			}
			lock.Lock()
			defer lock.Unlock()
			all = append(all, took...)
			total.addErrors(own)
		})
	}
	group.Wait()
	result := Summarize(all, time.Since(start))
	result.addErrors(total)
	return result
}

// Failures returns an error if any call has failed.
func Failures(results []Result) error {
	var total Result
	for _, r := range results {
		total.addErrors(r)
	}
	if total.Errors > 0 {
		return fmt.Errorf("%d calls failed", total.Errors)
	}
	return nil
}

func (r *Result) addErrors(other Result) {
	r.Errors, r.Err = r.Errors+other.Errors, cmp.Or(r.Err, other.Err)
}

// Summarize describes a round from the times of its calls, which it sorts.
func Summarize(took []time.Duration, elapsed time.Duration) Result {
	if len(took) == 0 {
		return Result{}
	}
	slices.Sort(took)
	return Result{PerSecond: float64(len(took)) / elapsed.Seconds(), P50: took[len(took)/2], P99: took[len(took)*99/100]}
}

// Measure runs rounds until the warm-up is over, then returns the medians of the next ones.
func Measure(ctx context.Context, o Options, run func(length time.Duration) (Result, error)) (Result, error) {
	var warmUp Result
	var rounds []Result
	for warm := time.Now().Add(o.WarmUp); len(rounds) < o.Rounds; {
		left := time.Until(warm)
		length := o.Round
		if left > 0 {
			length = min(length, left)
		}
		result, err := run(length)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return Result{}, err
		}
		if left > 0 {
			warmUp.addErrors(result)
		} else {
			rounds = append(rounds, result)
		}
	}
	result := medians(rounds)
	result.addErrors(warmUp)
	return result, nil
}

// measureCalls is Measure for calls that need no preparation between rounds.
func measureCalls(ctx context.Context, o Options, clients int, call func(client int) error) ([]Result, error) {
	result, err := Measure(ctx, o, func(length time.Duration) (Result, error) { return round(ctx, clients, length, call), nil })
	return []Result{result}, err
}

func medians(rounds []Result) Result {
	result := Result{
		PerSecond: median(rounds, func(r Result) float64 { return r.PerSecond }),
		P50:       median(rounds, func(r Result) time.Duration { return r.P50 }),
		P99:       median(rounds, func(r Result) time.Duration { return r.P99 }),
	}
	for _, r := range rounds {
		result.addErrors(r)
	}
	return result
}

func median[T float64 | time.Duration](rounds []Result, of func(Result) T) T {
	var values []T
	for _, r := range rounds {
		values = append(values, of(r))
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// share has the clients do n pieces of preparation between them. Client c gets c, c+clients and so on.
func share(ctx context.Context, clients, n int, do func(client, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for client := range clients {
		group.Go(func() error {
			for i := client; i < n; i += clients {
				if err := cmp.Or(ctx.Err(), do(client, i)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
