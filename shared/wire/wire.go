// Package wire holds the JSON conventions of the API: millisecond times,
// null for what is unset, and trimmed text input.
package wire

import (
	"bytes"
	"encoding/json"
	"strings"
	"sync"
	"time"
	"unicode/utf16"

	"agentcontroller/shared/fault"
)

const (
	// MaxLabel is the longest name a person may give something, in UTF-16 units.
	MaxLabel = 200
	// MaxID is the longest id of something that we did not name, in UTF-16 units.
	MaxID = 256
)

const timeLayout = "2006-01-02T15:04:05.000Z"

// Time is a UTC instant with millisecond precision. Its zero value is null.
type Time struct{ time.Time }

// At rounds t down to what survives being stored.
func At(t time.Time) Time { return Time{t.UTC().Truncate(time.Millisecond)} }

// Plus returns the instant d later.
func (t Time) Plus(d time.Duration) Time { return At(t.Add(d)) }

// Since returns how long after earlier t is.
func (t Time) Since(earlier Time) time.Duration { return t.Sub(earlier.Time) }

// Reached reports whether t is set and now is at or past it.
func (t Time) Reached(now Time) bool { return !t.IsZero() && !now.Before(t.Time) }

func (t Time) String() string { return t.Format(timeLayout) }

// MarshalJSON writes ISO-8601 with milliseconds, or null.
func (t Time) MarshalJSON() ([]byte, error) {
	if t.IsZero() {
		return []byte("null"), nil
	}
	// The library is fast only for the layout without milliseconds.
	out := t.UTC().AppendFormat(append(make([]byte, 0, len(timeLayout)+2), '"'), time.RFC3339)
	ms := t.Nanosecond() / int(time.Millisecond)
	return append(out[:len(out)-1], '.', byte('0'+ms/100), byte('0'+ms/10%10), byte('0'+ms%10), 'Z', '"'), nil
}

// String is optional text. Empty is null on the way out; on the way in it is
// trimmed, and null counts as empty.
type String string

// MarshalJSON writes the text, or null.
func (s String) MarshalJSON() ([]byte, error) {
	if s == "" {
		return []byte("null"), nil
	}
	return Encode(string(s))
}

// UnmarshalJSON reads trimmed text or null, and refuses any other type.
func (s *String) UnmarshalJSON(data []byte) error {
	var text string
	if err := json.Unmarshal(data, &text); err != nil {
		return err
	}
	*s = String(strings.TrimSpace(text))
	return nil
}

// Or returns the text, or fallback when there is none.
func (s String) Or(fallback string) string {
	if s == "" {
		return fallback
	}
	return string(s)
}

// Edited returns the text that an edit gives, even if blank, or else the old text.
func Edited(given *String, old string) String {
	if given == nil {
		return String(old)
	}
	return *given
}

// Required returns the text, refusing it when blank or longer than limit.
func (s String) Required(field string, limit int) (string, error) {
	if s == "" {
		return "", fault.Field(field, "is required and must be text")
	}
	return string(s), Limit(field, string(s), limit)
}

// Patch is a field of a partial update, which tells null apart from absent.
type Patch[T any] struct {
	Value T
	Set   bool
}

// UnmarshalJSON marks the field as present.
func (p *Patch[T]) UnmarshalJSON(data []byte) error {
	p.Set = true
	return json.Unmarshal(data, &p.Value)
}

// Length counts UTF-16 units, as T3 and JavaScript clients do.
func Length(text string) int {
	units := 0
	for _, r := range text {
		units += utf16.RuneLen(r)
	}
	return units
}

// Limit refuses text longer than limit UTF-16 units.
func Limit(field, text string, limit int) error {
	if len(text) <= limit {
		return nil
	}
	if n := Length(text); n > limit {
		return fault.Field(field, "has %d characters; the limit is %d", n, limit).With("limit", limit)
	}
	return nil
}

type encoder struct {
	out bytes.Buffer
	*json.Encoder
}

var encoders = sync.Pool{New: func() any {
	e := new(encoder)
	e.Encoder = json.NewEncoder(&e.out)
	e.SetEscapeHTML(false)
	return e
}}

// Encode writes compact JSON without HTML escapes, which would cost small
// screens and frames six bytes for each angle bracket.
func Encode(value any) ([]byte, error) {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	e.out.Reset()
	if err := e.Encode(value); err != nil {
		return nil, err
	}
	return bytes.Clone(bytes.TrimSuffix(e.out.Bytes(), []byte("\n"))), nil
}
