// Package glue keeps entries in the AWS Glue Data Catalog.
//
// An update replaces the whole entry, so it starts from the one that was loaded and names that
// one's version id. Glue folds names to lower case, and so an entry cannot be compared with what
// was sent: it carries a digest of that instead.
package glue

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/xlate-io/xlate/config"
	"github.com/xlate-io/xlate/internal/catalog"
	"github.com/xlate-io/xlate/internal/usage"
)

// New returns a catalog. It reads no configuration and makes no request until it is used.
func New(settings config.Catalog) catalog.Catalog { return &glue{settings: settings} }

type glue struct {
	settings config.Catalog

	mu     sync.Mutex
	client *client
}

// with runs requests on a client, which it makes if there is none.
func (g *glue) with(ctx context.Context, do func(*client) error) error {
	c, err := g.connect(ctx)
	if err != nil {
		return err
	}
	err = do(c)
	if errors.Is(err, catalog.ErrCredentials) || strings.HasPrefix(code(err), "ExpiredToken") {
		g.mu.Lock()
		g.client = nil // the shared files may have new credentials by the next call
		g.mu.Unlock()
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case code(err) == exists || code(err) == "ConcurrentModificationException":
		return catalog.ErrConflict
	}
	return err
}

func (g *glue) connect(ctx context.Context) (*client, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.client == nil {
		c, err := newClient(ctx, g.settings)
		if err != nil {
			return nil, err
		}
		g.client = c
	}
	return g.client, nil
}

func (g *glue) Databases(ctx context.Context) (names []string, err error) {
	err = g.with(ctx, func(c *client) error {
		return c.pages(ctx, "GetDatabases", request{}, func(page *answer) {
			for _, database := range page.DatabaseList {
				names = append(names, database.Name)
			}
		})
	})
	return names, err
}

func (g *glue) Tables(ctx context.Context, database string) (names []string, err error) {
	err = g.with(ctx, func(c *client) error {
		err := c.pages(ctx, "GetTables", request{DatabaseName: strings.ToLower(database)}, func(page *answer) {
			for _, table := range page.TableList {
				if formatOf(&table) != "" {
					names = append(names, table.Name)
				}
			}
		})
		if code(err) == notFound {
			return usage.Errorf("there is no database %s in region %s; check the name, and the catalog's region", database, c.account.Region)
		}
		return err
	})
	return names, err
}

func (g *glue) Load(ctx context.Context, name catalog.Name) (entry *catalog.Entry, err error) {
	err = g.with(ctx, func(c *client) error {
		table, err := c.getTable(ctx, folded(name))
		if table != nil {
			entry = entryOf(table)
		}
		return err
	})
	return entry, err
}

func (c *client) getTable(ctx context.Context, name catalog.Name) (*tableEntry, error) {
	out, err := c.call(ctx, "GetTable", request{DatabaseName: name.Database, Name: name.Table})
	if code(err) == notFound {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return out.Table, nil
}

func (g *glue) Put(ctx context.Context, name catalog.Name, old *catalog.Entry, table *catalog.Table) error {
	var have *tableEntry
	if old != nil {
		have = old.Detail.(*tableEntry)
	}
	name = folded(name)
	want, err := inputOf(ctx, name, have, table)
	if err != nil {
		return err
	}
	return g.with(ctx, func(c *client) error {
		if table.Format == catalog.Hudi {
			return c.putPartitioned(ctx, name, have, want, table)
		}
		if shows(have, want) && have.Parameters[stampKey] == want.Parameters[stampKey] {
			return nil
		}
		return c.putTable(ctx, name, have, want)
	})
}

func (c *client) putTable(ctx context.Context, name catalog.Name, have *tableEntry, want *tableInput) error {
	if have != nil {
		// Glue keeps every version unless told not to, and fails once an account has too many.
		_, err := c.call(ctx, "UpdateTable", request{DatabaseName: name.Database, TableInput: want, VersionID: have.VersionID, SkipArchive: true})
		if code(err) == notFound {
			return catalog.ErrConflict
		}
		return err
	}
	create := request{DatabaseName: name.Database, TableInput: want}
	if _, err := c.call(ctx, "CreateTable", create); code(err) != notFound {
		return err
	}
	_, err := c.call(ctx, "CreateDatabase", request{DatabaseInput: &databaseEntry{name.Database}})
	if err == nil || code(err) == exists {
		_, err = c.call(ctx, "CreateTable", create)
	}
	return err
}

func (g *glue) Drop(ctx context.Context, name catalog.Name) error {
	name = folded(name)
	return g.with(ctx, func(c *client) error {
		_, err := c.call(ctx, "DeleteTable", request{DatabaseName: name.Database, Name: name.Table})
		if code(err) == notFound {
			return nil
		}
		return err
	})
}

func folded(name catalog.Name) catalog.Name {
	return catalog.Name{Database: strings.ToLower(name.Database), Table: strings.ToLower(name.Table)}
}
