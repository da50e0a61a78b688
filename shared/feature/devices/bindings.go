package devices

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/threads"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// bindDevices switches a device to the thread that it has created, and takes devices off a thread that has gone.
func (f *Feature) bindDevices(ctx context.Context, tx *table.Tx, now wire.Time) error {
	release := func(userID string, gone threads.ListChange) {
		tx.After(func(ctx context.Context) {
			f.Warn(ctx, "take devices off a thread", f.releaseDevices(ctx, userID, gone))
		})
	}
	for _, change := range table.Changes[thread.Row](tx) {
		if row := change.After; row.GoneID != "" {
			// T3's list does not say which way it went.
			release(row.UserID, threads.ListChange{EnvironmentID: row.EnvironmentID, ThreadID: row.GoneID, Action: "archived", Version: row.Version})
		}
	}
	for _, change := range table.Changes[command.Command](tx) {
		switch c := change.After; {
		case c.Status != command.Completed:
		case c.Intent.Type == command.TypeDelete:
			release(c.UserID, threads.ListChange{EnvironmentID: c.EnvironmentID, ThreadID: string(c.ThreadID), Action: "deleted"})
		case c.Intent.Type == command.TypeCreate:
			d, _, err := device.Records.Find(ctx, tx, string(c.DeviceID))
			if err != nil {
				return err
			}
			if d.UserID == c.UserID && string(d.Config.EnvironmentID) == c.EnvironmentID {
				d.Config.ThreadID = c.ThreadID
				putConfig(tx, d, c.Submitter, now)
			}
		}
	}
	return nil
}

func putConfig(tx *table.Tx, d device.Device, by audit.Actor, now wire.Time) {
	d.UpdatedAt = now
	tx.Put(d, audit.New(by, "device.config_updated", d.ID, nil, now))
}

// releaseDevices may be cut short. A device that it misses is told that its thread is gone, and picks another.
func (f *Feature) releaseDevices(ctx context.Context, userID string, gone threads.ListChange) error {
	err := table.Each(ctx, f.Table, boundToThread(gone.EnvironmentID, gone.ThreadID), func(bound binding) error {
		return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
			d, _, err := device.Records.Find(ctx, tx, bound.ID)
			if string(d.Config.EnvironmentID) == gone.EnvironmentID && string(d.Config.ThreadID) == gone.ThreadID {
				d.Config.ThreadID = ""
				putConfig(tx, d, audit.Gateway(d.UserID), now)
				tx.After(func(context.Context) { gone.ClearedDeviceCount++ })
			}
			return err
		})
	})
	if err != nil {
		return err
	}
	gone.ChangedAt = f.Now()
	return f.feeds.Publish(ctx, userID, true, gone.Event())
}

// binding says where a device is set, so that nothing reads a whole fleet to find those of an environment or a thread.
type binding struct {
	core.Dependant
	EnvironmentID string `json:"environmentId"`
	ThreadID      string `json:"threadId"`
	Order         string `json:"order"`
}

func bindingOf(d device.Device) binding {
	return binding{core.Dependant{ID: d.ID, Label: d.Label}, string(d.Config.EnvironmentID), string(d.Config.ThreadID), d.Order}
}

func boundToThread(environmentID, threadID string) table.Query {
	return table.Query{Partition: "bound#" + environmentID, Prefix: protocol.Key(threadID)}
}

func (b binding) Key() table.Key {
	thread := boundToThread(b.EnvironmentID, b.ThreadID)
	return table.Key{Partition: thread.Partition, Sort: thread.Prefix + b.ID}
}

// moveBinding keeps the list of an environment's devices true, whichever use case changes one.
func moveBinding(ctx context.Context, tx *table.Tx, before, after device.Device) error {
	from := bindingOf(before)
	to := bindingOf(after)
	if from != to && from.EnvironmentID != "" {
		tx.Delete(ctx, from.Key())
	}
	if from == to || to.EnvironmentID == "" {
		return nil
	}
	return table.Replace(ctx, tx, to)
}

// BoundTo lists the devices that are set to an environment, the oldest first.
func (f *Feature) BoundTo(ctx context.Context, environmentID string) ([]core.Dependant, error) {
	var rows []binding
	err := table.Each(ctx, f.Table, table.Query{Partition: boundToThread(environmentID, "").Partition}, func(b binding) error {
		rows = append(rows, b)
		return nil
	})
	slices.SortFunc(rows, func(a, b binding) int { return cmp.Compare(a.Order, b.Order) })
	bound := make([]core.Dependant, len(rows))
	for i, row := range rows {
		bound[i] = row.Dependant
	}
	return bound, err
}

// unbindAll frees the devices of an archived environment.
func (f *Feature) unbindAll(ctx context.Context, cleanup work.Cleanup) error {
	bound, err := f.BoundTo(ctx, cleanup.TargetID)
	for _, d := range bound {
		err = errors.Join(err, f.unbind(ctx, cleanup.TargetID, d.ID))
	}
	return err
}

func (f *Feature) unbind(ctx context.Context, environmentID, deviceID string) error {
	return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		d, _, err := device.Records.Find(ctx, tx, deviceID)
		if string(d.Config.EnvironmentID) == environmentID {
			f.bind(tx, audit.Gateway(d.UserID), &d, "", now)
		}
		return err
	})
}
