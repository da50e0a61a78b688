package tool

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hbollon/go-edlib"
)

// MaxQuery is in characters.
const MaxQuery = 500

// How well a query names something.
const (
	Misspelt = 100
	Begun    = 200
	Named    = 300
)

var fillers = strings.Fields("a an and the to of for in on my our me i with from need use connect via through tool tools mcp server service")

// Query is the words of a search.
type Query struct{ all, words []string }

func split(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// Slug is a name as it is written in a service's id.
func Slug(name string) string { return strings.Join(split(name), "-") }

// ParseQuery ignores case and punctuation.
func ParseQuery(text string) Query {
	all := split(text)
	return Query{all, slices.DeleteFunc(slices.Clone(all), func(word string) bool { return slices.Contains(fillers, word) })}
}

// Empty reports a query that asks for everything.
func (q Query) Empty() bool { return len(q.all) == 0 }

// Names is how well the query names something that has these names, or 0.
func (q Query) Names(names ...string) (score int) {
	for _, name := range names {
		parts := split(name)
		whole := strings.Join(parts, "")
		// A name may be typed as more words or fewer: "git hub", "huggingface".
		for start := range q.all {
			for end := start + 1; end <= min(start+len(parts)+1, len(q.all)); end++ {
				score = max(score, likeness(strings.Join(q.all[start:end], ""), whole))
			}
		}
		for _, word := range q.words {
			for _, part := range parts {
				score = max(score, min(likeness(word, part), Begun))
			}
		}
	}
	return score
}

// A slip of the finger seldom changes the first letter, and another product's name often does: Motion, Notion.
func likeness(typed, name string) int {
	length := max(utf8.RuneCountInString(typed), utf8.RuneCountInString(name))
	switch {
	case name == "" || typed[0] != name[0]:
		return 0
	case typed == name:
		return Named
	case len(typed) >= 3 && strings.HasPrefix(name, typed):
		return Begun
	case length >= 5 && edlib.OSADamerauLevenshteinDistance(typed, name) <= 1+length/10:
		return Misspelt
	default:
		return 0
	}
}

func stem(word string) string {
	if len(word) > 3 {
		return strings.TrimSuffix(word, "s")
	}
	return word
}

// Mentions counts the query's words that are in a text.
func (q Query) Mentions(text string) (count int) {
	words := split(text)
	for _, word := range q.words {
		if slices.ContainsFunc(words, func(other string) bool { return stem(other) == stem(word) }) {
			count++
		}
	}
	return count
}

// Fits is how well a tool of an indexed catalog fits the query, or 0.
func (q Query) Fits(e *Entry) (score int) {
	for _, word := range q.words {
		word = stem(word)
		if strings.Contains(e.names, word) {
			score += 3
		} else if strings.Contains(e.words, word) {
			score++
		}
	}
	return score
}
