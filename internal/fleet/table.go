package fleet

import (
	"cmp"
	"context"
	"sync"

	"github.com/xlate-io/xlate"
	"github.com/xlate-io/xlate/config"
)

// A Table is one table of a fleet. Its Options have a Store, and may be changed until it is first used.
type Table struct {
	config.Table
	fleet *Fleet

	mu     sync.Mutex
	syncer *xlate.Syncer
}

// String returns the table's name, or if it has none, its source as it was given.
func (t *Table) String() string { return cmp.Or(t.Name, t.Source) }

// Sync brings the targets and their catalog entries up to date. It returns a result for each
// target, which holds any error. Calls that overlap take turns.
func (t *Table) Sync(ctx context.Context) []xlate.Result {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.syncer == nil {
		t.syncer = xlate.NewSyncer(t.Source, t.Options)
	}
	results, _ := t.syncer.Sync(ctx) // each result holds its error
	return t.named(results)
}

func (t *Table) named(results []xlate.Result) []xlate.Result {
	for i := range results {
		results[i].Name = t.Name
	}
	return results
}
