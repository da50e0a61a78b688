package sqltable

import (
	"context"
	"database/sql"
	"net/url"
	"path/filepath"
	"runtime"
	"strings"
)

// connect never creates the file.
func connect(path string, pragmas ...string) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// Only a checkpoint waits for another connection, and writers wait with it.
	options := url.Values{"mode": {"rw"}, "_pragma": append([]string{"busy_timeout(250)"}, pragmas...)}
	if runtime.GOOS != "windows" {
		// This keeps other processes out, and the log's index in memory, where a full disk does not matter.
		options.Set("vfs", "unix-excl")
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options.Encode()}
	return sql.Open("sqlite", address.String())
}

type preparer interface {
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
}

func prepare(on preparer, statements map[**sql.Stmt]string) (err error) {
	for statement, query := range statements {
		*statement, err = on.PrepareContext(uninterrupted, query)
		if err != nil {
			return err
		}
	}
	return nil
}
