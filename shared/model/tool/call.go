package tool

import (
	"encoding/json"
	"fmt"
	"time"

	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// Statuses of a call.
const (
	Queued  = "queued"
	Running = "running"
	Success = "success"
	Failed  = "failed"
	// Unknown is a write that may have happened. It is never tried again.
	Unknown = "unknown"
)

const (
	// MaxInlineResult is about as much as an agent can use at once. More becomes a file.
	MaxInlineResult = 48 << 10
	// StartWithin keeps a call from running long after its agent has given up.
	StartWithin = 2 * time.Minute
	callKept    = 24 * time.Hour
)

// Call is one run of a tool.
type Call struct {
	ID string `json:"id"`
	// Place has only the account for an owner's test run.
	Place
	By           audit.Actor     `json:"by"`
	RequestHash  string          `json:"requestHash"`
	Service      string          `json:"service"`
	ConnectionID string          `json:"connectionId"`
	Identity     int             `json:"identity"`
	Tool         string          `json:"tool"`
	Version      string          `json:"version"`
	Scope        string          `json:"scope"`
	Arguments    json.RawMessage `json:"arguments,omitempty"`
	Export       bool            `json:"export,omitempty"`
	ApprovalID   string          `json:"approvalId,omitempty"`
	// AppURI and Title are those of a tool that has a page.
	AppURI string `json:"appUri,omitempty"`
	Title  string `json:"title,omitempty"`
	// App is set for a call that an app has asked for.
	App *AppPin `json:"app,omitempty"`

	Status  string               `json:"status"`
	Result  *protocol.ToolResult `json:"result,omitempty"`
	Preview string               `json:"preview,omitempty"`
	Problem *protocol.ToolError  `json:"problem,omitempty"`
	// FileBytes is the size of the result's file, and MayHaveFile outlasts a crash after that was stored.
	FileBytes   int       `json:"fileBytes,omitempty"`
	MayHaveFile bool      `json:"mayHaveFile,omitempty"`
	CreatedAt   wire.Time `json:"createdAt"`
	// DueAt is when it is to start, or once running when its worker counts as dead.
	DueAt wire.Time `json:"dueAt"`
}

// CallKey locates a call.
func CallKey(id string) table.Key { return table.Key{Partition: "toolcall#" + id, Sort: "self"} }

// Key implements table.Record.
func (c Call) Key() table.Key { return CallKey(c.ID) }

// Owner is its account.
func (c Call) Owner() string { return c.UserID }

// Ended reports a final status.
func (c Call) Ended() bool { return c.Status != Queued && c.Status != Running }

// KeptUntil is the end of its result, and of its clientRequestId.
func (c Call) KeptUntil() wire.Time { return c.CreatedAt.Plus(callKept) }

// Expiry implements table.Expiring. A row with work to do is not left to the store.
func (c Call) Expiry() time.Time {
	if c.Due().Queue != "" {
		return time.Time{}
	}
	return c.KeptUntil().Time
}

// Due implements table.Work.
func (c Call) Due() table.Due {
	switch {
	case !c.Ended():
		return table.Due{Queue: work.ToolQueue, At: c.DueAt.Time}
	case c.MayHaveFile:
		return work.At(c.KeptUntil())
	default:
		return table.Due{}
	}
}

// FileKey is the blob of its result.
func (c Call) FileKey() string { return c.UserID + "/toolresults/" + c.ID }

// Aim fixes the account and the definition that it runs with.
func (c *Call) Aim(connection Connection, e Entry) {
	c.ConnectionID = connection.ID
	c.Identity = connection.Identity
	c.Version = e.Version
	c.Scope = e.Scope()
	c.AppURI = e.AppURI()
	if c.AppURI != "" {
		c.Title = e.ShortLabel()
	}
}

// Binding is all that an approval of it is for.
func (c Call) Binding() string {
	return protocol.Key(c.EnvironmentID, c.ThreadID, c.ConnectionID, fmt.Sprint(c.Identity), c.Tool, c.Version, string(c.Arguments))
}

// Fail ends it without a result. Only a write can be unknown.
func (c *Call) Fail(problem *protocol.ToolError) {
	c.Status = Failed
	c.Problem = problem
	if problem.MayHaveRun && c.Scope == Write {
		c.Status = Unknown
	}
}

// Audit records a step of it, with neither arguments nor result.
func (c Call) Audit(what string, now wire.Time) audit.Row {
	metadata := map[string]any{
		"toolRef": Ref(c.Service, c.Tool), "connectionId": c.ConnectionID, "scope": c.Scope, "environmentId": c.EnvironmentID, "threadId": c.ThreadID,
	}
	if c.ApprovalID != "" {
		metadata["approvalId"] = c.ApprovalID
	}
	if c.App != nil {
		metadata["partId"] = c.App.PartID
	}
	if c.Problem != nil {
		metadata["code"] = c.Problem.Code
	}
	if c.Ended() {
		metadata["durationMs"] = now.Since(c.CreatedAt).Milliseconds()
	}
	return audit.New(c.By, "tool_call."+what, c.ID, metadata, now)
}
