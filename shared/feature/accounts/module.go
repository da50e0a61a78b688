package accounts

import (
	"agentcontroller/shared/core"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/ratelimit"
)

// Reactions implements core.Module.
func (f *Feature) Reactions() core.Reactions {
	return core.Reactions{
		Notify: []core.Reaction{core.On(f.notifyOfToken)},
	}
}

// Holdings implements core.Module.
func (f *Feature) Holdings(of core.Holder) core.Holdings {
	if of.Kind != core.OfAccount {
		return core.Holdings{}
	}
	return core.Holdings{
		Credentials: []core.Holding{core.EachListed("token", account.Tokens, of.UserID)},
		Last:        append([]core.Holding{core.Beside("account", account.UserKey(of.UserID))}, core.RateCounters(of.UserID, ratelimit.UserWrite)...),
	}
}
