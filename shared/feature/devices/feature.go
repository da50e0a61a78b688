// Package devices owns controllers: their credentials, ownership, config, and choice of thread.
package devices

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
