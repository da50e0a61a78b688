package billing

import (
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// Statuses of a subscription. The last two act as the free plan.
const (
	Active   = "active"
	Trialing = "trialing"
	PastDue  = "past_due"
	Canceled = "canceled"
)

// Subscription is what the payment provider last said.
type Subscription struct {
	Tier             string      `json:"tier" enum:"free,starter,pro,team,enterprise"`
	Status           string      `json:"status" enum:"active,trialing,past_due,canceled"`
	Provider         wire.String `json:"provider"`
	ExternalID       wire.String `json:"externalId"`
	CurrentPeriodEnd wire.Time   `json:"currentPeriodEnd" nullable:"true" doc:"Only shown. A plan ends by an event."`
	UpdatedAt        wire.Time   `json:"updatedAt" nullable:"true"`
}

// Entitlements is what the subscription allows now.
func (s Subscription) Entitlements() Entitlements {
	if s.Status != Active && s.Status != Trialing {
		s.Tier = Free
	}
	plan, _ := findPlan(s.Tier)
	return plan.Entitlements
}

// Account is the stored record. Whatever takes up room in the plan stores it too, so that two cannot both take the last place.
type Account struct {
	UserID string `json:"userId"`
	Subscription
	// EventAt is when the event that made it so occurred.
	EventAt wire.Time `json:"eventAt"`
}

// NewAccount is that of an owner who has never paid.
func NewAccount(userID string) Account {
	return Account{UserID: userID, Subscription: Subscription{Tier: Free, Status: Active}}
}

// Key implements table.Record.
func (a Account) Key() table.Key { return table.Key{Partition: a.UserID, Sort: "subscription"} }
