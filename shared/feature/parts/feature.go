// Package parts owns what agents put on a thread: files, apps, jobs and messages to the owner.
package parts

import (
	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/accounts"
	"agentcontroller/shared/feature/cards"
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
	cards    *cards.Feature
}

// New builds it on the features below it.
func New(
	c *core.Core,
	feeds *feeds.Feature,
	notify *notify.Feature,
	accounts *accounts.Feature,
	machines *machines.Feature,
	threads *threads.Feature,
	cards *cards.Feature,
) *Feature {
	return &Feature{Base: core.Base{Core: c}, feeds: feeds, notify: notify, accounts: accounts, machines: machines, threads: threads, cards: cards}
}
