// Package commands owns the life of a command, from its receipt through policy and the outbox to its end.
// It notes on a blocker's row which answer has won.
package commands

import (
	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/accounts"
	"agentcontroller/shared/feature/feeds"
	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/feature/notify"
	"agentcontroller/shared/feature/threads"
)

// Feature has the use cases.
type Feature struct {
	core.Base
	feeds    *feeds.Feature
	notify   *notify.Feature
	accounts *accounts.Feature
	machines *machines.Feature
	threads  *threads.Feature

	extensions []Extension
}

// New builds it on the features below it.
func New(
	c *core.Core,
	feeds *feeds.Feature,
	notify *notify.Feature,
	accounts *accounts.Feature,
	machines *machines.Feature,
	threads *threads.Feature,
) *Feature {
	return &Feature{Base: core.Base{Core: c}, feeds: feeds, notify: notify, accounts: accounts, machines: machines, threads: threads}
}
