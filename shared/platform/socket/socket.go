// Package socket posts to open WebSockets: through API Gateway's
// @connections on AWS, in process when embedded.
package socket

import (
	"context"
	"errors"
	"fmt"
	"unicode/utf8"
)

// MaxFrameBytes is API Gateway's limit on one frame.
const MaxFrameBytes = 32 << 10

// Errors of every Sockets.
var (
	// ErrGone proves that the message was not delivered. Success proves nothing.
	ErrGone  = errors.New("socket: the connection is gone")
	ErrLimit = errors.New("socket: not a text frame within the limit")
)

// Sockets reaches connections by id.
type Sockets interface {
	Post(ctx context.Context, connectionID string, text []byte) error
	// Close succeeds when the connection is already gone.
	Close(ctx context.Context, connectionID string) error
}

// Validate refuses what API Gateway would not carry in one frame.
func Validate(text []byte) error {
	if len(text) > MaxFrameBytes || !utf8.Valid(text) {
		return fmt.Errorf("%w: %d bytes", ErrLimit, len(text))
	}
	return nil
}
