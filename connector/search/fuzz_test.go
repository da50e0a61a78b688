package search

import (
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
)

func FuzzATextIsFoundByItsOwnWords(f *testing.F) {
	f.Add("The ", `Straße "foo.bar()" 说明`, " and more")
	f.Fuzz(func(t *testing.T, before, typed, after string) {
		text := before + " " + typed + " " + after
		q := parse(typed)
		if len(q) == 0 || !utf8.ValidString(text) {
			return
		}
		for _, p := range q {
			assert.True(t, p.isIn(text), p)
		}
		line, marks := q.snippet(text)
		assert.True(t, utf8.ValidString(line))
		end := 0
		for _, mark := range marks {
			assert.True(t, end <= mark.Start && mark.Start < mark.End, marks)
			end = mark.End
		}
		assert.LessOrEqual(t, end, len(utf16.Encode([]rune(line))))
	})
}
