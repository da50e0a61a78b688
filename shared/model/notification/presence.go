package notification

import (
	"cmp"
	"time"

	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

const (
	// grace lets T3 restart, or a connector find a gateway that has just started, without a notification.
	grace = 30 * time.Second
	// A check that is later than this shows that the gateway itself was stopped or asleep.
	longOverdue = 5 * time.Minute
	// A disk that is nearly full may fill again and again.
	diskQuiet = time.Hour
)

// Presence is what an owner has been told about a machine. While the link holds, the
// environment's own due time watches it, so that a heartbeat writes one item.
type Presence struct {
	UserID        string `json:"userId"`
	EnvironmentID string `json:"environmentId"`
	ConnectorDown bool   `json:"connectorDown"`
	T3Down        bool   `json:"t3Down"`
	// ConnectorDownAt and T3DownAt are when each will count as down, unless something changes.
	ConnectorDownAt wire.Time `json:"connectorDownAt"`
	T3DownAt        wire.Time `json:"t3DownAt"`
	DiskFull        bool      `json:"diskFull,omitempty"`
	DiskToldAt      wire.Time `json:"diskToldAt,omitzero"`
}

// Key implements table.Record.
func (p Presence) Key() table.Key {
	return table.Key{Partition: "presence#" + p.EnvironmentID, Sort: "self"}
}

// Due implements table.Work.
func (p Presence) Due() table.Due {
	due := cmp.Or(p.ConnectorDownAt, p.T3DownAt)
	if p.T3DownAt.Reached(due) {
		due = p.T3DownAt
	}
	if due.IsZero() {
		return table.Due{}
	}
	return work.At(due)
}

// Follow takes in a change to the environment, and returns what has recovered, or a disk that has filled.
func (p Presence) Follow(env environment.Environment, now wire.Time) (_ Presence, news []Kind) {
	if env.Link.Generation == 0 {
		return Presence{UserID: p.UserID, EnvironmentID: p.EnvironmentID}, nil // revoked, or yet to dial
	}
	if p.ConnectorDown && env.Online(now) {
		p.ConnectorDown = false
		news = append(news, ConnectorRecovered)
	}
	if p.T3Down && env.On(protocol.HostT3).Current(now) {
		p.T3Down = false
		news = append(news, T3Recovered)
	}
	if env.Current(now) && !env.Uses(protocol.HostT3) {
		p.T3Down = false // the machine does without it now
	}
	if env.DiskFull() && !p.DiskFull && now.Since(p.DiskToldAt) > diskQuiet {
		p.DiskToldAt = now
		news = append(news, DiskFull)
	}
	p.DiskFull = env.DiskFull()
	if env.Leased() {
		p.ConnectorDownAt = wire.Time{}
	} else if !p.ConnectorDown && env.LeaseEnd().After(p.ConnectorDownAt.Time) {
		p.ConnectorDownAt = env.LeaseEnd()
	}
	if p.T3Down || !env.T3Down(now) {
		p.T3DownAt = wire.Time{}
	} else if p.T3DownAt.IsZero() {
		p.T3DownAt = now.Plus(grace)
	}
	return p, news
}

// Check returns what has gone down by now. An absent machine says nothing about its T3.
func (p Presence) Check(env environment.Environment, now wire.Time) (_ Presence, news []Kind) {
	if p.T3DownAt.Reached(now) {
		p.T3DownAt = (wire.Time{})
		p.T3Down = env.T3Down(now)
		if p.T3Down {
			news = append(news, T3Offline)
		}
	}
	switch {
	case !p.ConnectorDownAt.Reached(now):

	case now.Since(p.ConnectorDownAt) > longOverdue:
		p.ConnectorDownAt = now.Plus(grace)
	default:
		p.ConnectorDownAt = wire.Time{}
		p.ConnectorDown = true
		news = append(news, ConnectorOffline)
	}
	return p, news
}
