package local

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	bolt "go.etcd.io/bbolt"

	"agentcontroller/connector/host"
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/shared/boltfile"
	"agentcontroller/shared/protocol"
)

// format is the newest layout of the store that this release understands.
const format = 1

// keepEndsFor outlasts any absence after which the gateway still waits to hear how a prompt ended.
const keepEndsFor = 30 * 24 * time.Hour

// The store's buckets. Those of one thread are inside a bucket of transcripts that is named by its id.
var (
	metaBucket        = []byte("meta")
	probesBucket      = []byte("probes")
	threadsBucket     = []byte("threads")
	endsBucket        = []byte("ends")
	transcriptsBucket = []byte("transcripts")

	// entriesBucket and outputsBucket are by an entry's place, and placesBucket leads there from the protocol.Key of its id.
	entriesBucket = []byte("entries")
	outputsBucket = []byte("outputs")
	placesBucket  = []byte("places")
	// promptsBucket has the text and pictures of the prompts that the agent has yet to take.
	promptsBucket = []byte("prompts")
)

// store holds the threads. A write is on disk when it returns.
type store struct{ db *bolt.DB }

// contents is what is kept in memory.
type contents struct {
	threads []state
	probes  map[string]*probe
}

// ending is how a prompt ended. It outlasts its thread.
type ending struct {
	Status   string    `json:"status"`
	Code     string    `json:"code,omitempty"`
	Detail   string    `json:"detail,omitempty"`
	Dequeued bool      `json:"dequeued,omitempty"`
	Steered  bool      `json:"steered,omitempty"`
	ReplyID  string    `json:"replyId,omitempty"`
	At       time.Time `json:"at"`
}

// changes is what a thread has yet to store, besides its state. A nil prompt is deleted.
type changes struct {
	entries map[string]*entry
	prompts map[string]*agent.Prompt
	ends    map[string]ending
}

func noChanges() changes {
	return changes{entries: map[string]*entry{}, prompts: map[string]*agent.Prompt{}, ends: map[string]ending{}}
}

func storePath(dir string) string { return filepath.Join(dir, "threads.db") }

func openStore(dir string, now time.Time) (*store, contents, error) {
	db, err := boltfile.Open(storePath(dir))
	if _, damaged := errors.AsType[*boltfile.Damage](err); damaged {
		err = fmt.Errorf("%w. Put back a copy, or move %s aside to start without this machine's threads", err, dir)
	}
	if err != nil {
		return nil, contents{}, err
	}
	found := contents{probes: map[string]*probe{}}
	err = db.Update(func(tx *bolt.Tx) error {
		if err := prepare(tx); err != nil {
			return err
		}
		var old []string
		err := errors.Join(
			each(tx.Bucket(threadsBucket), func(_ string, thread state) { found.threads = append(found.threads, thread) }),
			each(tx.Bucket(probesBucket), func(key string, p probe) { found.probes[key] = &p }),
			each(tx.Bucket(endsBucket), func(messageID string, end ending) {
				if now.Sub(end.At) > keepEndsFor {
					old = append(old, messageID)
				}
			}),
		)
		for _, messageID := range old {
			err = errors.Join(err, tx.Bucket(endsBucket).Delete([]byte(messageID)))
		}
		return err
	})
	if err != nil {
		return nil, contents{}, errors.Join(fmt.Errorf("read %s: %w", storePath(dir), err), db.Close())
	}
	return &store{db}, found, nil
}

func prepare(tx *bolt.Tx) error {
	for _, name := range [][]byte{metaBucket, probesBucket, threadsBucket, endsBucket, transcriptsBucket} {
		if _, err := tx.CreateBucketIfNotExists(name); err != nil {
			return err
		}
	}
	stored, _, err := get[int](tx.Bucket(metaBucket), []byte("format"))
	if err != nil {
		return err
	}
	if stored > format {
		return fmt.Errorf("it has format %d, and this release reads up to format %d: run a newer agentctl", stored, format)
	}
	return put(tx.Bucket(metaBucket), []byte("format"), format)
}

func (s *store) close() { _ = s.db.Close() } // every write is on disk already

func each[T any](bucket *bolt.Bucket, use func(key string, value T)) error {
	return bucket.ForEach(func(key, data []byte) error {
		var value T
		err := json.Unmarshal(data, &value)
		use(string(key), value)
		return err
	})
}

func get[T any](bucket *bolt.Bucket, key []byte) (value T, found bool, err error) {
	data := bucket.Get(key)
	if data == nil {
		return value, false, nil
	}
	err = json.Unmarshal(data, &value)
	return value, true, err
}

func put(bucket *bolt.Bucket, key []byte, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return bucket.Put(key, data)
}

func (s *store) saveProbe(key string, p probe) error {
	return s.db.Update(func(tx *bolt.Tx) error { return put(tx.Bucket(probesBucket), []byte(key), p) })
}

// save stores a thread and its changes in one write.
func (s *store) save(thread state, changed changes) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		own, err := tx.Bucket(transcriptsBucket).CreateBucketIfNotExists([]byte(thread.ID))
		if err != nil {
			return err
		}
		for _, name := range [][]byte{entriesBucket, outputsBucket, placesBucket, promptsBucket} {
			if _, err := own.CreateBucketIfNotExists(name); err != nil {
				return err
			}
		}
		for _, e := range changed.entries {
			err = errors.Join(err, putEntry(own, e))
		}
		for id, prompt := range changed.prompts {
			if prompt == nil {
				err = errors.Join(err, own.Bucket(promptsBucket).Delete([]byte(id)))
			} else {
				err = errors.Join(err, put(own.Bucket(promptsBucket), []byte(id), prompt))
			}
		}
		for id, end := range changed.ends {
			err = errors.Join(err, put(tx.Bucket(endsBucket), []byte(id), end))
		}
		return errors.Join(err, put(tx.Bucket(threadsBucket), []byte(thread.ID), thread))
	})
}

func putEntry(own *bolt.Bucket, e *entry) error {
	place := binary.BigEndian.AppendUint64(nil, e.Place)
	stored := storedEntry{Entry: e.Entry, Place: e.Place, StartedAt: e.StartedAt, Background: e.Background}
	stored.Text = e.text.String()
	output := e.wholeOutput()
	stored.StepResult = host.WithOutput(stored.StepResult, output)
	return errors.Join(
		put(own.Bucket(entriesBucket), place, stored),
		own.Bucket(placesBucket).Put([]byte(protocol.Key(e.ID)), place),
		own.Bucket(outputsBucket).Put(place, []byte(output)),
	)
}

func (s *store) delete(threadID string) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		return errors.Join(tx.Bucket(threadsBucket).Delete([]byte(threadID)), tx.Bucket(transcriptsBucket).DeleteBucket([]byte(threadID)))
	})
}

// replace stores a thread without its transcript.
func (s *store) replace(thread state) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		if err := tx.Bucket(transcriptsBucket).DeleteBucket([]byte(thread.ID)); err != nil {
			return err
		}
		if _, err := tx.Bucket(transcriptsBucket).CreateBucket([]byte(thread.ID)); err != nil {
			return err
		}
		return put(tx.Bucket(threadsBucket), []byte(thread.ID), thread)
	})
}

// view reads one thread's buckets, and does nothing if it has none.
func (s *store) view(threadID string, read func(own *bolt.Bucket) error) error {
	return s.db.View(func(tx *bolt.Tx) error {
		if own := tx.Bucket(transcriptsBucket).Bucket([]byte(threadID)); own != nil && own.Bucket(entriesBucket) != nil {
			return read(own)
		}
		return nil
	})
}

// entry returns nil for one that is not stored.
func (s *store) entry(threadID, id string) (found *entry, err error) {
	err = s.view(threadID, func(own *bolt.Bucket) error {
		place := own.Bucket(placesBucket).Get([]byte(protocol.Key(id)))
		if place == nil {
			return nil
		}
		stored, _, err := get[storedEntry](own.Bucket(entriesBucket), place)
		found = &entry{storedEntry: stored}
		found.text.WriteString(stored.Text)
		found.output.Write(own.Bucket(outputsBucket).Get(place))
		return err
	})
	return found, err
}

// entriesBefore calls more with the entries from the one whose id has this protocol.Key, or from the last, backwards until it returns false.
func (s *store) entriesBefore(threadID, key string, more func(protocol.Entry) bool) error {
	return s.view(threadID, func(own *bolt.Bucket) error {
		cursor := own.Bucket(entriesBucket).Cursor()
		_, data := cursor.Last()
		if key != "" {
			place := own.Bucket(placesBucket).Get([]byte(key))
			if place == nil {
				return host.ErrBadCursor
			}
			_, data = cursor.Seek(place)
		}
		for ; data != nil; _, data = cursor.Prev() {
			var e protocol.Entry
			if err := json.Unmarshal(data, &e); err != nil || !more(e) {
				return err
			}
		}
		return nil
	})
}

func (s *store) prompt(threadID, messageID string) (prompt agent.Prompt, err error) {
	found := false
	err = s.view(threadID, func(own *bolt.Bucket) (err error) {
		prompt, found, err = get[agent.Prompt](own.Bucket(promptsBucket), []byte(messageID))
		return err
	})
	if err == nil && !found {
		err = errors.New("the prompt is not in the store")
	}
	return prompt, err
}

func (s *store) ending(messageID string) (end ending, found bool, err error) {
	err = s.db.View(func(tx *bolt.Tx) (err error) {
		end, found, err = get[ending](tx.Bucket(endsBucket), []byte(messageID))
		return err
	})
	return end, found, err
}
