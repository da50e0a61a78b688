package protocol

import "time"

// WatchLease is how long a connector sends a thread's text in progress after being asked.
const WatchLease = 90 * time.Second

// MaxWatches is how many threads of one machine are watched at once. One more takes the place of another.
const MaxWatches = 16

// Live is the end of a watched thread's newest message. It has no sequence and is never resent.
type Live struct {
	ThreadID  string `json:"threadId"`
	MessageID string `json:"messageId"`
	// Offset is how many bytes of the message come before Text.
	Offset    int    `json:"offset"`
	Text      string `json:"text"`
	Streaming bool   `json:"streaming"`
	// Sequence orders these, since frames may overtake each other.
	Sequence int64 `json:"sequence"`
	// Steps differs whenever a step has begun or changed, so that a watcher reads the history again.
	Steps string `json:"steps,omitempty"`
}
