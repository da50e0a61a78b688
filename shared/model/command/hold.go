package command

import (
	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// Hold lists a held command in its owner's inbox until it is decided or expires.
type Hold struct {
	UserID      string    `json:"userId"`
	CommandID   string    `json:"commandId"`
	SubmitterID string    `json:"submitterId"`
	Order       string    `json:"order"`
	ExpiresAt   wire.Time `json:"expiresAt"`
}

// Hold is the command's inbox row while it is held.
func (c Command) Hold() Hold {
	return Hold{UserID: c.UserID, CommandID: c.ID, SubmitterID: string(c.Submitter.ID), Order: c.Order, ExpiresAt: c.CreatedAt.Plus(HoldLife)}
}

// Holds selects an account's holds, oldest first.
func Holds(userID string) table.Query { return table.Query{Partition: "holds#" + userID} }

// Key implements table.Record.
func (h Hold) Key() table.Key { return table.Key{Partition: Holds(h.UserID).Partition, Sort: h.Order} }

// Due implements table.Work.
func (h Hold) Due() table.Due { return work.At(h.ExpiresAt) }

// CheckVerdict says whether a hold can take this verdict. The first one wins;
// the same again is a duplicate, since a device resends when our reply is lost.
func (c Command) CheckVerdict(approve bool) (duplicate bool, err error) {
	switch {
	case c.Status == Held:
		return false, nil
	case approve && !c.ApprovedAt.IsZero(), !approve && c.Status == Rejected && c.Result.Code == CodeRejected:
		return true, nil
	default:
		return false, c.Conflict("not_waiting_for_approval", "This command is not waiting for approval: it is "+string(c.Status)+".")
	}
}

// Conflict is the error for a request that the command's status rules out.
func (c Command) Conflict(code, message string) *fault.Error {
	return fault.New(fault.Conflict, code, "%s", message).With("command", c.View()).With("status", c.Status)
}
