// Package agenttest replays recordings of real agents through a driver.
package agenttest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/connector/host"
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/shared/protocol"
)

// Replay folds a recording, such as "claude/reply", with a new session for each process in it.
// The recordings are not part of the project. They are looked for in AGENT_CAPTURES, and without them the test skips.
func Replay(t *testing.T, driver agent.Driver, launch agent.Launch, name string) *Thread {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(folder(t), name+".jsonl"))
	if err != nil {
		t.Skip("no recordings of real agents: ", err)
	}
	thread := &Thread{}
	session := driver.Session(launch, thread)
	for line := range strings.Lines(string(data)) {
		require.True(t, gjson.Valid(line))
		switch frame := gjson.Get(line, "frame"); gjson.Get(line, "dir").Str {
		case "send":
			session.Sent(frame)
		case "recv":
			session.Heard(frame)
		case "note":
			if strings.HasPrefix(frame.Str, "start:") {
				session = driver.Session(launch, thread)
			}
		}
	}
	return thread
}

// Received returns, for each recording that matches a pattern such as "claude/*", the lines that came from the agent. There may be none.
func Received(t testing.TB, pattern string) (recordings []string) {
	paths, err := filepath.Glob(filepath.Join(folder(t), pattern+".jsonl"))
	require.NoError(t, err)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		var frames strings.Builder
		for line := range strings.Lines(string(data)) {
			if frame := gjson.Get(line, "frame"); gjson.Get(line, "dir").Str != "send" && frame.IsObject() {
				frames.WriteString(frame.Raw + "\n")
			}
		}
		recordings = append(recordings, frames.String())
	}
	return recordings
}

// folder is AGENT_CAPTURES, or else shared/agent-captures beside the checkout.
func folder(t testing.TB) string {
	root, err := os.Getwd()
	require.NoError(t, err)
	for filepath.Dir(root) != root {
		if _, err := os.Stat(filepath.Join(root, "go.mod")); err == nil {
			break
		}
		root = filepath.Dir(root)
	}
	return cmp.Or(os.Getenv("AGENT_CAPTURES"), filepath.Join(root, "..", "shared", "agent-captures"))
}

// Thread keeps what a session has told it.
type Thread struct {
	agent.Unmetered

	// Story has a line for each event, without ids.
	Story      []string
	SessionIDs []string
	Blockers   []protocol.Blocker
	// Steps has each step as it ended up.
	Steps []agent.Step

	written map[string]string
	inTurn  bool
}

// Told returns the story's lines that begin with one of these words.
func (t *Thread) Told(words ...string) (lines []string) {
	for _, line := range t.Story {
		for _, word := range words {
			if first, _, _ := strings.Cut(line, " "); first == word {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

func (t *Thread) tell(parts ...any) {
	t.Story = append(t.Story, strings.Join(strings.Fields(fmt.Sprintln(parts...)), " "))
}

// Identify implements agent.Thread.
func (t *Thread) Identify(sessionID string) { t.SessionIDs = append(t.SessionIDs, sessionID) }

// Switch implements agent.Thread.
func (t *Thread) Switch(runtimeMode, interactionMode string) {
	t.tell("switch", runtimeMode, interactionMode)
}

// Offer implements agent.Thread.
func (t *Thread) Offer([]protocol.Completion) {}

// AsksNothing implements agent.Thread.
func (t *Thread) AsksNothing() { t.tell("asks-nothing") }

// Take implements agent.Thread.
func (t *Thread) Take(string) {
	if t.inTurn {
		t.tell("join")
	} else {
		t.tell("take")
	}
	t.inTurn = true
}

// Refuse implements agent.Thread.
func (t *Thread) Refuse(string, string) { t.tell("refuse") }

// BeginTurn implements agent.Thread.
func (t *Thread) BeginTurn() {
	if !t.inTurn {
		t.tell("begin")
	}
	t.inTurn = true
}

// EndTurn implements agent.Thread.
func (t *Thread) EndTurn(state, cause string) {
	if t.inTurn {
		t.tell("end", state, cause)
	}
	t.inTurn = false
}

// Write implements agent.Thread.
func (t *Thread) Write(id, more string) {
	if t.written == nil {
		t.written = map[string]string{}
	}
	t.written[id] += more
}

// Say implements agent.Thread. The story tells a message that was streamed from one that came whole.
func (t *Thread) Say(id, text string) {
	if t.written[id] != "" {
		t.tell("streamed", cmp.Or(text, t.written[id]))
	} else {
		t.tell("say", text)
	}
}

// Step implements agent.Thread.
func (t *Thread) Step(step agent.Step) {
	for i := range t.Steps {
		if known := &t.Steps[i]; known.ID == step.ID {
			known.Kind = cmp.Or(step.Kind, known.Kind)
			known.Text = cmp.Or(step.Text, known.Text)
			known.Status = cmp.Or(step.Status, known.Status)
			known.Output = cmp.Or(step.Output, known.Output)
			known.ExitCode = cmp.Or(step.ExitCode, known.ExitCode)
			return
		}
	}
	t.Steps = append(t.Steps, step)
}

// Print implements agent.Thread.
func (t *Thread) Print(stepID, more string) {
	for i := range t.Steps {
		if t.Steps[i].ID == stepID {
			t.Steps[i].Output += more
		}
	}
}

// Subtask implements agent.Thread.
func (t *Thread) Subtask(task host.Subtask) { t.tell("subtask", task.Status) }

// Ask implements agent.Thread.
func (t *Thread) Ask(blocker protocol.Blocker) {
	t.Blockers = append(t.Blockers, blocker)
	t.tell("ask", cmp.Or(blocker.RequestKind, blocker.Kind), blocker.Detail)
}

// Leave implements agent.Thread.
func (t *Thread) Leave(blocker protocol.Blocker) {
	t.Blockers = append(t.Blockers, blocker)
	t.tell("leave", cmp.Or(blocker.RequestKind, blocker.Kind), blocker.Detail)
}

// Close implements agent.Thread.
func (t *Thread) Close(_ string, answered bool) {
	if answered {
		t.tell("answered")
	} else {
		t.tell("withdrawn")
	}
}
