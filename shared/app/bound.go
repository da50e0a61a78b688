package app

import (
	"cmp"
	"context"
	"slices"

	"agentcontroller/shared/model/device"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// backfillPage is how many devices one commit takes. Each is two writes.
const backfillPage = 25

// binding says where a device is set, so that nothing reads a whole fleet to find those of an environment or a thread.
type binding struct {
	Dependant
	EnvironmentID string `json:"environmentId"`
	ThreadID      string `json:"threadId"`
	Order         string `json:"order"`
}

func bindingOf(d device.Device) binding {
	return binding{Dependant{d.ID, d.Label}, string(d.Config.EnvironmentID), string(d.Config.ThreadID), d.Order}
}

func boundToThread(environmentID, threadID string) table.Query {
	return table.Query{Partition: "bound#" + environmentID, Prefix: protocol.Key(threadID)}
}

func (b binding) Key() table.Key {
	thread := boundToThread(b.EnvironmentID, b.ThreadID)
	return table.Key{Partition: thread.Partition, Sort: thread.Prefix + b.ID}
}

func moveBinding(ctx context.Context, tx *table.Tx, from, to binding) error {
	if from != to && from.EnvironmentID != "" {
		tx.Delete(ctx, from.Key())
	}
	if from == to || to.EnvironmentID == "" {
		return nil
	}
	return replace(ctx, tx, to)
}

// backfill is how far an account's devices have been given bindings. Those of an earlier release have none.
type backfill struct {
	UserID string `json:"userId"`
	After  string `json:"after"`
	Done   bool   `json:"done"`
}

func (b backfill) Key() table.Key { return table.Key{Partition: b.UserID, Sort: "bindings"} }

// eachBound walks a range of bindings. An account's first walk completes them, and goes on from there if it is cut short.
func (a *App) eachBound(ctx context.Context, userID string, query table.Query, handle func(binding) error) error {
	for done := false; !done; {
		if err := a.update(ctx, func(tx *table.Tx, _ wire.Time) (err error) {
			done, err = a.backfillBindings(ctx, tx, userID)
			return err
		}); err != nil {
			return err
		}
	}
	return each(ctx, a, query, handle)
}

func (a *App) backfillBindings(ctx context.Context, tx *table.Tx, userID string) (done bool, err error) {
	was, _, err := table.Find[backfill](ctx, tx, backfill{UserID: userID}.Key())
	if was.Done || err != nil {
		return was.Done, err
	}
	entries, next, err := readPage[listEntry](ctx, a.Table, table.Query{Partition: devices.listName(userID), After: was.After, Limit: backfillPage})
	for _, entry := range entries {
		d, _, findErr := devices.find(ctx, tx, entry.ID)
		err = cmp.Or(err, findErr, moveBinding(ctx, tx, binding{}, bindingOf(d)))
		if d.Config.EnvironmentID != "" {
			tx.Guard(d.Key())
		}
	}
	tx.Put(backfill{UserID: userID, After: next, Done: next == ""})
	return next == "", err
}

// boundDevices lists the devices that are set to an environment, the oldest first.
func (a *App) boundDevices(ctx context.Context, userID, environmentID string) ([]Dependant, error) {
	var rows []binding
	err := a.eachBound(ctx, userID, table.Query{Partition: boundToThread(environmentID, "").Partition}, func(b binding) error {
		rows = append(rows, b)
		return nil
	})
	slices.SortFunc(rows, func(a, b binding) int { return cmp.Compare(a.Order, b.Order) })
	bound := make([]Dependant, len(rows))
	for i, row := range rows {
		bound[i] = row.Dependant
	}
	return bound, err
}
