package dialect

import (
	"encoding/json"

	"agentcontroller/shared/protocol"
)

// ShellItem is an item of the shell stream, whose kinds differ between the protocols only in name.
type ShellItem struct {
	Kind      string            `json:"kind"`
	Sequence  int64             `json:"sequence"`
	Location  string            `json:"location"`
	Project   *protocol.Project `json:"project"`
	ProjectID string            `json:"projectId"`
	Thread    json.RawMessage   `json:"thread"`
	ThreadID  string            `json:"threadId"`
	Snapshot  Shell             `json:"snapshot"`
	// Roots marks a snapshot that only refreshes projects, and lists no thread.
	Roots json.RawMessage `json:"resolvedRepositoryIdentityRoots"`
}

// Shell is T3's whole list of projects and threads.
type Shell struct {
	SchemaVersion int                `json:"schemaVersion"`
	Sequence      int64              `json:"snapshotSequence"`
	Projects      []protocol.Project `json:"projects"`
	Threads       []json.RawMessage  `json:"threads"`
}

// Row is a thread in the shell.
type Row struct {
	protocol.Thread
	// Hidden is an archived or deleted thread.
	Hidden bool
	// ArchivedAt is empty for a deleted one.
	ArchivedAt string
	// Unlisted is a subagent or side chat that waits for nobody. T3 does not list those either.
	Unlisted bool
	// Active is true while its agent works or waits.
	Active bool
	// MayAsk is true when T3 counts a request as open. Only the thread's stream tells whether it is dead.
	MayAsk bool
	// NoBackground is true when T3 says that no subagent or background command is alive.
	NoBackground bool
	// HasSubagent is true when it says that a subagent is.
	HasSubagent bool
}

// TurnID is its latest turn, or empty.
func (r Row) TurnID() string {
	if r.LatestTurn == nil {
		return ""
	}
	return r.LatestTurn.TurnID
}
