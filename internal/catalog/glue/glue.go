// Package glue keeps entries in the AWS Glue Data Catalog.
//
// An update replaces the whole entry, so it starts from the one that was loaded and names that
// one's version id. Glue folds names to lower case, and so an entry cannot be compared with what
// was sent: it carries a digest of that instead.
package glue

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/smithy-go"

	"github.com/xlate-io/xlate/config"
	"github.com/xlate-io/xlate/internal/catalog"
	"github.com/xlate-io/xlate/internal/usage"
)

const (
	// mostAttempts allows for Glue's low limits on requests a second.
	mostAttempts = 5
	notFound     = "EntityNotFoundException"
	exists       = "AlreadyExistsException"
)

// New returns a catalog. It reads no configuration and makes no request until it is used.
func New(settings config.Catalog) catalog.Catalog { return &glue{settings: settings} }

type glue struct {
	settings config.Catalog

	mu     sync.Mutex
	client *client
}

type client struct {
	*sdk.Client
	account *catalog.Account
	id      *string // of the catalog, or nil for the caller's
}

// with runs requests, and puts their error in our own words.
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
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return c.explain(err)
}

func (g *glue) connect(ctx context.Context) (*client, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.client != nil {
		return g.client, nil
	}
	account, err := catalog.OpenAccount(ctx, g.settings)
	if err != nil {
		return nil, err
	}
	g.client = &client{account: account, Client: sdk.NewFromConfig(account.Config, func(o *sdk.Options) {
		if g.settings.URI != "" {
			o.BaseEndpoint = &g.settings.URI
		}
		if o.RetryMaxAttempts == 0 {
			o.RetryMaxAttempts = mostAttempts
		}
	})}
	if g.settings.CatalogID != "" {
		g.client.id = &g.settings.CatalogID
	}
	return g.client, nil
}

// code returns Glue's name for an error, or "".
func code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// explain does not wrap the SDK's error, whose text may quote a request.
func (c *client) explain(err error) error {
	operation, ok := errors.AsType[*smithy.OperationError](err)
	if !ok {
		return err
	}
	said := operation.Err.Error()
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		said = api.ErrorCode() + ": " + api.ErrorMessage()
	} else if request, ok := errors.AsType[*url.Error](err); ok {
		said = "cannot reach Glue: " + request.Err.Error()
	}
	said = catalog.Quote(said, c.account.Secrets()...)
	switch code(err) {
	case exists, "ConcurrentModificationException":
		return catalog.ErrConflict
	case "AccessDeniedException":
		return fmt.Errorf("access denied (%s); allow glue:%s, in IAM and any Lake Formation grants", said, operation.OperationName)
	case "ExpiredTokenException", "ExpiredToken":
		return errors.New("the AWS credentials have expired; renew them")
	case "UnrecognizedClientException", "InvalidSignatureException":
		return fmt.Errorf("the AWS credentials were not accepted (%s); check the keys, or the catalog's profile", code(err))
	}
	return fmt.Errorf("%s failed: %s", operation.OperationName, said)
}

func (g *glue) Databases(ctx context.Context) (names []string, err error) {
	err = g.with(ctx, func(c *client) error {
		pages := sdk.NewGetDatabasesPaginator(c, &sdk.GetDatabasesInput{CatalogId: c.id},
			func(o *sdk.GetDatabasesPaginatorOptions) { o.StopOnDuplicateToken = true })
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return err
			}
			for _, database := range page.DatabaseList {
				names = append(names, aws.ToString(database.Name))
			}
		}
		return nil
	})
	return names, err
}

func (g *glue) Tables(ctx context.Context, database string) (names []string, err error) {
	err = g.with(ctx, func(c *client) error {
		pages := sdk.NewGetTablesPaginator(c, &sdk.GetTablesInput{CatalogId: c.id, DatabaseName: lower(database)},
			func(o *sdk.GetTablesPaginatorOptions) { o.StopOnDuplicateToken = true })
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if code(err) == notFound {
				return usage.Errorf("there is no database %s in region %s; check the name, and the catalog's region", database, c.account.Region)
			}
			if err != nil {
				return err
			}
			for _, table := range page.TableList {
				if formatOf(&table) != "" {
					names = append(names, aws.ToString(table.Name))
				}
			}
		}
		return nil
	})
	return names, err
}

func (g *glue) Load(ctx context.Context, name catalog.Name) (entry *catalog.Entry, err error) {
	err = g.with(ctx, func(c *client) error {
		table, err := c.getTable(ctx, name)
		if table != nil {
			entry = entryOf(table)
		}
		return err
	})
	return entry, err
}

func (c *client) getTable(ctx context.Context, name catalog.Name) (*types.Table, error) {
	out, err := c.GetTable(ctx, &sdk.GetTableInput{CatalogId: c.id, DatabaseName: lower(name.Database), Name: lower(name.Table)})
	if code(err) == notFound {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return out.Table, nil
}

func (g *glue) Put(ctx context.Context, name catalog.Name, old *catalog.Entry, table *catalog.Table) error {
	var have *types.Table
	if old != nil {
		have = old.Detail.(*types.Table)
	}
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

func (c *client) putTable(ctx context.Context, name catalog.Name, have *types.Table, want *types.TableInput) error {
	database := lower(name.Database)
	if have != nil {
		// Glue keeps every version unless told not to, and fails once an account has too many.
		_, err := c.UpdateTable(ctx, &sdk.UpdateTableInput{CatalogId: c.id, DatabaseName: database, TableInput: want, VersionId: have.VersionId, SkipArchive: new(true)})
		if code(err) == notFound {
			return catalog.ErrConflict
		}
		return err
	}
	create := &sdk.CreateTableInput{CatalogId: c.id, DatabaseName: database, TableInput: want}
	if _, err := c.CreateTable(ctx, create); code(err) != notFound {
		return err
	}
	_, err := c.CreateDatabase(ctx, &sdk.CreateDatabaseInput{CatalogId: c.id, DatabaseInput: &types.DatabaseInput{Name: database}})
	if err == nil || code(err) == exists {
		_, err = c.CreateTable(ctx, create)
	}
	return err
}

func (g *glue) Drop(ctx context.Context, name catalog.Name) error {
	return g.with(ctx, func(c *client) error {
		_, err := c.DeleteTable(ctx, &sdk.DeleteTableInput{CatalogId: c.id, DatabaseName: lower(name.Database), Name: lower(name.Table)})
		if code(err) == notFound {
			return nil
		}
		return err
	})
}

func lower(name string) *string { return new(strings.ToLower(name)) }
