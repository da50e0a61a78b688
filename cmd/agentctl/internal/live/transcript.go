package live

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"agentcontroller/cmd/agentctl/internal/apiclient"
	"agentcontroller/shared/protocol"
)

const (
	// mostPages bounds one catching up, and so what a follower holds.
	mostPages = 20
	// Past mostTold entries it reads the history, which forgets the older ones.
	mostTold      = 1000
	catchUpWithin = 20 * time.Second
)

// Sink is told each piece of a thread once, in order.
type Sink interface {
	// Text is more of a message. The entry's Offset says how much came before.
	Text(piece protocol.Entry)
	// Step is one that is new, or has changed.
	Step(step protocol.Entry, isNew bool)
	// Gap says that more happened than could be read.
	Gap()
}

// Transcript joins a thread's history and its text in progress. The history gives the order, and the socket the speed.
type Transcript struct {
	Gateway *apiclient.Client
	Place   apiclient.Place
	Sink    Sink
	// PromptID limits it to the answer to that message. Without it, it begins at the latest prompt.
	PromptID string
	// Paused is for a prompt that has yet to start.
	Paused bool

	// told has the entries of the last read, without their text. Offset counts the bytes that the sink has had.
	told   map[string]*protocol.Entry
	turnID string
	steps  string
	// behind is true from a change of steps that could not be applied until the history has been read.
	behind bool
	// tail is the newest text in progress.
	tail protocol.Live
}

// hear reports whether text in progress needs the history.
func (t *Transcript) hear(ctx context.Context, event apiclient.Event) bool {
	if event.Everything && event.Listening {
		// Without a watch, the words still come with the history.
		_, _ = t.Gateway.Try(ctx, http.MethodPost, t.Place.Path()+"/watch", struct{}{}, new(struct{}))
	}
	if event.Live == nil || event.ThreadID != t.Place.ThreadID {
		return false
	}
	if event.Live.Sequence < t.tail.Sequence {
		return false
	}
	t.tail = *event.Live
	stepped := t.tail.Steps != t.steps && !t.apply(t.tail.Changes)
	t.steps = t.tail.Steps
	t.behind = t.behind || stepped
	return !t.tellTail() || stepped
}

// apply reports false if the changes do not follow from what has been told.
func (t *Transcript) apply(changes *protocol.StepChanges) bool {
	if changes == nil || changes.Since != t.steps || t.behind || t.Paused || len(t.told) == 0 || len(t.told) > mostTold {
		return false
	}
	for _, entry := range changes.Changed {
		if t.told[entry.ID] != nil {
			t.tell(entry)
		}
	}
	for _, entry := range changes.Added {
		t.tell(entry)
	}
	return true
}

// tellTail reports false if the history must come first.
func (t *Transcript) tellTail() bool {
	known := t.told[t.tail.MessageID]
	if known == nil || known.Offset < t.tail.Offset {
		return t.tail.MessageID == ""
	}
	part := *known
	part.Offset = t.tail.Offset
	part.Text = t.tail.Text
	part.TotalBytes = part.Offset + len(part.Text)
	part.Streaming = t.tail.Streaming
	t.tell(part.WithoutFollowUps())
	return true
}

// CatchUp tells what is new in the history. A read that fails is made again after the next event.
func (t *Transcript) CatchUp(ctx context.Context) {
	if t.Paused {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, catchUpWithin)
	defer cancel()
	parts, _, err := History(ctx, t.Gateway, t.Place, func(parts []protocol.Entry, pages int) bool { return t.start(parts) >= 0 || pages == mostPages })
	if err == nil {
		t.behind = false
		t.take(parts)
	}
}

// start finds the part from which nothing is missing, or returns -1.
func (t *Transcript) start(parts []protocol.Entry) int {
	switch {
	case len(t.told) > 0:
		return slices.IndexFunc(parts, func(part protocol.Entry) bool { return t.told[part.ID] != nil && part.Offset <= t.told[part.ID].Offset })
	case t.PromptID != "":
		return slices.IndexFunc(parts, func(part protocol.Entry) bool { return part.ID == t.PromptID && part.Offset == 0 })
	}
	for at, part := range slices.Backward(parts) {
		if IsPrompt(part) {
			return at
		}
	}
	return -1
}

func (t *Transcript) take(parts []protocol.Entry) {
	from := t.start(parts)
	if from < 0 && len(t.told) > 0 {
		t.Sink.Gap()
	} else if from < 0 && t.PromptID != "" {
		return
	}
	earlier := t.told
	t.told = map[string]*protocol.Entry{}
	for _, part := range parts[max(from, 0):] {
		t.told[part.ID] = cmp.Or(t.told[part.ID], earlier[part.ID])
		t.tell(part)
	}
	t.tellTail()
}

func (t *Transcript) tell(part protocol.Entry) {
	known := t.told[part.ID]
	isNew := known == nil
	if isNew {
		known = &protocol.Entry{ID: part.ID, Role: part.Role, Kind: part.Kind, TurnID: part.TurnID, CreatedAt: part.CreatedAt, Offset: part.Offset}
		t.told[part.ID] = known
	}
	t.turnID = cmp.Or(t.turnID, part.TurnID) // on T3's protocol 1, only what follows a prompt names its turn
	wanted := t.PromptID == "" || (part.Role != "user" && cmp.Or(part.TurnID, t.turnID) == t.turnID)
	if part.Kind != protocol.EntryMessage {
		if part.Offset == 0 && (isNew || part.Status != known.Status || part.Text != known.Text) {
			known.Status = part.Status
			known.Text = part.Text
			if wanted {
				t.Sink.Step(part, isNew)
			}
		}
		return
	}
	if part.Streaming && part.Offset+len(part.Text) == part.TotalBytes {
		part.Text = certain(part.Text)
	}
	if had := known.Offset - part.Offset; had >= 0 && had < len(part.Text) {
		part.Text = part.Text[had:]
		part.Offset = known.Offset
		known.Offset += len(part.Text)
		if wanted {
			t.Sink.Text(part)
		}
	}
}

// certain leaves out an end that may turn out to be half a line end, or a marker that is not for people.
func certain(text string) string {
	const marker = "<!--AC_FOLLOWUPS"
	if at := strings.LastIndex(text, "<"); at >= 0 && (strings.HasPrefix(marker, text[at:]) || strings.HasPrefix(text[at:], marker)) {
		return text[:at]
	}
	return strings.TrimSuffix(text, "\r")
}
