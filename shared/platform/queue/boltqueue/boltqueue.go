// Package boltqueue is the embedded side of the queue.
package boltqueue

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"strconv"
	"time"

	"github.com/jonboulle/clockwork"
	bolt "go.etcd.io/bbolt"

	"agentcontroller/shared/platform/boltdb"
	"agentcontroller/shared/platform/queue"
)

// Each entry is (visible from, id) → (receive count, body).
var (
	liveBucket = []byte("live")
	deadBucket = []byte("dead")
)

const (
	longPoll = 20 * time.Second
	// maxDead bounds the dead letters that are kept, as SQS's retention does.
	maxDead = 1000
)

// Queue is one queue and its dead letters, in one file.
type Queue struct {
	db    *boltdb.DB
	clock clockwork.Clock
	sent  chan struct{}
}

var _ queue.Queue = (*Queue)(nil)

// Open opens or creates the file at path.
func Open(path string, clock clockwork.Clock) (*Queue, error) {
	db, err := boltdb.Open(path, liveBucket, deadBucket)
	if err != nil {
		return nil, err
	}
	return &Queue{db: db, clock: clock, sent: make(chan struct{}, 1)}, nil
}

// Close releases the file.
func (q *Queue) Close() error { return q.db.Close() }

// Send implements queue.Queue.
func (q *Queue) Send(ctx context.Context, body string, delay time.Duration) error {
	if err := errors.Join(ctx.Err(), queue.Validate(body, delay)); err != nil {
		return err
	}
	err := q.db.Update(func(tx *bolt.Tx) error {
		live := tx.Bucket(liveBucket)
		id, err := live.NextSequence()
		if err != nil {
			return err
		}
		return live.Put(entryKey(q.clock.Now().Add(delay), id), append([]byte{0}, body...))
	})
	select {
	case q.sent <- struct{}{}:
	default:
	}
	return err
}

// Receive implements queue.Queue.
func (q *Queue) Receive(ctx context.Context) ([]queue.Message, error) {
	wait := longPoll
	if err := q.db.View(func(tx *bolt.Tx) error {
		if key, _ := tx.Bucket(liveBucket).Cursor().First(); key != nil {
			wait = min(wait, q.clock.Until(visibleFrom(key)))
		}
		return nil
	}); err != nil {
		return nil, err
	}
	if wait <= 0 {
		return q.take()
	}
	timer := q.clock.NewTimer(wait)
	defer timer.Stop()
	select {
	case <-timer.Chan():
	case <-q.sent:
	case <-ctx.Done():
	}
	return nil, ctx.Err()
}

func (q *Queue) take() (messages []queue.Message, err error) {
	err = q.db.Update(func(tx *bolt.Tx) error {
		live, now := tx.Bucket(liveBucket), q.clock.Now()
		for len(messages) < queue.MaxBatch {
			key, value := live.Cursor().First()
			if key == nil || visibleFrom(key).After(now) {
				break
			}
			id, value := binary.BigEndian.Uint64(key[8:]), bytes.Clone(value)
			if err := live.Delete(key); err != nil {
				return err
			}
			if value[0] == queue.MaxReceives {
				if err := bury(tx.Bucket(deadBucket), value[1:]); err != nil {
					return err
				}
				continue
			}
			value[0]++
			hidden := entryKey(now.Add(queue.Visibility), id)
			if err := live.Put(hidden, value); err != nil {
				return err
			}
			messages = append(messages, queue.Message{
				ID: strconv.FormatUint(id, 10), Body: string(value[1:]), Receipt: hex.EncodeToString(hidden),
			})
		}
		return nil
	})
	return messages, err
}

func bury(dead *bolt.Bucket, body []byte) error {
	n, err := dead.NextSequence()
	if err != nil {
		return err
	}
	return dead.Put(binary.BigEndian.AppendUint64(nil, n%maxDead), body)
}

// Delete implements queue.Queue.
func (q *Queue) Delete(_ context.Context, receipts ...string) error {
	keys := make([][]byte, len(receipts))
	for i, receipt := range receipts {
		var err error
		if keys[i], err = hex.DecodeString(receipt); err != nil {
			return err
		}
	}
	return q.db.Update(func(tx *bolt.Tx) (err error) {
		for _, key := range keys {
			err = errors.Join(err, tx.Bucket(liveBucket).Delete(key))
		}
		return err
	})
}

// DeadLetters returns the bodies that failed too often.
func (q *Queue) DeadLetters() (bodies []string, err error) {
	err = q.db.View(func(tx *bolt.Tx) error {
		return tx.Bucket(deadBucket).ForEach(func(_, body []byte) error {
			bodies = append(bodies, string(body))
			return nil
		})
	})
	return bodies, err
}

func entryKey(visible time.Time, id uint64) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(visible.UnixMilli())), id)
}

func visibleFrom(key []byte) time.Time { return time.UnixMilli(int64(binary.BigEndian.Uint64(key))) }
