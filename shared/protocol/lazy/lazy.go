// Package lazy puts off work that most runs of the program never need.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles a pattern at its first use. Compiled at the start, it would cost time
// in every command and cold start, and memory in the keeper beside every agent.
// Inlined, each use would add its own closures to the program.
//
//go:noinline
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
