package host

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"agentcontroller/shared/protocol"
)

// Following the cursors of a history or a diff gives all of it once, in pages that fit. Any other cursor is refused, or leads to whole characters.
func FuzzHistoryCursor(f *testing.F) {
	f.Add("one\x00two\x00\x00four", uint16(1), uint8(2), "")
	f.Add("é<\u2028\x00🙂", uint16(9000), uint8(1), "3")
	f.Add("\x01\x01\x01", uint16(12000), uint8(100), protocol.Key("0")+".0")
	f.Add("<\u2028", uint16(1), uint8(1), "3") // inside a character
	f.Fuzz(func(t *testing.T, texts string, repeats uint16, limit uint8, cursor string) {
		texts = strings.ToValidUTF8(texts, "?") // as JSON's decoder leaves it
		var entries []protocol.Entry
		var whole string
		for i, text := range strings.SplitN(texts, "\x00", 8) {
			entries = append(entries, protocol.Entry{ID: strconv.Itoa(i), Text: strings.Repeat(text, min(int(repeats), 40_000/(len(text)+1)+1))})
			whole += entries[i].Text
		}
		parts, joined := Split(entries), ""
		for next, more := "", true; more; more = next != "" {
			page, found := PageOf(parts, next, int(limit))
			require.True(t, found && len(page.Entries) > 0 && len(page.Entries) <= max(int(limit), 1))
			require.Less(t, protocol.Size(page), protocol.MaxPageBytes+1000)
			for _, entry := range slices.Backward(page.Entries) {
				require.True(t, utf8.ValidString(entry.Text))
				joined = entry.Text + joined
			}
			next = page.NextCursor
		}
		require.True(t, joined == whole, "the history came whole")
		_, found := PageOf(parts, cursor, 1)
		require.Equal(t, cursor == "" || slices.ContainsFunc(parts, func(e protocol.Entry) bool { return CursorOf(e) == cursor }), found)

		joined = ""
		for next, more := "", true; more; more = next != "" {
			page, err := TextPage(whole, next)
			require.NoError(t, err)
			require.True(t, page.Offset == len(joined) && (page.Text != "" || page.NextCursor == ""), "each page gets further")
			require.Less(t, protocol.Size(page), protocol.MaxPageBytes+1000)
			joined, next = joined+page.Text, page.NextCursor
		}
		require.True(t, joined == whole, "the diff came whole")
		if page, err := TextPage(whole, cursor); err == nil {
			require.True(t, utf8.ValidString(page.Text) && strings.HasPrefix(whole[page.Offset:], page.Text))
		}
	})
}
