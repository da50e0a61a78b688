package sqltable

import (
	"bytes"
	"slices"

	"agentcontroller/shared/platform/table"
)

// Only short pages are kept, such as an account's listeners and the head of a lane: most commits ask for those.
const (
	cachedPages     = 256
	cachedPageBytes = 4 << 10
)

// lastPage is the latest query of a partition, with its answer.
type lastPage struct {
	query table.Query
	page  table.Page
}

// getPage returns a page that the caller owns, or else the epoch to offer one with.
func (c *cache) getPage(query table.Query) (page table.Page, found bool, epoch uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	last, found := c.pages.Get(query.Partition)
	if !found || last.query != query {
		return table.Page{}, false, c.epoch
	}
	return clonePage(last.page), true, c.epoch
}

func (c *cache) offerPage(query table.Query, page table.Page, epoch uint64) {
	size := 0
	for _, item := range page.Items {
		size += item.Size()
	}
	if size > cachedPageBytes {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if epoch != c.epoch {
		return
	}
	for key := range c.committing {
		if key.Partition == query.Partition {
			return
		}
	}
	c.pages.Add(query.Partition, lastPage{query: query, page: clonePage(page)})
}

func clonePage(page table.Page) table.Page {
	page.Items = slices.Clone(page.Items)
	for i := range page.Items {
		page.Items[i].Data = bytes.Clone(page.Items[i].Data)
	}
	return page
}
