// Package captures owns recordings and pictures: their upload, transcription, way into a prompt, and expiry.
package captures

import (
	"agentcontroller/shared/clients/engine"
	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/accounts"
	"agentcontroller/shared/feature/commands"
	"agentcontroller/shared/feature/feeds"
	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/feature/threads"
)

// Feature has the use cases.
type Feature struct {
	core.Base
	feeds    *feeds.Feature
	accounts *accounts.Feature
	machines *machines.Feature
	threads  *threads.Feature
	commands *commands.Feature

	Transcriber engine.Transcriber
	Describer   engine.Describer
}

// New builds it on the features below it.
func New(
	c *core.Core,
	feeds *feeds.Feature,
	accounts *accounts.Feature,
	machines *machines.Feature,
	threads *threads.Feature,
	commands *commands.Feature,
) *Feature {
	f := &Feature{
		Base: core.Base{Core: c}, feeds: feeds, accounts: accounts, machines: machines, threads: threads, commands: commands,
		Transcriber: engine.NewTranscriber(c.Settings.Media),
		Describer:   engine.NewDescriber(c.Settings.Media),
	}
	commands.Extend(extension(f))
	return f
}

func extension(f *Feature) commands.Extension {
	return commands.Extension{Prepare: f.attach, Commit: f.spendRecordings, Post: f.linkAttachments}
}
