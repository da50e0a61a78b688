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
	// Steps differs whenever a step or message has begun, changed or ended. A watcher then applies Changes, or reads the history again.
	Steps   string       `json:"steps,omitempty"`
	Changes *StepChanges `json:"changes,omitempty"`
}

// StepChanges brings the history up to date for a watcher whose last Steps was Since. Each entry is whole.
type StepChanges struct {
	Since string `json:"since"`
	// Changed replace the entries that have their ids, and Added follow the last.
	Changed []Entry `json:"changed,omitempty"`
	Added   []Entry `json:"added,omitempty"`
}

// Digest differs when anything in an entry does.
func (e Entry) Digest() string { return short(encode(e)) }

// Progressed reports a running thread that differs from an earlier state only in how far its turn has come.
func (t Thread) Progressed(earlier Thread) bool {
	if !t.Runs() {
		return false
	}
	t.Usage = earlier.Usage
	t.LatestReply = earlier.LatestReply
	t.Verb = earlier.Verb
	t.Doing = earlier.Doing
	t.Work = earlier.Work
	return Record{Thread: &t}.Digest() == Record{Thread: &earlier}.Digest()
}
