package t3

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/jonboulle/clockwork"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

// turnLimits bound a snapshot by turns. Nothing on protocol 1 bounds its bytes.
var turnLimits = map[span]int{recentTurns: 10, latestTurn: 1}

// protocol1 is T3 0.0.x.
type protocol1 struct {
	clock clockwork.Clock
	// bootedAt is when this T3 process started. Protocol 1 goes on showing a turn
	// that died with the last one as running, and its approvals as open.
	bootedAt string
}

// stamp writes a time as T3 does, so that such times compare as text.
func stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

type session1 struct {
	Status       string `json:"status"`
	ActiveTurnID string `json:"activeTurnId"`
	LastError    string `json:"lastError"`
	UpdatedAt    string `json:"updatedAt"`
}

func (s session1) works() bool { return s.Status == "starting" || s.Status == "running" }

func (p protocol1) row(raw json.RawMessage) (row, error) {
	var t struct {
		protocol.Thread
		Session    *session1 `json:"session"`
		Status     string    `json:"status"`
		ArchivedAt string    `json:"archivedAt"`
		Approvals  bool      `json:"hasPendingApprovals"`
		UserInput  bool      `json:"hasPendingUserInput"`
	}
	err := decode(raw, &t)
	if t.Status != "" {
		return row{}, errSpeaksProtocol2
	}
	r := row{Thread: t.Thread, hidden: t.ArchivedAt != ""}
	if t.Session == nil {
		return r, err
	}
	r.Session = &protocol.Session{Status: t.Session.Status, LastError: host.LastError(t.Session.LastError)}
	if t.Session.works() && t.Session.UpdatedAt < p.bootedAt {
		r.Session.Status = "stopped"
		if r.LatestTurn != nil && r.LatestTurn.State == "running" {
			r.LatestTurn.State = "interrupted"
		}
		return r, err
	}
	if t.Session.works() && t.Session.ActiveTurnID != "" {
		r.LatestTurn = &protocol.Turn{TurnID: t.Session.ActiveTurnID, State: "running"} // T3's own may name the turn before
	}
	r.active = t.Session.works()
	if r.active && t.Approvals {
		r.PendingApprovals = 1
	}
	if r.active && t.UserInput {
		r.PendingUserInput = 1
	}
	return r, err
}

var errSpeaksProtocol2 = fmt.Errorf("%w: it speaks protocol 2 without saying so. Run again with --t3-protocol 2", ErrIncompatible)

func (p protocol1) newDetail(threadID string) detail {
	return &detail1{threadID: threadID, bootedAt: p.bootedAt}
}

func (protocol1) only(read span) fields { return fields{"turnLimit": turnLimits[read]} }

func (p protocol1) command(commandType string, rest fields) fields {
	rest["type"] = commandType
	rest["createdAt"] = stamp(p.clock.Now())
	return rest
}

func (p protocol1) create(thread fields) fields { return p.command("thread.create", thread) }

func (protocol1) rename(title string) fields {
	return fields{"type": "thread.meta.update", "title": title}
}

func (p protocol1) prompt(seen View, message Message, _ string) fields {
	command := p.command("thread.turn.start", fields{
		"message":     fields{"messageId": message.ID, "role": "user", "text": message.Text, "attachments": message.attachments()},
		"runtimeMode": seen.RuntimeMode, "interactionMode": seen.InteractionMode,
	})
	if seen.model.InstanceID != "" {
		command["modelSelection"] = seen.model // or a live agent keeps the model that it had
	}
	return command
}

func (p protocol1) setMode(mode string) fields {
	return p.command("thread.runtime-mode.set", fields{"runtimeMode": mode})
}

func (p protocol1) setInteraction(mode string) fields {
	return p.command("thread.interaction-mode.set", fields{"interactionMode": mode})
}

func (protocol1) setModel(_, to protocol.ModelSelection) fields {
	return fields{"type": "thread.meta.update", "modelSelection": to}
}

func (p protocol1) respond(requestID, decision string, answers map[string]any) fields {
	if decision == "" {
		return p.command("thread.user-input.respond", fields{"requestId": requestID, "answers": answers})
	}
	return p.command("thread.approval.respond", fields{"requestId": requestID, "decision": decision})
}

func (p protocol1) halt(view View, stop bool) fields {
	switch {
	case stop:
		return p.command("thread.session.stop", fields{})
	case view.Busy:
		return p.command("thread.turn.interrupt", fields{})
	default:
		return nil
	}
}
