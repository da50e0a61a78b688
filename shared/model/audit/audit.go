// Package audit records who did what.
package audit

import (
	"agentcontroller/shared/ident"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// Types of actor.
const (
	User      = "user"
	Device    = "device"
	Connector = "connector"
	System    = "system"
	// Agent has the id of the connector through which it acts.
	Agent = "agent"
)

// Actor is who acts, and for which account.
type Actor struct {
	UserID string `json:"userId"`
	Type   string `json:"actorType" enum:"user,device,connector,system,agent"`
	// ID is the device, the connector, or the token that an owner used.
	ID wire.String `json:"actorId"`
}

// Gateway is the actor of what happens by itself, such as expiry.
func Gateway(userID string) Actor { return Actor{UserID: userID, Type: System} }

// Operator is whoever can read the data folder.
func Operator(userID string) Actor { return Actor{UserID: userID, Type: System, ID: "operator"} }

// Entry is one line of the log.
type Entry struct {
	ID string `json:"id"`
	Actor
	Action    string         `json:"action"`
	TargetID  string         `json:"targetId"`
	Metadata  map[string]any `json:"metadata"`
	CreatedAt wire.Time      `json:"createdAt"`
}

// Row is an Entry in its place in the log.
type Row struct {
	Entry
	Order string `json:"order"`
}

// New records an action. Metadata must hold no secret and no user content.
func New(by Actor, action, targetID string, metadata map[string]any, now wire.Time) Row {
	if metadata == nil {
		metadata = map[string]any{}
	}
	entry := Entry{ID: ident.New("audit"), Actor: by, Action: action, TargetID: targetID, Metadata: metadata, CreatedAt: now}
	return Row{Entry: entry, Order: ident.Ordered(now.Time)}
}

// Partition holds an account's log.
func Partition(userID string) string { return "audit#" + userID }

// Key implements table.Record.
func (r Row) Key() table.Key { return table.Key{Partition: Partition(r.UserID), Sort: r.Order} }
