package commands

import (
	"context"

	"agentcontroller/shared/model/command"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// Extension is what a higher feature adds to the way of every command. Each of its steps may be nil.
type Extension struct {
	// Prepare may complete or refuse a draft, before policy judges it.
	Prepare func(context.Context, *Draft) error
	// Commit adds to the commit that stores it, while its text is still whole.
	Commit func(context.Context, *table.Tx, *Draft, wire.Time) error
	// Post adds to the request that its machine gets, each time that it is posted.
	Post func(context.Context, command.Command, *protocol.Request) error
}

// Extend must be called while the features are being wired.
func (f *Feature) Extend(extension Extension) { f.extensions = append(f.extensions, extension) }
