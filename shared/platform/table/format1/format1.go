// Package format1 migrates the first release's embedded table, a bbolt file with a log beside it, to SQLite.
// Nothing else can read that format.
package format1

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	bolt "go.etcd.io/bbolt"

	"agentcontroller/shared/boltfile"
	"agentcontroller/shared/platform/disk"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/platform/table/sqltable"
)

// The bucket maps a key to a version, an expiry, a due time, a queue after its length, and the data.
// A key is its partition, 0xFF and its sort key. Times are big-endian Unix milliseconds, zero for none.
// The bucket's sequence is the last lap of the log that the file holds.
var itemsBucket = []byte("items")

const (
	versionBytes = 16
	timeBytes    = 8
	fixedBytes   = versionBytes + 2*timeBytes + 1

	// A bbolt file has its magic number after the first page's header.
	magicOffset = 16
	magic       = 0xED0CDAED
)

var formatKey = table.Key{Partition: "format", Sort: "self"}

// Migrate replaces a table of format 1 at path with one of format 2, and leaves any other alone.
// The old files are only read until the new store is verified, so a crash at any point loses nothing.
// The new store takes the old one's name, which the first release then refuses to open.
func Migrate(path string) (migrated bool, err error) {
	old, err := isFormat1(path)
	if err != nil || !old {
		return false, err
	}
	err = sqltable.Build(path, func(add func(table.Item) error) error { return read(path, add) })
	if disk.Full(err) {
		return false, fmt.Errorf("%w. The move to format 2 needs about as much free room as %s takes, and has changed nothing", err, path)
	}
	return err == nil, err
}

// RemoveLog removes what is left of format 1, once the store at path has opened as format 2.
func RemoveLog(path string) error {
	for lap := range uint64(2) {
		if err := os.Remove(logFile(path, lap)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func isFormat1(path string) (bool, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer file.Close()
	var number [4]byte
	_, err = file.ReadAt(number[:], magicOffset)
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	return binary.NativeEndian.Uint32(number[:]) == magic, err
}

func read(path string, add func(table.Item) error) error {
	err := boltfile.Read(path, func(tx *bolt.Tx) error {
		items := tx.Bucket(itemsBucket)
		if items == nil {
			return nil // its first start was cut off
		}
		newer, err := readLog(path, items.Sequence())
		if err != nil {
			return err
		}
		take := func(key, value []byte) error {
			item, whole := decode(key, value)
			if !whole {
				return &boltfile.Damage{Path: path, Cause: fmt.Errorf("a record of %q is garbled", item.Key.Partition)}
			}
			return add(item)
		}
		if err := items.ForEach(func(key, value []byte) error {
			if _, replaced := newer[string(key)]; replaced {
				return nil
			}
			return take(key, value)
		}); err != nil {
			return err
		}
		for key, value := range newer {
			if len(value) == 0 {
				continue // it was deleted
			}
			if err := take([]byte(key), value); err != nil {
				return err
			}
		}
		return nil
	})
	if damage, found := errors.AsType[*boltfile.Damage](err); found {
		return &disk.Damage{Path: path, Cause: damage.Cause, Advice: disk.RestoreAdvice}
	}
	return err
}

func decode(key, value []byte) (item table.Item, whole bool) {
	partition, sort, _ := bytes.Cut(key, []byte{0xff})
	item.Key = table.Key{Partition: string(partition), Sort: string(sort)}
	if len(value) < fixedBytes {
		return item, false
	}
	queueEnd := fixedBytes + int(value[fixedBytes-1])
	if len(value) < queueEnd {
		return item, false
	}
	item.Version = string(value[:versionBytes])
	item.ExpiresAt = decodeTime(value[versionBytes:])
	item.Due = table.Due{At: decodeTime(value[versionBytes+timeBytes:]), Queue: string(value[fixedBytes:queueEnd])}
	item.Data = value[queueEnd:]
	if item.Key == formatKey && string(item.Data) == `{"version":1}` {
		item.Data = []byte(`{"version":2}`)
	}
	return item, item.Key.Validate() == nil && json.Valid(item.Data)
}

func decodeTime(raw []byte) time.Time {
	if ms := int64(binary.BigEndian.Uint64(raw)); ms != 0 {
		return time.UnixMilli(ms).UTC()
	}
	return time.Time{}
}
