package app

import (
	"context"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/control"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

var actions = kind[control.SavedAction]{prefix: "action", noun: "action", key: control.Key}

// ListedAction is an action and the devices whose layouts have it.
type ListedAction struct {
	control.Action
	DeviceIDs          []string `json:"deviceIds" doc:"At most 100."`
	DeviceIDsTruncated bool     `json:"deviceIdsTruncated"`
}

// Actions lists an account's saved actions.
func (a *App) Actions(ctx context.Context, userID string, page PageRequest) (Page[ListedAction], error) {
	return listOwned(ctx, a, actions, userID, page, func(saved control.SavedAction) (ListedAction, error) {
		ids, more, err := a.usersOf(ctx, saved.ID, devices.prefix, DefaultPageLimit)
		return ListedAction{Action: saved.Action, DeviceIDs: ids, DeviceIDsTruncated: more}, err
	})
}

// Action reads one.
func (a *App) Action(ctx context.Context, userID, id string) (control.Action, error) {
	saved, err := actions.owned(ctx, a.Table, userID, id)
	return saved.Action, err
}

// CreateAction saves an action.
func (a *App) CreateAction(ctx context.Context, by audit.Actor, in control.ActionInput) (control.Action, error) {
	now := a.Now()
	made, err := control.Action{Entry: control.Entry{ID: ident.New(actions.prefix), UserID: by.UserID, CreatedAt: now}}.Edit(in, now)
	if err != nil {
		return made, err
	}
	saved := control.SavedAction{Action: made, Order: ident.Ordered(now.Time)}
	err = createOnce(ctx, a, by, &made, func(tx *table.Tx, now wire.Time) error {
		if _, landed, err := actions.find(ctx, tx, made.ID); landed || err != nil {
			return err
		}
		if err := changeLibrary(ctx, tx, by.UserID, func(l *control.Library) { l.Actions++ }); err != nil {
			return err
		}
		tx.Put(actions.entry(by.UserID, saved.Order, made.ID))
		a.controlsChanged(tx, by, actions.prefix, "created", made.ID, now)
		return a.putAction(ctx, tx, control.Action{}, saved)
	})
	return made, err
}

// changeAction reads the library before anything else, so that what change reads stays true until the commit.
func (a *App) changeAction(ctx context.Context, userID, id string, inLibrary func(*control.Library), change func(*table.Tx, *control.SavedAction, wire.Time) error) (control.Action, error) {
	var saved control.SavedAction
	err := a.update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		if err := changeLibrary(ctx, tx, userID, inLibrary); err != nil {
			return err
		}
		if saved, err = actions.owned(ctx, tx, userID, id); err != nil {
			return err
		}
		return change(tx, &saved, now)
	})
	return saved.Action, err
}

// UpdateAction changes what the input names.
func (a *App) UpdateAction(ctx context.Context, by audit.Actor, id string, in control.ActionInput) (control.Action, error) {
	return a.changeAction(ctx, by.UserID, id, func(*control.Library) {}, func(tx *table.Tx, saved *control.SavedAction, now wire.Time) (err error) {
		before := saved.Action
		saved.Action, err = before.Edit(in, now)
		if err == nil && saved.CheckStep() != nil {
			err = a.checkNotAStep(ctx, id, "A macro has this action as a step, so it must stay a prompt or shell action.")
		}
		if err != nil {
			return err
		}
		a.controlsChanged(tx, by, actions.prefix, "updated", id, now)
		return a.putAction(ctx, tx, before, *saved)
	})
}

func (a *App) putAction(ctx context.Context, tx *table.Tx, before control.Action, saved control.SavedAction) (err error) {
	for _, step := range saved.Steps {
		used := saved
		if step.ActionID != saved.ID {
			used, err = actions.owned(ctx, a.Table, saved.UserID, step.ActionID)
		}
		if err == nil {
			err = used.CheckStep()
		}
		if err != nil {
			return aboutAction(err, step.ActionID)
		}
	}
	if err := guardTarget(ctx, tx, saved.Entry); err != nil {
		return err
	}
	tx.Put(saved)
	return moveUses(ctx, tx, saved.ID, before.Refers(), saved.Refers())
}

// aboutAction says which of several actions a refusal is about.
func aboutAction(err error, id string) error {
	if refusal, refused := fault.As(err); refused {
		return refusal.With("actionId", id)
	}
	return err
}

func (a *App) checkNotAStep(ctx context.Context, id, message string) error {
	referring, _, err := a.usersOf(ctx, id, actions.prefix, control.MaxActions)
	if len(referring) > 0 {
		return fault.New(fault.Conflict, "action_in_macro", "%s", message).With("referencingMacroIds", referring)
	}
	return err
}

// DeletedAction is the outcome of deleting one.
type DeletedAction struct {
	Action              control.Action `json:"action"`
	UnassignedDeviceIDs []string       `json:"unassignedDeviceIds" doc:"The devices whose layouts lose it, at most 100."`
	Deleted             bool           `json:"deleted"`
}

// DeleteAction deletes an action that no macro uses, and takes it out of layouts.
func (a *App) DeleteAction(ctx context.Context, by audit.Actor, id string) (out DeletedAction, err error) {
	forget := func(l *control.Library) {
		l.Actions--
		l.Copies = l.Copies.Without(id)
	}
	out.Action, err = a.changeAction(ctx, by.UserID, id, forget, func(tx *table.Tx, saved *control.SavedAction, now wire.Time) (err error) {
		out.UnassignedDeviceIDs, _, err = a.usersOf(ctx, id, devices.prefix, DefaultPageLimit)
		if err != nil {
			return err
		}
		if err := a.checkNotAStep(ctx, id, "A macro has this action as a step. Take it out there first."); err != nil {
			return err
		}
		tx.Delete(ctx, saved.Key())
		tx.Delete(ctx, actions.entry(by.UserID, saved.Order, id).Key())
		job := control.Unassignment{ActionID: id, UserID: by.UserID, DueAt: now}
		tx.Put(job)
		tx.After(func(ctx context.Context) { a.warn(ctx, "take an action out of layouts", a.unassign(ctx, job)) })
		a.controlsChanged(tx, by, actions.prefix, "deleted", id, now)
		return moveUses(ctx, tx, id, saved.Refers(), nil)
	})
	out.Deleted = true
	return out, err
}
