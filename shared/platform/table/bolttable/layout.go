package bolttable

import (
	"bytes"
	"encoding/binary"
	"errors"
	"time"

	bolt "go.etcd.io/bbolt"

	"agentcontroller/shared/platform/table"
)

// The file's layout. Times are big-endian Unix milliseconds, zero for none.
//
//	items   key                  → version, expiry, due time, queue length, queue, data
//	due     shard, due time, key → queue
//	expiry  expiry, key          → nothing
//
// A key is its partition, a 0xFF byte (which UTF-8 never holds) and its sort key.
// The sequence of items is the last lap of the log that the file holds.
var (
	itemsBucket  = []byte("items")
	dueBucket    = []byte("due")
	expiryBucket = []byte("expiry")
)

const (
	versionBytes = 16
	timeBytes    = 8
	keySeparator = "\xff"
	afterAnyText = "\xff"
	// entryFramingBytes is enough for the separator and two lengths.
	entryFramingBytes = 6
)

func encodeKey(key table.Key) []byte { return []byte(key.Partition + keySeparator + key.Sort) }

func decodeKey(raw []byte) table.Key {
	partition, sort, _ := bytes.Cut(raw, []byte(keySeparator))
	return table.Key{Partition: string(partition), Sort: string(sort)}
}

func appendTime(out []byte, t time.Time) []byte {
	if t.IsZero() {
		return binary.BigEndian.AppendUint64(out, 0)
	}
	return binary.BigEndian.AppendUint64(out, uint64(t.UnixMilli()))
}

func decodeTime(raw []byte) time.Time {
	if ms := int64(binary.BigEndian.Uint64(raw)); ms != 0 {
		return time.UnixMilli(ms).UTC()
	}
	return time.Time{}
}

func dueKey(shard int, at time.Time, key []byte) []byte {
	return append(appendTime([]byte{byte(shard)}, at), key...)
}

func expiryKey(at time.Time, key []byte) []byte { return append(appendTime(nil, at), key...) }

func encodeItem(item table.Item) []byte {
	value := make([]byte, 0, versionBytes+2*timeBytes+1+len(item.Due.Queue)+len(item.Data))
	value = appendTime(appendTime(append(value, item.Version...), item.ExpiresAt), item.Due.At)
	return append(append(append(value, byte(len(item.Due.Queue))), item.Due.Queue...), item.Data...)
}

func versionOf(value []byte) []byte { return value[:min(len(value), versionBytes)] }

// peekItem shares the value's bytes. No value is the zero Item.
func peekItem(key table.Key, value []byte) table.Item {
	if len(value) == 0 {
		return table.Item{}
	}
	item := table.Item{Key: key, Version: string(versionOf(value))}
	value = value[versionBytes:]
	item.ExpiresAt = decodeTime(value)
	item.Due.At = decodeTime(value[timeBytes:])
	value = value[2*timeBytes:]
	queueEnd := 1 + int(value[0])
	item.Due.Queue = string(value[1:queueEnd])
	item.Data = value[queueEnd:]
	return item
}

func decodeItem(key table.Key, value []byte) table.Item {
	item := peekItem(key, value)
	item.Data = bytes.Clone(item.Data)
	return item
}

type buckets struct{ items, due, expiry *bolt.Bucket }

func bucketsOf(tx *bolt.Tx) buckets {
	return buckets{tx.Bucket(itemsBucket), tx.Bucket(dueBucket), tx.Bucket(expiryBucket)}
}

// replace stores or removes an item, with its places in the two indexes.
func (b buckets) replace(e entry) (err error) {
	key := encodeKey(e.key)
	before := peekItem(e.key, b.items.Get(key))
	after := peekItem(e.key, e.value)
	if before.Due.Queue != "" {
		err = b.due.Delete(dueKey(e.key.Shard(), before.Due.At, key))
	}
	if !before.ExpiresAt.IsZero() {
		err = errors.Join(err, b.expiry.Delete(expiryKey(before.ExpiresAt, key)))
	}
	if after.Due.Queue != "" {
		err = errors.Join(err, b.due.Put(dueKey(e.key.Shard(), after.Due.At, key), []byte(after.Due.Queue)))
	}
	if !after.ExpiresAt.IsZero() {
		err = errors.Join(err, b.expiry.Put(expiryKey(after.ExpiresAt, key), []byte{}))
	}
	if after.Version != "" {
		err = errors.Join(err, b.items.Put(key, e.value))
	} else if before.Version != "" {
		err = errors.Join(err, b.items.Delete(key))
	}
	return err
}
