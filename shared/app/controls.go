package app

import (
	"context"
	"slices"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/control"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

func controlsEvent(kind, change, id string) feed.Event {
	return feed.New("controls.changed", map[string]any{"kind": kind, "id": id, "action": change})
}

// controlsChanged audits and announces a change to an action, macro or profile, which any device may show.
func (a *App) controlsChanged(tx *table.Tx, by audit.Actor, kind, change, id string, now wire.Time) {
	tx.Put(audit.New(by, kind+"."+change, id, nil, now))
	a.emit(tx, by.UserID, controlsEvent(kind, change, id), feed.Refresh(allDevices, "controls", "display"))
}

func readLibrary(ctx context.Context, from table.Reader, userID string) (control.Library, error) {
	l, _, err := table.Find[control.Library](ctx, from, control.Library{UserID: userID}.Key())
	l.UserID = userID
	return l, err
}

func changeLibrary(ctx context.Context, tx *table.Tx, userID string, change func(*control.Library)) error {
	saved, err := readLibrary(ctx, tx, userID)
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
func (a *App) usersOf(ctx context.Context, of, idPrefix string, limit int) (ids []string, more bool, err error) {
	query := control.Uses(of, idPrefix)
	query.Limit = limit + 1
	page, err := a.Table.Query(ctx, query)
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
	env, err := environments.owned(ctx, tx, target.UserID, string(target.EnvironmentID))
	if err == nil {
		tx.Guard(env.Key())
	}
	return err
}

// followDevices keeps profiles, layouts and bindings in step with devices, whichever use case makes, moves or deletes one.
func followDevices(ctx context.Context, tx *table.Tx, _ wire.Time) error {
	follow := func(before, after device.Device) error {
		if before.UserID != "" && (before.UserID != after.UserID || !before.ClaimedAt.Equal(after.ClaimedAt.Time)) {
			if err := dropLayout(ctx, tx, before); err != nil {
				return err
			}
		}
		if err := trackProfile(ctx, tx, before, after); err != nil {
			return err
		}
		return moveBinding(ctx, tx, bindingOf(before), bindingOf(after))
	}
	for _, item := range table.Deleted(tx) {
		if id := item.Key.Partition; ident.Valid(devices.prefix, id) && item.Key == device.Key(id) {
			if err := withRow(item, func(gone device.Device) error { return follow(gone, device.Device{}) }); err != nil {
				return err
			}
		}
	}
	return onChanges(ctx, tx, func(_ context.Context, change table.Change[device.Device]) error {
		return follow(change.Before(), change.After)
	})
}

// savedFor lists the actions and older macros that are aimed at an environment.
func (a *App) savedFor(ctx context.Context, environmentID string) (aimedActions, aimedMacros []Dependant, err error) {
	aimed := func(idPrefix string) ([]Dependant, error) {
		found := []Dependant{}
		err := each(ctx, a, control.Uses(environmentID, idPrefix), func(use control.Use) error {
			entry, exists, err := table.Find[control.Entry](ctx, a.Table, control.Key(use.By))
			if exists {
				found = append(found, Dependant{ID: entry.ID, Label: entry.Label})
			}
			return err
		})
		return found, err
	}
	aimedActions, err = aimed(actions.prefix)
	if err == nil {
		aimedMacros, err = aimed(macros.prefix)
	}
	return aimedActions, aimedMacros, err
}

// disableSavedFor disables the actions and older macros of an archived environment. It can be repeated.
func (a *App) disableSavedFor(ctx context.Context, env environment.Environment) error {
	if err := disableAimed(ctx, a, env, actions, func(saved *control.SavedAction) *control.Entry { return &saved.Entry }); err != nil {
		return err
	}
	return disableAimed(ctx, a, env, macros, func(saved *control.SavedMacro) *control.Entry { return &saved.Entry })
}

func disableAimed[T interface {
	table.Record
	Owner() string
}](ctx context.Context, a *App, env environment.Environment, k kind[T], entryOf func(*T) *control.Entry) error {
	return each(ctx, a, control.Uses(env.ID, k.prefix), func(use control.Use) error {
		return a.update(ctx, func(tx *table.Tx, now wire.Time) error {
			saved, _, err := k.find(ctx, tx, use.By)
			if entry := entryOf(&saved); string(entry.EnvironmentID) == env.ID {
				entry.LoseEnvironment(now)
				tx.Put(saved)
				tx.Delete(ctx, use.Key())
				a.controlsChanged(tx, audit.Gateway(env.UserID), k.prefix, "updated", entry.ID, now)
			}
			return err
		})
	})
}
