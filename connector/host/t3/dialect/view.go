package dialect

import (
	"slices"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

// View is a thread as far as its stream has told.
type View struct {
	// Sequence is T3's clock at the latest item.
	Sequence        int64
	RuntimeMode     string
	InteractionMode string
	// Busy is true from a prompt until its turn has ended.
	Busy bool
	// TakesQueue is true when T3 keeps a prompt for later while Busy.
	TakesQueue bool
	// ModeFixed is true when changing the mode now would kill the running turn.
	ModeFixed bool
	Blockers  []protocol.Blocker
	// Passing holds the requests among those that no agent waits on.
	Passing []string
	// Delegated holds those that no running turn waits on, but a subagent may, with what is known of that subagent.
	Delegated map[string]Subagent
	// AgentStopped is true while the thread's agent has no process.
	AgentStopped bool

	Model protocol.ModelSelection
	// BoundToProvider is true for a started thread that T3 cannot hand over to another agent.
	BoundToProvider bool
	// Resolved holds the requests that got their answer.
	Resolved map[string]bool
	// Stale holds those for which an answer found no agent waiting.
	Stale []string
	// Newest is the agent's last message, finished or not.
	Newest ChatMessage
	// StepsAt is the sequence at which a step may last have changed, or 0 with none.
	StepsAt int64
	Verb    string
	// Doing is the step that runs, as host.Doing words it.
	Doing        string
	Usage        *protocol.Usage
	Work         protocol.Work
	Gone         bool
	LatestTurnID string
	LatestOrigin string
	// CutShort is true when the latest turn is known to have been interrupted, though T3 lists it as completed.
	CutShort    bool
	LatestReply *protocol.Reply
	ActiveRunID string
	// RunningTurnID is empty unless T3 has named the turn that runs.
	RunningTurnID string
	// BusyWith tells one turn from the next, from its prompt on. It is empty unless Busy.
	BusyWith string
	// QueuedRuns maps the message of each waiting prompt to its run.
	QueuedRuns map[string]string
}

// Subagent is what T3 tells of one that may wait on a request.
type Subagent int

const (
	// Tracked has a task.
	Tracked Subagent = iota + 1
	// Untracked has none, so nothing closes its request when its agent's process ends.
	Untracked
	// Unread asked before the turns that were read. Only the thread's row can say whether it lives.
	Unread
)

// Fate is what became of a prompt.
type Fate struct {
	host.Fate
	// Seen is true when T3 has the message.
	Seen bool
	// MaybeInterrupted is true when T3 reports an interrupted turn as completed too.
	MaybeInterrupted bool
	// Tentative is an end that holds only if T3 does not start the prompt's turn in a moment after all.
	Tentative bool
}

// Found is the fate of a prompt whose message T3 has.
func Found(fate host.Fate) Fate { return Fate{Fate: fate, Seen: true} }

// Awaited lists the requests that an agent waits on.
func (v View) Awaited() []protocol.Blocker {
	return slices.DeleteFunc(slices.Clone(v.Blockers), func(b protocol.Blocker) bool { return slices.Contains(v.Passing, b.RequestID) })
}

// Waits reports whether a request is open.
func (v View) Waits(requestID string) bool {
	return slices.ContainsFunc(v.Blockers, func(b protocol.Blocker) bool { return b.RequestID == requestID })
}

// MayBeDead reports a request that is taken to be a subagent's, since no running turn waits on it.
func (v View) MayBeDead(requestID string) bool { return v.Delegated[requestID] != 0 }

// FoundNobody reports a request that was dead when its first answer came.
func (v View) FoundNobody(requestID string) bool {
	return slices.Contains(v.Stale, requestID) && !v.Resolved[requestID]
}

// CanSteer reports whether a prompt could join the running turn.
func (v View) CanSteer() bool { return v.ActiveRunID != "" }

// Differing leaves out of settings what the thread has already.
func (v View) Differing(wanted protocol.Settings) protocol.Settings {
	if wanted.RuntimeMode == v.RuntimeMode {
		wanted.RuntimeMode = ""
	}
	if wanted.InteractionMode == v.InteractionMode {
		wanted.InteractionMode = ""
	}
	if m := wanted.ModelSelection; m != nil && m.InstanceID == v.Model.InstanceID && m.Model == v.Model.Model && string(m.Options) == string(v.Model.Options) {
		wanted.ModelSelection = nil
	}
	return wanted
}

// DisturbedBy reports changes for which T3 may restart the agent during its turn, or which would reach a prompt that is queued already.
func (v View) DisturbedBy(changes protocol.Settings) bool {
	switch {
	case !v.Busy || changes == protocol.Settings{}:
		return false
	case !v.TakesQueue:
		return changes.RuntimeMode != ""
	default:
		return len(v.QueuedRuns) > 0 || changes.ModelSelection != nil || (changes.RuntimeMode != "" && v.ModeFixed)
	}
}
