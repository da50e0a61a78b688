package clip_test

import (
	"flag"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/clip"
)

func TestJSONKeepsAStartThatFits(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		text, limit := rapid.String().Draw(t, "text"), rapid.IntRange(0, 40).Draw(t, "limit")
		start, cut := clip.JSON(text, limit)
		assert.True(t, strings.HasPrefix(text, start) && utf8.ValidString(start))
		assert.Equal(t, start != text, cut)
		assert.LessOrEqual(t, protocol.Size(start)-len(`""`), limit)
	})
}

func TestNoCharacterIsBroken(t *testing.T) {
	const family = "👩‍👩‍👧"
	start, _ := clip.Bytes("a"+family, len(family))
	assert.Equal(t, "a", start)
	line, cut := clip.Line("one\r\n  two e\u0301e\u0301", 11)
	assert.Equal(t, "one two e\u0301…", line)
	assert.True(t, cut)
}
