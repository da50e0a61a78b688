package dialect

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

// detail1 folds a thread of protocol 1. Nothing there links a prompt to its
// turn, except that the turn's requestedAt is the prompt's createdAt.
type detail1 struct {
	threadID, bootedAt string
	sequence           int64
	// stepsAt is the sequence at which a step may last have changed.
	stepsAt    int64
	settings   threadSettings
	session    session1
	messages   []ChatMessage
	activities []activity1
	// turns holds the latest turn of the snapshot, and those seen since.
	turns []turn1
	// captured holds the checkpoints of the snapshot.
	captured []checkpoint1
	// proposed holds its proposed plans.
	proposed []proposal1
}

type turn1 struct {
	ID          string `json:"turnId"`
	State       string `json:"state"`
	RequestedAt string `json:"requestedAt"`
	CompletedAt string `json:"completedAt"`
	failure     string
}

type activity1 struct {
	ID        string `json:"id"`
	Kind      string `json:"kind"`
	Summary   string `json:"summary"`
	TurnID    string `json:"turnId"`
	CreatedAt string `json:"createdAt"`
	Payload   struct {
		contextWindow
		RequestID     string              `json:"requestId"`
		RequestKind   string              `json:"requestKind"`
		Decision      string              `json:"decision"`
		Detail        string              `json:"detail"`
		Message       string              `json:"message"`
		Questions     []protocol.Question `json:"questions"`
		ResponseMode  string              `json:"responseMode"`
		CallID        string              `json:"toolCallId"`
		ItemType      string              `json:"itemType"`
		TaskID        string              `json:"taskId"`
		Status        string              `json:"status"`
		AgentKind     string              `json:"agentKind"`
		UsageSnapshot bool                `json:"usageSnapshot"`
		Plan          []host.Todo         `json:"plan"`
		Data          struct {
			Item struct {
				Command string `json:"command"`
				Status  string `json:"status"`
			} `json:"item"`
			CallID  string `json:"toolCallId"`
			Command string `json:"command"`
			Kind    string `json:"kind"`
			Files   []struct {
				Path string `json:"path"`
			} `json:"files"`
		} `json:"data"`
	} `json:"payload"`
}

type threadItem1 struct {
	Kind     string `json:"kind"`
	Snapshot struct {
		Sequence int64 `json:"snapshotSequence"`
		Thread   struct {
			threadSettings
			LatestTurn  *turn1        `json:"latestTurn"`
			Session     session1      `json:"session"`
			Messages    []ChatMessage `json:"messages"`
			Activities  []activity1   `json:"activities"`
			Checkpoints []checkpoint1 `json:"checkpoints"`
			Proposed    []proposal1   `json:"proposedPlans"`
		} `json:"thread"`
	} `json:"snapshot"`
	Event struct {
		Sequence int64  `json:"sequence"`
		Type     string `json:"type"`
		Payload  struct {
			ChatMessage
			MessageID string    `json:"messageId"`
			Session   session1  `json:"session"`
			Activity  activity1 `json:"activity"`
		} `json:"payload"`
	} `json:"event"`
}

func (d *detail1) Apply(raw json.RawMessage) error {
	var item threadItem1
	if err := Decode(raw, &item); err != nil {
		return err
	}
	if t := item.Snapshot.Thread; item.Kind == "snapshot" {
		d.sequence = item.Snapshot.Sequence
		d.settings = t.threadSettings
		d.session = t.Session
		d.messages = t.Messages
		d.activities = t.Activities
		d.turns = nil
		d.stepsAt = d.sequence
		d.captured = t.Checkpoints
		d.proposed = t.Proposed
		if t.LatestTurn != nil {
			t.LatestTurn.RequestedAt = d.promptedAt(*t.LatestTurn)
			t.LatestTurn.failure = t.Session.LastError
			d.turns = []turn1{*t.LatestTurn}
			d.recoverLatestTurn()
		}
	}
	if item.Kind != "event" || item.Event.Sequence <= d.sequence {
		return nil
	}
	d.sequence = item.Event.Sequence
	switch payload := item.Event.Payload; item.Event.Type {
	case "thread.message-sent":
		payload.ID = payload.MessageID
		d.foldMessage(payload.ChatMessage)
	case "thread.activity-appended":
		d.activities = append(d.activities, payload.Activity)
		d.stepsAt = d.sequence
	case "thread.session-set":
		d.foldSession(payload.Session)
		d.stepsAt = d.sequence
	}
	return nil
}

// promptedAt finds a turn's prompt. When T3 restarts the agent to begin a turn, it forgets
// the prompt, and gives the time at which the turn began as its requestedAt.
func (d *detail1) promptedAt(turn turn1) string {
	for _, m := range slices.Backward(d.messages) {
		switch {
		case m.CreatedAt > turn.RequestedAt:
		case m.Role == "user":
			return m.CreatedAt
		case m.TurnID != turn.ID:
			return turn.RequestedAt // that prompt had its turn, so the agent began this one by itself
		}
	}
	return turn.RequestedAt
}

// recoverLatestTurn mends a snapshot whose latestTurn has gone back to the turn
// before, as it does when that turn's checkpoint lands after the next has begun.
func (d *detail1) recoverLatestTurn() {
	prompt := d.lastPrompt()
	previous := d.turns[0]
	if previous.RequestedAt >= prompt.CreatedAt || d.session.UpdatedAt <= prompt.CreatedAt {
		return
	}
	turn := turn1{ID: d.session.ActiveTurnID, State: "running", RequestedAt: prompt.CreatedAt}
	if last := d.messages[len(d.messages)-1]; !d.session.works() && last.Role == "assistant" {
		turn.ID = last.TurnID
		turn.end(d.session)
	}
	if turn.ID != "" && turn.ID != previous.ID {
		d.turns = append(d.turns, turn)
	}
}

func (t *turn1) end(session session1) {
	states := map[string]string{"error": "error", "interrupted": "interrupted", "stopped": "interrupted"}
	t.State = cmp.Or(states[session.Status], "completed")
	t.CompletedAt = session.UpdatedAt
	t.failure = session.LastError
}

// foldMessage appends a fragment. The closing event has no text, or all of it.
func (d *detail1) foldMessage(m ChatMessage) {
	if at := slices.IndexFunc(d.messages, func(known ChatMessage) bool { return known.ID == m.ID }); at >= 0 {
		known := d.messages[at]
		m.CreatedAt = known.CreatedAt
		if m.Streaming || m.Text == "" {
			m.Text = known.Text + m.Text
		}
	}
	d.messages = upsert(d.messages, m, func(m ChatMessage) string { return m.ID })
}

func (d *detail1) foldSession(session session1) {
	d.session = session
	if session.Status == "starting" || (session.Status == "running" && session.ActiveTurnID == "") {
		return
	}
	known := false
	for i := range d.turns {
		turn := &d.turns[i]
		if turn.ID == session.ActiveTurnID && session.works() {
			known = true
		} else if turn.State == "running" {
			turn.end(session)
		}
	}
	if session.works() && !known {
		d.turns = append(d.turns, turn1{ID: session.ActiveTurnID, State: "running", RequestedAt: d.lastPrompt().CreatedAt})
	}
}

func (d *detail1) lastPrompt() ChatMessage { return lastOf("user", d.messages) }

func (d *detail1) working() bool { return d.session.works() && d.session.UpdatedAt >= d.bootedAt }

func (d *detail1) View() View {
	view := d.settings.view(d.sequence)
	view.LatestReply = lastReply(d.messages, host.MaxPreviewBytes, finished)
	view.BoundToProvider = d.session.Status != ""
	view.AgentStopped = d.session.Status == "stopped"
	if len(d.turns) > 0 {
		latest := d.turns[len(d.turns)-1]
		view.LatestTurnID = latest.ID
		view.LatestOrigin = origin(d.messages, func(m ChatMessage) bool { return m.CreatedAt == latest.RequestedAt })
	}
	working := d.working()
	if working {
		view.Verb = d.verb()
		view.Doing = d.doing()
		view.RunningTurnID = d.session.ActiveTurnID
	}
	view.Usage = d.usage()
	view.Newest = lastOf("assistant", d.messages)
	tasks := d.tasks()
	view.Work = d.summarise(tasks)
	d.showRequests(&view, tasks)
	view.Resolved = map[string]bool{}
	for _, a := range d.activities {
		if strings.HasSuffix(a.Kind, ".resolved") {
			view.Resolved[a.Payload.RequestID] = true
		}
		if strings.HasSuffix(a.Kind, ".respond.failed") && a.saysStale() {
			view.Stale = append(view.Stale, a.Payload.RequestID)
		}
		if a.Kind == "checkpoint.captured" && a.TurnID == view.LatestTurnID {
			view.CutShort = a.Payload.Status == "missing"
		}
		if strings.HasPrefix(a.Kind, "tool.") || a.Kind == "turn.plan.updated" || a.Kind == "approval.requested" {
			view.StepsAt = d.stepsAt
		}
	}
	last, _ := d.ending(d.lastPrompt())
	view.Busy = working || (d.lastPrompt().ID != "" && last.Status == "")
	if view.Busy {
		view.BusyWith = cmp.Or(d.lastPrompt().ID, view.LatestTurnID)
	}
	return view
}

// hasEnded tells an earlier turn from that of a subagent, whose requests do block.
func (d *detail1) hasEnded(turnID string) bool {
	first := slices.IndexFunc(d.activities, func(a activity1) bool { return a.TurnID == turnID })
	return len(d.turns) > 0 && d.activities[first].CreatedAt < d.turns[len(d.turns)-1].RequestedAt
}

func (d *detail1) Fate(messageID string) Fate {
	at := slices.IndexFunc(d.messages, func(m ChatMessage) bool { return m.ID == messageID })
	if at < 0 {
		return Fate{}
	}
	fate, turnID := d.ending(d.messages[at])
	if fate.Status != "" && turnID != "" {
		fate.TurnID = turnID
		fate.Reply = lastReply(d.messages, protocol.MaxResponseBytes, func(m ChatMessage) bool { return m.TurnID == turnID })
	}
	return fate
}

func (d *detail1) ending(prompt ChatMessage) (_ Fate, turnID string) {
	for _, a := range d.activities {
		if a.Kind == "provider.turn.start.failed" && a.CreatedAt == prompt.CreatedAt {
			reason, _, _ := strings.Cut(a.Payload.Detail, "\n") // a stack trace follows
			return Found(host.TurnFailed(reason)), ""
		}
	}
	at := slices.IndexFunc(d.turns, func(t turn1) bool { return t.RequestedAt >= prompt.CreatedAt })
	if at >= 0 && d.turns[at].RequestedAt != prompt.CreatedAt {
		return d.inferEnding(prompt)
	}
	turn := turn1{State: "running"}
	if at >= 0 {
		turn = d.turns[at]
	}
	switch {
	case prompt.CreatedAt < d.bootedAt && (turn.State == "running" || turn.CompletedAt > d.bootedAt):
		return Found(host.Fate{Status: protocol.StatusCancelled, Code: "turn_cancelled", Detail: "T3 Code restarted before the turn had ended."}), turn.ID
	case at < 0 && !d.session.works() && d.session.UpdatedAt > prompt.CreatedAt:
		return d.endWithoutTurn(prompt)
	case turn.State == "running" || (d.session.Status == "running" && d.session.ActiveTurnID == turn.ID):
		return Fate{Seen: true}, turn.ID
	case turn.State == "error":
		return Found(host.TurnFailed(turn.failure)), turn.ID
	case turn.State == "interrupted":
		return Found(host.Interrupted()), turn.ID
	default:
		return completed1, turn.ID
	}
}

// endWithoutTurn judges a prompt whose agent came to rest with no turn begun for it.
func (d *detail1) endWithoutTurn(prompt ChatMessage) (fate Fate, turnID string) {
	spanning := slices.IndexFunc(d.turns, func(t turn1) bool { return t.CompletedAt >= d.session.UpdatedAt && t.RequestedAt < prompt.CreatedAt })
	switch {
	case d.session.Status == "error":
		fate = Found(host.TurnFailed(d.session.LastError))
	case d.session.Status == "stopped" || d.session.Status == "interrupted":
		fate = Found(host.Interrupted())
	case spanning >= 0:
		fate = completed1
		turnID = d.turns[spanning].ID
	default:
		fate = Found(host.Untraceable("The turn left no reply, and T3 Code does not say how it ended."))
	}
	fate.Tentative = true
	return fate, turnID
}

// inferEnding judges a turn that a later one has replaced, by what it left before the next prompt.
func (d *detail1) inferEnding(prompt ChatMessage) (_ Fate, turnID string) {
	at := slices.IndexFunc(d.messages, func(m ChatMessage) bool { return m.ID == prompt.ID })
	if at+1 >= len(d.messages) || d.messages[at+1].Role != "assistant" {
		return Found(host.Untraceable("Another prompt followed it, and T3 Code does not say how this one ended.")), ""
	}
	turnID = d.messages[at+1].TurnID
	// If it was the last turn before T3 went down, only its checkpoint shows that it got to the end.
	mayHaveDied := prompt.CreatedAt < d.bootedAt &&
		!slices.ContainsFunc(d.messages[at+1:], func(m ChatMessage) bool { return m.Role == "user" && m.CreatedAt < d.bootedAt })
	for _, a := range d.activities {
		switch {
		case a.TurnID != turnID:
		case a.Kind == "runtime.error":
			return Found(host.TurnFailed(a.Payload.Message)), turnID
		case a.Kind == "checkpoint.captured" && a.CreatedAt < d.bootedAt:
			mayHaveDied = false
		}
	}
	if mayHaveDied {
		return Found(host.Untraceable("T3 Code restarted, and does not say whether the turn had ended.")), turnID
	}
	return completed1, turnID
}

// completed1 is how protocol 1 reports any turn that did not fail.
var completed1 = Fate{Fate: host.Fate{Status: protocol.StatusCompleted}, Seen: true, MaybeInterrupted: true}
