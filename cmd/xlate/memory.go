package main

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/xlate-io/xlate/config"
	"github.com/xlate-io/xlate/readers"
)

// limitMemory has the collector keep the process within --memory-limit, or else within its container.
func limitMemory(tables []config.Table) {
	container, err := memlimit.FromCgroup()
	if err != nil { // there is none, or it has no limit
		container = math.MaxInt64
	}
	asked, limit := shareMemory(tables, int64(min(container, math.MaxInt64)))
	if asked || os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit - limit/8) // the binary's own pages count too
	}
}

// shareMemory returns the limit of the process, and whether the user asked for one. A small container
// also bounds what readers plan to use. A large one does not raise that: xlate may not be alone in it.
func shareMemory(tables []config.Table, container int64) (asked bool, limit int64) {
	for i := range tables {
		own := &tables[i].Options.MemoryLimit
		if limit = max(limit, *own); *own > container || *own == 0 && container < readers.DefaultMemoryLimit {
			*own = container
		}
	}
	if limit == 0 {
		return false, container
	}
	return true, min(limit, container)
}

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
