package wire_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"agentcontroller/shared/wire"
)

func TestTextAndTimesAreWrittenAndReadAsByTheStandardLibrary(t *testing.T) {
	type record struct {
		Text wire.String
		At   wire.Time
	}
	awkward := rapid.SampledFrom([]string{"", `"\`, "<&>", "\u2028\u2029", "\x00\b\f\n\x7f", "\xff", "😀"})
	for seed := range 500 {
		text := "a" + rapid.String().Example(seed) + awkward.Example(seed) + "z"
		at := wire.At(time.UnixMilli(rapid.Int64Range(1, 1<<42).Example(seed)))
		encoded, err := wire.Encode(record{wire.String(text), at})
		require.NoError(t, err)
		var plain struct{ Text, At string }
		require.NoError(t, json.Unmarshal(encoded, &plain))
		require.Equal(t, []string{strings.ToValidUTF8(text, "\uFFFD"), at.String()}, []string{plain.Text, plain.At})
		require.NotContains(t, string(encoded), `\u003c`)

		var back record
		require.NoError(t, json.Unmarshal(encoded, &back))
		require.Equal(t, record{wire.String(plain.Text), at}, back)
	}
}
