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
var (
	itemsBucket  = []byte("items")
	dueBucket    = []byte("due")
	expiryBucket = []byte("expiry")
)

const (
	versionBytes = 16
	timeBytes    = 8
	keySeparator = "\xff"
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

func decodeItem(key table.Key, raw []byte) table.Item {
	item := table.Item{Key: key, Version: string(raw[:versionBytes])}
	raw = raw[versionBytes:]
	item.ExpiresAt, item.Due.At = decodeTime(raw), decodeTime(raw[timeBytes:])
	raw = raw[2*timeBytes:]
	queueEnd := 1 + int(raw[0])
	item.Due.Queue, item.Data = string(raw[1:queueEnd]), bytes.Clone(raw[queueEnd:])
	return item
}

// load returns the zero Item when there is none.
func load(tx *bolt.Tx, key table.Key) table.Item {
	raw := tx.Bucket(itemsBucket).Get(encodeKey(key))
	if raw == nil {
		return table.Item{}
	}
	return decodeItem(key, raw)
}

func store(tx *bolt.Tx, item table.Item) error {
	key := encodeKey(item.Key)
	value := appendTime(appendTime([]byte(item.Version), item.ExpiresAt), item.Due.At)
	value = append(append(append(value, byte(len(item.Due.Queue))), item.Due.Queue...), item.Data...)
	err := tx.Bucket(itemsBucket).Put(key, value)
	if item.Due.Queue != "" {
		err = errors.Join(err, tx.Bucket(dueBucket).Put(dueKey(item.Key.Shard(), item.Due.At, key), []byte(item.Due.Queue)))
	}
	if !item.ExpiresAt.IsZero() {
		err = errors.Join(err, tx.Bucket(expiryBucket).Put(expiryKey(item.ExpiresAt, key), []byte{}))
	}
	return err
}

func remove(tx *bolt.Tx, item table.Item) error {
	if item.Version == "" {
		return nil
	}
	key := encodeKey(item.Key)
	err := tx.Bucket(itemsBucket).Delete(key)
	if item.Due.Queue != "" {
		err = errors.Join(err, tx.Bucket(dueBucket).Delete(dueKey(item.Key.Shard(), item.Due.At, key)))
	}
	if !item.ExpiresAt.IsZero() {
		err = errors.Join(err, tx.Bucket(expiryBucket).Delete(expiryKey(item.ExpiresAt, key)))
	}
	return err
}
