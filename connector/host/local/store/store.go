// Package store keeps the local host's threads, their transcripts and their waiting prompts in one file.
package store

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
	// commandsKey is beside those buckets.
	commandsKey = []byte("commands")
)

// Store holds threads whose state is a T. A write is on disk when it returns.
type Store[T any] struct{ db *bolt.DB }

// Ending is how a prompt ended. It outlasts its thread.
type Ending struct {
	Status   string    `json:"status"`
	Code     string    `json:"code,omitempty"`
	Detail   string    `json:"detail,omitempty"`
	Dequeued bool      `json:"dequeued,omitempty"`
	Untaken  bool      `json:"untaken,omitempty"`
	Steered  bool      `json:"steered,omitempty"`
	ReplyID  string    `json:"replyId,omitempty"`
	At       time.Time `json:"at"`
}

// Changes is what a thread has yet to store, besides its state. A nil prompt is deleted.
type Changes struct {
	Entries map[string]*Entry
	Prompts map[string]*agent.Prompt
	Ends    map[string]Ending
	// Commands, unless nil, replaces the slash commands of the thread's agent.
	Commands []protocol.Completion
}

// NoChanges is ready to be added to.
func NoChanges() Changes {
	return Changes{Entries: map[string]*Entry{}, Prompts: map[string]*agent.Prompt{}, Ends: map[string]Ending{}}
}

// Path is the file in a folder.
func Path(dir string) string { return filepath.Join(dir, "threads.db") }

// Open also returns the state of every thread.
func Open[T any](dir string, now time.Time) (_ *Store[T], threads []T, _ error) {
	db, err := boltfile.Open(Path(dir))
	if _, damaged := errors.AsType[*boltfile.Damage](err); damaged {
		err = fmt.Errorf("%w. Put back a copy, or move %s aside to start without this machine's threads", err, dir)
	}
	if err != nil {
		return nil, nil, err
	}
	err = db.Update(func(tx *bolt.Tx) error {
		if err := prepare(tx); err != nil {
			return err
		}
		var old []string
		err := errors.Join(
			each(tx.Bucket(threadsBucket), func(_ string, thread T) { threads = append(threads, thread) }),
			each(tx.Bucket(endsBucket), func(messageID string, end Ending) {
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
		return nil, nil, errors.Join(fmt.Errorf("read %s: %w", Path(dir), err), db.Close())
	}
	return &Store[T]{db}, threads, nil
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

// Close releases the file.
func (s *Store[T]) Close() { _ = s.db.Close() } // every write is on disk already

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

// Probes returns what SaveProbe has stored.
func (s *Store[T]) Probes() (probes map[string]json.RawMessage, err error) {
	probes = map[string]json.RawMessage{}
	return probes, s.db.View(func(tx *bolt.Tx) error {
		return each(tx.Bucket(probesBucket), func(key string, probe json.RawMessage) { probes[key] = probe })
	})
}

// SaveProbe stores what an agent has said about itself.
func (s *Store[T]) SaveProbe(key string, p any) error {
	return s.db.Update(func(tx *bolt.Tx) error { return put(tx.Bucket(probesBucket), []byte(key), p) })
}

// Save stores a thread and its changes in one write.
func (s *Store[T]) Save(threadID string, thread T, changed Changes) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		own, err := tx.Bucket(transcriptsBucket).CreateBucketIfNotExists([]byte(threadID))
		if err != nil {
			return err
		}
		for _, name := range [][]byte{entriesBucket, outputsBucket, placesBucket, promptsBucket} {
			if _, err := own.CreateBucketIfNotExists(name); err != nil {
				return err
			}
		}
		for _, e := range changed.Entries {
			err = errors.Join(err, putEntry(own, e))
		}
		for id, prompt := range changed.Prompts {
			if prompt == nil {
				err = errors.Join(err, own.Bucket(promptsBucket).Delete([]byte(id)))
			} else {
				err = errors.Join(err, put(own.Bucket(promptsBucket), []byte(id), prompt))
			}
		}
		if changed.Commands != nil {
			err = errors.Join(err, put(own, commandsKey, changed.Commands))
		}
		for id, end := range changed.Ends {
			err = errors.Join(err, put(tx.Bucket(endsBucket), []byte(id), end))
		}
		return errors.Join(err, put(tx.Bucket(threadsBucket), []byte(threadID), thread))
	})
}

func putEntry(own *bolt.Bucket, e *Entry) error {
	place := binary.BigEndian.AppendUint64(nil, e.Place)
	stored := storedEntry{Entry: e.Entry, Place: e.Place, StartedAt: e.StartedAt, Background: e.Background}
	stored.Text = e.text.String()
	output := e.WholeOutput()
	stored.StepResult = host.WithOutput(stored.StepResult, output)
	return errors.Join(
		put(own.Bucket(entriesBucket), place, stored),
		own.Bucket(placesBucket).Put([]byte(protocol.Key(e.ID)), place),
		own.Bucket(outputsBucket).Put(place, []byte(output)),
	)
}

// Delete removes a thread and its transcript.
func (s *Store[T]) Delete(threadID string) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		return errors.Join(tx.Bucket(threadsBucket).Delete([]byte(threadID)), tx.Bucket(transcriptsBucket).DeleteBucket([]byte(threadID)))
	})
}

// Replace stores a thread without its transcript.
func (s *Store[T]) Replace(threadID string, thread T) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		if err := tx.Bucket(transcriptsBucket).DeleteBucket([]byte(threadID)); err != nil {
			return err
		}
		if _, err := tx.Bucket(transcriptsBucket).CreateBucket([]byte(threadID)); err != nil {
			return err
		}
		return put(tx.Bucket(threadsBucket), []byte(threadID), thread)
	})
}

// view reads one thread's buckets, and does nothing if it has none.
func (s *Store[T]) view(threadID string, read func(own *bolt.Bucket) error) error {
	return s.db.View(func(tx *bolt.Tx) error {
		if own := tx.Bucket(transcriptsBucket).Bucket([]byte(threadID)); own != nil && own.Bucket(entriesBucket) != nil {
			return read(own)
		}
		return nil
	})
}

// Entry returns nil for one that is not stored.
func (s *Store[T]) Entry(threadID, id string) (found *Entry, err error) {
	err = s.view(threadID, func(own *bolt.Bucket) error {
		place := own.Bucket(placesBucket).Get([]byte(protocol.Key(id)))
		if place == nil {
			return nil
		}
		stored, _, err := get[storedEntry](own.Bucket(entriesBucket), place)
		found = &Entry{storedEntry: stored}
		found.text.WriteString(stored.Text)
		found.output.Write(own.Bucket(outputsBucket).Get(place))
		return err
	})
	return found, err
}

// EntriesBefore calls more with the entries from the one whose id has this protocol.Key, or from the last, backwards until it returns false.
func (s *Store[T]) EntriesBefore(threadID, key string, more func(protocol.Entry) bool) error {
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

// Prompt returns one that its agent has yet to take.
func (s *Store[T]) Prompt(threadID, messageID string) (prompt agent.Prompt, err error) {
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

// Ending says how a prompt ended, if it has.
func (s *Store[T]) Ending(messageID string) (end Ending, found bool, err error) {
	err = s.db.View(func(tx *bolt.Tx) (err error) {
		end, found, err = get[Ending](tx.Bucket(endsBucket), []byte(messageID))
		return err
	})
	return end, found, err
}

// Commands returns nil if the thread's agent has never offered any.
func (s *Store[T]) Commands(threadID string) (commands []protocol.Completion, err error) {
	err = s.view(threadID, func(own *bolt.Bucket) (err error) {
		commands, _, err = get[[]protocol.Completion](own, commandsKey)
		return err
	})
	return commands, err
}
