package httpapi

import (
	"context"
	"fmt"
	"strings"

	"agentcontroller/shared/model/feed"
)

// What marks a reply as server-sent events, and says where it ended.
const (
	StreamType        = "text/event-stream"
	LastEventIDHeader = "x-last-event-id"
)

// Stream is a reply of server-sent events.
type Stream struct{ text, lastID string }

// NewStream writes events. The id comes with the last, so a client that is cut off gets them all again.
func NewStream(ctx context.Context, events []feed.Event, lastID string) Stream {
	var text strings.Builder
	if !Continuing(ctx) {
		text.WriteString("retry: 2000\n\n")
	}
	for i, event := range events {
		if i == len(events)-1 {
			fmt.Fprintf(&text, "id: %s\n", lastID)
		}
		fmt.Fprintf(&text, "event: %s\ndata: %s\n\n", event.Name, event.Data)
	}
	return Stream{text: text.String(), lastID: lastID}
}

type continuingKey struct{}

// Continue marks a call as the next part of a stream that the local server holds open.
// Its handler may wait for news, and it does not count against a rate limit.
func Continue(ctx context.Context) context.Context {
	return context.WithValue(ctx, continuingKey{}, true)
}

// Continuing reports a call that Continue has marked.
func Continuing(ctx context.Context) bool { return ctx.Value(continuingKey{}) != nil }
