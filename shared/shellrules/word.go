package shellrules

import (
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"agentcontroller/shared/protocol/lazy"
)

// computed stands for a part of a word whose value is known only at run time.
const computed = "\uFFFC"

var (
	escaped   = lazy.Regexp(`(?s)\\(.)`)
	braceList = lazy.Regexp(`\{[^{}]*(,|\.\.)[^{}]*\}`)
)

// resolve removes a word's quoting. A brace list becomes the glob that covers it.
func resolve(word *syntax.Word) string {
	var text strings.Builder
	for _, part := range word.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(braceList().ReplaceAllString(escaped().ReplaceAllString(part.Value, "$1"), "*"))
		case *syntax.SglQuoted:
			text.WriteString(unquote(part))
		case *syntax.DblQuoted:
			for _, inner := range part.Parts {
				text.WriteString(unquote(inner))
			}
		default:
			text.WriteString(computed)
		}
	}
	return text.String()
}

func unquote(part syntax.WordPart) string {
	switch part.(type) {
	case *syntax.Lit:
		part = &syntax.DblQuoted{Parts: []syntax.WordPart{part}}
	case *syntax.SglQuoted:
	default:
		return computed
	}
	text, err := expand.Literal(&expand.Config{}, &syntax.Word{Parts: []syntax.WordPart{part}})
	if err != nil {
		return computed
	}
	return text
}

func isComputed(word string) bool { return strings.Contains(word, computed) }

// varies reports a word that the shell may turn into another.
func varies(word string) bool { return strings.ContainsAny(word, computed+"*?[") }

// looseWords splits text that may be code in any language.
func looseWords(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"'`;&|()[]{}<>,=!", r) })
}
