// Package sqltable is the embedded side of the table: one SQLite file, which one process owns.
//
// SQLite takes a damaged frame for the end of its log, and has no checksums of rows. So each row has one, and
// each group of commits has a number that is copied to a side file: a store that is behind that file is refused.
// The log is kept on close, so that a full disk still opens.
package sqltable

import (
	"context"
	"database/sql"
	"errors"
	"sync"

	"agentcontroller/shared/platform/table"
)

// Table stores items in a SQLite file.
type Table struct {
	path    string
	readers *sql.DB
	reads   readStatements
	cache   *cache
	waiters waiters
	turns

	queueing sync.Mutex
	waiting  []*pendingWrite

	// writing is held by whoever uses the fields below.
	writing chan struct{}
	writer  *writer
	state   state
	mark    *markFile
	// logged is true when the log may hold something.
	logged bool
	closed bool

	endsErasure func(table.Key) bool
}

var (
	_ table.Table      = (*Table)(nil)
	_ table.TurnKeeper = (*Table)(nil)
)

// RebuildAfter names the deletions after which no copy of anything deleted may stay in the file.
// The next Sweep then rebuilds it. Call it before the first commit.
func (t *Table) RebuildAfter(endsErasure func(deleted table.Key) bool) { t.endsErasure = endsErasure }

// Wait implements table.Table.
func (t *Table) Wait(ctx context.Context, key table.Key, version string) error {
	for {
		woken, leave := t.waiters.join(key)
		item, err := t.Get(ctx, key)
		if errors.Is(err, table.ErrNotFound) {
			err = nil
		}
		if err != nil || item.Version != version {
			leave()
			return err
		}
		select {
		case <-woken:
		case <-ctx.Done():
		}
		leave()
	}
}
