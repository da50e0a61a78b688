package device

import (
	"agentcontroller/shared/protocol"
)

// ListBudget leaves room in a device's reply for the other fields.
const ListBudget = MaxReplyBytes - 400

// AddWithin adds to a list in a device's reply, if the budget has room for that.
func AddWithin[T any](cards *[]T, card T, budget *int) {
	*budget -= protocol.Size(card) + 1
	if *budget >= 0 {
		*cards = append(*cards, card)
	}
}
