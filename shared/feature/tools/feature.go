// Package tools owns connections to tool servers, their grants and sign-ins, and the calls that agents make.
package tools

import (
	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/cards"
	"agentcontroller/shared/feature/commands"
	"agentcontroller/shared/feature/feeds"
	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/feature/parts"
	"agentcontroller/shared/feature/threads"
)

// Feature has the use cases.
type Feature struct {
	core.Base
	feeds    *feeds.Feature
	machines *machines.Feature
	threads  *threads.Feature
	commands *commands.Feature
	cards    *cards.Feature
	parts    *parts.Feature

	catalogs catalogCache
}

// New builds it on the features below it.
func New(
	c *core.Core,
	feeds *feeds.Feature,
	machines *machines.Feature,
	threads *threads.Feature,
	commands *commands.Feature,
	cards *cards.Feature,
	parts *parts.Feature,
) *Feature {
	return &Feature{
		Base: core.Base{Core: c}, feeds: feeds, machines: machines, threads: threads, commands: commands, cards: cards, parts: parts,
		catalogs: newCatalogCache(),
	}
}
