package app

import (
	"context"
	"slices"
	"strings"

	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/control"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/model/part"
	"agentcontroller/shared/model/rollout"
	"agentcontroller/shared/model/schedule"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/ratelimit"
	"agentcontroller/shared/wire"
)

// holding is a range of an account's rows. Export and deletion follow these, so a new partition must be added here.
type holding struct {
	table.Query
	// kind names the rows in an export, which leaves out those without one: indexes, pending work and credentials.
	kind string
	// under lists the ranges that only a row of this one leads to.
	under func(table.Item) ([]holding, error)
	// parting runs before a row is deleted, which waits until it has succeeded.
	parting func(context.Context, table.Item) error
	// lasting rows hold only ids. They go last, so that what a late writer leaves under them is found.
	lasting bool
}

// beside is the whole partition of a key.
func beside(kind string, key table.Key) holding {
	return within(kind, table.Query{Partition: key.Partition})
}

func within(kind string, query table.Query) holding {
	return holding{kind: kind, Query: table.Query{Partition: query.Partition, Prefix: query.Prefix}}
}

func only(kind string, key table.Key) holding {
	return within(kind, table.Query{Partition: key.Partition, Prefix: key.Sort})
}

// leading is h with what each of its rows leads to.
func leading[T any](h holding, under func(T) []holding) holding {
	h.under = func(item table.Item) ([]holding, error) {
		row, err := table.Decode[T](item)
		return under(row), err
	}
	return h
}

func (k kind[T]) holding(userID string, lasting bool, under func(id string) []holding) holding {
	return leading(holding{Query: table.Query{Partition: k.listName(userID)}, lasting: lasting}, func(entry listEntry) []holding { return under(entry.ID) })
}

func rateCounters(actor string, classes ...ratelimit.Class) (counters []holding) {
	for _, class := range classes {
		counters = append(counters, within("", ratelimit.Counters(class, actor)))
	}
	return counters
}

// credentialsOf lists what lets anyone in to an account, and the sockets that they have open.
func (a *App) credentialsOf(userID string) []holding {
	sockets := within("", feed.Subscribers(userID))
	sockets.parting = func(ctx context.Context, item table.Item) error {
		a.warn(ctx, "close a socket", withRow(item, func(s feed.Subscriber) error { return a.Sockets.Close(ctx, s.ConnectionID) }))
		return nil
	}
	return []holding{
		tokens.holding(userID, false, func(id string) []holding { return []holding{only("token", account.TokenKey(id))} }),
		connectors.holding(userID, true, func(id string) []holding {
			connector := only("connector", environment.ConnectorKey(id))
			connector.parting = a.dismissConnector
			return append(rateCounters(id, ratelimit.ConnectorWrite), connector)
		}),
		devices.holding(userID, true, func(id string) []holding { return ofDevice(userID, id) }),
		sockets,
	}
}

func (a *App) dismissConnector(ctx context.Context, item table.Item) error {
	return withRow(item, func(c environment.Connector) error {
		env, _, err := a.findEnvironment(ctx, c.EnvironmentID)
		if env.ConnectorID == c.ID {
			a.shutDown(ctx, env.Link.ConnectionID, protocol.ReasonRevoked)
		}
		return err
	})
}

// holdingsOf lists all of an account. Work comes before what it works on, so that a deletion trips no worker.
func (a *App) holdingsOf(userID string) []holding {
	issued := beside("", tool.Issue{UserID: userID}.Key())
	issued.parting = func(ctx context.Context, item table.Item) error {
		return a.update(ctx, func(tx *table.Tx, _ wire.Time) error { return a.dropIssued(ctx, tx, item.Key) })
	}
	return slices.Concat(a.credentialsOf(userID), []holding{
		leading(within("", strays(userID)), ofStray),
		within("", command.Holds(userID)),
		beside("", work.Cleanup{UserID: userID}.Key()),
		beside("", notification.Trim{UserID: userID}.Key()),
		beside("delivery", table.Key{Partition: notification.PushDeliveries(userID).Partition}),
		leading(beside("", control.Unassignment{UserID: userID}.Key()), func(job control.Unassignment) []holding { return []holding{usesOf(job.ActionID)} }),
		leading(within("schedule", schedule.All(userID)), func(s schedule.Schedule) []holding { return []holding{within("scheduleRun", schedule.Runs(s.ID))} }),
		beside("card", table.Key{Partition: tool.Cards(userID, "").Partition}),
		rollouts.holding(userID, false, func(id string) []holding {
			return []holding{within("assignment", rollout.Assignments(id)), only("rollout", rollout.Key(id))}
		}),
		jobs.holding(userID, false, func(id string) []holding { return []holding{only("mediaJob", media.JobKey(id))} }),
		leading(within("", media.Sweeps(userID)), ofSweep),
		beside("counters", census{UserID: userID}.Key()),
		beside("counters", ledger{UserID: userID}.Key()),
		beside("counters", stocktake{UserID: userID}.Key()),
		environments.holding(userID, true, ofEnvironment),
		commands.holding(userID, false, ofCommand),
		library.holding(userID, false, func(id string) []holding { return []holding{only("media", media.Key(id))} }),
		actions.holding(userID, false, func(id string) []holding { return []holding{usesOf(id), only("action", control.Key(id))} }),
		macros.holding(userID, false, func(id string) []holding { return []holding{only("macro", control.Key(id))} }),
		within("blocker", thread.Blockers(userID)),
		beside("", table.Key{Partition: thread.Blockers(userID).Partition}),
		within("", tool.PendingCards(userID)),
		within("connection", tool.Inventory(userID)),
		beside("", tool.Authorization{UserID: userID}.Key()),
		issued,
		beside("toolPermissions", tool.Permissions{UserID: userID}.Key()),
		beside("", connectionCount{UserID: userID}.Key()),
		within("notification", notification.All(userID)),
		beside("", notification.Cause{UserID: userID}.Key()),
		within("", environment.Addresses(userID)),
		beside("", rollout.Gate{UserID: userID}.Key()),
		beside("handover", device.HandoverKey(userID, "")),
		within("", feed.Listeners(userID)),
		beside("", feed.Batch{UserID: userID}.Key()),
		only("", feed.Listening{UserID: userID}.Key()),
		beside("", command.Receipt{Holder: userID}.Key()),
		leading(within("audit", table.Query{Partition: audit.Partition(userID)}), func(row audit.Row) []holding { return leftBehind(userID, row) }),
		leading(within("", device.Profiles(userID)), func(p device.CustomProfile) []holding { return []holding{usesOf(profileUse(userID, p.ID))} }),
		leading(only("", device.GatewayProfiles{UserID: userID}.Key()), ofGateways),
		beside("account", account.UserKey(userID)),
	}, rateCounters(userID, ratelimit.UserWrite))
}

func usesOf(id string) holding { return beside("", control.Use{Of: id}.Key()) }

func ofDevice(userID, id string) []holding {
	return []holding{
		leading(only("device", device.Key(id)), func(d device.Device) []holding {
			return append(rateCounters(id, ratelimit.DeviceWrite, ratelimit.DeviceHeartbeat),
				only("", device.ClaimCode{Hash: d.ClaimCodeHash}.Key()), only("", media.LastJob{DeviceID: id}.Key()))
		}),
		only("layout", control.LayoutKey(userID, id)),
		beside("", command.Receipt{Holder: userID + "#" + id}.Key()),
	}
}

// leftBehind finds what remains of something that has left its list.
func leftBehind(userID string, row audit.Row) []holding {
	switch row.Action {
	case "device.deleted":
		return slices.Concat(ofDevice(userID, row.TargetID), rateCounters(row.TargetID, ratelimit.DeviceWrite, ratelimit.DeviceHeartbeat),
			[]holding{only("", media.LastJob{DeviceID: row.TargetID}.Key())})
	case "device.transfer_reset":
		return ofDevice(userID, row.TargetID)
	case "connector.revoked":
		return ofConnector(row.TargetID)
	case "environment.purged":
		return ofEnvironment(row.TargetID)
	default:
		return nil
	}
}

func ofEnvironment(id string) []holding {
	scope := thread.Scope{EnvironmentID: id}
	return []holding{
		within("", command.Outbox(id)),
		within("", command.RunningIn(id)),
		beside("", notification.Presence{EnvironmentID: id}.Key()),
		beside("", environment.Disposal{EnvironmentID: id}.Key()),
		within("part", part.In(id)),
		within("", part.Notes(id)),
		within("project", scope.Range(protocol.KindProject)),
		within("thread", scope.Range(protocol.KindThread)),
		beside("", table.Key{Partition: scope.Range(protocol.KindThread).Partition}),
		beside("past", scope.TombstoneKey("", "")),
		beside("", notification.ReportedReply{EnvironmentID: id}.Key()),
		beside("", table.Key{Partition: boundToThread(id, "").Partition}),
		beside("", tool.Asks{EnvironmentID: id}.Key()),
		within("", ratelimit.Counters(longReads, id)),
		usesOf(id),
		// A direct environment's connector is in no list.
		leading(beside("environment", environment.Key(id)), func(env struct{ ConnectorID string }) []holding { return ofConnector(env.ConnectorID) }),
	}
}

func ofConnector(id string) []holding {
	if id == "" {
		return nil
	}
	return append(rateCounters(id, ratelimit.ConnectorWrite), only("", environment.ConnectorKey(id)))
}

func ofCommand(id string) []holding {
	whole := beside("command", command.Key(id))
	// Its events have none of these fields.
	return []holding{leading(whole, func(c struct{ EnvironmentID, ThreadID, MacroRunID string }) (under []holding) {
		if c.EnvironmentID != "" {
			under = append(under, within("", table.Query{Partition: threadCommandList(c.EnvironmentID, c.ThreadID)}))
		}
		if c.MacroRunID != "" {
			under = append(under, only("macroRun", control.RunKey(c.MacroRunID)))
		}
		return under
	})}
}

func ofSweep(job media.Sweep) []holding {
	if job.Kind != media.SweepUpload {
		return nil
	}
	return []holding{leading(only("upload", media.Key(job.TargetID)), func(u media.Upload) []holding { return []holding{beside("", u.Request().Key())} })}
}

func ofGateways(saved device.GatewayProfiles) (uses []holding) {
	for _, profile := range saved.Profiles {
		uses = append(uses, beside("", device.GatewayUse{ProfileID: wire.String(profile.ID)}.Key()))
	}
	return uses
}

func ofStray(s stray) []holding {
	h := only(s.Kind, s.Row)
	if strings.HasPrefix(s.Row.Partition, tool.Token{}.Key().Partition) {
		h = leading(h, func(t tool.Token) []holding {
			return rateCounters(t.ConnectorID+"#"+protocol.Key(t.ThreadID), ratelimit.AgentWrite)
		})
	}
	return []holding{h}
}
