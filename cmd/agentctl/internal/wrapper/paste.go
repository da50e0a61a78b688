package wrapper

import (
	"strings"

	"agentcontroller/shared/protocol/lazy"
)

// Claude Code sets a large paste apart, and tells the model that it may not be the user's own words. Small ones count as typed.
const (
	maxPieceBytes, maxPieceBreaks = 180, 2
	// A longer prompt is pasted as a block, since its box would fold it anyway.
	maxTypedBytes = 9000
)

var (
	// picturePattern matches the end of a path that Claude Code would replace with a picture from the disk.
	picturePattern = lazy.Regexp(`(?i)\.(png|jpe?g|gif|webp)`)
	foldedPattern  = lazy.Regexp(`\[(Pasted|\.\.\.Truncated)text#\d`)
	// Only these are sure to be shown as they were typed.
	notAlphanumeric = lazy.Regexp(`[^a-zA-Z0-9]+`)
)

// pieces cuts a prompt into pastes that each stay plain text.
func pieces(text string) (cut []string) {
	inPicture := map[int]bool{}
	for _, match := range picturePattern().FindAllStringIndex(text, -1) {
		inPicture[match[0]+1] = true
	}
	var from, breaks int
	for at, r := range text {
		full := (r == '\n' && breaks == maxPieceBreaks) || (at-from >= maxPieceBytes && r != '!') // which might start shell mode
		if inPicture[at] || (full && len(text) <= maxTypedBytes) {
			cut = append(cut, text[from:at])
			from = at
			breaks = 0
		}
		if r == '\n' {
			breaks++
		}
	}
	return append(cut, text[from:])
}

// showsEnd reports whether a draft is the end of a text, which is all that a full box shows, or has folded it.
func showsEnd(draft, text string) bool {
	ends := strings.HasSuffix(notAlphanumeric().ReplaceAllString(text, ""), notAlphanumeric().ReplaceAllString(draft, ""))
	return draft != "" && (ends || foldedPattern().MatchString(draft))
}
