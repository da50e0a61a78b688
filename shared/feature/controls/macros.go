package controls

import (
	"cmp"
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/commands"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/control"
	"agentcontroller/shared/model/owned"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/wire"
)

// So many macros with labels this long fit a device's reply.
const (
	maxDeviceMacros     = 24
	maxMacroLabelInList = 200
)

// Macros lists an account's macros of the older kind.
func (f *Feature) Macros(ctx context.Context, userID string, page core.PageRequest) (core.Page[control.Macro], error) {
	return core.ListOwned(ctx, f.Table, control.Macros, userID, page, func(saved control.SavedMacro) (control.Macro, error) { return saved.Macro, nil })
}

// MacroPick is as much of an older macro as a device needs.
type MacroPick struct {
	ID       string `json:"id"`
	Label    string `json:"label"`
	Disabled bool   `json:"disabled"`
}

// DeviceMacros lists the oldest. Firmware runs the first, so a disabled one keeps its place.
func (f *Feature) DeviceMacros(ctx context.Context, userID string) (picks []MacroPick, more bool, err error) {
	entries, err := f.Table.Query(ctx, table.Query{Partition: control.Macros.ListName(userID), Limit: maxDeviceMacros + 1})
	if err != nil {
		return nil, false, err
	}
	page, _, err := core.FillPage(entries.Items[:min(len(entries.Items), maxDeviceMacros)], func(entry owned.Entry) (*MacroPick, error) {
		m, found, err := control.Macros.Find(ctx, f.Table, entry.ID)
		if !found {
			return nil, err
		}
		label, _ := clip.JSON(m.Label, maxMacroLabelInList)
		return &MacroPick{ID: m.ID, Label: label, Disabled: m.Disabled}, nil
	})
	return page.Items, len(entries.Items) > maxDeviceMacros, err
}

// CreateMacro saves one intent.
func (f *Feature) CreateMacro(ctx context.Context, by audit.Actor, in control.MacroInput) (control.Macro, error) {
	made, err := in.Macro(ident.New(control.Macros.Prefix), by.UserID, f.Now())
	if err != nil {
		return made, err
	}
	err = core.CreateOnce(ctx, f.Core, by, &made, func(tx *table.Tx, now wire.Time) error {
		if _, landed, err := control.Macros.Find(ctx, tx, made.ID); landed || err != nil {
			return err
		}
		if err := guardTarget(ctx, tx, made.Entry); err != nil {
			return err
		}
		saved := control.SavedMacro{Macro: made, Order: ident.Ordered(now.Time)}
		tx.Put(saved, control.Macros.Entry(by.UserID, saved.Order, made.ID))
		f.controlsChanged(tx, by, control.Macros.Prefix, "created", made.ID, now)
		if err := moveUses(ctx, tx, made.ID, nil, []string{string(made.EnvironmentID)}); err != nil {
			return err
		}
		return changeLibrary(ctx, tx, by.UserID, func(l *control.Library) { l.Macros++ })
	})
	return made, err
}

// DeleteMacro deletes one.
func (f *Feature) DeleteMacro(ctx context.Context, by audit.Actor, id string) (control.Macro, error) {
	var saved control.SavedMacro
	err := f.Update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		if saved, err = control.Macros.Owned(ctx, tx, by.UserID, id); err != nil {
			return err
		}
		tx.Delete(ctx, saved.Key())
		tx.Delete(ctx, control.Macros.Entry(by.UserID, saved.Order, id).Key())
		f.controlsChanged(tx, by, control.Macros.Prefix, "deleted", id, now)
		if err := moveUses(ctx, tx, id, []string{string(saved.EnvironmentID)}, nil); err != nil {
			return err
		}
		return changeLibrary(ctx, tx, by.UserID, func(l *control.Library) { l.Macros-- })
	})
	return saved.Macro, err
}

// RanMacro answers a run of an older macro.
type RanMacro struct {
	Macro *control.Macro `json:"macro" doc:"Null when a repeat finds it deleted."`
	commands.Submitted
}

// RunMacro sends an older macro's intent to where the request says, else the macro, else the device's config.
func (f *Feature) RunMacro(ctx context.Context, caller core.Caller, id string, request RunRequest, how commands.Delivery) (out RanMacro, err error) {
	saved, missing := control.Macros.Owned(ctx, f.Table, caller.UserID, id)
	if missing == nil {
		out.Macro = &saved.Macro
	}
	out.Submitted, err = f.submitSaved(ctx, caller, request, command.Fingerprint([]any{id, request.Target}), how, func(s *commands.Draft) (err error) {
		if missing != nil {
			return missing
		}
		if err := saved.CheckEnabled(); err != nil {
			return err
		}
		s.EnvironmentID = cmp.Or(request.EnvironmentID, saved.EnvironmentID).Or(s.EnvironmentID)
		s.ThreadID = cmp.Or(request.ThreadID, saved.ThreadID, s.ThreadID)
		s.Intent, err = saved.Intent.Normalize("")
		return err
	})
	return out, err
}
