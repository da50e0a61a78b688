// Package fault is the one error type that callers are allowed to see.
// Any other error is logged and shown as a plain internal failure.
package fault

import (
	"errors"
	"fmt"
	"maps"
)

// Kind is the class of a fault. The HTTP edge maps each to a status.
type Kind int

// The kinds of fault.
const (
	Invalid Kind = iota + 1
	Unauthenticated
	Forbidden
	NotFound
	Conflict
	Gone
	TooLarge
	RateLimited
	Upstream
	Unavailable
	// Unprocessable is a well-formed request that does not fit what it refers to.
	Unprocessable
	UnsupportedType
	// PaymentRequired is what a better plan would allow.
	PaymentRequired
)

// Error holds a stable code for programs and a message that tells people what to do.
type Error struct {
	Kind    Kind           `json:"-"`
	Code    string         `json:"code"`
	Message string         `json:"message"`
	Details map[string]any `json:"details,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// New builds a fault.
func New(kind Kind, code, format string, args ...any) *Error {
	return &Error{Kind: kind, Code: code, Message: fmt.Sprintf(format, args...)}
}

// With returns a copy with one more detail, so shared values stay intact.
func (e *Error) With(name string, value any) *Error {
	out := *e
	out.Details = map[string]any{}
	maps.Copy(out.Details, e.Details)
	out.Details[name] = value
	return &out
}

// Field reports a request field that cannot be used.
func Field(name, format string, args ...any) *Error {
	return New(Invalid, "invalid_request", "%s %s.", name, fmt.Sprintf(format, args...)).With("field", name)
}

// Missing reports a record that does not exist or belongs to another account.
func Missing(noun string) *Error {
	return New(NotFound, "not_found", "No such %s on this account. Check the id.", noun)
}

// As finds the fault in err's chain.
func As(err error) (*Error, bool) {
	return errors.AsType[*Error](err)
}
