package t3

import (
	"cmp"
	"encoding/json"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

// protocol2 is T3 0.1 and later.
type protocol2 struct{ descriptor Descriptor }

type shellThread2 struct {
	protocol.Thread
	Status      string `json:"status"`
	LatestRunID string `json:"latestRunId"`
	ActiveRunID string `json:"activeRunId"`
	LastError   string `json:"lastError"`
	ArchivedAt  string `json:"archivedAt"`
	DeletedAt   string `json:"deletedAt"`
	Pending     *struct {
		Kind string `json:"kind"`
	} `json:"pendingRuntimeRequest"`
	Lineage struct {
		Relationship string `json:"relationshipToParent"`
		SideChat     bool   `json:"sideChat"`
	} `json:"lineage"`
}

func (protocol2) row(raw json.RawMessage) (row, error) {
	var t shellThread2
	err := decode(raw, &t)
	r := row{
		Thread: t.Thread, active: t.ActiveRunID != "" || t.Pending != nil,
		hidden: t.ArchivedAt != "" || t.DeletedAt != "", unlisted: (t.Lineage.Relationship == "subagent" || t.Lineage.SideChat) && t.Pending == nil,
	}
	switch {
	case t.Pending == nil:
	case t.Pending.Kind == questionKind2:
		r.PendingUserInput = 1
	default:
		r.PendingApprovals = 1
	}
	session := "ready"
	turn := "completed"
	switch {
	case t.LatestRunID == "":
		return r, err
	case t.ActiveRunID != "" || (runLives(t.Status) && t.Status != "queued"):
		session = "running"
		turn = "running"
		r.active = true
	case t.Status == "queued":
		turn = "queued"
	case t.Status == "failed":
		session = "error"
		turn = "error"
	case t.Status != "completed":
		session = "interrupted"
		turn = "interrupted"
	}
	r.Session = &protocol.Session{Status: session, LastError: host.LastError(t.LastError)}
	r.LatestTurn = &protocol.Turn{TurnID: cmp.Or(t.ActiveRunID, t.LatestRunID), State: turn}
	return r, err
}

func (protocol2) newDetail(threadID string) detail { return &detail2{threadID: threadID} }

func (p protocol2) only(span) fields {
	if p.descriptor.Protocol < 2 {
		return fields{} // a development build, from before bounded snapshots
	}
	return fields{"acceptBoundedSnapshot": true}
}

func (protocol2) prompt(_ View, message Message, steeredRunID string) fields {
	how := fields{"type": "start_immediately"}
	if steeredRunID != "" {
		how = fields{"type": "steer_active", "targetRunId": steeredRunID}
	}
	return fields{
		"type": "message.dispatch", "messageId": message.ID, "text": message.Text, "attachments": message.attachments(),
		"dispatchMode": how, "createdBy": "user", "creationSource": "mobile",
	}
}

func (protocol2) create(thread fields) fields {
	thread["type"] = "thread.create"
	thread["createdBy"] = "user"
	thread["creationSource"] = "mobile"
	return thread
}

func (protocol2) rename(title string) fields {
	return fields{"type": "thread.metadata.update", "title": title}
}

func (protocol2) setMode(mode string) fields {
	return fields{"type": "thread.runtime-mode.set", "runtimeMode": mode}
}

func (protocol2) setInteraction(mode string) fields {
	return fields{"type": "thread.interaction-mode.set", "interactionMode": mode}
}

func (protocol2) setModel(from, to protocol.ModelSelection) fields {
	if from.InstanceID != to.InstanceID {
		return fields{"type": "provider.switch", "modelSelection": to}
	}
	return fields{"type": "thread.model-selection.set", "modelSelection": to}
}

func (protocol2) respond(requestID, decision string, answers map[string]any) fields {
	if decision == "" {
		return fields{"type": "runtime-request.respond", "requestId": requestID, "answers": answers}
	}
	return fields{"type": "runtime-request.respond", "requestId": requestID, "decision": decision}
}

func (p protocol2) halt(view View, stop bool) fields {
	switch {
	case stop && p.descriptor.Capabilities.ThreadStop:
		return fields{"type": "thread.stop"}
	case view.activeRunID != "":
		return fields{"type": "run.interrupt", "runId": view.activeRunID}
	default:
		return nil
	}
}
