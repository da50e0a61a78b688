package core

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/owned"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// Module is what a feature adds to the gateway beside its own use cases. So adding a feature edits no central list.
// These are methods, not fields, so that a function which never calls one does not link what it names.
type Module interface {
	Reactions() Reactions
	Workers() Workers
	Cleanups() Cleanups
	// Holdings lists its rows for export and deletion.
	Holdings(of Holder) Holdings
	// Waiting lists its items of the inbox.
	Waiting(ctx context.Context, userID string) (Waiting, error)
}

// Base is embedded by every feature. It gives the core, and is a Module that adds nothing.
type Base struct{ *Core }

// Reactions implements Module.
func (Base) Reactions() Reactions { return Reactions{} }

// Workers implements Module.
func (Base) Workers() Workers { return nil }

// Cleanups implements Module.
func (Base) Cleanups() Cleanups { return nil }

// Holdings implements Module.
func (Base) Holdings(Holder) Holdings { return Holdings{} }

// Waiting implements Module.
func (Base) Waiting(context.Context, string) (Waiting, error) { return Waiting{}, nil }

// Reaction looks at a commit's table.Changes, whichever use case made them, and may add to it.
type Reaction func(ctx context.Context, tx *table.Tx, now wire.Time) error

// Reactions run phase by phase, and within a phase from the lowest feature up. Each sees what those before it have written.
type Reactions struct {
	// Derive writes the records that follow from others.
	Derive []Reaction
	// Notify raises and dismisses notifications.
	Notify []Reaction
	// Guard may refuse the commit.
	Guard []Reaction
	// Announce writes nothing: it sends events and logs once the commit has landed.
	Announce []Reaction
}

// On is a reaction to each record of one type that a commit stores.
func On[T table.Record](react func(context.Context, *table.Tx, table.Change[T], wire.Time) error) Reaction {
	return func(ctx context.Context, tx *table.Tx, now wire.Time) error {
		for _, change := range table.Changes[T](tx) {
			if err := react(ctx, tx, change, now); err != nil {
				return err
			}
		}
		return nil
	}
}

// Following is a reaction to each record of one kind that a commit makes, changes or deletes. One that is absent is the zero value.
func Following[T interface {
	table.Record
	Owner() string
}](k owned.Kind[T], follow func(ctx context.Context, tx *table.Tx, before, after T) error) Reaction {
	return func(ctx context.Context, tx *table.Tx, _ wire.Time) error {
		var none T
		for _, item := range table.Deleted(tx) {
			if id := item.Key.Partition; !ident.Valid(k.Prefix, id) || item.Key != k.Key(id) {
				continue
			}
			if err := table.WithRow(item, func(gone T) error { return follow(ctx, tx, gone, none) }); err != nil {
				return err
			}
		}
		for _, change := range table.Changes[T](tx) {
			if err := follow(ctx, tx, change.Before(), change.After); err != nil {
				return err
			}
		}
		return nil
	}
}

// Workers names a feature's work rows by the first word of their partition.
type Workers map[string]Worker

// Worker does the work of one type of row.
type Worker struct {
	// Do gets a row that is due. It must expect repeats.
	Do func(context.Context, table.Item) error
	// AfterRestore marks the rows whose work may have been done since a backup. Each step runs on all of them before the next.
	AfterRestore []RestoreStep
}

// RestoreStep changes one work row after a restore.
type RestoreStep func(context.Context, *table.Tx, table.Key, wire.Time) error

// WorkOn is a worker that gets its row.
func WorkOn[T any](do func(context.Context, T) error, afterRestore ...RestoreStep) Worker {
	return Worker{AfterRestore: afterRestore, Do: func(ctx context.Context, item table.Item) error {
		return table.WithRow(item, func(row T) error { return do(ctx, row) })
	}}
}

// WorkAt is a worker that reads its row itself, within its commit.
func WorkAt(do func(context.Context, table.Key) error, afterRestore ...RestoreStep) Worker {
	return Worker{AfterRestore: afterRestore, Do: func(ctx context.Context, item table.Item) error { return do(ctx, item.Key) }}
}

// Cleanups has a feature's part in each kind of work.Cleanup. Each must expect repeats.
type Cleanups map[string]func(context.Context, work.Cleanup) error

type registry struct {
	modules []Module
	phases  Reactions
	// reactions is all phases in order.
	reactions []Reaction

	listWorkers sync.Once
	workers     Workers
}

// Add gives the core its next feature, and returns that.
func Add[M Module](c *Core, module M) M {

	r := c.registry
	own := module.Reactions()
	r.modules = append(r.modules, module)
	r.phases.Derive = append(r.phases.Derive, own.Derive...)
	r.phases.Notify = append(r.phases.Notify, own.Notify...)
	r.phases.Guard = append(r.phases.Guard, own.Guard...)
	r.phases.Announce = append(r.phases.Announce, own.Announce...)
	r.reactions = slices.Concat(r.phases.Derive, r.phases.Notify, r.phases.Guard, r.phases.Announce)
	return module
}

func (c *Core) workers() Workers {
	r := c.registry
	r.listWorkers.Do(func() {
		r.workers = Workers{"cleanup": WorkOn(c.cleanUp)}
		for _, module := range r.modules {
			maps.Copy(r.workers, module.Workers())
		}
	})
	return r.workers
}

func rowType(key table.Key) string {
	if end := strings.IndexAny(key.Partition, "#_"); end >= 0 {
		return key.Partition[:end]
	}
	return key.Partition
}
