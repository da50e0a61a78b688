package machines

import (
	"agentcontroller/shared/core"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/ratelimit"
)

// Reactions implements core.Module.
func (f *Feature) Reactions() core.Reactions {
	return core.Reactions{
		Notify:   []core.Reaction{core.On(f.notifyOfPresence), core.On(f.notifyOfConnector)},
		Announce: []core.Reaction{core.On(f.announceEnvironment)},
	}
}

// Workers implements core.Module.
func (f *Feature) Workers() core.Workers {
	return core.Workers{
		environment.Records.Prefix: core.WorkAt(f.checkLease),
		"presence":                 core.WorkAt(f.checkPresence),
	}
}

// Holdings implements core.Module.
func (f *Feature) Holdings(of core.Holder) core.Holdings {
	switch of.Kind {
	case core.OfAccount:
		enrolled := core.Listed(environment.Connectors, of.UserID, func(id string) []core.Holding {
			connector := core.Only("connector", environment.ConnectorKey(id))
			connector.Parting = f.dismissConnector
			return append(core.RateCounters(id, ratelimit.ConnectorWrite), connector)
		})
		enrolled.Lasting = true
		machines := core.Listed(environment.Records.Kind, of.UserID, func(id string) []core.Holding {
			return f.HoldingsOf(core.Holder{Kind: core.OfEnvironment, UserID: of.UserID, ID: id}).All()
		})
		machines.Lasting = true
		return core.Holdings{
			Credentials: []core.Holding{enrolled},
			Records:     []core.Holding{machines, core.Within("", environment.Addresses(of.UserID))},
		}
	case core.OfEnvironment:
		// A direct environment's connector is in no list.
		itself := core.Leading(
			core.Beside("environment", environment.Key(of.ID)),
			func(env struct{ ConnectorID string }) []core.Holding { return OfConnector(env.ConnectorID) },
		)
		return core.Holdings{
			Work:    []core.Holding{core.Beside("", notification.Presence{EnvironmentID: of.ID}.Key())},
			Records: []core.Holding{core.Within("", ratelimit.Counters(longReads, of.ID))},
			Last:    []core.Holding{itself},
		}
	default:
		return core.Holdings{}
	}
}
