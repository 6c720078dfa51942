// Package fleet turns a configuration into tables, and gives each the one step that sync, watch and
// serve share: find the source, sync it, and publish the targets.
//
// The root package knows only locations. Names, patterns and catalogs end here. The trap is that a
// catalog's entry can be written by others while the target's own files show nothing of it, so
// whatever changes a published target asks the catalog first.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/xlate-io/xlate"
	"github.com/xlate-io/xlate/config"
	"github.com/xlate-io/xlate/internal/catalog"
	"github.com/xlate-io/xlate/internal/catalog/glue"
	"github.com/xlate-io/xlate/internal/catalog/rest"
	"github.com/xlate-io/xlate/internal/stores"
	"github.com/xlate-io/xlate/internal/usage"
	"github.com/xlate-io/xlate/storage"
)

// A Fleet is the tables of one configuration. It is safe for concurrent use.
type Fleet struct {
	config   *config.Config
	stores   map[xlate.AWS]storage.Store
	catalogs map[string]catalog.Catalog

	mu       sync.Mutex
	declared []*Table
	patterns []*pattern
}

// New returns the fleet of a configuration. It does no I/O.
func New(c *config.Config) *Fleet {
	f := &Fleet{config: c, stores: map[xlate.AWS]storage.Store{}, catalogs: map[string]catalog.Catalog{}}
	for name, settings := range c.Catalogs {
		if settings.Type == "glue" {
			f.catalogs[name] = glue.New(settings)
		} else {
			f.catalogs[name] = rest.New(settings)
		}
	}
	for _, t := range c.Tables {
		if t.Options.Store == nil {
			if f.stores[t.AWS] == nil {
				f.stores[t.AWS] = xlate.NewStore(t.AWS)
			}
			t.Options.Store = f.stores[t.AWS]
		}
		t.Options.To, t.Options.From = distinctFormats(t.Options.To), strings.ToLower(t.Options.From)
		if t.Discover != "" {
			f.patterns = append(f.patterns, &pattern{fleet: f, template: t})
		} else {
			f.declared = append(f.declared, &Table{Table: t, fleet: f})
		}
	}
	return f
}

func distinctFormats(names []string) (formats []string) {
	for _, name := range names {
		if format := strings.ToLower(name); !slices.Contains(formats, format) {
			formats = append(formats, format)
		}
	}
	return formats
}

// Tables returns the declared tables, and then those that the patterns find now. A table that an
// earlier call returned is the same *Table. The error joins those of the patterns that failed; such
// a pattern keeps the tables that it had found before, so that an outage drops none.
func (f *Fleet) Tables(ctx context.Context) ([]*Table, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	tables := slices.Clone(f.declared)
	if len(f.patterns) == 0 {
		return tables, nil
	}
	names, sources := map[string]*Table{}, map[string]bool{}
	for _, t := range tables {
		names[t.Name], sources[t.Source] = t, true
		if location, err := stores.Resolve(t.Options.Store, t.Source); err == nil {
			sources[location] = true
		}
	}
	var errs []error
	for _, p := range f.patterns {
		found, err := p.expand(ctx)
		for _, t := range found {
			switch other := names[t.Name]; {
			case sources[t.Source]: // the first entry that covers a table decides its options
			case other != nil:
				err = errors.Join(err, usage.Errorf("%s and %s would both be named %s; declare one under another name", other.Source, t.Source, t.Name))
			default:
				names[t.Name], sources[t.Source] = t, true
				tables = append(tables, t)
			}
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("discover %s: %w", p.template.Discover, err))
		}
	}
	return tables, errors.Join(errs...)
}
