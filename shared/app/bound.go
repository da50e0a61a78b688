package app

import (
	"cmp"
	"context"
	"slices"

	"agentcontroller/shared/model/device"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
)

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

// boundDevices lists the devices that are set to an environment, the oldest first.
func (a *App) boundDevices(ctx context.Context, environmentID string) ([]Dependant, error) {
	var rows []binding
	err := each(ctx, a, table.Query{Partition: boundToThread(environmentID, "").Partition}, func(b binding) error {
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
