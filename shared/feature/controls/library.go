package controls

import (
	"context"
	"slices"
	"sync"

	"agentcontroller/shared/core"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/control"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/model/owned"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// followAction keeps the library's copies true. It stores the library even with no copy of the
// action, so that a layout which is copying that action meanwhile conflicts.
func followAction(ctx context.Context, tx *table.Tx, change table.Change[control.SavedAction], _ wire.Time) error {
	saved := change.After
	return changeLibrary(ctx, tx, saved.UserID, func(l *control.Library) { l.Copies = l.Copies.Following(saved.Action) })
}

// polledMenuOf goes by the library's copies. A run reads the action itself.
func (f *Feature) polledMenuOf(ctx context.Context, d device.Device) *menu {
	m := f.menuOf(ctx, d)
	library := sync.OnceValues(func() (control.Library, error) { return ReadLibrary(ctx, f.Table, d.UserID) })
	read := m.action
	m.action = func(id string) (control.Action, error) {
		saved, err := library()
		if action, copied := saved.Copies.Find(id); copied || err != nil {
			return action, err
		}
		return read(id)
	}
	return m
}

func controlsEvent(kind, change, id string) feed.Event {
	return feed.New("controls.changed", map[string]any{"kind": kind, "id": id, "action": change})
}

// controlsChanged audits and announces a change to an action, macro or profile, which any device may show.
func (f *Feature) controlsChanged(tx *table.Tx, by audit.Actor, kind, change, id string, now wire.Time) {
	tx.Put(audit.New(by, kind+"."+change, id, nil, now))
	f.feeds.Emit(tx, by.UserID, controlsEvent(kind, change, id), feed.Refresh(feed.Audience{}, "controls", "display"))
}

// ReadLibrary reads an account's counts and copies of saved things.
func ReadLibrary(ctx context.Context, from table.Reader, userID string) (control.Library, error) {
	l, _, err := table.Find[control.Library](ctx, from, control.Library{UserID: userID}.Key())
	l.UserID = userID
	return l, err
}

func changeLibrary(ctx context.Context, tx *table.Tx, userID string, change func(*control.Library)) error {
	saved, err := ReadLibrary(ctx, tx, userID)
	if err != nil {
		return err
	}
	change(&saved)
	tx.Put(saved)
	return saved.Check()
}

// moveUses stores what a record refers to now, in place of what it did. Empty ids are skipped.
func moveUses(ctx context.Context, tx *table.Tx, by string, before, after []string) error {
	for _, of := range before {
		if of != "" && !slices.Contains(after, of) {
			tx.Delete(ctx, control.Use{Of: of, By: by}.Key())
		}
	}
	for _, of := range after {
		if use := (control.Use{Of: of, By: by}); of != "" && !slices.Contains(before, of) {
			if _, _, err := table.Find[control.Use](ctx, tx, use.Key()); err != nil {
				return err
			}
			tx.Put(use)
		}
	}
	return nil
}

// usersOf lists up to limit of the records of one kind that refer to something, and says whether there are more.
func (f *Feature) usersOf(ctx context.Context, of, idPrefix string, limit int) (ids []string, more bool, err error) {
	query := control.Uses(of, idPrefix)
	query.Limit = limit + 1
	page, err := f.Table.Query(ctx, query)
	ids = []string{}
	for _, item := range page.Items[:min(len(page.Items), limit)] {
		ids = append(ids, item.Key.Sort)
	}
	return ids, len(page.Items) > limit, err
}

// guardTarget requires an environment, if one is named, to be the account's and not archived when tx commits.
func guardTarget(ctx context.Context, tx *table.Tx, target control.Entry) error {
	if target.EnvironmentID == "" {
		return nil
	}
	env, err := environment.Records.Owned(ctx, tx, target.UserID, string(target.EnvironmentID))
	if err == nil {
		tx.Guard(env.Key())
	}
	return err
}

// followDevice keeps profiles and layouts in step with a device, whichever use case makes, moves or deletes it.
func followDevice(ctx context.Context, tx *table.Tx, before, after device.Device) error {
	if before.UserID != "" && (before.UserID != after.UserID || !before.ClaimedAt.Equal(after.ClaimedAt.Time)) {
		if err := dropLayout(ctx, tx, before); err != nil {
			return err
		}
	}
	return trackProfile(ctx, tx, before, after)
}

// SavedFor lists the actions and older macros that are aimed at an environment.
func (f *Feature) SavedFor(ctx context.Context, environmentID string) (aimedActions, aimedMacros []core.Dependant, err error) {
	aimed := func(idPrefix string) ([]core.Dependant, error) {
		found := []core.Dependant{}
		err := table.Each(ctx, f.Table, control.Uses(environmentID, idPrefix), func(use control.Use) error {
			entry, exists, err := table.Find[control.Entry](ctx, f.Table, control.Key(use.By))
			if exists {
				found = append(found, core.Dependant{ID: entry.ID, Label: entry.Label})
			}
			return err
		})
		return found, err
	}
	aimedActions, err = aimed(control.Actions.Prefix)
	if err == nil {
		aimedMacros, err = aimed(control.Macros.Prefix)
	}
	return aimedActions, aimedMacros, err
}

// disableSavedFor disables the actions and older macros of an archived environment. It can be repeated.
func (f *Feature) disableSavedFor(ctx context.Context, cleanup work.Cleanup) error {
	env := environment.Environment{ID: cleanup.TargetID, UserID: cleanup.UserID}
	if err := disableAimed(ctx, f, env, control.Actions, func(saved *control.SavedAction) *control.Entry { return &saved.Entry }); err != nil {
		return err
	}
	return disableAimed(ctx, f, env, control.Macros, func(saved *control.SavedMacro) *control.Entry { return &saved.Entry })
}

func disableAimed[T interface {
	table.Record
	Owner() string
}](ctx context.Context, f *Feature, env environment.Environment, k owned.Kind[T], entryOf func(*T) *control.Entry) error {
	return table.Each(ctx, f.Table, control.Uses(env.ID, k.Prefix), func(use control.Use) error {
		return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
			saved, _, err := k.Find(ctx, tx, use.By)
			if entry := entryOf(&saved); string(entry.EnvironmentID) == env.ID {
				entry.LoseEnvironment(now)
				tx.Put(saved)
				tx.Delete(ctx, use.Key())
				f.controlsChanged(tx, audit.Gateway(env.UserID), k.Prefix, "updated", entry.ID, now)
			}
			return err
		})
	})
}
