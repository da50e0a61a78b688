package parts

import (
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/model/part"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

const maxAgentMessage = 1000

// AgentMessage is notify.
type AgentMessage struct {
	Text        wire.String `json:"text" doc:"Up to 1,000 characters."`
	DeliveryKey wire.String `json:"deliveryKey" doc:"A thread raises one notification for a key, in 30 days."`
}

// Notified answers an AgentMessage.
type Notified struct {
	Status         string `json:"status" enum:"success"`
	NotificationID string `json:"notificationId"`
	Duplicate      bool   `json:"duplicate"`
	Instruction    string `json:"instruction"`
}

// NotifyOwner raises an agent's notification, once for its key. A repeat is answered before the limit, and does not count.
func (f *Feature) NotifyOwner(ctx context.Context, caller core.Caller, message AgentMessage) (out Notified, err error) {
	text, err := message.Text.Required("text", maxAgentMessage)
	if err != nil {
		return out, err
	}
	key, err := message.DeliveryKey.Required("deliveryKey", wire.MaxID)
	if err != nil {
		return out, err
	}
	on := ThreadOf(caller.Place)
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		receipt := on.Receipt("message", key)
		allowance := on.Allowance()
		out = Notified{Status: "success", Duplicate: true, Instruction: "This thread has used that deliveryKey before, so nothing new was sent."}
		out.NotificationID, err = madeBy(ctx, tx, receipt, now)
		if out.NotificationID != "" || err != nil {
			return err
		}
		stored, _, err := table.Find[part.Allowance](ctx, tx, allowance.Key())
		if err != nil {
			return err
		}
		allowance.SentAt = stored.SentAt
		if err := allowance.Take(now); err != nil {
			return err
		}
		event := notification.Event{
			Kind:          notification.AgentMessage,
			EnvironmentID: wire.String(on.EnvironmentID),
			ThreadID:      wire.String(on.ThreadID),
			Text:          text,
		}
		raised, err := f.notify.Raise(ctx, tx, on.UserID, event, now)
		receipt.MadeID = raised.ID
		receipt.ExpiresAt = wire.At(raised.Expiry())
		tx.Put(receipt, allowance)
		out = Notified{Status: "success", NotificationID: raised.ID, Instruction: "It is among the owner's notifications. Do not wait for an answer."}
		return err
	})
	return out, err
}
