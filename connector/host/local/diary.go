package local

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host"
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/store"
	"agentcontroller/shared/protocol"
)

// How a thread folds the agent's own file of its session.

const (
	// A session is first read from tailBytes before its end. Each look further back in its history reads earlierBytes more.
	tailBytes    = 1 << 20
	earlierBytes = 8 << 20
	// placesBefore leaves room for those earlier entries.
	placesBefore = 1 << 48
	// maxUnsavedRows bounds what a long read keeps in memory.
	maxUnsavedRows = 1000
)

// bookmark says how much of that file has been folded: the rows that begin from Start, and end by Offset.
type bookmark struct {
	Path   string `json:"path"`
	Start  int64  `json:"start"`
	Offset int64  `json:"offset"`
	// FirstPlace is below that of every entry.
	FirstPlace uint64 `json:"firstPlace,omitempty"`
	// Since rules out older rows, such as those that a fork has copied.
	Since time.Time `json:"since,omitzero"`
	// Adopted is true of a thread that we only found, until it is prompted or changed through us.
	Adopted    bool   `json:"adopted,omitempty"`
	ResumeMode string `json:"resumeMode,omitempty"`
	// Folder is where the rows last said that the session works.
	Folder string `json:"folder,omitempty"`
}

// folding returns a Fold that leaves out what a session does while it is open in a folder that is not shared.
func (t *thread) folding(w watcher) func(gjson.Result, agent.Diary) {
	outside := t.host.isOutside(t.File.Folder)
	return func(row gjson.Result, hearer agent.Diary) {
		if folder := w.FolderOf(row); folder != "" && folder != t.File.Folder {
			t.File.Folder = strings.Clone(folder)
			outside = t.host.isOutside(folder)
		}
		if !outside {
			w.Fold(row, hearer)
		}
	}
}

// readFile folds what is new.
func (t *thread) readFile(w watcher) {
	info, err := os.Stat(t.File.Path)
	if err != nil || info.Size() == t.File.Offset {
		return
	}
	if info.Size() < t.File.Offset { // it has been written anew
		t.File.Start = 0
		t.File.Offset = 0
		t.File.Since = t.UpdatedAt
	}
	now := t.now
	fold := t.folding(w)
	err = agent.ReadRows(t.File.Path, t.File.Offset, func(row gjson.Result, end int64) bool {
		fold(row, diary{t})
		t.File.Offset = end
		t.dirty = true
		if len(t.unsaved.Entries) > maxUnsavedRows {
			t.saveOrWarn()
		}
		return t.host.life.Err() == nil
	})
	t.now = now
	if err != nil {
		t.host.Log.Debug("Cannot read a session's file.", "thread", t.ID, "error", err)
	}
}

// readEarlier takes the lock, and adds more of the history from before the thread was found. It reports whether there was any.
func (t *thread) readEarlier() (bool, error) {
	t.lock()
	defer t.unlock()
	w := t.watcher()
	if w == nil || t.File == nil || t.File.Start == 0 {
		return false, nil
	}
	if err := t.save(); err != nil {
		return false, err
	}
	from := max(t.File.Start-earlierBytes, 0)
	// No row is shorter than a byte, so these places cannot run out.
	past := newThread(t.host, state{ID: t.ID, Entries: t.File.FirstPlace - earlierBytes, File: &bookmark{}})
	var hearer agent.Diary = diary{past}
	fold := past.folding(w)
	err := agent.ReadRows(t.File.Path, from, func(row gjson.Result, end int64) bool {
		fold(row, hearer)
		if end < t.File.Start {
			return true
		}
		hearer = stepEnds{diary{past}}
		return len(past.Unfinished) > 0 && end < t.File.Start+earlierBytes
	})
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil // the agent has deleted it
	}
	if err != nil {
		return false, err
	}
	past.finishEntries(func(*store.Entry) bool { return true })
	maps.Copy(t.unsaved.Entries, past.unsaved.Entries)
	t.File.Start = from
	t.File.FirstPlace -= earlierBytes
	t.dirty = true
	return true, t.save()
}

// diary implements agent.Diary.
type diary struct{ *thread }

func (d diary) At(at time.Time, byTerminal bool) bool {
	d.now = at
	return at.After(d.File.Since) && (byTerminal || at.After(d.OwnUntil))
}

func (d diary) Set(settings agent.Settings, resumeMode string) {
	next := (&prompt{RuntimeMode: settings.RuntimeMode, InteractionMode: settings.InteractionMode}).on(d.Settings)
	next.Model = cmp.Or(settings.Model, next.Model)
	if settings.RuntimeMode != "" {
		d.File.ResumeMode = resumeMode
	}
	if next != d.Settings {
		next.Model = strings.Clone(next.Model)
		d.Settings = next
		d.dirty = true
		d.stale = true
	}
}

func (d diary) BeginTurn(id string) {
	if (id == "" && d.turnRuns()) || (d.Turn != nil && d.Turn.ID == id) {
		return
	}
	d.endUnfinishedTurn()
	d.beginTurn(strings.Clone(cmp.Or(id, fmt.Sprint("turn_", d.now.UnixMilli()))), protocol.OriginLaptop)
	d.closeCards(func(c card) bool { return c.Left && c.RequestKind == protocol.RequestPlan })
}

func (d diary) Prompted(id, text string) {
	d.BeginTurn("")
	d.Archived = false // its user has gone on with it
	d.Title = cmp.Or(d.Title, titleOf(text))
	if p := d.typedPrompt(id, text); p != nil {
		id = p.MessageID
		p.Stage = taken
		p.Steered = p.SentAsSteer
		d.Turn.Origin = protocol.Origin(id)
		d.unsaved.Prompts[id] = nil
	}
	d.entry(id, "user", protocol.EntryMessage).SetText(text)
	d.stepChanges++
	d.touch()
}

// typedPrompt finds the prompt of ours that a row stands for: by its id or, where a terminal keeps none, by its words.
func (t *thread) typedPrompt(id, text string) *prompt {
	squeezed := func(text string) string {
		return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), "")
	}
	for _, p := range t.at(sent) {
		if p.MessageID == id {
			return p
		}
		if !p.ByKeys || t.now.Before(p.TypedAt.Truncate(time.Millisecond)) {
			continue
		}
		body, err := t.host.store.Prompt(t.ID, p.MessageID)
		if err == nil && strings.Contains(squeezed(text), squeezed(body.Text)) {
			return p
		}
	}
	return nil
}

func (d diary) Decided(step agent.Step, verdict agent.Verdict) {
	// One that is described is only now starting, and its wait for a person is not its duration.
	if e := d.find(step.ID); e != nil && step.Text != "" && e.Status == protocol.StepRunning {
		e.StartedAt = d.now
	}
	d.decided(step, verdict)
}

// endUnfinishedTurn is for a turn whose file says nothing of its end. If its last word was a reply, it had ended by itself.
func (t *thread) endUnfinishedTurn() {
	if !t.turnRuns() {
		return
	}
	state := protocol.TurnInterrupted
	if reply := t.find(t.Turn.ReplyID); reply != nil && reply.Place == t.Entries && !reply.Streaming {
		state = protocol.TurnCompleted
	}
	now := t.now
	t.now = t.UpdatedAt
	t.EndTurn(state, "")
	t.now = now
}

// stepEnds hears only how the steps end that are still open. It reads on into rows that have been folded.
type stepEnds struct{ diary }

func (stepEnds) BeginTurn(string)     {}
func (stepEnds) Prompted(_, _ string) {}
func (stepEnds) EndTurn(_, _ string)  {}
func (stepEnds) Say(_, _ string)      {}
func (stepEnds) Subtask(host.Subtask) {}

func (s stepEnds) Step(step agent.Step) {
	if slices.Contains(s.Unfinished, step.ID) {
		s.diary.Step(step)
	}
}
