package thread_test

import (
	"flag"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

func allLines(text string) (lines []string, truncated bool) {
	t := protocol.Thread{LatestReply: &protocol.Reply{Text: text}}
	for page, pages := 0, 1; page < pages; page++ {
		response := thread.OutputOf(t, page, time.Time{}, nil).Response
		lines, pages, truncated = append(lines, response.Lines...), response.PageCount, response.Truncated
	}
	return lines, truncated
}

func TestMarkdownIsMadePlain(t *testing.T) {
	lines, _ := allLines(
		"## Done\r\n\r\n> - See [the log](http://x) and ![a plot](p.png), <b>if</b> a < b and c > d.\n```sh\n`make`   **now**\n```\n<!--AC_FOLLOWUPS:[\"a\"]-->",
	)
	assert.Equal(t, []string{"Done", "See the log and a plot, if a <", "b and c > d.", "make **now**"}, lines)
}

func TestWrappingLosesNothingUntilThePagesAreFull(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	pieces := rapid.SampledFrom([]string{"a", "word ", " ", "\n", "汉字", "👩‍👩‍👧", "e\u0301", strings.Repeat("long", 12)})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 0, 300).Draw(t, "pieces"), "")
		lines, truncated := allLines(text)
		for _, line := range lines {
			assert.LessOrEqual(t, wire.Length(line), 31)
		}
		shown, all := strings.Join(strings.Fields(strings.Join(lines, "")), ""), strings.Join(strings.Fields(text), "")
		assert.True(t, strings.HasPrefix(all, shown))
		assert.Equal(t, shown != all, truncated)
		assert.LessOrEqual(t, len(lines), 36)
	})
}

func TestOnlyADevicesOwnActionsAreSuggested(t *testing.T) {
	actions := []thread.Suggestion{{ActionID: "test"}, {ActionID: "lint"}, {ActionID: "ship"}}
	reply := protocol.Reply{Text: "Done.", FollowUps: []string{"format-disk", "ship", "ship", "test", "lint"}}
	out := thread.OutputOf(protocol.Thread{LatestReply: &reply}, 0, time.Time{}, actions)
	assert.Equal(t, []thread.Suggestion{actions[2], actions[0]}, out.Suggestions)
}
