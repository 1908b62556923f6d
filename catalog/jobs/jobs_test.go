package jobs

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func newRunner() (*Runner, *strings.Builder) {
	var log strings.Builder
	return NewRunner(slog.New(slog.NewTextHandler(&log, nil))), &log
}

func TestAJobOutlivesItsPanicsAndLogsEachSeriesOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runner, log := newRunner()
		runs := 0
		runner.Schedule(Job{Every: time.Second, AtStart: true, Warning: "cannot", Run: func(context.Context) error {
			runs++
			if runs == 3 {
				return nil
			}
			panic("broken")
		}})
		time.Sleep(4500 * time.Millisecond)
		runner.Stop()
		require.Equal(t, 5, runs)
		require.Equal(t, 2, strings.Count(log.String(), "panic: broken"))
	})
}

func TestAGroupKeepsToItsKeysAndItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runner, log := newRunner()
		group, started := NewGroup[string](runner, 2), make(chan string, 4)
		for _, key := range []string{"a", "a", "b", "c"} {
			group.Go(key, func(context.Context) error {
				started <- key
				time.Sleep(time.Second)
				return errors.New("failed")
			}, "cannot", "key", key)
		}
		require.False(t, group.HasRoom("c"))
		time.Sleep(2 * time.Second)
		require.True(t, group.HasRoom("a"))
		runner.Stop()
		require.ElementsMatch(t, []string{"a", "b"}, []string{<-started, <-started})
		require.Empty(t, started)
		require.Contains(t, log.String(), "msg=cannot key=b error=failed")
	})
}

func TestStopInterruptsWorkWaitsForItAndStartsNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runner, log := newRunner()
		var cause error
		NewGroup[int](runner, NoLimit).Go(1, func(ctx context.Context) error {
			<-ctx.Done()
			time.Sleep(time.Second)
			cause = context.Cause(ctx)
			return cause
		}, "cannot")
		runner.Stop()
		require.ErrorIs(t, cause, ErrStopping)
		require.Empty(t, log.String())
		require.ErrorIs(t, runner.Go(func(context.Context) { t.Error("it has run") }), ErrStopping)
	})
}
