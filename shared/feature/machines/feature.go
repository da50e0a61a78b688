// Package machines owns environments and their connectors: enrolment, the link, presence, and what each can run.
package machines

import (
	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/accounts"
	"agentcontroller/shared/feature/feeds"
	"agentcontroller/shared/feature/notify"
)

// Feature has the use cases.
type Feature struct {
	core.Base
	feeds    *feeds.Feature
	notify   *notify.Feature
	accounts *accounts.Feature

	// Direct is nil where no process lasts long enough to hold a connection to T3, as on Lambda.
	Direct DirectHost
}

// New builds it on the features below it.
func New(c *core.Core, feeds *feeds.Feature, notify *notify.Feature, accounts *accounts.Feature) *Feature {
	return &Feature{Base: core.Base{Core: c}, feeds: feeds, notify: notify, accounts: accounts}
}
