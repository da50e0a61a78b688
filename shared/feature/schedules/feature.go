// Package schedules owns schedules, and turns each occurrence into one command.
package schedules

import (
	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/commands"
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
	machines *machines.Feature
	threads  *threads.Feature
	commands *commands.Feature
}

// New builds it on the features below it.
func New(
	c *core.Core,
	feeds *feeds.Feature,
	notify *notify.Feature,
	machines *machines.Feature,
	threads *threads.Feature,
	commands *commands.Feature,
) *Feature {
	f := &Feature{Base: core.Base{Core: c}, feeds: feeds, notify: notify, machines: machines, threads: threads, commands: commands}
	commands.Extend(extension(f))
	return f
}

func extension(f *Feature) commands.Extension {
	return commands.Extension{Prepare: f.checkNotScheduled}
}
