package threads

import (
	"context"
	"maps"
	"slices"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

var rowKinds = []string{protocol.KindProject, protocol.KindThread, protocol.KindBlocker, protocol.KindCatalogue}

// Project stores one record from the link, unless a newer one is known.
func (f *Feature) Project(ctx context.Context, from environment.Connection, record protocol.Record, version thread.Version) error {
	switch {
	case record.Workspace != nil:
		return f.describeWorkspace(ctx, from, *record.Workspace, version)
	case !slices.Contains(rowKinds, record.Kind):
		return nil // from a newer connector
	case len(record.Key) != protocol.KeyLength:
		return fault.Field("key", "must have %d characters", protocol.KeyLength)
	}
	return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		env, err := machines.LinkEnvironment(ctx, tx, from)
		if err != nil {
			return err
		}
		current, _, err := FindRow(ctx, tx, env.Scope(), record.Kind, record.Key)
		if err != nil {
			return err
		}
		// Without the guard, a slow write of an old generation could land after the new one has reconciled.
		// A running thread changes often, and a guard makes each write a transaction. So each generation writes it anew instead.
		if !current.Runs() {
			tx.Guard(env.Key())
		}
		return f.replaceRow(ctx, tx, current, thread.Row{Scope: env.Scope(), Record: record, Digest: record.Digest(), Version: version}, now)
	})
}

func (f *Feature) describeWorkspace(ctx context.Context, from environment.Connection, workspace protocol.Workspace, version thread.Version) error {
	return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		env, err := machines.LinkEnvironment(ctx, tx, from)
		if env, changed := env.Describe(workspace, version, now); changed {
			tx.Put(env)
		}
		return err
	})
}

// FindRow reads a record or its tombstone. With neither it returns the zero Row.
func FindRow(ctx context.Context, from table.Reader, scope thread.Scope, kind, key string) (thread.Row, bool, error) {
	row, found, err := table.Find[thread.Row](ctx, from, scope.LiveKey(kind, key))
	if found || err != nil {
		return row, found, err
	}
	return table.Find[thread.Row](ctx, from, scope.TombstoneKey(kind, key))
}

func (f *Feature) replaceRow(ctx context.Context, tx *table.Tx, current, next thread.Row, now wire.Time) error {
	kind := next.Record.Kind
	key := next.Record.Key
	next, newer := current.Succeed(next, now)
	if !newer {
		return nil
	}
	if current.Record.Blocker != nil && next.Record.Gone() {
		tx.Put(next.Closure(now))
	}
	if next.Listing != current.Listing {
		if current.Listing != "" {
			tx.Delete(ctx, current.ListingRow().Key())
		}
		if next.Listing != "" {
			tx.Put(next.ListingRow())
		}
	}
	if blocker := next.Record.Blocker; blocker != nil && protocol.Size(blocker) > command.MaxInlineBytes {
		// Safe to repeat, though inside a change: the key follows from the content.
		next.Blob = next.UserID + "/blockers/" + next.EnvironmentID + "-" + next.Digest
		next.Record.Blocker = new(thread.Preview(*blocker))
		if err := f.PutJSON(ctx, next.Blob, blocker); err != nil {
			return err
		}
	}
	if current.Blob != "" && current.Blob != next.Blob {
		tx.After(func(ctx context.Context) { f.Warn(ctx, "delete a blob", f.Blobs.Delete(ctx, current.Blob)) })
	}
	// A record and its tombstone never exist together.
	if next.Record.Gone() {
		tx.Delete(ctx, next.LiveKey(kind, key))
	} else if current.Record.Gone() {
		tx.Delete(ctx, next.TombstoneKey(kind, key))
	}
	tx.Put(next)
	return nil
}

// Reconcile drops the rows that a snapshot does not list, and returns the keys that differ.
func (f *Feature) Reconcile(ctx context.Context, from environment.Connection, snapshot protocol.Snapshot, version thread.Version) ([]string, error) {
	env, err := machines.LinkEnvironment(ctx, f.Table, from)
	if err != nil || !slices.Contains(rowKinds, snapshot.Kind) {
		return nil, err
	}
	if len(snapshot.Digests) > protocol.MaxSnapshotKeys || len(snapshot.After) > protocol.KeyLength {
		return nil, fault.Field("digests", "may list at most %d keys", protocol.MaxSnapshotKeys)
	}
	query := env.Scope().Range(snapshot.Kind)
	if snapshot.After != "" {
		query.After = query.Prefix + snapshot.After
	}
	for row, err := range table.Range[thread.Row](ctx, f.Table, query) {
		if err != nil {
			return nil, err
		}
		key := row.Record.Key
		if snapshot.Through != "" && key > snapshot.Through {
			break
		}
		if digest, listed := snapshot.Digests[key]; !listed && !slices.Contains(snapshot.Unlisted, row.Record.Host()) {
			if err := f.Project(ctx, from, protocol.Record{Kind: snapshot.Kind, Key: key}, version); err != nil {
				return nil, err
			}
		} else if listed && digest == row.Digest && (!row.Runs() || row.Version.Generation == from.Generation) {
			delete(snapshot.Digests, key)
		}
	}
	return slices.Sorted(maps.Keys(snapshot.Digests)), nil
}

// closeOrphans comes before the commands' own cleanup, or an answer that fails would bring its card back.
func (f *Feature) closeOrphans(ctx context.Context, cleanup work.Cleanup) error {
	scope := thread.Scope{UserID: cleanup.UserID, EnvironmentID: cleanup.TargetID}
	return table.Each(ctx, f.Table, scope.Range(protocol.KindBlocker), func(row thread.Row) error { return f.closeOrphan(ctx, row) })
}

// closeOrphan closes a card that no connector is left to answer.
func (f *Feature) closeOrphan(ctx context.Context, row thread.Row) error {
	return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		env, err := table.Read[environment.Environment](ctx, tx, environment.Key(row.EnvironmentID))
		if err != nil || env.Link.Generation != 0 {
			return err // the present link reconciles it
		}
		tx.Guard(env.Key())
		current, _, err := FindRow(ctx, tx, row.Scope, row.Record.Kind, row.Record.Key)
		if err != nil {
			return err
		}
		next := thread.Version{Generation: row.Version.Generation, Sequence: row.Version.Sequence + 1}
		tombstone := protocol.Record{Kind: row.Record.Kind, Key: row.Record.Key}
		return f.replaceRow(ctx, tx, current, thread.Row{Scope: row.Scope, Record: tombstone, Version: next}, now)
	})
}
