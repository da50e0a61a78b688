// Package environment holds laptops: the environment, the connector that
// serves it, the link between them and the codes that set it up.
package environment

import (
	"cmp"
	"time"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

const (
	// Lease is how long a sign of life counts as presence.
	Lease = 90 * time.Second
	// GivenUpAfter is how long a connector may be away before we stop
	// expecting it to say what became of its commands.
	GivenUpAfter = 7 * 24 * time.Hour
)

// Environment is one machine, with the hosts that run its threads.
type Environment struct {
	ID     string `json:"id"`
	UserID string `json:"userId"`
	Label  string `json:"label"`
	// ConnectorID is empty once the connector is revoked.
	ConnectorID string `json:"connectorId"`
	// LastGeneration is that of the newest ticket.
	LastGeneration int64 `json:"lastGeneration"`
	// FirstGeneration is the lowest that is still heard. Those below were opened with a secret that has been replaced.
	FirstGeneration int64 `json:"firstGeneration,omitempty"`
	Link            Link  `json:"link"`

	// Workspace is nil until a connector has described its hosts.
	Workspace        *protocol.Workspace `json:"workspace"`
	WorkspaceVersion thread.Version      `json:"workspaceVersion"`
	// ObservedAt is the last time that the projection was known to be current.
	ObservedAt wire.Time `json:"observedAt"`
	// LostAt is the same for each host that is down, where the workspace lists hosts.
	LostAt map[string]wire.Time `json:"lostAt,omitempty"`
	// CheckedAt is the last check that an owner asked for; Unanswered, that it timed out.
	CheckedAt  wire.Time `json:"checkedAt"`
	Unanswered bool      `json:"unanswered"`

	// Unheard is set on reading, while the gateway's disk is too full to store what the machine says.
	Unheard bool `json:"-"`

	// Direct is set when the gateway runs the connector itself.
	Direct *Direct `json:"direct,omitempty"`
	Retention

	CreatedAt wire.Time `json:"createdAt"`
	UpdatedAt wire.Time `json:"updatedAt"`
}

// Link is the newest socket of an environment's connector.
type Link struct {
	// ConnectionID is empty once the socket is known to be closed.
	ConnectionID     string             `json:"connectionId"`
	Generation       int64              `json:"generation"`
	Hello            protocol.Hello     `json:"hello"`
	Load             protocol.Heartbeat `json:"load"`
	ConnectedAt      wire.Time          `json:"connectedAt"`
	LastSeenAt       wire.Time          `json:"lastSeenAt"`
	DisconnectReason string             `json:"disconnectReason"`
	// ClosedAt is set when the socket closed within its lease.
	ClosedAt wire.Time `json:"closedAt"`
	// Lapsed is set once a worker has found the lease run out.
	Lapsed bool `json:"lapsed,omitempty"`
}

// New starts an environment with no connector.
func New(userID, label string, now wire.Time) Environment {
	return Environment{ID: ident.New("env"), UserID: userID, Label: label, CreatedAt: now, UpdatedAt: now}
}

// Key locates an environment.
func Key(id string) table.Key { return table.Key{Partition: id, Sort: "self"} }

// Key implements table.Record.
func (e Environment) Key() table.Key { return Key(e.ID) }

// Due implements table.Work. Each sign of life puts it off, so a machine that falls silent leaves it overdue.
func (e Environment) Due() table.Due {
	if !e.Leased() {
		return table.Due{}
	}
	return work.At(e.LeaseEnd())
}

// Leased reports a link that is not yet known to be closed or silent.
func (e Environment) Leased() bool { return e.Link.ConnectionID != "" && !e.Link.Lapsed }

// LeaseEnd is when the machine counts as away, with no further sign of life.
func (e Environment) LeaseEnd() wire.Time {
	return cmp.Or(e.Link.ClosedAt, e.Link.LastSeenAt).Plus(Lease)
}

// Owner is the account that the environment belongs to.
func (e Environment) Owner() string { return e.UserID }

// Online reports whether there is a socket that has shown life within its lease.
func (e Environment) Online(now wire.Time) bool {
	return e.Link.ConnectionID != "" && now.Since(e.Link.LastSeenAt) <= Lease
}

// Away reports an absence too long to be a routine reconnect.
func (e Environment) Away(now wire.Time) bool {
	return e.ConnectorID == "" || now.Since(e.lastSignOfLife()) > Lease
}

// GivenUpAt is when, with no further sign of life, the connector counts as gone for good.
func (e Environment) GivenUpAt() wire.Time { return e.lastSignOfLife().Plus(GivenUpAfter) }

func (e Environment) lastSignOfLife() wire.Time {
	enrolledAt := e.UpdatedAt
	return cmp.Or(e.Link.ClosedAt, e.Link.LastSeenAt, enrolledAt)
}

// Remembers reports whether the connector that kept this journal may still report.
func (e Environment) Remembers(journalID string, now wire.Time) bool {
	return e.Link.Hello.JournalID == journalID && !e.GivenUpAt().Reached(now)
}

// Current reports whether the projection follows the machine right now.
func (e Environment) Current(now wire.Time) bool {
	return e.Online(now) && !e.Unanswered && !e.Unheard && e.Workspace != nil && e.Workspace.Health == protocol.HealthReady &&
		e.WorkspaceVersion.Generation == e.Link.Generation
}

// Assign hands the environment to a connector, or with an empty id to none.
// Either way the gateway forgets T3's token, if it had one.
func (e Environment) Assign(connectorID string, now wire.Time) Environment {
	e.ConnectorID = connectorID
	e.Link = Link{}
	e.Unanswered = false
	e.UpdatedAt = now
	if e.Direct != nil && connectorID == "" {
		e.Direct = &Direct{BaseURL: e.Direct.BaseURL}
	} else {
		e.Direct = nil
	}
	e.Restored = false
	return e
}

// Greet makes a connection the link. It refuses one older than the present link.
func (e Environment) Greet(connection Connection, hello protocol.Hello, now wire.Time) (Environment, bool) {
	switch {
	case connection.Generation < e.Link.Generation:
		return e, false
	case connection.Generation > e.Link.Generation:
		e.Link = Link{ConnectionID: connection.ID, Generation: connection.Generation, Hello: hello, ConnectedAt: now}
	}
	return e.Seen(now), e.Link.ConnectionID == connection.ID
}

// Seen renews the lease.
func (e Environment) Seen(now wire.Time) Environment {
	e.Link.LastSeenAt = now
	e.Link.Lapsed = false
	e.Unanswered = false
	if e.Current(now) {
		e.ObservedAt = now
	}
	return e
}

// Describe stores the connector's account of its hosts, unless a newer one is known.
func (e Environment) Describe(workspace protocol.Workspace, version thread.Version, now wire.Time) (Environment, bool) {
	if !version.After(e.WorkspaceVersion) {
		return e, false
	}
	e = e.Seen(now)
	e.LostAt = e.lostAt(workspace)
	if e.Workspace != nil && workspace.Health != protocol.HealthReady {
		workspace.Projects = e.Workspace.Projects
		workspace.Threads = e.Workspace.Threads
	}
	workspace.ToolSources = workspace.ToolSources[:min(len(workspace.ToolSources), protocol.MaxToolSources)]
	e.Workspace = &workspace
	e.WorkspaceVersion = version
	return e.Seen(now), true
}

// Disconnect notes that a socket closed. An older one changes nothing.
func (e Environment) Disconnect(connectionID, reason string, now wire.Time) (Environment, bool) {
	if e.Link.ConnectionID != connectionID {
		return e, false
	}
	if e.Online(now) {
		e.Link.ClosedAt = now
	}
	e.Link.ConnectionID = ""
	e.Link.DisconnectReason = reason
	return e, true
}

// Scope is where its threads, projects and blockers are stored.
func (e Environment) Scope() thread.Scope {
	return thread.Scope{UserID: e.UserID, EnvironmentID: e.ID}
}
