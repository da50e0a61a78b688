package dialect

import (
	"encoding/json"
	"fmt"
	"time"

	"agentcontroller/connector/host/t3/access"

	"github.com/jonboulle/clockwork"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

// turnLimits bound a snapshot by turns. Nothing on protocol 1 bounds its bytes.
var turnLimits = map[Span]int{RecentTurns: 10, LatestTurn: 1}

// Protocol1 is T3 0.0.x.
type Protocol1 struct {
	Clock clockwork.Clock
	// BootedAt is when this T3 process started. Protocol 1 goes on showing a turn
	// that died with the last one as running, and its approvals as open.
	BootedAt string
}

// capabilities1 is stated only because a thread with none is taken to be steerable.
var capabilities1 = &protocol.Capabilities{
	RuntimeModes:     []string{protocol.ModeApprovalRequired, protocol.ModeAcceptEdits, protocol.ModeAuto, protocol.ModeFullAccess},
	InteractionModes: []string{protocol.InteractionDefault, protocol.InteractionPlan},
	Pictures:         true, Terminals: true, Diffs: true,
}

// Stamp writes a time as T3 does, so that such times compare as text.
func Stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

type session1 struct {
	Status       string `json:"status"`
	Provider     string `json:"providerName"`
	ActiveTurnID string `json:"activeTurnId"`
	LastError    string `json:"lastError"`
	UpdatedAt    string `json:"updatedAt"`
}

func (s session1) works() bool { return s.Status == "starting" || s.Status == "running" }

// Row implements Dialect.
func (p Protocol1) Row(raw json.RawMessage) (Row, error) {
	var t struct {
		protocol.Thread
		Session    *session1       `json:"session"`
		Status     string          `json:"status"`
		ArchivedAt string          `json:"archivedAt"`
		Approvals  bool            `json:"hasPendingApprovals"`
		UserInput  bool            `json:"hasPendingUserInput"`
		Background json.RawMessage `json:"backgroundLiveness"`
	}
	err := Decode(raw, &t)
	if t.Status != "" {
		return Row{}, ErrSpeaksProtocol2
	}
	r := Row{Thread: t.Thread, Hidden: t.ArchivedAt != "", ArchivedAt: t.ArchivedAt, MayAsk: t.Approvals || t.UserInput}
	r.Capabilities = capabilities1
	r.NoBackground = string(t.Background) == "null"
	r.HasSubagent = string(t.Background) == `"working"`
	if t.Session == nil {
		return r, err
	}
	r.Session = &protocol.Session{Status: t.Session.Status, LastError: host.LastError(t.Session.LastError)}
	if t.Session.works() && t.Session.UpdatedAt < p.BootedAt {
		r.Session.Status = "stopped"
		if r.Runs() {
			r.LatestTurn.State = "interrupted"
		}
		return r, err
	}
	if t.Session.works() && t.Session.ActiveTurnID != "" {
		r.LatestTurn = &protocol.Turn{TurnID: t.Session.ActiveTurnID, State: "running"} // T3's own may name the turn before
	}
	r.Active = t.Session.works()
	if r.Active && t.Approvals {
		r.PendingApprovals = 1
	}
	if r.Active && t.UserInput {
		r.PendingUserInput = 1
	}
	return r, err
}

// ErrSpeaksProtocol2 means that a T3 which was taken for protocol 1 is not.
var ErrSpeaksProtocol2 = fmt.Errorf("%w: it speaks protocol 2 without saying so. Run again with --t3-protocol 2", access.ErrIncompatible)

// NewDetail implements Dialect.
func (p Protocol1) NewDetail(threadID string) Detail {
	return &detail1{threadID: threadID, bootedAt: p.BootedAt}
}

// Only implements Dialect.
func (Protocol1) Only(read Span) Fields { return Fields{"turnLimit": turnLimits[read]} }

func (p Protocol1) command(commandType string, rest Fields) Fields {
	rest["type"] = commandType
	rest["createdAt"] = Stamp(p.Clock.Now())
	return rest
}

// Create implements Dialect.
func (p Protocol1) Create(thread protocol.NewThread) Fields {
	return p.command("thread.create", threadFields(thread))
}

// Rename implements Dialect.
func (Protocol1) Rename(title string) Fields {
	return Fields{"type": "thread.meta.update", "title": title}
}

// Prompt implements Dialect.
func (p Protocol1) Prompt(seen View, message Message, _ string) Fields {
	command := p.command("thread.turn.start", Fields{
		"message":     Fields{"messageId": message.ID, "role": "user", "text": message.Text, "attachments": message.attachments()},
		"runtimeMode": seen.RuntimeMode, "interactionMode": seen.InteractionMode,
	})
	if seen.Model.InstanceID != "" {
		command["modelSelection"] = seen.Model // or a live agent keeps the model that it had
	}
	return command
}

// SetMode implements Dialect.
func (p Protocol1) SetMode(mode string) Fields {
	return p.command("thread.runtime-mode.set", Fields{"runtimeMode": mode})
}

// SetInteraction implements Dialect.
func (p Protocol1) SetInteraction(mode string) Fields {
	return p.command("thread.interaction-mode.set", Fields{"interactionMode": mode})
}

// SetModel implements Dialect.
func (Protocol1) SetModel(_, to protocol.ModelSelection) Fields {
	return Fields{"type": "thread.meta.update", "modelSelection": to}
}

// Respond implements Dialect.
func (p Protocol1) Respond(requestID, decision string, answers map[string]any) Fields {
	if decision == "" {
		return p.command("thread.user-input.respond", Fields{"requestId": requestID, "answers": answers})
	}
	return p.command("thread.approval.respond", Fields{"requestId": requestID, "decision": decision})
}

// Dismiss drops one of a view's passing questions, which only this protocol has.
func (p Protocol1) Dismiss(requestID string) Fields {
	return p.command("thread.user-input.dismiss", Fields{"requestId": requestID})
}

// Halt implements Dialect.
func (p Protocol1) Halt(view View, stop bool) Fields {
	switch {
	case stop:
		return p.command("thread.session.stop", Fields{})
	case view.Busy:
		return p.command("thread.turn.interrupt", Fields{})
	default:
		return nil
	}
}
