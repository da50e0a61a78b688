// Package boltfile opens a bbolt file that one process holds at a time, and refuses one that is damaged.
// By itself bbolt starts afresh in an empty file, and crashes on one that is cut or garbled.
package boltfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// ErrInUse means that another process holds the file.
var ErrInUse = errors.New("another process has it open")

// Damage reports a file that is damaged, empty or cut.
type Damage struct {
	Path  string
	Cause error
}

func (d *Damage) Error() string { return fmt.Sprintf("%s cannot be trusted: %v", d.Path, d.Cause) }

// lockWait covers a predecessor that is just exiting.
const lockWait = 500 * time.Millisecond

// Open opens or creates the file for writing, once it has read every page that is in use.
func Open(path string) (db *bolt.DB, err error) {
	err = Read(path, func(tx *bolt.Tx) error {
		return tx.ForEach(func(_ []byte, bucket *bolt.Bucket) error { return walk(path, bucket) })
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = create(path)
	}
	if err != nil {
		return nil, err
	}
	err = guard(path, func() (err error) {
		db, err = open(path, false)
		return err
	})
	return db, err
}

func walk(path string, bucket *bolt.Bucket) error {
	var previous []byte
	return bucket.ForEach(func(key, value []byte) error {
		if bytes.Compare(previous, key) >= 0 {
			return &Damage{path, errors.New("its keys are out of order")}
		}
		previous = key
		if value != nil {
			return nil
		}
		if inner := bucket.Bucket(key); inner != nil {
			return walk(path, inner)
		}
		return nil
	})
}

// create leaves no empty or partial file behind, which would be refused.
func create(path string) error {
	draft, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".new")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := draft.Close(); err != nil {
		return err
	}
	db, err := bolt.Open(draft.Name(), 0o600, nil)
	if err != nil {
		return err
	}
	if err := db.Close(); err != nil {
		return err
	}
	if _, err := os.Stat(path); err == nil {
		return nil // another process was quicker
	}
	return os.Rename(draft.Name(), path)
}

// Read opens the file for one read, and changes nothing.
func Read(path string, read func(*bolt.Tx) error) error {
	file, err := os.Stat(path)
	if err != nil {
		return err
	}
	if file.Size() == 0 {
		return &Damage{path, errors.New("it is empty")}
	}
	return guard(path, func() error {
		db, err := open(path, true)
		if err != nil {
			return err
		}
		defer db.Close()
		return db.View(func(tx *bolt.Tx) error {
			if now, err := os.Stat(path); err == nil && now.Size() < tx.Size() {
				return &Damage{path, errors.New("it is cut short")}
			}
			return read(tx)
		})
	})
}

func open(path string, readOnly bool) (*bolt.DB, error) {
	db, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: lockWait, ReadOnly: readOnly})
	_, bySystem := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("open %s: %w", path, ErrInUse)
	case err != nil && readOnly && !bySystem:
		return nil, &Damage{path, err}
	default:
		return db, err
	}
}

// guard turns bbolt's panics, and reads outside its mapping, into an error.
func guard(path string, use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = &Damage{path, fmt.Errorf("a page is garbled (%v)", cause)}
		}
	}()
	return use()
}
