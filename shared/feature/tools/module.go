package tools

import (
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// Reactions implements core.Module.
func (f *Feature) Reactions() core.Reactions {
	return core.Reactions{
		Announce: []core.Reaction{core.On(f.announceConnection)},
	}
}

// Workers implements core.Module.
func (f *Feature) Workers() core.Workers {
	return core.Workers{
		"toolcall":   core.WorkOn(f.tendCall, doubtCall),
		"revocation": core.WorkOn(f.revokeTokens),
	}
}

// Holdings implements core.Module.
func (f *Feature) Holdings(of core.Holder) core.Holdings {
	if of.Kind != core.OfAccount {
		return core.Holdings{}
	}
	issued := core.Beside("", tool.Issue{UserID: of.UserID}.Key())
	issued.Parting = func(ctx context.Context, item table.Item) error {
		return f.Update(ctx, func(tx *table.Tx, _ wire.Time) error { return f.dropIssued(ctx, tx, item.Key) })
	}
	return core.Holdings{Records: []core.Holding{
		core.Within("connection", tool.Inventory(of.UserID)),
		core.Beside("", tool.Authorization{UserID: of.UserID}.Key()),
		issued,
		core.Beside("toolPermissions", tool.Permissions{UserID: of.UserID}.Key()),
		core.Beside("", connectionCount{UserID: of.UserID}.Key()),
	}}
}
