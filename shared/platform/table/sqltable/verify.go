package sqltable

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// verify reads every page, index and row.
func verify(ctx context.Context, from querier) error {
	var finding string
	if err := from.QueryRowContext(ctx, `PRAGMA integrity_check(1)`).Scan(&finding); err != nil {
		return err
	}
	if finding != "ok" {
		return fmt.Errorf("SQLite reports %q", finding)
	}
	stored, err := scanState(from.QueryRowContext(ctx, selectState))
	if err != nil {
		return err
	}
	rows, err := from.QueryContext(ctx, selectItems)
	if err != nil {
		return err
	}
	defer rows.Close()
	var sum int64
	for rows.Next() {
		r, err := scanRow(rows)
		if err != nil {
			return err
		}
		sum += int64(r.checksum)
	}
	if err := rows.Err(); err != nil {
		return err
	}
	if sum != stored.checksums {
		return errors.New("a record is lost or out of date")
	}
	return nil
}

// unreadable explains why a store did not pass. Whatever is not the system's failure is damage, such as a garbled schema.
func unreadable(path string, err error) error {
	if err == nil {
		return nil
	}
	if failure, ok := errors.AsType[*sqlite.Error](err); ok && failure.Code()&0xff != codes.SQLITE_ERROR {
		return explain(path, err)
	}
	return damaged(path, err)
}
