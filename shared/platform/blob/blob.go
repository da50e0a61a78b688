// Package blob stores bytes that are too large for a table item:
// S3 on AWS, a folder when embedded.
package blob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"agentcontroller/shared/protocol/lazy"
)

// Errors of every Store.
var (
	ErrNotFound = errors.New("blob: no such object")
	ErrBadKey   = errors.New("blob: unusable key")
)

// Store holds objects by key.
type Store interface {
	// Put stores data durably, replacing any object at key.
	Put(ctx context.Context, key string, data []byte) error
	Get(ctx context.Context, key string) ([]byte, error)
	// Open reads an object from offset, which must lie within it, without holding it in memory.
	Open(ctx context.Context, key string, offset int64) (io.ReadCloser, error)
	// Delete succeeds when there is nothing to delete.
	Delete(ctx context.Context, key string) error
	// List returns up to limit objects of a folder, at any depth, whose keys follow after. Keys are in bytewise order.
	List(ctx context.Context, folder, after string, limit int) ([]Object, error)
	// DeleteFolder deletes up to MaxDeleted objects of a folder, and reports whether that was all.
	DeleteFolder(ctx context.Context, folder string) (done bool, err error)
	// SignGet returns a URL that serves the object as contentType, with no credential,
	// until life has passed. A relative URL is on the gateway's own origin.
	SignGet(ctx context.Context, key, contentType string, life time.Duration) (string, error)
	// SignDownload is SignGet with a Content-Disposition, which may be empty.
	SignDownload(ctx context.Context, key, contentType, disposition string, life time.Duration) (string, error)
	// SignPut is SignGet for storing, as often as one likes, exactly the bytes with this size and SHA-256.
	SignPut(ctx context.Context, key string, size int64, sha256 []byte, life time.Duration) (Put, error)
}

// MaxDeleted is S3's limit for one request.
const MaxDeleted = 1000

// Object is one that List has found.
type Object struct {
	Key  string
	Size int64
}

// Put is a signed request.
type Put struct {
	URL string
	// Headers must be sent with it, beside Content-Length.
	Headers map[string]string
}

var keyPattern = lazy.Regexp(`^[A-Za-z0-9_-]+(/[A-Za-z0-9_-]+)*$`)

// ValidateKey admits only keys that mean the same as a path, a URL and an S3 key.
func ValidateKey(key string) error {
	if len(key) > 1024 || !keyPattern().MatchString(key) {
		return fmt.Errorf("%w: %.80q", ErrBadKey, key)
	}
	return nil
}
