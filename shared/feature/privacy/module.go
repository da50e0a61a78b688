package privacy

import (
	"strings"

	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/devices"
	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/owned"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/ratelimit"
)

// Reactions implements core.Module.
func (f *Feature) Reactions() core.Reactions {
	return core.Reactions{
		Guard: []core.Reaction{refuseDeletedAccounts},
	}
}

// Workers implements core.Module.
func (f *Feature) Workers() core.Workers {
	return core.Workers{
		"erasure": core.WorkOn(f.erase),
	}
}

// Holdings implements core.Module.
func (f *Feature) Holdings(of core.Holder) core.Holdings {
	if of.Kind != core.OfAccount {
		return core.Holdings{}
	}
	log := core.Within("audit", table.Query{Partition: audit.Partition(of.UserID)})
	return core.Holdings{
		Work: []core.Holding{
			core.Leading(core.Within("", owned.Strays(of.UserID)), ofStray),
			core.Beside("", work.Cleanup{UserID: of.UserID}.Key()),
		},
		Records: []core.Holding{core.Leading(log, func(row audit.Row) []core.Holding { return f.leftBehind(of.UserID, row) })},
	}
}

// leftBehind finds what remains of something that has left its list.
func (f *Feature) leftBehind(userID string, row audit.Row) []core.Holding {
	of := func(kind core.HolderKind) []core.Holding {
		return f.HoldingsOf(core.Holder{Kind: kind, UserID: userID, ID: row.TargetID}).All()
	}
	switch row.Action {
	case "device.deleted":
		return append(of(core.OfDevice), devices.Traces(row.TargetID)...)
	case "device.transfer_reset":
		return of(core.OfDevice)
	case "connector.revoked":
		return machines.OfConnector(row.TargetID)
	case "environment.purged":
		return of(core.OfEnvironment)
	default:
		return nil
	}
}

// Needs reports an audit row that is the only way to something which the account's deletion must find.
func (f *Feature) Needs(row audit.Row) bool { return len(f.leftBehind(row.UserID, row)) > 0 }

func ofStray(s owned.Stray) []core.Holding {
	h := core.Only(s.Kind, s.Row)
	if strings.HasPrefix(s.Row.Partition, tool.Token{}.Key().Partition) {
		h = core.Leading(h, func(t tool.Token) []core.Holding {
			return core.RateCounters(t.ConnectorID+"#"+protocol.Key(t.ThreadID), ratelimit.AgentWrite)
		})
	}
	return []core.Holding{h}
}
