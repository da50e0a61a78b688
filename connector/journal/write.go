package journal

import (
	"encoding/json"
	"maps"
	"path/filepath"

	bolt "go.etcd.io/bbolt"

	"agentcontroller/connector/disk"
)

// Update changes entries in one write, for a step that must not be taken without it. With disk.ErrFull nothing has changed.
func (j *Journal) Update(change func(*Entry), requestIDs ...string) error {
	if err := disk.Room(j.folder()); err != nil {
		return err
	}
	j.writing.Lock()
	defer j.writing.Unlock()
	changed, err := j.changed(change, requestIDs)
	if err != nil {
		return err
	}
	return j.write(changed)
}

// Note is Update for what a crash may lose without harm. What the disk does not take is held in memory until it does.
func (j *Journal) Note(change func(*Entry), requestIDs ...string) error {
	if len(requestIDs) == 0 {
		return nil
	}
	j.writing.Lock()
	defer j.writing.Unlock()
	changed, err := j.changed(change, requestIDs)
	if err != nil {
		return err
	}
	err = j.write(changed)
	if err == nil || len(j.held) >= maxHeld {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	maps.Copy(j.held, changed)
	return nil
}

// Holds reports an entry whose latest change is only in memory.
func (j *Journal) Holds(requestID string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.held[requestID] != nil
}

// CatchUp writes what is held, and returns disk.ErrFull for as long as Update would.
func (j *Journal) CatchUp() error {
	j.writing.Lock()
	defer j.writing.Unlock()
	if !j.failed {
		return disk.Room(j.folder())
	}
	if err := disk.Try(j.folder()); err != nil {
		return err
	}
	return j.write(nil)
}

func (j *Journal) folder() string { return filepath.Dir(j.db.Path()) }

func (j *Journal) changed(change func(*Entry), requestIDs []string) (map[string][]byte, error) {
	changed := map[string][]byte{}
	for _, id := range requestIDs {
		entry, err := j.Get(id)
		if err != nil {
			return nil, err
		}
		change(&entry)
		if changed[id], err = json.Marshal(entry); err != nil {
			return nil, err
		}
	}
	return changed, nil
}

// write stores what is held too.
func (j *Journal) write(changed map[string][]byte) error {
	all := maps.Clone(j.held)
	maps.Copy(all, changed)
	err := j.db.Update(func(tx *bolt.Tx) error {
		for id, data := range all {
			if err := tx.Bucket(entriesBucket).Put([]byte(id), data); err != nil {
				return err
			}
		}
		return nil
	})
	j.failed = err != nil
	if j.failed {
		return disk.Refused(err)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	clear(j.held)
	return nil
}
