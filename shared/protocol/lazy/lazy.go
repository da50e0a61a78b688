// Package lazy puts off work that most runs of the program never need.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles a pattern at its first use. It is for large ones, such as those that count
// repeats: compiled at the start, they would cost memory in the two processes beside every agent.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
