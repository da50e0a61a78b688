package sqltable

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"time"

	"agentcontroller/shared/platform/table"
)

const (
	// layoutVersion is the file's user_version.
	layoutVersion = 2
	pageBytes     = 4096
	// afterAnyText sorts after all UTF-8.
	afterAnyText = "\xff"
)

// Times are Unix milliseconds, zero for none.
const schema = `
CREATE TABLE items (
	partition_key TEXT NOT NULL,
	sort_key      TEXT NOT NULL,
	version       TEXT NOT NULL,
	expires_at    INTEGER NOT NULL,
	due_queue     TEXT NOT NULL,
	due_at        INTEGER NOT NULL,
	due_shard     INTEGER NOT NULL,
	checksum      INTEGER NOT NULL,
	data          BLOB
);
CREATE UNIQUE INDEX by_key ON items (partition_key, sort_key);
CREATE INDEX by_due ON items (due_shard, due_at) WHERE due_queue != '';
CREATE INDEX by_expiry ON items (expires_at) WHERE expires_at != 0;
CREATE TABLE state (commits INTEGER NOT NULL, checksums INTEGER NOT NULL, owes_rebuild INTEGER NOT NULL);
INSERT INTO state VALUES (0, 0, 0);`

const (
	selectItems = `SELECT partition_key, sort_key, version, expires_at, due_queue, due_at, checksum, data FROM items `
	selectItem  = selectItems + `WHERE partition_key = ? AND sort_key = ?`
	selectState = `SELECT commits, checksums, owes_rebuild FROM state`
)

// state is stored with each group of commits.
type state struct {
	commits int64
	// checksums is the sum over all rows, which shows a row that is lost or out of date.
	checksums   int64
	owesRebuild bool
}

// row is an item as it is stored. With no version, there is none under its key.
type row struct {
	table.Item
	checksum uint32
}

func absent(key table.Key) row { return row{Item: table.Item{Key: key}} }

func newRow(item table.Item) row {
	item.ExpiresAt = fromMillis(millis(item.ExpiresAt))
	item.Due.At = fromMillis(millis(item.Due.At))
	return row{Item: item, checksum: checksumOf(item)}
}

func (r row) exists() bool { return r.Version != "" }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksumOf(item table.Item) uint32 {
	head := make([]byte, 0, 256)
	for _, text := range []string{item.Key.Partition, item.Key.Sort, item.Version, item.Due.Queue} {
		head = binary.AppendUvarint(head, uint64(len(text)))
		head = append(head, text...)
	}
	head = binary.AppendVarint(head, millis(item.ExpiresAt))
	head = binary.AppendVarint(head, millis(item.Due.At))
	return crc32.Update(crc32.Checksum(head, castagnoli), castagnoli, item.Data)
}

type scanner interface{ Scan(into ...any) error }

// scanRow reads the columns of selectItems, and checks them.
func scanRow(from scanner) (row, error) {
	var r row
	var expiresAt, dueAt, checksum int64
	if err := from.Scan(&r.Key.Partition, &r.Key.Sort, &r.Version, &expiresAt, &r.Due.Queue, &dueAt, &checksum, &r.Data); err != nil {
		return row{}, err
	}
	r.ExpiresAt = fromMillis(expiresAt)
	r.Due.At = fromMillis(dueAt)
	r.checksum = checksumOf(r.Item)
	if int64(r.checksum) != checksum {
		return row{}, fmt.Errorf("%w: a record of %q", errChecksum, r.Key.Partition)
	}
	return r, nil
}

func scanState(from scanner) (s state, err error) {
	err = from.Scan(&s.commits, &s.checksums, &s.owesRebuild)
	return s, err
}

func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func fromMillis(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}
