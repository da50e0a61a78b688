package local

import (
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"agentcontroller/connector/host"
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/clip"
)

const (
	// maxTextBytes bounds the start that is kept of an entry's text, and maxOutputBytes the end of a step's output.
	maxTextBytes   = 8 << 20
	maxOutputBytes = 1 << 20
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

// entry is one that is being changed. Its text and output are in the builders alone.
type entry struct {
	storedEntry
	text, output strings.Builder
}

func (e *entry) setText(text string) {
	e.text.Reset()
	e.addText(text)
}

func (e *entry) addText(more string) {
	if strings.HasSuffix(e.text.String(), cutMark) {
		return
	}
	start, cut := clip.Bytes(more, maxTextBytes-e.text.Len())
	e.text.WriteString(start)
	if cut {
		e.text.WriteString(cutMark)
	}
}

func (e *entry) print(more string) {
	if e.output.Len()+len(more) > 2*maxOutputBytes {
		more = host.End(e.wholeOutput()+host.End(more, maxOutputBytes), maxOutputBytes)
		e.output.Reset()
	}
	e.output.WriteString(more)
}

func (e *entry) wholeOutput() string {
	return strings.ToValidUTF8(host.End(e.output.String(), maxOutputBytes), "\uFFFD")
}

// find returns an entry to change, or nil.
func (t *thread) find(id string) *entry {
	if id == "" {
		return nil
	}
	e := t.unsaved.entries[id]
	if e == nil && t.newest != nil && t.newest.ID == id {
		e = t.newest
	}
	if e == nil {
		var err error
		if e, err = t.host.store.entry(t.ID, id); err != nil {
			t.host.Log.Warn("Cannot read a thread's history.", "thread", t.ID, "error", err)
		}
	}
	if e != nil {
		t.unsaved.entries[id] = e
		t.dirty = true
	}
	return e
}

// entry returns an entry to change, adding it if it is new.
func (t *thread) entry(id, role, kind string) *entry {
	if e := t.find(id); e != nil {
		return e
	}
	t.Entries++
	e := &entry{}
	e.ID = strings.Clone(id)
	e.Role = role
	e.Kind = kind
	e.CreatedAt = stamp(t.now)
	e.Place = t.Entries
	e.StartedAt = t.now
	if t.Turn != nil {
		e.TurnID = t.Turn.ID
	}
	t.unsaved.entries[id] = e
	t.dirty = true
	return e
}

func (t *thread) setUnfinished(e *entry, unfinished bool) {
	if at := slices.Index(t.Unfinished, e.ID); at >= 0 && !unfinished {
		t.Unfinished = slices.Delete(t.Unfinished, at, at+1)
	} else if at < 0 && unfinished {
		t.Unfinished = append(t.Unfinished, e.ID)
	}
}

// Write implements agent.Thread.
func (t *thread) Write(id, more string) {
	if more == "" {
		return
	}
	t.newest = t.entry(id, "assistant", protocol.EntryMessage)
	t.newest.addText(more)
	t.newest.Streaming = true
	t.setUnfinished(t.newest, true)
}

// Say implements agent.Thread.
func (t *thread) Say(id, text string) {
	if text == "" && t.find(id) == nil {
		return
	}
	t.newest = t.entry(id, "assistant", protocol.EntryMessage)
	if text != "" {
		t.newest.setText(text)
	}
	t.finishMessage(t.newest)
}

func (t *thread) finishMessage(e *entry) {
	e.Streaming = false
	t.setUnfinished(e, false)
	if t.newest != nil && t.newest.Place > e.Place {
		return
	}
	t.newest = e
	t.Reply = host.Reply(e.ID, e.text.String(), e.CreatedAt, host.MaxPreviewBytes)
	if t.turnRuns() {
		t.Turn.ReplyID = e.ID
	}
	t.touch()
}

// Step implements agent.Thread.
func (t *thread) Step(step agent.Step) {
	if step.Kind == "" && t.find(step.ID) == nil {
		return
	}
	if step.Status == protocol.StepFailed && t.Run != nil && t.Run.Ending != "" {
		step.Status = protocol.StepInterrupted
		step.ExitCode = nil // it was we who killed it
	}
	e := t.entry(step.ID, "tool", step.Kind)
	if step.Kind == "" && e.Kind == protocol.EntryPlan {
		return // a plan has no result
	}
	if step.Kind != "" {
		e.Kind = step.Kind
	}
	if step.Text != "" {
		e.setText(step.Text)
	}
	if output := outputOf(step); output != "" {
		e.output.Reset()
		e.print(output)
	}
	if step.ExitCode != nil {
		e.ExitCode = step.ExitCode
	}
	e.Background = e.Background || step.Background
	if step.Status == "" && e.Status == "" && e.Kind != protocol.EntryPlan && e.Kind != protocol.EntryError {
		step.Status = protocol.StepRunning
	}
	if step.Status != "" {
		t.setStatus(e, step.Status)
	}
	if verb := verbOf(e.Kind, step.Searching); verb != "" && e.Status == protocol.StepRunning && t.turnRuns() && verb != t.Turn.Verb {
		t.Turn.Verb = verb
		t.touch()
	}
	t.stepChanges++
}

func outputOf(step agent.Step) string {
	if info, err := os.Lstat(step.OutputFile); err == nil && info.Mode().IsRegular() {
		if file, err := os.Open(step.OutputFile); err == nil {
			defer file.Close()
			end, _ := io.ReadAll(io.NewSectionReader(file, max(info.Size()-maxOutputBytes, 0), maxOutputBytes)) // what was read is still its output
			return string(end)
		}
	}
	return step.Output
}

func (t *thread) setStatus(e *entry, status string) {
	if e.Status == protocol.StepRunning && (status == protocol.StepCompleted || status == protocol.StepFailed) {
		e.DurationMS = new(max(t.now.Sub(e.StartedAt).Milliseconds(), 0))
	}
	e.Status = status
	t.setUnfinished(e, status == protocol.StepRunning)
	t.stepChanges++
}

func verbOf(kind string, searching bool) string {
	switch {
	case searching:
		return "searching"
	case kind == protocol.EntryFileChange:
		return "shaping"
	case kind == protocol.EntryCommand:
		return "solving"
	default:
		return ""
	}
}

// Print implements agent.Thread.
func (t *thread) Print(stepID, more string) {
	if e := t.find(stepID); e != nil {
		e.print(more)
		t.stepChanges++
	}
}

// restartSteps keeps the wait for a person out of the steps' durations. One that has printed has not been waiting.
func (t *thread) restartSteps() {
	for _, id := range t.Unfinished {
		if e := t.find(id); e != nil && e.output.Len() == 0 {
			e.StartedAt = t.now
		}
	}
}

// finishEntries ends the messages and steps that the agent will say no more of.
func (t *thread) finishEntries(over func(*entry) bool) {
	for _, id := range slices.Clone(t.Unfinished) {
		switch e := t.find(id); {
		case e == nil || !over(e):
		case e.Kind == protocol.EntryMessage:
			t.finishMessage(e)
		default:
			t.setStatus(e, protocol.StepInterrupted)
		}
	}
}
