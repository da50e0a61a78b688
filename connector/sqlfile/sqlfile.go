// Package sqlfile opens one of the connector's SQLite files when it is first needed, and lets go of its memory while it is not.
package sqlfile

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	_ "modernc.org/sqlite" // the driver
)

const (
	idleFor        = time.Minute
	maxConnections = 4
)

var pragmas = []string{"busy_timeout(20000)", "auto_vacuum(INCREMENTAL)", "journal_mode(WAL)", "journal_size_limit(4194304)"}

// File is one database. Its folder is made, for its owner alone.
type File struct {
	Path string
	// Format is the newest that this release understands, and Schema makes an empty file of that format.
	Format int
	Schema string
	// IsCopy is for what can be read again elsewhere. A power cut may then lose its last transactions, though never a part of one.
	IsCopy bool

	mu sync.Mutex
	db *sql.DB
}

// Exists reports whether anything was ever stored.
func (f *File) Exists() bool {
	_, err := os.Stat(f.Path)
	return err == nil
}

// Open returns the same database each time, once that has worked. It refuses the file of a newer release.
func (f *File) Open(ctx context.Context) (*sql.DB, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.db != nil {
		return f.db, nil
	}
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o700); err != nil {
		return nil, err
	}
	syncing := "synchronous(FULL)"
	if f.IsCopy {
		syncing = "synchronous(NORMAL)"
	}
	options := url.Values{"_pragma": append(slices.Clip(pragmas), syncing), "_txlock": {"immediate"}}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(f.Path), "/"), RawQuery: options.Encode()}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(maxConnections)
	db.SetConnMaxIdleTime(idleFor)
	if err := f.prepare(ctx, db); err != nil {
		_ = db.Close() // nothing was written
		return nil, fmt.Errorf("open %s: %w", f.Path, err)
	}
	f.db = db
	return db, nil
}

func (f *File) prepare(ctx context.Context, db *sql.DB) error {
	var format int
	switch err := db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&format); {
	case err != nil || format == f.Format:
		return err
	case format != 0:
		return fmt.Errorf("it has format %d, and this release reads format %d: run a newer agentctl", format, f.Format)
	}
	_, err := db.ExecContext(ctx, fmt.Sprintf("BEGIN; %s; PRAGMA user_version = %d; COMMIT", f.Schema, f.Format))
	return err
}

// Write runs change in one transaction.
func (f *File) Write(ctx context.Context, change func(*sql.Tx) error) error {
	db, err := f.Open(ctx)
	if err != nil {
		return err
	}
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := change(tx); err != nil {
		_ = tx.Rollback() // the cause is what matters
		return err
	}
	return tx.Commit()
}

// Each calls scan for every row of a query.
func (f *File) Each(ctx context.Context, scan func(*sql.Rows) error, query string, values ...any) error {
	db, err := f.Open(ctx)
	if err != nil {
		return err
	}
	rows, err := db.QueryContext(ctx, query, values...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Exec runs one statement.
func (f *File) Exec(ctx context.Context, statement string, values ...any) error {
	db, err := f.Open(ctx)
	if err == nil {
		_, err = db.ExecContext(ctx, statement, values...)
	}
	return err
}

// Close releases the file.
func (f *File) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.db != nil {
		_ = f.db.Close() // every write is on disk already
	}
}
