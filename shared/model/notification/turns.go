package notification

import (
	"time"

	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// ReportedReply is the last reply on a thread that notified. A steer ends with the same reply as the prompt that it joined.
type ReportedReply struct {
	EnvironmentID string    `json:"environmentId"`
	ThreadID      string    `json:"threadId"`
	Digest        string    `json:"digest"`
	At            wire.Time `json:"at"`
}

// Key implements table.Record.
func (r ReportedReply) Key() table.Key {
	return table.Key{Partition: "reported#" + r.EnvironmentID, Sort: protocol.Key(r.ThreadID)}
}

// Expiry implements table.Expiring.
func (r ReportedReply) Expiry() time.Time { return r.At.Add(24 * time.Hour) }

// Ending returns how a turn ended, or nothing. An interrupted turn is no news.
func Ending(turn *protocol.Turn) Kind {
	if turn == nil {
		return ""
	}
	return map[string]Kind{"completed": TurnCompleted, "error": TurnFailed}[turn.State]
}
