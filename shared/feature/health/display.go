package health

import (
	"context"
	"fmt"
	"time"

	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/controls"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

const (
	// A tally is stored again once it is tallyEvery rows behind, and moves at most maxTallied a read.
	tallyEvery = 100
	maxTallied = 2000
	// tallyLag outlasts any commit that is still in flight with an earlier key.
	tallyLag = time.Minute
)

// Display is an account at a glance.
type Display struct {
	Title  string `json:"title"`
	State  string `json:"state" enum:"ready,setup"`
	Line1  string `json:"line1"`
	Line2  string `json:"line2"`
	Counts struct {
		Environments   int `json:"environments"`
		Devices        int `json:"devices"`
		Media          int `json:"media"`
		Macros         int `json:"macros"`
		Commands       int `json:"commands"`
		Audit          int `json:"audit"`
		OnlineDevices  int `json:"onlineDevices"`
		OfflineDevices int `json:"offlineDevices"`
	} `json:"counts"`
	DevicesCountedAt wire.Time   `json:"devicesCountedAt" nullable:"true" doc:"Over 20 devices are counted at most once a minute. Null while their first count is not yet whole."`
	LatestAction     wire.String `json:"latestAction"`
	Menu             []string    `json:"menu"`
}

// Display reads from the table alone.
func (f *Feature) Display(ctx context.Context, userID string) (Display, error) {
	out := Display{Title: "Agent Controller", State: "setup", Line2: "No commands yet", Menu: []string{"status", "prompt", "shell", "macro", "media", "stop"}}
	counts := &out.Counts
	newest := core.PageRequest{Limit: 1}
	envs, err := f.machines.List(ctx, userID, core.PageRequest{Limit: core.MaxPageLimit})
	if err != nil {
		return Display{}, err
	}
	for _, env := range envs.Items {
		if env.Status != "archived" {
			counts.Environments++
			out.State = "ready"
		}
	}
	fleet, err := f.devices.Count(ctx, userID)
	if err != nil {
		return Display{}, err
	}
	counts.Devices = fleet.Devices
	counts.OnlineDevices = fleet.Online
	out.DevicesCountedAt = fleet.At
	counts.OfflineDevices = counts.Devices - counts.OnlineDevices
	out.Line1 = fmt.Sprintf("%d env / %d devices", counts.Environments, counts.Devices)
	last, err := f.commands.List(ctx, userID, newest)
	if err != nil {
		return Display{}, err
	}
	for _, c := range last.Items {
		out.Line2 = fmt.Sprintf("%s: %s", c.Status, c.Intent.Type)
	}
	log, err := f.accounts.AuditLog(ctx, userID, newest)
	if err != nil {
		return Display{}, err
	}
	for _, entry := range log.Items {
		out.LatestAction = wire.String(entry.Action)
	}
	usage, err := f.captures.Usage(ctx, userID)
	if err != nil {
		return Display{}, err
	}
	saved, err := controls.ReadLibrary(ctx, f.Table, userID)
	if err != nil {
		return Display{}, err
	}
	counts.Media = usage.Files
	counts.Macros = saved.Macros
	counts.Commands, err = f.count(ctx, userID, command.Records.ListName(userID))
	if err != nil {
		return Display{}, err
	}
	counts.Audit, err = f.count(ctx, userID, audit.Partition(userID))
	return out, err
}

// tally counts a list that only grows, up to some row. A counter in every commit would make them all conflict.
type tally struct {
	UserID  string `json:"userId"`
	List    string `json:"list"`
	Count   int    `json:"count"`
	Through string `json:"through"`
}

func (t tally) Key() table.Key { return table.Key{Partition: t.UserID, Sort: "tally#" + t.List} }

func (f *Feature) count(ctx context.Context, userID, list string) (total int, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		t, _, err := table.Find[tally](ctx, tx, tally{UserID: userID, List: list}.Key())
		if err != nil {
			return err
		}
		page, err := f.Table.Query(ctx, table.Query{Partition: list, After: t.Through, Limit: maxTallied})
		next := tally{UserID: userID, List: list, Count: t.Count}
		settled := ident.Ordered(now.Add(-tallyLag))
		for _, item := range page.Items {
			if item.Key.Sort < settled {
				next.Count++
				next.Through = item.Key.Sort
			}
		}
		total = t.Count + len(page.Items)
		if next.Count-t.Count >= tallyEvery {
			tx.Put(next)
		}
		return err
	})
	return total, err
}
