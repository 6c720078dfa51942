package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// tuneCollector keeps a large heap from doubling between collections, unless the user has set GOGC.
// One setting would not do: a low one has a small heap collected far too often.
func tuneCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	var afterNextCycle func(percent int)
	afterNextCycle = func(percent int) {
		// The object holds a pointer so that it is not packed with others that stay alive.
		runtime.AddCleanup(new(*byte), func(last int) {
			metrics.Read(live)
			next := gcPercent(live[0].Value.Uint64())
			if next != last {
				debug.SetGCPercent(next)
			}
			afterNextCycle(next)
		}, percent)
	}
	afterNextCycle(gcPercent(0))
}

// gcPercent lets a heap grow by 32 MB, but by no more than its size, and no less than half of it.
func gcPercent(live uint64) int {
	const growth = 32 << 20
	return int(min(max(100*growth/max(live, 1), 50), 100))
}
