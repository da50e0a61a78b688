package dialect

import (
	"maps"
	"slices"
	"strings"

	"agentcontroller/shared/protocol"
)

// The approvals and questions of a thread of protocol 1. T3 leaves open those whose agent has died.

// maxNamedFiles is where T3 cuts the list of a change's files, with no mark.
const maxNamedFiles = 12

// subagentItem is the type of Codex's calls that spawn a subagent, or speak to one.
const subagentItem = "collab_agent_tool_call"

// request1 is one that T3 has not closed.
type request1 struct {
	activity1
	failedAnswers int
}

// passing is true of a question that the agent does not wait on. T3 makes a prompt of its answer, so it outlasts the agent.
func (r request1) passing() bool { return r.Payload.ResponseMode == "message" }

// saysStale reports T3's word that an answer has found no agent waiting.
func (a activity1) saysStale() bool {
	detail := strings.ToLower(a.Payload.Detail)
	return strings.Contains(detail, "stale pending") || strings.Contains(detail, "unknown pending")
}

func unclosed(activities []activity1) (open []request1) {
	for _, a := range activities {
		if a.Payload.RequestID == "" {
			continue
		}
		at := slices.IndexFunc(open, func(r request1) bool { return r.Payload.RequestID == a.Payload.RequestID })
		switch {
		case at < 0 && (a.Kind == "approval.requested" || a.Kind == "user-input.requested"):
			open = append(open, request1{activity1: a})
		case at < 0:
		case strings.HasSuffix(a.Kind, ".resolved"), a.saysStale():
			open = slices.Delete(open, at, at+1)
		case strings.HasSuffix(a.Kind, ".respond.failed"):
			open[at].failedAnswers++
		}
	}
	return open
}

// showRequests adds to a view those that can still be answered.
func (d *detail1) showRequests(view *View, tasks []task1) {
	view.Delegated = map[string]Subagent{}
	for _, r := range unclosed(d.activities) {
		switch {
		case r.passing():
			view.Passing = append(view.Passing, r.Payload.RequestID)
		case r.CreatedAt < d.bootedAt:
			continue
		case d.runs(r.TurnID) || (d.working() && r.TurnID == ""):
		case d.session.Provider == codexDriver && d.isOwnTurn(r.TurnID): // its subagents ask under turns of their own
			continue
		case r.hasSubagent(tasks):
			view.Delegated[r.Payload.RequestID] = Tracked
		case d.hasUntrackedSubagent(r, tasks):
			view.Delegated[r.Payload.RequestID] = Untracked
		case len(d.messages) > 0 && r.CreatedAt < d.messages[0].CreatedAt: // T3 adds every open request to the turns that it sends
			view.Delegated[r.Payload.RequestID] = Unread
		default:
			continue
		}
		if !view.AgentStopped || !view.MayBeDead(r.Payload.RequestID) {
			view.Blockers = append(view.Blockers, d.blocker(r))
		}
	}
}

// hasSubagent reports whether it can be the request of a subagent that has outlived its turn.
func (r request1) hasSubagent(tasks []task1) bool {
	return slices.ContainsFunc(tasks, func(t task1) bool { return t.Active() && !t.Background && t.activeSince <= r.CreatedAt })
}

// hasUntrackedSubagent is for the subagents of Codex's older models. T3 tells only of the call that has spawned one.
func (d *detail1) hasUntrackedSubagent(r request1, tasks []task1) bool {
	if d.session.Provider != codexDriver || r.TurnID == "" {
		return false
	}
	spawnedAt := ""
	for _, a := range d.activities {
		if a.Kind == "tool.started" && a.Payload.ItemType == subagentItem && a.CreatedAt <= r.CreatedAt {
			spawnedAt = max(spawnedAt, a.CreatedAt)
		}
	}
	hasTask := slices.ContainsFunc(tasks, func(t task1) bool { return !t.Background && t.heardAt >= spawnedAt })
	return spawnedAt != "" && !hasTask && !d.commandHasEnded(r)
}

// commandHasEnded reports a request that Codex has taken back, as on an interrupt. T3 does not say which one that was.
func (d *detail1) commandHasEnded(r request1) bool {
	ended := map[string]bool{}
	for _, a := range d.activities {
		if strings.HasPrefix(a.Kind, "tool.") && a.Payload.Detail != "" && a.Payload.Detail == r.Payload.Detail {
			ended[a.Payload.CallID] = ended[a.Payload.CallID] || a.Kind == "tool.completed"
		}
	}
	return len(ended) > 0 && !slices.Contains(slices.Collect(maps.Values(ended)), false)
}

// isOwnTurn reports a turn of the thread's main agent. T3 shows the steps of no other.
func (d *detail1) isOwnTurn(turnID string) bool {
	return slices.ContainsFunc(d.turns, func(t turn1) bool { return t.ID == turnID }) ||
		slices.ContainsFunc(d.captured, func(c checkpoint1) bool { return c.TurnID == turnID }) ||
		slices.ContainsFunc(d.activities, func(a activity1) bool { return a.TurnID == turnID && a.Kind == "tool.started" })
}

func (d *detail1) blocker(r request1) protocol.Blocker {
	p := r.Payload
	b := protocol.Blocker{RequestID: p.RequestID, ThreadID: d.threadID, TurnID: r.TurnID, RequestedAt: r.CreatedAt, FailedAnswers: r.failedAnswers}
	if r.Kind == "user-input.requested" {
		b.Kind = protocol.BlockerQuestion
		b.Questions = p.Questions
		return tidy(b)
	}
	b.Kind = protocol.BlockerApproval
	b.RequestKind = p.RequestKind
	if _, known := itemTypeOfRequest[p.RequestKind]; !known {
		b.Summary = r.Summary // it only repeats the kind
	}
	b.Detail = p.Detail
	// Protocol 1 drops Codex's reason, so nothing tells its request to leave the sandbox from another.
	b.OutsideSandbox = p.RequestKind == protocol.RequestCommand && d.session.Provider == codexDriver
	if p.RequestKind != protocol.RequestFileChange || d.session.Provider != codexDriver {
		return tidy(b)
	}
	// Codex's request has at most its reason. Nothing links it to its call, so the card names the files of all that it could be for.
	if files, cut := d.filesBeingChanged(r.TurnID); len(files) > 0 {
		b.Summary = p.Detail
		b.Detail = strings.Join(files, "\n")
		b.Truncated = cut
	}
	return tidy(b)
}

func (d *detail1) filesBeingChanged(turnID string) (files []string, cut bool) {
	for _, call := range d.callsOf(turnID) {
		if call.itemType == fileChangeItem && !call.ended && !call.declined {
			files = append(files, call.files...)
			cut = cut || len(call.files) >= maxNamedFiles
		}
	}
	return files, cut
}
