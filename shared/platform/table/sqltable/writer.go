package sqltable

import (
	"database/sql"
	"errors"

	"modernc.org/sqlite"
)

// writer is the one connection that writes. It is for one goroutine at a time.
type writer struct {
	db   *sql.DB
	conn *sql.Conn

	item, put, remove, setState, start, finish, undo *sql.Stmt
	inTransaction                                    bool
	// unsynced is true while commits do not wait for the disk.
	unsynced bool
}

// connectWriter does not read the file yet.
func connectWriter(path string) (*writer, error) {
	db, err := connect(path)
	if err != nil {
		return nil, err
	}
	conn, err := db.Conn(uninterrupted)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &writer{db: db, conn: conn}, nil
}

func (w *writer) prepare() error {
	if err := w.conn.Raw(func(driver any) error {
		_, err := driver.(sqlite.FileControl).FileControlPersistWAL("main", 1)
		return err
	}); err != nil {
		return err
	}
	// A log of 10,000 pages gave a third more commits than the default of 1,000. Only macOS heeds fullfsync.
	if err := w.exec(`PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA wal_autocheckpoint = 10000;
		PRAGMA secure_delete = ON; PRAGMA cache_size = -2048`); err != nil {
		return err
	}
	return prepare(w.conn, map[**sql.Stmt]string{
		&w.item: selectItem,
		&w.put: `INSERT INTO items VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT (partition_key, sort_key)
			DO UPDATE SET version = ?3, expires_at = ?4, due_queue = ?5, due_at = ?6, checksum = ?8, data = ?9`,
		&w.remove:   `DELETE FROM items WHERE partition_key = ? AND sort_key = ?`,
		&w.setState: `UPDATE state SET commits = ?, checksums = ?, owes_rebuild = ?`,
		&w.start:    `BEGIN IMMEDIATE`,
		&w.finish:   `COMMIT`,
		&w.undo:     `ROLLBACK`,
	})
}

func (w *writer) exec(statements string) error {
	_, err := w.conn.ExecContext(uninterrupted, statements)
	return err
}

func run(statement *sql.Stmt, args ...any) error {
	_, err := statement.ExecContext(uninterrupted, args...)
	return err
}

// begin starts a transaction whose commit is on disk when it returns.
func (w *writer) begin() error { return w.beginAs(false) }

func (w *writer) beginAs(unsynced bool) error {
	if unsynced != w.unsynced {
		level := "FULL"
		if unsynced {
			level = "NORMAL" // which a power cut can undo, but not damage
		}
		if err := w.exec("PRAGMA synchronous = " + level); err != nil {
			return err
		}
		w.unsynced = unsynced
	}
	err := run(w.start)
	w.inTransaction = err == nil
	return err
}

func (w *writer) store(r row) error {
	if !r.exists() {
		return run(w.remove, r.Key.Partition, r.Key.Sort)
	}
	return run(w.put, r.Key.Partition, r.Key.Sort, r.Version, millis(r.ExpiresAt),
		r.Due.Queue, millis(r.Due.At), int64(r.Key.Shard()), int64(r.checksum), r.Data)
}

func (w *writer) commit(next state) error {
	if err := run(w.setState, next.commits, next.checksums, next.owesRebuild); err != nil {
		return err
	}
	if err := run(w.finish); err != nil {
		return err
	}
	w.inTransaction = false
	return nil
}

// rollback does nothing after a commit.
func (w *writer) rollback() {
	if w.inTransaction {
		_ = run(w.undo) // after some failures SQLite has rolled back already
		w.inTransaction = false
	}
}

// emptyLog moves the log into the file, and cuts it to nothing. It cannot while a backup is reading.
func (w *writer) emptyLog() (emptied bool, err error) {
	var busy bool
	var pages, moved int
	err = w.conn.QueryRowContext(uninterrupted, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, &pages, &moved)
	return err == nil && !busy, err
}

func (w *writer) close() (err error) {
	for _, statement := range []*sql.Stmt{w.item, w.put, w.remove, w.setState, w.start, w.finish, w.undo} {
		if statement != nil {
			err = errors.Join(err, statement.Close())
		}
	}
	return errors.Join(err, w.conn.Close(), w.db.Close())
}
