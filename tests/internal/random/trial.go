package random

import (
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// trial is a test whose failure and output do not reach the real one.
type trial struct {
	testing.TB
	failed   atomic.Bool
	mu       sync.Mutex
	log      strings.Builder
	cleanups []func()
}

func try(tb testing.TB, run func(testing.TB)) (log string, failed bool) {
	t := &trial{TB: tb}
	t.call(func() { run(t) })
	for i := len(t.cleanups) - 1; i >= 0; i-- {
		t.call(t.cleanups[i])
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.log.String(), t.Failed()
}

// call gives fn a goroutine for FailNow to end.
func (t *trial) call(fn func()) {
	var done sync.WaitGroup
	done.Go(func() {
		defer func() {
			if cause := recover(); cause != nil {
				t.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		fn()
	})
	done.Wait()
}

func (t *trial) Cleanup(fn func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cleanups = append(t.cleanups, fn)
}

func (t *trial) Write(text []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.log.Write(text)
}

func (t *trial) Output() io.Writer               { return t }
func (t *trial) Log(args ...any)                 { fmt.Fprintln(t, args...) }
func (t *trial) Logf(format string, args ...any) { t.Log(fmt.Sprintf(format, args...)) }
func (t *trial) Fail()                           { t.failed.Store(true) }
func (t *trial) Failed() bool                    { return t.failed.Load() }

func (t *trial) FailNow() {
	t.Fail()
	runtime.Goexit()
}

func (t *trial) Error(args ...any) {
	t.Log(args...)
	t.Fail()
}

func (t *trial) Fatal(args ...any) {
	t.Log(args...)
	t.FailNow()
}

func (t *trial) Errorf(format string, args ...any) { t.Error(fmt.Sprintf(format, args...)) }
func (t *trial) Fatalf(format string, args ...any) { t.Fatal(fmt.Sprintf(format, args...)) }
