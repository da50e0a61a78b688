package store

import (
	"strings"
	"time"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/clip"
)

const (
	// MaxOutputBytes bounds the end that is kept of a step's output, and maxTextBytes the start of an entry's text.
	MaxOutputBytes = 1 << 20
	maxTextBytes   = 8 << 20
	cutMark        = "\n[The rest is left out.]"
)

// storedEntry is an entry with its whole text, and the end of its output.
type storedEntry struct {
	protocol.Entry
	Place uint64 `json:"place"`
	// StartedAt is when a step began or, if it had to ask, was allowed.
	StartedAt  time.Time `json:"startedAt"`
	Background bool      `json:"background,omitempty"`
}

// Entry is one that is being changed. Its text and output are in the builders alone.
type Entry struct {
	storedEntry
	text, output strings.Builder
}

// WholeText is all that is kept of its text.
func (e *Entry) WholeText() string { return e.text.String() }

// SetText replaces the text.
func (e *Entry) SetText(text string) {
	e.text.Reset()
	e.AddText(text)
}

// AddText adds to the text, up to its limit.
func (e *Entry) AddText(more string) {
	if strings.HasSuffix(e.text.String(), cutMark) {
		return
	}
	start, cut := clip.Bytes(more, maxTextBytes-e.text.Len())
	e.text.WriteString(start)
	if cut {
		e.text.WriteString(cutMark)
	}
}

// SetOutput replaces the output.
func (e *Entry) SetOutput(output string) {
	e.output.Reset()
	e.Print(output)
}

// HasOutput reports whether anything has been printed.
func (e *Entry) HasOutput() bool { return e.output.Len() > 0 }

// Print adds to the output.
func (e *Entry) Print(more string) {
	if e.output.Len()+len(more) > 2*MaxOutputBytes {
		more = host.End(e.WholeOutput()+host.End(more, MaxOutputBytes), MaxOutputBytes)
		e.output.Reset()
	}
	e.output.WriteString(more)
}

// WholeOutput is all that is kept of its output.
func (e *Entry) WholeOutput() string {
	return strings.ToValidUTF8(host.End(e.output.String(), MaxOutputBytes), "\uFFFD")
}
