package sqltable

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"agentcontroller/shared/platform/table"
)

const (
	cacheBytes = 4 << 20
	// entryBytes is what an entry costs beside its item.
	entryBytes = 200
)

// cache keeps the rows that were last used, and the keys that have none. It never answers
// with less than a read of the file could have shown, so it forgets a row while that is being committed.
type cache struct {
	mu    sync.Mutex
	rows  *simplelru.LRU[table.Key, row]
	bytes int
	// pages is by partition, and forgets one when any of its rows is committed.
	pages *simplelru.LRU[string, lastPage]
	// epoch counts finished commits, so that a read which one has overtaken is not kept.
	epoch      uint64
	committing map[table.Key]row
}

func newCache() *cache {
	c := new(cache)
	c.rows, _ = simplelru.NewLRU(math.MaxInt, func(_ table.Key, r row) { c.bytes -= r.Size() + entryBytes }) // the size is valid
	c.pages, _ = simplelru.NewLRU[string, lastPage](cachedPages, nil)
	return c
}

// get returns a row that the caller must not change, or else the epoch to offer one with.
func (c *cache) get(key table.Key) (r row, found bool, epoch uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r, found = c.rows.Get(key)
	return r, found, c.epoch
}

func (c *cache) offer(r row, epoch uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, changing := c.committing[r.Key]; epoch == c.epoch && !changing {
		c.keep(r)
	}
}

func (c *cache) beginCommit(changed map[table.Key]row) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.committing = changed
	for key := range changed {
		c.rows.Remove(key)
		c.pages.Remove(key.Partition)
	}
}

func (c *cache) endCommit(stored bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if stored {
		for _, r := range c.committing {
			c.keep(r)
		}
	}
	c.committing = nil
	c.epoch++
}

func (c *cache) keep(r row) {
	c.rows.Remove(r.Key)
	c.rows.Add(r.Key, r)
	c.bytes += r.Size() + entryBytes
	for c.bytes > cacheBytes {
		c.rows.RemoveOldest()
	}
}
