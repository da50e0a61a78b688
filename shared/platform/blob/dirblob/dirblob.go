// Package dirblob is the embedded side of the blob store.
package dirblob

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/natefinch/atomic"

	"agentcontroller/shared/platform/blob"
)

// URLPrefix is where the Store must be mounted to serve its signed URLs.
const URLPrefix = "/v1/blobs/"

// Store keeps each object in a file.
type Store struct {
	dir        string
	signingKey []byte
	clock      clockwork.Clock
}

var _ blob.Store = (*Store)(nil)

// New stores objects under dir.
func New(dir string, signingKey []byte, clock clockwork.Clock) *Store {
	return &Store{dir: dir, signingKey: signingKey, clock: clock}
}

func (s *Store) path(key string) (string, error) {
	return filepath.Join(s.dir, filepath.FromSlash(key)), blob.ValidateKey(key)
}

// Put implements blob.Store.
func (s *Store) Put(_ context.Context, key string, data []byte) error {
	path, err := s.path(key)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := atomic.WriteFile(path, bytes.NewReader(data)); err != nil {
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

// Delete implements blob.Store.
func (s *Store) Delete(_ context.Context, key string) error {
	path, err := s.path(key)
	if err != nil {
		return err
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// SignGet implements blob.Store.
func (s *Store) SignGet(_ context.Context, key string, life time.Duration) (string, error) {
	expires := s.clock.Now().Add(life).Unix()
	return fmt.Sprintf("%s%s?expires=%d&signature=%s", URLPrefix, key, expires, s.sign(key, expires)), blob.ValidateKey(key)
}

func (s *Store) sign(key string, expires int64) string {
	mac := hmac.New(sha256.New, s.signingKey)
	_, _ = fmt.Fprintf(mac, "GET\n%s\n%d", key, expires)
	return fmt.Sprintf("%x", mac.Sum(nil))
}

// ServeHTTP serves a signed URL, refusing a bad or expired one with 403 as S3 does.
func (s *Store) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	key, query := strings.TrimPrefix(r.URL.Path, URLPrefix), r.URL.Query()
	path, keyErr := s.path(key)
	expires, timeErr := strconv.ParseInt(query.Get("expires"), 10, 64)
	if keyErr != nil || timeErr != nil || s.clock.Now().Unix() > expires ||
		!hmac.Equal([]byte(query.Get("signature")), []byte(s.sign(key, expires))) {
		http.Error(w, "This link is not valid, or has expired.", http.StatusForbidden)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	http.ServeFile(w, r, path)
}
