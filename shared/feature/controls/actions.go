package controls

import (
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/control"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// ListedAction is an action and the devices whose layouts have it.
type ListedAction struct {
	control.Action
	DeviceIDs          []string `json:"deviceIds" doc:"At most 100."`
	DeviceIDsTruncated bool     `json:"deviceIdsTruncated"`
}

// Actions lists an account's saved actions.
func (f *Feature) Actions(ctx context.Context, userID string, page core.PageRequest) (core.Page[ListedAction], error) {
	return core.ListOwned(ctx, f.Table, control.Actions, userID, page, func(saved control.SavedAction) (ListedAction, error) {
		ids, more, err := f.usersOf(ctx, saved.ID, device.Records.Prefix, core.DefaultPageLimit)
		return ListedAction{Action: saved.Action, DeviceIDs: ids, DeviceIDsTruncated: more}, err
	})
}

// Action reads one.
func (f *Feature) Action(ctx context.Context, userID, id string) (control.Action, error) {
	saved, err := control.Actions.Owned(ctx, f.Table, userID, id)
	return saved.Action, err
}

// CreateAction saves an action.
func (f *Feature) CreateAction(ctx context.Context, by audit.Actor, in control.ActionInput) (control.Action, error) {
	now := f.Now()
	made, err := control.Action{Entry: control.Entry{ID: ident.New(control.Actions.Prefix), UserID: by.UserID, CreatedAt: now}}.Edit(in, now)
	if err != nil {
		return made, err
	}
	saved := control.SavedAction{Action: made, Order: ident.Ordered(now.Time)}
	err = core.CreateOnce(ctx, f.Core, by, &made, func(tx *table.Tx, now wire.Time) error {
		if _, landed, err := control.Actions.Find(ctx, tx, made.ID); landed || err != nil {
			return err
		}
		if err := changeLibrary(ctx, tx, by.UserID, func(l *control.Library) { l.Actions++ }); err != nil {
			return err
		}
		tx.Put(control.Actions.Entry(by.UserID, saved.Order, made.ID))
		f.controlsChanged(tx, by, control.Actions.Prefix, "created", made.ID, now)
		return f.putAction(ctx, tx, control.Action{}, saved)
	})
	return made, err
}

// changeAction reads the library before anything else, so that what change reads stays true until the commit.
func (f *Feature) changeAction(
	ctx context.Context,
	userID, id string,
	inLibrary func(*control.Library),
	change func(*table.Tx, *control.SavedAction, wire.Time) error,
) (control.Action, error) {
	var saved control.SavedAction
	err := f.Update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		if err := changeLibrary(ctx, tx, userID, inLibrary); err != nil {
			return err
		}
		if saved, err = control.Actions.Owned(ctx, tx, userID, id); err != nil {
			return err
		}
		return change(tx, &saved, now)
	})
	return saved.Action, err
}

// UpdateAction changes what the input names.
func (f *Feature) UpdateAction(ctx context.Context, by audit.Actor, id string, in control.ActionInput) (control.Action, error) {
	return f.changeAction(ctx, by.UserID, id, func(*control.Library) {}, func(tx *table.Tx, saved *control.SavedAction, now wire.Time) (err error) {
		before := saved.Action
		saved.Action, err = before.Edit(in, now)
		if err == nil && saved.CheckStep() != nil {
			err = f.checkNotAStep(ctx, id, "A macro has this action as a step, so it must stay a prompt or shell action.")
		}
		if err != nil {
			return err
		}
		f.controlsChanged(tx, by, control.Actions.Prefix, "updated", id, now)
		return f.putAction(ctx, tx, before, *saved)
	})
}

func (f *Feature) putAction(ctx context.Context, tx *table.Tx, before control.Action, saved control.SavedAction) (err error) {
	for _, step := range saved.Steps {
		used := saved
		if step.ActionID != saved.ID {
			used, err = control.Actions.Owned(ctx, f.Table, saved.UserID, step.ActionID)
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

func (f *Feature) checkNotAStep(ctx context.Context, id, message string) error {
	referring, _, err := f.usersOf(ctx, id, control.Actions.Prefix, control.MaxActions)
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
func (f *Feature) DeleteAction(ctx context.Context, by audit.Actor, id string) (out DeletedAction, err error) {
	forget := func(l *control.Library) {
		l.Actions--
		l.Copies = l.Copies.Without(id)
	}
	out.Action, err = f.changeAction(ctx, by.UserID, id, forget, func(tx *table.Tx, saved *control.SavedAction, now wire.Time) (err error) {
		out.UnassignedDeviceIDs, _, err = f.usersOf(ctx, id, device.Records.Prefix, core.DefaultPageLimit)
		if err != nil {
			return err
		}
		if err := f.checkNotAStep(ctx, id, "A macro has this action as a step. Take it out there first."); err != nil {
			return err
		}
		tx.Delete(ctx, saved.Key())
		tx.Delete(ctx, control.Actions.Entry(by.UserID, saved.Order, id).Key())
		pending := control.Unassignment{ActionID: id, UserID: by.UserID, DueAt: now}
		tx.Put(pending)
		tx.After(func(ctx context.Context) { f.Warn(ctx, "take an action out of layouts", f.unassign(ctx, pending)) })
		f.controlsChanged(tx, by, control.Actions.Prefix, "deleted", id, now)
		return moveUses(ctx, tx, id, saved.Refers(), nil)
	})
	out.Deleted = true
	return out, err
}
