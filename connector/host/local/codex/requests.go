package codex

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host"
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/rpc"
	"agentcontroller/shared/protocol"
)

// request is one of Codex's that a person must answer.
type request struct {
	card protocol.Blocker
	// result writes an answer as Codex wants it.
	result func(agent.Answer) rpc.Fields
	// item is the step that waits for it, if any.
	item *item
	// suspect is set for a command that may turn out to stay in the sandbox.
	suspect *suspect
}

var (
	allDecisions = []string{protocol.DecisionAccept, protocol.DecisionAcceptForSession, protocol.DecisionDecline, protocol.DecisionCancel}
	// grantDecisions are for requests whose answer cannot end the turn.
	grantDecisions = []string{protocol.DecisionAccept, protocol.DecisionAcceptForSession, protocol.DecisionDecline}
)

// cardID keeps apart the requests of two processes, which both count from zero.
func (s *session) cardID(callID string) string { return s.launch.RunID + "-" + callID }

// requestOf returns nil for one that no card can show.
func (s *session) requestOf(call rpc.Call) *request {
	switch call.Method {
	case "item/commandExecution/requestApproval":
		return s.commandApproval(call.Params)
	case "item/fileChange/requestApproval":
		return s.patchApproval(call.Params)
	case "item/permissions/requestApproval":
		return permissionsApproval(call.Params)
	case "item/tool/requestUserInput":
		return waitingQuestions(call.Params)
	case "mcpServer/elicitation/request":
		return s.elicitation(call.Params)
	default:
		return nil
	}
}

func (s *session) asked(call rpc.Call) {
	r := s.requestOf(call)
	if r == nil {
		s.peer.Refuse(call)
		s.thread.Step(agent.Step{
			ID:   s.cardID(call.ID),
			Kind: protocol.EntryError,
			Text: lines("Codex asked for something that cannot be answered from here ("+call.Method+"), and was refused.", call.Params.Get("message").Str),
		})
		return
	}
	s.pose(call, r)
	s.thread.Ask(r.card)
}

// pose keeps a request until it is answered or resolved.
func (s *session) pose(call rpc.Call, r *request) {
	r.card.RequestID = s.cardID(call.ID)
	if !s.isOurs(call.Params) {
		r.card.Summary = lines("A subagent asks.", r.card.Summary)
	}
	if r.item != nil {
		r.item.asking = true
	}
	s.requests[call.ID] = r
}

// Answer never carries a note, since no reply to Codex has room for one.
func (s *session) Answer(requestID string, answer agent.Answer) (agent.Frame, bool) {
	callID, isOurs := strings.CutPrefix(requestID, s.cardID(""))
	r := s.requests[callID]
	if !isOurs || r == nil {
		return nil, false
	}
	return rpc.Reply(callID, r.result(answer)), false
}

func (s *session) answered(reply rpc.Message) {
	r := s.requests[reply.ID]
	if r == nil {
		return
	}
	delete(s.requests, reply.ID)
	s.thread.Close(r.card.RequestID, true)
	if r.item == nil {
		return
	}
	r.item.asking = false
	word := cmp.Or(reply.Result.Get("decision").Str, reply.Result.Get("action").Str)
	if word == "decline" || word == "cancel" {
		r.item.status = protocol.StepDeclined
	}
}

// resolved closes a request that Codex has given up.
func (s *session) resolved(callID string) {
	if r := s.requests[callID]; r != nil {
		delete(s.requests, callID)
		s.thread.Close(r.card.RequestID, false)
	}
}

// decision needs no table: our decisions have the names of Codex's.
func decision(answer agent.Answer) rpc.Fields { return rpc.Fields{"decision": answer.Decision} }

func (s *session) commandApproval(params gjson.Result) *request {
	r := &request{result: decision, suspect: s.suspectIn(params), card: protocol.Blocker{
		OutsideSandbox: true,
		Kind:           protocol.BlockerApproval,
		RequestKind:    protocol.RequestCommand,
		Summary:        params.Get("reason").Str,
		Detail:         host.Unwrap(params.Get("command").Str),
		Folder:         params.Get("cwd").Str,
		Decisions:      allDecisions,
	}}
	if folder := r.card.Folder; folder != "" && filepath.Clean(folder) != s.launch.Folder {
		r.card.Summary = lines("It runs in "+folder+".", r.card.Summary)
	}
	if extra := params.Get("additionalPermissions"); extra.IsObject() {
		r.card.Summary = lines("It also gets these permissions:", describePermissions(extra), r.card.Summary)
	}
	network := params.Get("networkApprovalContext")
	switch {
	case network.IsObject():
		r.card.RequestKind = protocol.RequestTool
		r.card.Detail = lines("Network access", network.Get("protocol").Str+" to "+network.Get("host").Str, r.card.Detail)
	case params.Get("approvalId").Str != "":
		// This is for something inside a command that already runs, such as its input.
		r.card.Described = true
		r.card.Decisions = []string{protocol.DecisionAccept, protocol.DecisionDecline, protocol.DecisionCancel}
	default:
		r.item = s.findItem(entryID(params, params.Get("itemId").Str))
	}
	return r
}

// patchApproval takes the diff from the item, since the request has none. Without that there is nothing to show.
func (s *session) patchApproval(params gjson.Result) *request {
	it := s.findItem(entryID(params, params.Get("itemId").Str))
	if it == nil {
		return nil
	}
	card := protocol.Blocker{
		Kind:        protocol.BlockerApproval,
		RequestKind: protocol.RequestFileChange,
		Summary:     params.Get("reason").Str,
		Decisions:   allDecisions,
	}
	if root := params.Get("grantRoot").Str; root != "" {
		card.Summary = lines("It also asks to write anywhere in "+root+".", card.Summary)
	}
	var paths, diffs []string
	for _, c := range changesOf(it.begun) {
		paths = append(paths, c.paths())
		diffs = append(diffs, c.unified())
		if c.name() != c.to {
			card.Summary = lines(card.Summary, c.name())
		}
	}
	card.Detail = lines(paths...)
	card.Diff = strings.Join(diffs, "")
	return &request{card: card, result: decision, item: it}
}

func permissionsApproval(params gjson.Result) *request {
	wanted := params.Get("permissions")
	card := protocol.Blocker{
		Kind:           protocol.BlockerApproval,
		RequestKind:    protocol.RequestTool,
		Summary:        params.Get("reason").Str,
		Detail:         lines("More permissions", describePermissions(wanted)),
		Decisions:      grantDecisions,
		OutsideSandbox: true,
	}
	return &request{card: card, result: func(answer agent.Answer) rpc.Fields {
		switch answer.Decision {
		case protocol.DecisionAccept:
			return rpc.Fields{"permissions": wanted.Value(), "scope": "turn"}
		case protocol.DecisionAcceptForSession:
			return rpc.Fields{"permissions": wanted.Value(), "scope": "session"}
		default:
			return rpc.Fields{"permissions": rpc.Fields{}, "scope": "turn"}
		}
	}}
}

// describePermissions has a line for each. One of a kind that we do not know is shown as it came.
func describePermissions(permissions gjson.Result) string {
	var described []string
	permissions.ForEach(func(kind, value gjson.Result) bool {
		switch {
		case value.Type == gjson.Null:
		case kind.Str == "network" && value.Get("enabled").Bool():
			described = append(described, "use the network")
		case kind.Str == "fileSystem" && value.Get("entries").IsArray():
			for _, entry := range value.Get("entries").Array() {
				path := cmp.Or(entry.Get("path.path").Str, entry.Get("path").Raw)
				described = append(described, entry.Get("access").Str+" "+path)
			}
		default:
			described = append(described, kind.Str+": "+value.Raw)
		}
		return true
	})
	return lines(described...)
}
