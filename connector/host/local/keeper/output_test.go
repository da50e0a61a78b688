package keeper

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyTheMiddleOfALongReplyGathers(t *testing.T) {
	const word = `{"type":"words"}` + "\n"
	flowing := func() *flow {
		f := &flow{mark: []byte(`"words"`)}
		for range flowingAfter - 1 {
			assert.False(t, f.mayGather([]byte(word)), "a short reply is not held up")
		}
		assert.True(t, f.mayGather([]byte(word+word)))
		return f
	}
	for name, read := range map[string]string{
		"another kind of line": word + `{"type":"request"}` + "\n",
		"part of a line":       word + `{"type":"words"`,
	} {
		f := flowing()
		assert.False(t, f.mayGather([]byte(read)), name)
		assert.False(t, f.mayGather([]byte(word)), "nor the first word after %s", name)
	}
	assert.False(t, flowing().mayGather([]byte(strings.Repeat(word, plentyBytes))), "the pipe may be full")

	var unmarked flow
	for range 2 * flowingAfter {
		assert.False(t, unmarked.mayGather([]byte(word)))
	}
}
