package app

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

var rowKinds = []string{protocol.KindProject, protocol.KindThread, protocol.KindBlocker, protocol.KindCatalogue}

// project stores one record from the link, unless a newer one is known.
func (a *App) project(ctx context.Context, from environment.Connection, record protocol.Record, version thread.Version) error {
	switch {
	case record.Workspace != nil:
		return a.describeWorkspace(ctx, from, *record.Workspace, version)
	case !slices.Contains(rowKinds, record.Kind):
		return nil // from a newer connector
	case len(record.Key) != protocol.KeyLength:
		return fault.Field("key", "must have %d characters", protocol.KeyLength)
	}
	return a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		env, err := linkEnvironment(ctx, tx, from)
		if err != nil {
			return err
		}
		// Without the guard, a slow write of an old generation could land after the new one has reconciled.
		tx.Guard(env.Key())
		return a.replaceRow(ctx, tx, thread.Row{Scope: scopeOf(env), Record: record, Digest: record.Digest(), Version: version}, now)
	})
}

func (a *App) describeWorkspace(ctx context.Context, from environment.Connection, workspace protocol.Workspace, version thread.Version) error {
	return a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		env, err := linkEnvironment(ctx, tx, from)
		if env, changed := env.Describe(workspace, version, now); changed {
			tx.Put(env)
		}
		return err
	})
}

// findRow reads a record or its tombstone. With neither it returns the zero Row.
func findRow(ctx context.Context, from table.Reader, scope thread.Scope, kind, key string) (thread.Row, bool, error) {
	row, found, err := table.Find[thread.Row](ctx, from, scope.LiveKey(kind, key))
	if found || err != nil {
		return row, found, err
	}
	return table.Find[thread.Row](ctx, from, scope.TombstoneKey(kind, key))
}

func (a *App) replaceRow(ctx context.Context, tx *table.Tx, next thread.Row, now wire.Time) error {
	kind := next.Record.Kind
	key := next.Record.Key
	current, _, err := findRow(ctx, tx, next.Scope, kind, key)
	next, newer := current.Succeed(next, now)
	if err != nil || !newer {
		return err
	}
	if current.Record.Blocker != nil && next.Record.Gone() {
		if err := a.closeBlocker(ctx, tx, &next, now); err != nil {
			return err
		}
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
		if err := a.putJSON(ctx, next.Blob, blocker); err != nil {
			return err
		}
	}
	if current.Blob != "" && current.Blob != next.Blob {
		tx.After(func(ctx context.Context) { a.warn(ctx, "delete a blob", a.Blobs.Delete(ctx, current.Blob)) })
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

// closeBlocker withdraws the answers that can no longer be used, and lists the blocker as closed.
func (a *App) closeBlocker(ctx context.Context, tx *table.Tx, tombstone *thread.Row, now wire.Time) error {
	tx.Put(tombstone.Closure(now))
	if err := a.rejectHeldAnswers(ctx, tx, tombstone, "", now); err != nil || tombstone.Verdict == nil {
		return err
	}
	withdrawn, err := a.withdrawAnswer(ctx, tx, tombstone.Verdict.CommandID, now)
	if withdrawn {
		tombstone.Verdict = nil
	}
	return err
}

// withdrawAnswer cancels an answer whose request has closed, unless it is already on its way.
func (a *App) withdrawAnswer(ctx context.Context, tx *table.Tx, commandID string, now wire.Time) (bool, error) {
	answer, _, err := commands.find(ctx, tx, commandID)
	if err != nil {
		return false, err
	}
	if unsent, err := isUnsent(ctx, tx, answer); !unsent {
		return false, err
	}
	return true, a.end(ctx, tx, &answer, command.Cancelled, command.Because(command.CodeRequestClosed), gateway(answer), now)
}

// reconcile drops the rows that a snapshot does not list, and returns the keys that differ.
func (a *App) reconcile(ctx context.Context, from environment.Connection, snapshot protocol.Snapshot, version thread.Version) ([]string, error) {
	env, err := linkEnvironment(ctx, a.Table, from)
	if err != nil || !slices.Contains(rowKinds, snapshot.Kind) {
		return nil, err
	}
	if len(snapshot.Digests) > protocol.MaxSnapshotKeys || len(snapshot.After) > protocol.KeyLength {
		return nil, fault.Field("digests", "may list at most %d keys", protocol.MaxSnapshotKeys)
	}
	query := scopeOf(env).Range(snapshot.Kind)
	if snapshot.After != "" {
		query.After = query.Prefix + snapshot.After
	}
	for row, err := range table.Range[thread.Row](ctx, a.Table, query) {
		if err != nil {
			return nil, err
		}
		key := row.Record.Key
		if snapshot.Through != "" && key > snapshot.Through {
			break
		}
		if digest, listed := snapshot.Digests[key]; !listed && !slices.Contains(snapshot.Unlisted, row.Record.Host()) {
			if err := a.project(ctx, from, protocol.Record{Kind: snapshot.Kind, Key: key}, version); err != nil {
				return nil, err
			}
		} else if listed && digest == row.Digest {
			delete(snapshot.Digests, key)
		}
	}
	return slices.Sorted(maps.Keys(snapshot.Digests)), nil
}

// wholeBlocker returns a row's blocker uncut.
func (a *App) wholeBlocker(ctx context.Context, row thread.Row) (blocker protocol.Blocker, err error) {
	if row.Blob == "" {
		return *row.Record.Blocker, nil
	}
	err = a.getJSON(ctx, row.Blob, &blocker)
	return blocker, err
}

func (a *App) putJSON(ctx context.Context, key string, value any) error {
	data, err := wire.Encode(value)
	if err != nil {
		return err
	}
	return a.Blobs.Put(ctx, key, data)
}

func (a *App) getJSON(ctx context.Context, key string, into any) error {
	data, err := a.Blobs.Get(ctx, key)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
