package sqltable

import (
	"context"
	"database/sql"
	"io"
)

// Copy verifies the store as it is at one moment, and writes its files. It calls create with what each adds to the store's name.
// Commits go on, and it needs no room on the store's disk. A store that is opened from the copy verifies itself.
func (t *Table) Copy(ctx context.Context, create func(suffix string) (io.Writer, error)) error {
	snapshot, err := t.readers.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return t.explain(err)
	}
	defer func() { _ = snapshot.Rollback() }() // it wrote nothing
	copied, err := scanState(snapshot.QueryRowContext(ctx, selectState))
	if err != nil {
		return t.explain(err)
	}
	err = verify(ctx, snapshot)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		t.mark.doubted.Store(true)
		return unreadable(t.path, err)
	}
	file, err := create("")
	if err != nil {
		return err
	}
	if err := copyPages(ctx, snapshot, file); err != nil {
		return err
	}
	file, err = create(MarkSuffix)
	if err != nil {
		return err
	}
	_, err = file.Write(mark{commits: copied.commits}.encode())
	return err
}

func copyPages(ctx context.Context, from querier, to io.Writer) error {
	pages, err := from.QueryContext(ctx, `SELECT data FROM sqlite_dbpage ORDER BY pgno`)
	if err != nil {
		return err
	}
	defer pages.Close()
	for pages.Next() {
		var page sql.RawBytes
		if err := pages.Scan(&page); err != nil {
			return err
		}
		if _, err := to.Write(page); err != nil {
			return err
		}
	}
	return pages.Err()
}
