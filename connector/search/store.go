package search

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"agentcontroller/connector/sqlfile"
	"agentcontroller/shared/protocol"
)

// A message's row id begins with its time. So the index lists matches newest first, and a search for a common word stops early.
const schema = `
CREATE TABLE threads (
	id TEXT PRIMARY KEY, host TEXT NOT NULL, version TEXT NOT NULL DEFAULT '', settled TEXT NOT NULL DEFAULT '', reading INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE messages (
	id INTEGER PRIMARY KEY, thread TEXT NOT NULL, message TEXT NOT NULL, reading INTEGER NOT NULL,
	role TEXT NOT NULL, created_at TEXT NOT NULL, text TEXT NOT NULL, UNIQUE (thread, message)
);
CREATE VIRTUAL TABLE words USING fts5(tokens, content='', contentless_delete=1, tokenize='ascii', prefix='1 2')`

const (
	// listedLetters is the longest prefix in the schema.
	listedLetters = 2
	// idsPerMillisecond leaves room for the copies that forks have, and for a host whose times are coarse.
	idsPerMillisecond = 1 << 20
	// lastMillisecond, in the year 2248, keeps an id within 63 bits.
	lastMillisecond = 1<<43 - 2
)

// store is the index's file.
type store struct{ *sqlfile.File }

func indexPath(dir string) string { return filepath.Join(dir, "search.db") }

func newStore(dir string) store {
	return store{&sqlfile.File{Path: indexPath(dir), Format: 1, Schema: schema, IsCopy: true}}
}

// Forget deletes the index of a state folder.
func Forget(dir string) (err error) {
	for _, suffix := range []string{"-wal", "-shm", ""} {
		if failure := os.Remove(indexPath(dir) + suffix); !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// isDamage counts a plain error too, which is how SQLite reports a table that it cannot find or set up.
func isDamage(err error) bool {
	const primaryCode = 0xff
	failure, is := errors.AsType[*sqlite.Error](err)
	return is && slices.Contains([]int{codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB, codes.SQLITE_ERROR}, failure.Code()&primaryCode)
}

// progress is how far a thread has been read.
type progress struct {
	host string
	// version is that of the thread's record, when it was last read to the end.
	version string
}

func (s store) threads(ctx context.Context) (map[string]progress, error) {
	known := map[string]progress{}
	return known, s.Each(ctx, func(rows *sql.Rows) error {
		var id string
		var p progress
		err := rows.Scan(&id, &p.host, &p.version)
		known[id] = p
		return err
	}, "SELECT id, host, version FROM threads")
}

// reading is one walk back through a thread.
type reading struct {
	threadID, hostName string
	number             int64
	// settled is a message that will not change, and nor will any before it.
	settled string
}

func (s store) begin(ctx context.Context, threadID, hostName string) (reading, error) {
	r := reading{threadID: threadID, hostName: hostName, number: 1}
	return r, s.Each(ctx, func(rows *sql.Rows) error { return rows.Scan(&r.number, &r.settled) },
		"SELECT reading + 1, settled FROM threads WHERE id = ?", threadID)
}

// add stores a part of a reading. Until that is finished, the thread counts as unread.
func (s store) add(ctx context.Context, r reading, messages []protocol.Entry) error {
	return s.Write(ctx, func(tx *sql.Tx) error { return putMessages(ctx, tx, r, messages) })
}

// putMessages stores whole messages, which come newest first. FTS5 is many times faster when its ids rise.
func putMessages(ctx context.Context, tx *sql.Tx, r reading, messages []protocol.Entry) error {
	_, err := tx.ExecContext(ctx, "INSERT INTO threads (id, host, reading) VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET reading = ?3, version = ''",
		r.threadID, r.hostName, r.number)
	if err != nil {
		return err
	}
	var rows []row
	for _, message := range slices.Backward(messages) {
		added, err := putMessage(ctx, tx, r, message)
		if err != nil {
			return err
		}
		rows = append(rows, added...)
	}
	for _, added := range rows {
		if _, err := tx.ExecContext(ctx, "INSERT OR REPLACE INTO words (rowid, tokens) VALUES (?, ?)", added.id, indexed(added.text)); err != nil {
			return err
		}
	}
	return nil
}

// row is a message whose words have yet to be indexed.
type row struct {
	id   int64
	text string
}

// putMessage returns no row for a message that the index has as it is.
func putMessage(ctx context.Context, tx *sql.Tx, r reading, message protocol.Entry) ([]row, error) {
	var stored row
	err := tx.QueryRowContext(ctx, "UPDATE messages SET reading = ? WHERE thread = ? AND message = ? RETURNING id, text", r.number, r.threadID, message.ID).
		Scan(&stored.id, &stored.text)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		at, _ := time.Parse(time.RFC3339, message.CreatedAt) // with none, it is the oldest
		first := min(max(at.UnixMilli(), 0), lastMillisecond) * idsPerMillisecond
		err = tx.QueryRowContext(ctx, `INSERT INTO messages VALUES (
			coalesce((SELECT max(id) + 1 FROM messages WHERE id >= ?1 AND id < ?2), ?1), ?3, ?4, ?5, ?6, ?7, ?8) RETURNING id`,
			first, first+idsPerMillisecond, r.threadID, message.ID, r.number, message.Role, message.CreatedAt, message.Text).Scan(&stored.id)
	case err != nil || stored.text == message.Text:
		return nil, err
	default:
		_, err = tx.ExecContext(ctx, "UPDATE messages SET text = ? WHERE id = ?", message.Text, stored.id)
	}
	return []row{{stored.id, message.Text}}, err
}

// finish stores the last part of a reading. After one of the whole thread, a message that it did not meet is no longer there.
func (s store) finish(ctx context.Context, r reading, last []protocol.Entry, version string, whole bool) error {
	return s.Write(ctx, func(tx *sql.Tx) error {
		if err := putMessages(ctx, tx, r, last); err != nil {
			return err
		}
		if whole && r.number > 1 {
			if err := deleteMessages(ctx, tx, r.threadID, r.number); err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, "UPDATE threads SET version = ?, settled = ? WHERE id = ?", version, r.settled, r.threadID)
		return err
	})
}

// deleteMessages spares those that one reading has met.
func deleteMessages(ctx context.Context, tx *sql.Tx, threadID string, spared int64) error {
	const which = " FROM messages WHERE thread = ?1 AND reading != ?2"
	_, err := tx.ExecContext(ctx, "DELETE FROM words WHERE rowid IN (SELECT id"+which+"); DELETE"+which, threadID, spared)
	return err
}

// drop leaves nothing of these threads in the file or its log. FTS5 keeps deleted words until it is optimised.
func (s store) drop(ctx context.Context, threadIDs []string) error {
	err := s.Write(ctx, func(tx *sql.Tx) error {
		for _, id := range threadIDs {
			if err := deleteMessages(ctx, tx, id, 0); err != nil {
				return err
			}
			if _, err := tx.ExecContext(ctx, "DELETE FROM threads WHERE id = ?", id); err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, "INSERT INTO words (words) VALUES ('optimize')")
		return err
	})
	if err != nil {
		return err
	}
	// Pages that have been freed still hold their text.
	return s.Exec(ctx, "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
}
