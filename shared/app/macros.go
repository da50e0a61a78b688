package app

import (
	"cmp"
	"context"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/control"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/wire"
)

// So many macros with labels this long fit a device's reply.
const (
	maxDeviceMacros     = 24
	maxMacroLabelInList = 200
)

var macros = kind[control.SavedMacro]{prefix: "macro", noun: "macro", key: control.Key}

// Macros lists an account's macros of the older kind.
func (a *App) Macros(ctx context.Context, userID string, page PageRequest) (Page[control.Macro], error) {
	return listOwned(ctx, a, macros, userID, page, func(saved control.SavedMacro) (control.Macro, error) { return saved.Macro, nil })
}

// MacroPick is as much of an older macro as a device needs.
type MacroPick struct {
	ID       string `json:"id"`
	Label    string `json:"label"`
	Disabled bool   `json:"disabled"`
}

// DeviceMacros lists the oldest. Firmware runs the first, so a disabled one keeps its place.
func (a *App) DeviceMacros(ctx context.Context, userID string) (picks []MacroPick, more bool, err error) {
	entries, err := a.Table.Query(ctx, table.Query{Partition: macros.listName(userID), Limit: maxDeviceMacros + 1})
	if err != nil {
		return nil, false, err
	}
	page, _, err := fillPage(entries.Items[:min(len(entries.Items), maxDeviceMacros)], func(entry listEntry) (*MacroPick, error) {
		m, found, err := macros.find(ctx, a.Table, entry.ID)
		if !found {
			return nil, err
		}
		label, _ := clip.JSON(m.Label, maxMacroLabelInList)
		return &MacroPick{ID: m.ID, Label: label, Disabled: m.Disabled}, nil
	})
	return page.Items, len(entries.Items) > maxDeviceMacros, err
}

// CreateMacro saves one intent.
func (a *App) CreateMacro(ctx context.Context, by audit.Actor, in control.MacroInput) (control.Macro, error) {
	made, err := in.Macro(ident.New(macros.prefix), by.UserID, a.Now())
	if err != nil {
		return made, err
	}
	err = createOnce(ctx, a, by, &made, func(tx *table.Tx, now wire.Time) error {
		if _, landed, err := macros.find(ctx, tx, made.ID); landed || err != nil {
			return err
		}
		if err := guardTarget(ctx, tx, made.Entry); err != nil {
			return err
		}
		saved := control.SavedMacro{Macro: made, Order: ident.Ordered(now.Time)}
		tx.Put(saved, macros.entry(by.UserID, saved.Order, made.ID))
		a.controlsChanged(tx, by, macros.prefix, "created", made.ID, now)
		if err := moveUses(ctx, tx, made.ID, nil, []string{string(made.EnvironmentID)}); err != nil {
			return err
		}
		return changeLibrary(ctx, tx, by.UserID, func(l *control.Library) { l.Macros++ })
	})
	return made, err
}

// DeleteMacro deletes one.
func (a *App) DeleteMacro(ctx context.Context, by audit.Actor, id string) (control.Macro, error) {
	var saved control.SavedMacro
	err := a.update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		if saved, err = macros.owned(ctx, tx, by.UserID, id); err != nil {
			return err
		}
		tx.Delete(ctx, saved.Key())
		tx.Delete(ctx, macros.entry(by.UserID, saved.Order, id).Key())
		a.controlsChanged(tx, by, macros.prefix, "deleted", id, now)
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
	Submitted
}

// RunMacro sends an older macro's intent to where the request says, else the macro, else the device's config.
func (a *App) RunMacro(ctx context.Context, caller Caller, id string, request RunRequest, how Delivery) (out RanMacro, err error) {
	saved, missing := macros.owned(ctx, a.Table, caller.UserID, id)
	if missing == nil {
		out.Macro = &saved.Macro
	}
	out.Submitted, err = a.submitSaved(ctx, caller, request, command.Fingerprint([]any{id, request.Target}), how, func(s *submission) (err error) {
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
