package app

import (
	"context"
	"sync"

	"agentcontroller/shared/model/control"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// followActions keeps the library's copies true. It stores the library even with no copy of the
// action, so that a layout which is copying that action meanwhile conflicts.
func followActions(ctx context.Context, tx *table.Tx, _ wire.Time) error {
	for _, c := range table.Changes[control.SavedAction](tx) {
		if err := changeLibrary(ctx, tx, c.After.UserID, func(l *control.Library) { l.Copies = l.Copies.Following(c.After.Action) }); err != nil {
			return err
		}
	}
	return nil
}

// polledMenuOf goes by the library's copies. A run reads the action itself.
func (a *App) polledMenuOf(ctx context.Context, d device.Device) *menu {
	m := a.menuOf(ctx, d)
	library := sync.OnceValues(func() (control.Library, error) { return readLibrary(ctx, a.Table, d.UserID) })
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
