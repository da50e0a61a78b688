package cli

import (
	"errors"
	"fmt"
)

// usageError is bad usage that only the command itself can see.
type usageError struct{ error }

// Misuse makes an error after which agentctl points to --help, and exits with 2.
func Misuse(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// IsMisuse reports whether an error is from Misuse.
func IsMisuse(err error) bool {
	_, misused := errors.AsType[usageError](err)
	return misused
}
