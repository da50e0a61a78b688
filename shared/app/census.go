package app

import (
	"context"
	"time"

	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/insight"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

const (
	// A fleet of up to smallFleet is counted by each poll, and a larger one censusPage at a time, at most every censusEvery.
	smallFleet  = 20
	censusPage  = 100
	censusEvery = time.Minute
)

type headcount struct {
	insight.FleetCounters
	// At is when the count began.
	At wire.Time `json:"at"`
}

// census holds a large fleet's last whole count, and the one that is under way while DueAt is set.
type census struct {
	UserID  string    `json:"userId"`
	Last    headcount `json:"last"`
	Running headcount `json:"running"`
	Cursor  string    `json:"cursor"`
	DueAt   wire.Time `json:"dueAt"`
}

func (c census) Key() table.Key { return table.Key{Partition: "census#" + c.UserID, Sort: "self"} }

func (c census) Due() table.Due { return dueIfSet(c.DueAt) }

func readCensus(ctx context.Context, from table.Reader, userID string) (census, error) {
	c, _, err := table.Find[census](ctx, from, census{UserID: userID}.Key())
	c.UserID = userID
	return c, err
}

// countDevices costs the same however large the fleet. At is zero while a first count is not yet whole.
func (a *App) countDevices(ctx context.Context, userID string) (headcount, error) {
	c, err := readCensus(ctx, a.Table, userID)
	if err != nil {
		return headcount{}, err
	}
	small := headcount{}
	if c.Last.Devices <= smallFleet {
		next, err := a.countPage(ctx, userID, PageRequest{Limit: smallFleet}, &small)
		if next == "" {
			small.At = a.Now()
			return small, err
		}
	}
	if c.DueAt.IsZero() && (c.Last.Devices <= smallFleet || a.Now().Since(c.Last.At) >= censusEvery) {
		a.warn(ctx, "count a fleet", a.beginCensus(ctx, c))
		c, err = readCensus(ctx, a.Table, userID)
	}
	if c.Last.Devices <= smallFleet {
		return small, err
	}
	return c.Last, err
}

func (a *App) countPage(ctx context.Context, userID string, request PageRequest, count *headcount) (next string, err error) {
	page, err := listOwned(ctx, a, devices, userID, request, func(d device.Device) (device.View, error) { return d.View(a.Now()), nil })
	for _, view := range page.Items {
		count.Add(view, a.Now())
	}
	return string(page.NextCursor), err
}

// beginCensus lets one of the polls that found the count old take the first page.
func (a *App) beginCensus(ctx context.Context, seen census) error {
	return a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		c, err := readCensus(ctx, tx, seen.UserID)
		if c.DueAt.IsZero() && c.Last.At.Equal(seen.Last.At.Time) {
			tx.Put(census{UserID: c.UserID, Last: c.Last, Running: headcount{At: now}, DueAt: now})
			tx.After(func(ctx context.Context) { a.warn(ctx, "count a fleet", a.continueCensus(ctx, c.UserID)) })
		}
		return err
	})
}

func (a *App) continueCensus(ctx context.Context, userID string) error {
	return a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		c, err := readCensus(ctx, tx, userID)
		if err != nil || c.DueAt.IsZero() {
			return err
		}
		c.Cursor, err = a.countPage(ctx, userID, PageRequest{Limit: censusPage, Cursor: c.Cursor}, &c.Running)
		c.DueAt = now
		if c.Cursor == "" {
			c = census{UserID: userID, Last: c.Running}
		}
		a.putWork(tx, c)
		return err
	})
}
