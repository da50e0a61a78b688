package tools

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

// catalogCache keeps catalogs by their blob's key, which changes with their content.
type catalogCache struct {
	*lru.Cache[string, tool.Catalog]
}

// newCatalogCache is empty.
func newCatalogCache() catalogCache {
	cache, _ := lru.New[string, tool.Catalog](cachedCatalogs) // it fails only for a size below 1
	return catalogCache{cache}
}

func (c catalogCache) keep(key string, catalog tool.Catalog) {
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
func (f *Feature) catalog(ctx context.Context, c tool.Connection) (catalog tool.Catalog, err error) {
	if c.Digest == "" {
		return nil, nil
	}
	if cached, found := f.catalogs.Get(c.CatalogKey()); found {
		return cached, nil
	}
	err = f.GetJSON(ctx, c.CatalogKey(), &catalog)
	if errors.Is(err, blob.ErrNotFound) {
		return nil, errors.Join(err, table.ErrConflict)
	} else if err == nil {
		f.catalogs.keep(c.CatalogKey(), catalog.Index())
	}
	return catalog, err
}

// checkConnection lists a provider's tools, and stores either them or why that failed.
func (f *Feature) checkConnection(ctx context.Context, c tool.Connection) (tool.Connection, error) {
	listing, cancel := context.WithTimeout(ctx, listWithin)
	defer cancel()
	var list protocol.ToolList
	server, err := f.serverFor(listing, c)
	if err == nil {
		defer server.close()
		list, err = server.list(listing)
	}
	if problem, theirs := serverFault(err); theirs {
		return f.noteProblem(ctx, c, problem)
	} else if err != nil {
		return c, err
	}
	return f.noteTools(ctx, c, list)
}

// changeIfSame leaves alone a connection that has become another account since it was asked.
func (f *Feature) changeIfSame(
	ctx context.Context,
	asked tool.Connection,
	change func(*table.Tx, *tool.Connection, wire.Time) error,
) (c tool.Connection, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		c, err = readConnection(ctx, tx, asked.UserID, asked.ID)
		if err != nil || c.Identity != asked.Identity {
			return err
		}
		return change(tx, &c, now)
	})
	return c, err
}

func (f *Feature) noteProblem(ctx context.Context, asked tool.Connection, problem *protocol.ToolError) (tool.Connection, error) {
	return f.changeIfSame(ctx, asked, func(tx *table.Tx, c *tool.Connection, now wire.Time) error {
		c.Fail(&protocol.ToolError{Code: problem.Code, Message: problem.Message}, now)
		tx.Put(*c)
		return nil
	})
}

func (f *Feature) noteTools(ctx context.Context, asked tool.Connection, list protocol.ToolList) (tool.Connection, error) {
	return f.changeIfSame(ctx, asked, func(tx *table.Tx, c *tool.Connection, now wire.Time) error {
		before := *c
		known, err := f.catalog(ctx, before)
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
			if err := f.PutJSON(ctx, c.CatalogKey(), catalog); err != nil {
				return err
			}
			f.dropCatalog(tx, before)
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

func (f *Feature) dropCatalog(tx *table.Tx, c tool.Connection) {
	if c.Digest != "" {
		tx.After(func(ctx context.Context) { f.Warn(ctx, "delete a blob", f.Blobs.Delete(ctx, c.CatalogKey())) })
	}
}
