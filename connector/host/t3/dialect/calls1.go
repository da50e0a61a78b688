package dialect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

// call1 is one use of a tool on protocol 1. T3 passes on neither its exit code nor its output.
// Its approval does not name it, and on 0.0.33 its start and its end share no id either.
type call1 struct {
	id, turnID, createdAt string
	itemType, callID      string
	// detail is what its activities are matched by, and text what is shown.
	detail, text string
	files        []string
	requestID    string
	// ranFrom is its start, or its approval.
	ranFrom, endedAt        string
	ended, declined, failed bool
	// onlyAsked is true while nothing but a request has told of it, which is all that T3 tells of a subagent's.
	onlyAsked bool
}

// unfilled ends the detail of a call whose input Claude Code has yet to write.
const unfilled = ": {}"

var itemTypeOfRequest = map[string]string{protocol.RequestCommand: commandItem, protocol.RequestFileChange: fileChangeItem}

// calls1 is a thread's calls, oldest first.
type calls1 struct {
	all []*call1
	// open holds, by turn, those that have not ended.
	open map[string][]*call1
	// named holds those that have an id.
	named map[string]*call1
}

func foldCalls(activities []activity1) []*call1 {
	calls := calls1{open: map[string][]*call1{}, named: map[string]*call1{}}
	for _, a := range activities {
		switch a.Kind {
		case "tool.started":
			calls.start(a)
		case "tool.updated", "tool.completed":
			calls.advance(a)
		case "approval.requested":
			calls.ask(a)
		case "approval.resolved":
			calls.answer(a)
		}
	}
	return calls.all
}

func (c *calls1) begin(a activity1, itemType string) *call1 {
	call := &call1{
		id: a.ID, turnID: a.TurnID, createdAt: a.CreatedAt, itemType: itemType,
		detail: a.Payload.Detail, text: cmp.Or(a.Payload.Detail, strings.TrimSuffix(a.Summary, " started")),
	}
	c.all = append(c.all, call)
	c.open[a.TurnID] = append(c.open[a.TurnID], call)
	return call
}

// start takes the place of a request that came just before it. It says nothing new of a call whose update has overtaken it.
func (c *calls1) start(a activity1) {
	p := a.Payload
	if known := c.named[a.callID()]; known != nil {
		known.ranFrom = cmp.Or(known.ranFrom, a.CreatedAt)
		return
	}
	call := c.find(a.TurnID, func(call *call1) bool {
		return p.CallID != "" && call.callID == "" && call.itemType == p.ItemType && (p.Detail == "" || call.detail == p.Detail)
	})
	if call == nil {
		call = c.begin(a, p.ItemType)
	}
	call.ranFrom = cmp.Or(call.ranFrom, a.CreatedAt)
	c.describe(call, a)
}

func (c *calls1) describe(call *call1, a activity1) {
	p := a.Payload
	if id := a.callID(); id != "" {
		call.callID = id
		c.named[id] = call
	}
	call.onlyAsked = false
	call.detail = cmp.Or(p.Detail, call.detail)
	call.text = cmp.Or(p.Data.Item.Command, p.Data.Command, p.Detail, call.text) // T3 cuts a detail short
	call.failed = call.failed || p.Status == "failed" || p.Data.Item.Status == "failed"
	call.declined = call.declined || p.Status == "declined"
	if len(p.Data.Files) > 0 {
		call.files = nil
	}
	for _, file := range p.Data.Files {
		call.files = append(call.files, file.Path)
	}
	call.nameFile(p.Detail)
}

// nameFile takes the file from the input of one of Claude Code's tools, for which T3 lists none.
func (c *call1) nameFile(detail string) {
	if c.itemType != fileChangeItem || len(c.files) > 0 {
		return
	}
	if path := quotedPath(anyPath(), detail); path != "" {
		c.files = []string{path}
	}
}

func (a activity1) callID() string { return cmp.Or(a.Payload.CallID, a.Payload.Data.CallID) }

// find returns the oldest open call that passes the first test which any passes, or nil.
func (c *calls1) find(turnID string, tests ...func(*call1) bool) *call1 {
	for _, test := range tests {
		if at := slices.IndexFunc(c.open[turnID], test); at >= 0 {
			return c.open[turnID][at]
		}
	}
	return nil
}

// awaits reports a call that began with only its tool's name, which this detail has too.
func (c *call1) awaits(detail string) bool {
	tool, empty := strings.CutSuffix(c.detail, unfilled)
	return empty && strings.HasPrefix(detail, tool+": ")
}

func (c *calls1) advance(a activity1) {
	p := a.Payload
	unnamed := func(call *call1) bool {
		return call.itemType == p.ItemType && (call.callID == "" || a.callID() == "")
	}
	// An update can follow the end.
	call := cmp.Or(c.named[a.callID()], c.find(a.TurnID,
		func(call *call1) bool { return unnamed(call) && call.detail == p.Detail },
		func(call *call1) bool { return unnamed(call) && call.awaits(p.Detail) },
		func(call *call1) bool { return unnamed(call) && (!call.declined || p.Detail == "") }))
	if call == nil {
		call = c.begin(a, p.ItemType)
	}
	c.describe(call, a)
	if a.Kind == "tool.completed" {
		call.ended = true
		call.endedAt = a.CreatedAt
		c.open[a.TurnID] = slices.DeleteFunc(c.open[a.TurnID], func(open *call1) bool { return open == call })
	}
}

func (c *calls1) ask(a activity1) {
	p := a.Payload
	itemType := itemTypeOfRequest[a.Payload.RequestKind]
	call := c.find(a.TurnID,
		func(call *call1) bool { return call.requestID == "" && p.Detail != "" && call.detail == p.Detail },
		func(call *call1) bool { return call.requestID == "" && call.awaits(p.Detail) },
		func(call *call1) bool { return call.requestID == "" && call.itemType == itemType })
	switch {
	case call == nil && itemType == "":
		return
	case call == nil:
		call = c.begin(a, itemType)
		call.onlyAsked = true
	case call.awaits(p.Detail):
		call.detail = p.Detail
		call.text = p.Detail
	case call.detail == "":
		call.text = cmp.Or(p.Detail, call.text)
	}
	call.requestID = p.RequestID
	call.nameFile(p.Detail)
}

func (c *calls1) answer(a activity1) {
	for _, call := range slices.Backward(c.all) {
		if call.requestID != "" && call.requestID == a.Payload.RequestID {
			call.declined = a.Payload.Decision == protocol.DecisionDecline || a.Payload.Decision == protocol.DecisionCancel
			call.ranFrom = a.CreatedAt
			return
		}
	}
}

func (c *call1) result(turnRuns bool) protocol.StepResult {
	switch {
	case c.declined:
		return protocol.StepResult{Status: protocol.StepDeclined}
	case c.failed:
		return protocol.StepResult{Status: protocol.StepFailed, DurationMS: between(c.ranFrom, c.endedAt)}
	case c.ended:
		return protocol.StepResult{Status: protocol.StepCompleted, DurationMS: between(c.ranFrom, c.endedAt)}
	case turnRuns:
		return protocol.StepResult{Status: protocol.StepRunning}
	case c.onlyAsked:
		return protocol.StepResult{}
	default:
		return protocol.StepResult{Status: protocol.StepInterrupted}
	}
}

// entries has one for each file that the call changes, or else one.
func (c *call1) entries(turnRuns bool) []protocol.Entry {
	entry := protocol.Entry{
		ID: c.id, Role: "tool", Kind: cmp.Or(stepKinds[c.itemType], protocol.EntryStep), Text: host.Unwrap(c.text),
		TurnID: c.turnID, CreatedAt: c.createdAt, StepResult: c.result(turnRuns),
	}
	if c.itemType != fileChangeItem || len(c.files) == 0 {
		return []protocol.Entry{entry}
	}
	var entries []protocol.Entry
	for i, path := range c.files {
		entry.Text = path
		entries = append(entries, entry)
		entry.ID = fmt.Sprint(c.id, ":", i+1)
	}
	return entries
}
