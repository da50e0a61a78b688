package app

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/blob"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/wire"
)

const (
	// listWithin leaves room in a request's 29 s.
	listWithin = 20 * time.Second
	// catalogFresh spaces the writes of checkedAt, and a large catalog's checks before a read.
	catalogFresh   = time.Minute
	cachedCatalogs = 128
	// cachedBytes takes three of the largest. toolOverhead is what a tool takes beside its texts.
	cachedBytes  = 3 * (protocol.MaxToolListBytes + toolOverhead*protocol.MaxTools)
	toolOverhead = 256
	maxScopes    = 200
)

// CatalogCache keeps catalogs by their blob's key, which changes with their content.
type CatalogCache struct {
	*lru.Cache[string, tool.Catalog]
}

// NewCatalogCache is empty.
func NewCatalogCache() CatalogCache {
	cache, _ := lru.New[string, tool.Catalog](cachedCatalogs) // it fails only for a size below 1
	return CatalogCache{cache}
}

func (c CatalogCache) keep(key string, catalog tool.Catalog) {
	c.Add(key, catalog)
	for total := cachedBytes + 1; total > cachedBytes; {
		total = 0
		for _, kept := range c.Values() {
			for i := range kept {
				total += toolOverhead + kept[i].Bytes()
			}
		}
		if total > cachedBytes {
			c.RemoveOldest()
		}
	}
}

// catalog returns table.ErrConflict when the connection has moved on since it was read.
func (a *App) catalog(ctx context.Context, c tool.Connection) (catalog tool.Catalog, err error) {
	if c.Digest == "" {
		return nil, nil
	}
	if cached, found := a.Catalogs.Get(c.CatalogKey()); found {
		return cached, nil
	}
	err = a.getJSON(ctx, c.CatalogKey(), &catalog)
	if errors.Is(err, blob.ErrNotFound) {
		return nil, errors.Join(err, table.ErrConflict)
	} else if err == nil {
		a.Catalogs.keep(c.CatalogKey(), catalog.Index())
	}
	return catalog, err
}

// look is update for a use case that only reads, and must start again if a catalog is replaced under it.
func (a *App) look(ctx context.Context, read func(tx *table.Tx) error) error {
	return table.Update(ctx, a.Table, read)
}

// checkConnection lists a provider's tools, and stores either them or why that failed.
func (a *App) checkConnection(ctx context.Context, c tool.Connection) (tool.Connection, error) {
	listing, cancel := context.WithTimeout(ctx, listWithin)
	defer cancel()
	var list protocol.ToolList
	provider, err := a.providerFor(listing, c)
	if err == nil {
		defer provider.close()
		list, err = provider.list(listing)
	}
	if problem, theirs := providerFault(err); theirs {
		return a.noteProblem(ctx, c, problem)
	} else if err != nil {
		return c, err
	}
	return a.noteTools(ctx, c, list)
}

// changeIfSame leaves alone a connection that has become another account since it was asked.
func (a *App) changeIfSame(ctx context.Context, asked tool.Connection, change func(*table.Tx, *tool.Connection, wire.Time) error) (c tool.Connection, err error) {
	err = a.update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		c, err = readConnection(ctx, tx, asked.UserID, asked.ID)
		if err != nil || c.Identity != asked.Identity {
			return err
		}
		return change(tx, &c, now)
	})
	return c, err
}

func (a *App) noteProblem(ctx context.Context, asked tool.Connection, problem *protocol.ToolError) (tool.Connection, error) {
	return a.changeIfSame(ctx, asked, func(tx *table.Tx, c *tool.Connection, now wire.Time) error {
		c.Fail(&protocol.ToolError{Code: problem.Code, Message: problem.Message}, now)
		tx.Put(*c)
		return nil
	})
}

func (a *App) noteTools(ctx context.Context, asked tool.Connection, list protocol.ToolList) (tool.Connection, error) {
	return a.changeIfSame(ctx, asked, func(tx *table.Tx, c *tool.Connection, now wire.Time) error {
		before := *c
		known, err := a.catalog(ctx, before)
		if err != nil {
			return err
		}
		account, _ := clip.Line(list.Account, wire.MaxLabel)
		c.Account = cmp.Or(wire.String(account), c.Account)
		// No grant is for an account that took another's place without its owner reconnecting.
		switched := before.Account != "" && c.Account != before.Account
		if switched {
			c.Identity++
			known = nil
		}
		catalog, digest := known.Succeed(list.Tools, c.Revision+1)
		if digest != c.Digest || switched {
			c.Revision++
			c.Digest = digest
			c.ToolCount = len(catalog)
			// Safe to repeat, though inside a change: the key follows from the content.
			if err := a.putJSON(ctx, c.CatalogKey(), catalog); err != nil {
				return err
			}
			a.dropCatalog(tx, before)
		}
		if list.Scopes != nil {
			c.Scopes = list.Scopes[:min(len(list.Scopes), maxScopes)]
		}
		same := digest == before.Digest && c.Account == before.Account && slices.Equal(c.Scopes, before.Scopes) && c.Status == tool.Working
		if !same || now.Since(c.CheckedAt) >= catalogFresh {
			c.Status = tool.Working
			c.Problem = nil
			c.CheckedAt = now
			tx.Put(*c)
		}
		return nil
	})
}

func (a *App) dropCatalog(tx *table.Tx, c tool.Connection) {
	if c.Digest != "" {
		tx.After(func(ctx context.Context) { a.warn(ctx, "delete a blob", a.Blobs.Delete(ctx, c.CatalogKey())) })
	}
}
