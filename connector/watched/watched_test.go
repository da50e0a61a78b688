package watched_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host"
	"agentcontroller/connector/watched"
	"agentcontroller/shared/protocol"
)

type watch struct {
	t       *testing.T
	thread  *watched.Thread
	history []protocol.Entry
	failure error
	reads   int
	sent    protocol.Live
}

func newWatch(t *testing.T, history ...protocol.Entry) *watch {
	w := &watch{t: t}
	w.thread = &watched.Thread{
		Newest: func(_ context.Context, limit int) (protocol.History, error) {
			w.reads++
			page, _ := host.PageOf(host.Split(w.history), "", limit)
			return page, w.failure
		},
		Send:  func(live protocol.Live) { w.sent = live },
		Pause: func() (none time.Duration) { return none },
		Clock: clockwork.NewFakeClock(),
	}
	w.step(history...)
	return w
}

// step gives the thread another history, and returns what is then sent.
func (w *watch) step(history ...protocol.Entry) protocol.Live {
	w.history = history
	w.thread.Show(w.t.Context(), protocol.Live{ThreadID: "thread", Steps: fmt.Sprint(w.reads)})
	return w.sent
}

func ran(command, status, output string) protocol.Entry {
	entry := protocol.Entry{ID: protocol.Key(command), Role: "tool", Kind: protocol.EntryCommand, Text: command, TotalBytes: len(command)}
	entry.Status = status
	entry.Output = output
	return entry
}

var listed = ran("ls", protocol.StepCompleted, "main.go")

func TestOnlyWhatHasChangedIsSent(t *testing.T) {
	w := newWatch(t, ran("npm start", protocol.StepRunning, ""), listed)
	first := w.sent
	assert.Nil(t, first.Changes)

	serving, tests := ran("npm start", protocol.StepRunning, "listening"), ran("npm test", protocol.StepRunning, "")
	next := w.step(serving, listed, tests)
	assert.NotEqual(t, first.Steps, next.Steps)
	assert.Equal(t, &protocol.StepChanges{Since: first.Steps, Changed: []protocol.Entry{serving}, Added: []protocol.Entry{tests}}, next.Changes)
	assert.Equal(t, next.Steps, newWatch(t, serving, listed, tests).sent.Steps, "a renewed watch goes on where this one was")
}

func TestTheFollowedEntriesMoveOnWithALongThread(t *testing.T) {
	var history []protocol.Entry
	for i := range 100 {
		history = append(history, ran(fmt.Sprint("echo ", i), protocol.StepCompleted, ""))
	}
	next := newWatch(t, history[:99]...).step(history...)
	require.NotNil(t, next.Changes)
	assert.Equal(t, history[99:], next.Changes.Added)
	assert.Empty(t, next.Changes.Changed)
}

func TestAWatcherReadsForItselfWhatCannotBeSent(t *testing.T) {
	built := ran("make", protocol.StepCompleted, "")
	for name, history := range map[string][]protocol.Entry{
		"a secret":               {listed, built, ran("cat .env", protocol.StepCompleted, "TOKEN=hunter2")},
		"an entry in parts":      {listed, built, ran(strings.Repeat("x", 20_000), protocol.StepRunning, "")},
		"more than a frame":      {listed, built, ran(strings.Repeat("x", 15_000), "", ""), ran(strings.Repeat("y", 15_000), "", "")},
		"an entry that has gone": {listed},
		"an entry in between":    {listed, ran("pwd", protocol.StepCompleted, ""), built},
	} {
		w := newWatch(t, listed, built)
		first := w.sent
		next := w.step(history...)
		assert.NotEqual(t, first.Steps, next.Steps, name)
		assert.Nil(t, next.Changes, name)
	}
}

func TestAFailedReadLeavesTheHostsOwnSteps(t *testing.T) {
	w := newWatch(t, listed)
	w.failure = errors.New("the host is away")
	assert.Equal(t, protocol.Live{ThreadID: "thread", Steps: "1"}, w.step(listed, ran("make", "", "")))
}

func TestAReplyIsReadAtItsStartAndEndAndNotAtEachWord(t *testing.T) {
	w := newWatch(t, listed)
	live := protocol.Live{ThreadID: "thread", MessageID: "reply", Streaming: true, Steps: "0"}
	for _, live.Text = range []string{"It", "It works."} {
		w.thread.Show(t.Context(), live)
	}
	assert.Equal(t, 2, w.reads)

	reply := protocol.Entry{ID: "reply", Role: "assistant", Kind: protocol.EntryMessage, Text: live.Text, TotalBytes: len(live.Text)}
	w.history = append(w.history, reply)
	live.Streaming = false
	w.thread.Show(t.Context(), live)
	require.NotNil(t, w.sent.Changes)
	assert.Equal(t, []protocol.Entry{reply}, w.sent.Changes.Added)
}

func TestAReplyIsSentWholeWhenTheNextHasAlreadyBegun(t *testing.T) {
	w := newWatch(t, listed)
	w.thread.Show(t.Context(), protocol.Live{ThreadID: "thread", MessageID: "first", Text: "Let me", Streaming: true, Steps: "0"})

	first := protocol.Entry{ID: "first", Role: "assistant", Kind: protocol.EntryMessage, Text: "Let me look.", TotalBytes: len("Let me look.")}
	w.history = append(w.history, first)
	w.thread.Show(t.Context(), protocol.Live{ThreadID: "thread", MessageID: "second", Text: "It", Streaming: true, Steps: "0"})
	require.NotNil(t, w.sent.Changes)
	assert.Equal(t, []protocol.Entry{first}, w.sent.Changes.Added)
}
