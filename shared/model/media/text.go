package media

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/protocol/lazy"
	"agentcontroller/shared/wire"
)

const (
	// word is in a script that has spaces and capitals, and has no mark of a name in code.
	word = `[\p{Lu}\p{Ll}][\p{Lu}\p{Ll}\p{M}'’]*`
	// unspaced is the scripts that put no space between words, with their punctuation.
	unspaced = `[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\x{3000}-\x{303F}\x{FF00}-\x{FFEF}]`
)

var (
	// silence is how whisper.cpp writes that it heard nothing.
	silence       = strings.NewReplacer("[BLANK_AUDIO]", " ")
	unspacedText  = lazy.Regexp(unspaced)
	unspacedBreak = lazy.Regexp(`(` + unspaced + `)\s*\n\s*(` + unspaced + `)`)
	lowerWord     = lazy.Regexp(`^\p{Ll}[\p{Ll}\p{M}'’]*[,;:.!?]?$`)
	lastWord      = lazy.Regexp(`^(` + word + `|\d+)$`)
	// commandWord is a flag, or a mark that stands alone, as a folder or an operator does.
	commandWord = lazy.Regexp(`^(--?\pL|[[:punct:]]+$)`)
)

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if (unicode.IsControl(r) && !unicode.IsSpace(r)) || r == '\uFEFF' {
			return -1
		}
		return r
	}, text)
}

// Text is a transcript or description as it is stored.
func Text(text string) string {
	text, _ = clip.Units(strings.TrimSpace(printable(strings.ReplaceAll(text, "\r\n", "\n"))), MaxText)
	return text
}

// Normalize tidies speech into a sentence. It touches only plain words, since
// anything else may be a file, a version, a URL or code.
func Normalize(raw string) string {
	var words []string
	for _, next := range strings.Fields(unspacedBreak().ReplaceAllString(silence.Replace(raw), "$1$2")) {
		if last := len(words) - 1; next == "," && last >= 0 && lastWord().MatchString(words[last]) {
			words[last] += next
		} else {
			words = append(words, next)
		}
	}
	if len(words) == 0 || slices.ContainsFunc(words, commandWord().MatchString) {
		return Text(strings.Join(words, " "))
	}
	if first, size := utf8.DecodeRuneInString(words[0]); lowerWord().MatchString(words[0]) && unicode.ToLower(unicode.ToTitle(first)) == first {
		words[0] = string(unicode.ToTitle(first)) + words[0][size:]
	}
	text := strings.Join(words, " ")
	if lastWord().MatchString(words[len(words)-1]) && !unspacedText().MatchString(text) {
		text += "."
	}
	return Text(text)
}

// Change is what tidying did to a transcript.
type Change struct {
	Changed              bool `json:"changed"`
	ContentPreserved     bool `json:"contentPreserved" doc:"The letters and digits are the same, case aside."`
	RawLength            int  `json:"rawLength"`
	NormalizedLength     int  `json:"normalizedLength"`
	FirstDivergenceIndex *int `json:"firstDivergenceIndex" doc:"Counted in letters and digits."`
}

// Compare describes the way from raw to normalized.
func Compare(raw, normalized string) Change {
	before := content(silence.Replace(raw))
	after := content(normalized)
	change := Change{
		Changed:          raw != normalized,
		ContentPreserved: slices.Equal(before, after),
		RawLength:        wire.Length(raw),
		NormalizedLength: wire.Length(normalized),
	}
	if !change.ContentPreserved {
		at := 0
		for at < min(len(before), len(after)) && before[at] == after[at] {
			at++
		}
		change.FirstDivergenceIndex = &at
	}
	return change
}

func content(text string) []rune {
	return slices.DeleteFunc([]rune(strings.ToLower(text)), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
