package server

import (
	"context"
	"os"
	"runtime/debug"
	runtimemetrics "runtime/metrics"
	"time"
)

const leastHeadroom = 72 << 20

// paceHeap lets the heap grow by two fifths between collections, and by leastHeadroom at least. Go's default of doubling
// would collect a small heap many times a second, and give full caches their size again in garbage.
func paceHeap(ctx context.Context) {
	debug.FreeOSMemory() // libraries leave much garbage as they start
	if os.Getenv("GOGC") != "" {
		return
	}
	live, set := []runtimemetrics.Sample{{Name: "/gc/heap/live:bytes"}}, 0
	for ticks := time.Tick(100 * time.Millisecond); ; {
		runtimemetrics.Read(live)
		// No more than tripled, because a heap that grows fast is paced for the size that it had before.
		percent := int(min(200, max(40, 100*leastHeadroom/max(1, live[0].Value.Uint64()))))
		if percent -= percent % 10; percent != set {
			set = percent
			debug.SetGCPercent(percent)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}
