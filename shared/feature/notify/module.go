package notify

import (
	"agentcontroller/shared/core"
	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/platform/table"
)

// Workers implements core.Module.
func (f *Feature) Workers() core.Workers {
	return core.Workers{
		"deliveries": core.WorkAt(f.deliver),
		"trim":       core.WorkOn(f.trimNotifications),
	}
}

// Holdings implements core.Module.
func (f *Feature) Holdings(of core.Holder) core.Holdings {
	if of.Kind != core.OfAccount {
		return core.Holdings{}
	}
	return core.Holdings{
		Work: []core.Holding{
			core.Beside("", notification.Trim{UserID: of.UserID}.Key()),
			core.Beside("delivery", table.Key{Partition: notification.PushDeliveries(of.UserID).Partition}),
		},
		Records: []core.Holding{
			core.Within("notification", notification.All(of.UserID)),
			core.Beside("", notification.Cause{UserID: of.UserID}.Key()),
		},
	}
}
