// Package clip cuts text to a budget without breaking a character that a
// person sees, such as a joined emoji or a letter with its accent.
package clip

import (
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// Bytes returns the longest start of text that fits in limit bytes, and
// whether anything was cut.
func Bytes(text string, limit int) (string, bool) {
	return prefix(text, limit, func(cluster string) int { return len(cluster) })
}

// JSON is Bytes for the size that the text has inside a JSON string.
func JSON(text string, limit int) (string, bool) {
	return prefix(text, limit, JSONSize)
}

// JSONSize is an upper bound on the encoded size of text, quotes aside,
// when HTML characters are not escaped.
func JSONSize(text string) int {
	size := 0
	for _, r := range text {
		switch {
		case r == '"' || r == '\\' || r == '\n' || r == '\r' || r == '\t':
			size += 2
		case r < ' ' || r == '\u2028' || r == '\u2029' || r == utf8.RuneError:
			size += 6
		default:
			size += utf8.RuneLen(r)
		}
	}
	return size
}

// Units is Bytes for UTF-16 units, which screens count.
func Units(text string, limit int) (string, bool) { return prefix(text, limit, units) }

// Line collapses whitespace and fits the text in limit UTF-16 units, ending
// it with an ellipsis when cut.
func Line(text string, limit int) (string, bool) {
	text = strings.Join(strings.Fields(text), " ")
	if _, cut := prefix(text, limit, units); !cut {
		return text, false
	}
	start, _ := prefix(text, limit-1, units)
	return strings.TrimSpace(start) + "…", true
}

func units(text string) int {
	n := 0
	for _, r := range text {
		n++
		if r > 0xFFFF {
			n++
		}
	}
	return n
}

func prefix(text string, limit int, size func(string) int) (string, bool) {
	if size(text) <= limit {
		return text, false
	}
	rest := text
	state := -1
	for {
		cluster, after, _, next := uniseg.FirstGraphemeClusterInString(rest, state)
		limit -= size(cluster)
		if limit < 0 || cluster == "" {
			return text[:len(text)-len(rest)], true
		}
		rest = after
		state = next
	}
}
