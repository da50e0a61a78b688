// Package account holds owners, the tokens that act for them, and the ways to get one.
package account

import (
	"agentcontroller/shared/ident"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

const (
	// DefaultSubject is the account of someone who hosts the gateway for themselves.
	DefaultSubject = "user_dev"

	// MaxRetentionDays is the longest that media can be kept, short of for ever.
	MaxRetentionDays     = 365
	defaultRetentionDays = 30
)

// User is an account.
type User struct {
	ID         string      `json:"id"`
	Email      wire.String `json:"email"`
	Name       wire.String `json:"name"`
	Privacy    Privacy     `json:"privacy"`
	Onboarding Onboarding  `json:"onboarding"`
	CreatedAt  wire.Time   `json:"createdAt"`
}

// Privacy is what an owner lets us keep.
type Privacy struct {
	MediaRetentionDays *int `json:"mediaRetentionDays"`
}

// NewUser starts an account.
func NewUser(email string, now wire.Time) User {
	return User{
		ID: ident.New("user"), Email: wire.String(email), CreatedAt: now,
		Privacy:    Privacy{MediaRetentionDays: new(defaultRetentionDays)},
		Onboarding: Onboarding{Version: 2, Status: "not_started", CurrentStep: "welcome"},
	}
}

// UserKey locates an account.
func UserKey(id string) table.Key { return table.Key{Partition: id, Sort: "self"} }

// Key implements table.Record.
func (u User) Key() table.Key { return UserKey(u.ID) }
