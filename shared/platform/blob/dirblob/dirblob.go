// Package dirblob is the embedded side of the blob store.
package dirblob

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/jonboulle/clockwork"
	"github.com/natefinch/atomic"

	"agentcontroller/shared/platform/blob"
)

// partialDir is no key's folder.
const partialDir = ".partial"

// Store keeps each object in a file.
type Store struct {
	dir        string
	signingKey []byte
	clock      clockwork.Clock

	oneSnapshot sync.Mutex
	// keeping is true during a snapshot. Deletions share removing while they obey it.
	keeping  bool
	removing sync.RWMutex
}

var _ blob.Store = (*Store)(nil)

// New stores objects under dir, which no other process may be using.
func New(dir string, signingKey []byte, clock clockwork.Clock) *Store {
	_ = os.RemoveAll(filepath.Join(dir, partialDir)) // the next start tries again
	return &Store{dir: dir, signingKey: signingKey, clock: clock}
}

func (s *Store) path(key string) (string, error) {
	return filepath.Join(s.dir, filepath.FromSlash(key)), blob.ValidateKey(key)
}

// Put implements blob.Store.
func (s *Store) Put(_ context.Context, key string, data []byte) error {
	return s.store(key, bytes.NewReader(data), func() error { return nil })
}

// store keeps what it reads, unless check objects once all has been read.
func (s *Store) store(key string, from io.Reader, check func() error) error {
	path, err := s.path(key)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := s.write(path, from, check); err != nil {
		return err
	}
	// The new name, and each new folder above it, must reach the disk too.
	for range strings.Count(key, "/") + 2 {
		path = filepath.Dir(path)
		if err := syncDir(path); err != nil {
			return err
		}
	}
	return nil
}

// write goes by way of one folder, so that New can clear away what a crash leaves.
func (s *Store) write(path string, from io.Reader, check func() error) error {
	partial := filepath.Join(s.dir, partialDir)
	if err := os.MkdirAll(partial, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(partial, "")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = io.Copy(file, from)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := check(); err != nil {
		return err
	}
	return atomic.ReplaceFile(file.Name(), path)
}

func syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // folders cannot be synced there; the rename writes through
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Get implements blob.Store.
func (s *Store) Get(_ context.Context, key string) ([]byte, error) {
	path, err := s.path(key)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, blob.ErrNotFound
	}
	return data, err
}

// Open implements blob.Store.
func (s *Store) Open(_ context.Context, key string, offset int64) (io.ReadCloser, error) {
	path, err := s.path(key)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, blob.ErrNotFound
	}
	if err != nil {
		return nil, err
	}
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Delete implements blob.Store.
func (s *Store) Delete(_ context.Context, key string) error {
	path, err := s.path(key)
	if err != nil {
		return err
	}
	return unlessGone(s.remove(key, path))
}
