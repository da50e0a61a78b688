// Package journal is the connector's memory of what it has started and how it
// ended. A write is on disk before the step that it announces.
package journal

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"agentcontroller/connector/host"
	"agentcontroller/shared/boltfile"
	"agentcontroller/shared/protocol"
)

// keepFor outlasts the longest deadline, after which a stray repeat cannot start anyway.
const keepFor = 48 * time.Hour

// maxHeld bounds the entries that wait in memory for room on the disk.
const maxHeld = 10_000

// ErrInUse means that a connector is running on this journal.
var ErrInUse = errors.New("another agentctl is using this state folder")

var (
	entriesBucket = []byte("entries")
	metaBucket    = []byte("meta")
)

// Entry is what is known about one request.
type Entry struct {
	RequestID string `json:"requestId"`
	ThreadID  string `json:"threadId"`
	TraceID   string `json:"traceId,omitempty"`
	// Host is the one that it was begun on. It is absent for T3.
	Host string `json:"host,omitempty"`
	// Begun is stored before the host is asked. Without it, the host certainly has nothing.
	Begun bool `json:"begun,omitempty"`
	// Withdrawn is why it must not start. A stop may set it before the prompt itself has arrived.
	Withdrawn string `json:"withdrawn,omitempty"`
	host.Notes
	Outcome *protocol.Outcome `json:"outcome,omitempty"`
	// ToolReply is how a tool's write ended.
	ToolReply json.RawMessage `json:"toolReply,omitempty"`
	// StoredAt is when the gateway acknowledged the final outcome, or when a tool's write began.
	StoredAt time.Time `json:"storedAt,omitzero"`
	// IdleSince is when pruning first found that it was never begun, as when a withdrawn prompt never arrives.
	IdleSince time.Time `json:"idleSince,omitzero"`
}

// Journal is open in one process at a time.
type Journal struct {
	db *bolt.DB
	// ID changes whenever the entries are lost, which tells the gateway not to expect them.
	ID string

	// writing keeps changes in order, and guards failed, which is true when the last write did.
	writing sync.Mutex
	failed  bool
	// held has the entries that the disk did not take. It changes under both locks, so that no read waits for a write.
	mu   sync.Mutex
	held map[string][]byte
}

// Open opens or creates the file. It starts afresh when it was another connector's.
func Open(path, connectorID string) (*Journal, error) {
	db, err := boltfile.Open(path)
	_, damaged := errors.AsType[*boltfile.Damage](err)
	switch {
	case errors.Is(err, boltfile.ErrInUse):
		return nil, ErrInUse
	case damaged:
		return nil, fmt.Errorf("%w. Delete it to start a new journal. Commands that it had begun may then end as unknown", err)
	case err != nil:
		return nil, err
	}
	j := &Journal{db: db, held: map[string][]byte{}}
	err = db.Update(func(tx *bolt.Tx) error {
		meta, err := tx.CreateBucketIfNotExists(metaBucket)
		if err != nil {
			return err
		}
		j.ID = string(meta.Get([]byte("id")))
		if string(meta.Get([]byte("connectorId"))) == connectorID {
			return nil
		}
		j.ID = rand.Text()
		_ = tx.DeleteBucket(entriesBucket) // a new file has none
		_, err = tx.CreateBucket(entriesBucket)
		return errors.Join(err, meta.Put([]byte("id"), []byte(j.ID)), meta.Put([]byte("connectorId"), []byte(connectorID)))
	})
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return j, nil
}

// InUse reports whether a connector has the file open.
func InUse(path string) bool {
	db, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: time.Millisecond, ReadOnly: true})
	if err == nil {
		_ = db.Close() // nothing was written
	}
	return errors.Is(err, bolterrors.ErrTimeout)
}

// Close releases the file.
func (j *Journal) Close() error { return j.db.Close() }

// Get returns a blank entry for a request that is new.
func (j *Journal) Get(requestID string) (Entry, error) {
	entry := Entry{RequestID: requestID}
	j.mu.Lock()
	data := j.held[requestID]
	j.mu.Unlock()
	err := j.db.View(func(tx *bolt.Tx) error {
		if data == nil {
			data = tx.Bucket(entriesBucket).Get([]byte(requestID))
		}
		if data == nil {
			return nil
		}
		return json.Unmarshal(data, &entry)
	})
	return entry, err
}

// Prune forgets what the gateway stored long ago, and returns what has been begun or answered, and that it has yet to store.
func (j *Journal) Prune(now time.Time) (open []Entry, err error) {
	j.writing.Lock()
	defer j.writing.Unlock()
	err = j.db.Update(func(tx *bolt.Tx) error {
		var old []string
		var idle []Entry
		entries := tx.Bucket(entriesBucket)
		err := entries.ForEach(func(_, data []byte) error {
			var entry Entry
			switch err := json.Unmarshal(data, &entry); {
			case err != nil:
				return err
			case entry.StoredAt.IsZero() && (entry.Begun || entry.Outcome != nil):
				open = append(open, entry)
			case !entry.StoredAt.IsZero() && now.Sub(entry.StoredAt) > keepFor:
				old = append(old, entry.RequestID)
			case entry.Begun || entry.Outcome != nil:
			case entry.IdleSince.IsZero():
				idle = append(idle, entry)
			case now.Sub(entry.IdleSince) > keepFor:
				old = append(old, entry.RequestID)
			}
			return nil
		})
		for _, entry := range idle {
			entry.IdleSince = now
			data, encodeErr := json.Marshal(entry)
			err = errors.Join(err, encodeErr, entries.Put([]byte(entry.RequestID), data))
		}
		for _, id := range old {
			err = errors.Join(err, entries.Delete([]byte(id)))
		}
		return err
	})
	return open, err
}
