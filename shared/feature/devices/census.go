package devices

import (
	"context"
	"time"

	"agentcontroller/shared/core"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/insight"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

const (
	// A fleet of up to smallFleet is counted by each poll, and a larger one censusPage at a time, at most every censusEvery.
	smallFleet = 20
	censusPage = 100
	// CensusEvery is the least time between two counts of a large fleet.
	CensusEvery = time.Minute
)

// Headcount is a count of an account's devices.
type Headcount struct {
	insight.FleetCounters
	// At is when the count began.
	At wire.Time `json:"at"`
}

// census holds a large fleet's last whole count, and the one that is under way while DueAt is set.
type census struct {
	UserID  string    `json:"userId"`
	Last    Headcount `json:"last"`
	Running Headcount `json:"running"`
	Cursor  string    `json:"cursor"`
	DueAt   wire.Time `json:"dueAt"`
}

func (c census) Key() table.Key { return table.Key{Partition: "census#" + c.UserID, Sort: "self"} }

func (c census) Due() table.Due { return core.DueIfSet(c.DueAt) }

func readCensus(ctx context.Context, from table.Reader, userID string) (census, error) {
	c, _, err := table.Find[census](ctx, from, census{UserID: userID}.Key())
	c.UserID = userID
	return c, err
}

// Count costs the same however large the fleet. At is zero while a first count is not yet whole.
func (f *Feature) Count(ctx context.Context, userID string) (Headcount, error) {
	c, err := readCensus(ctx, f.Table, userID)
	if err != nil {
		return Headcount{}, err
	}
	small := Headcount{}
	if c.Last.Devices <= smallFleet {
		next, err := f.countPage(ctx, userID, core.PageRequest{Limit: smallFleet}, &small)
		if next == "" {
			small.At = f.Now()
			return small, err
		}
	}
	if c.DueAt.IsZero() && (c.Last.Devices <= smallFleet || f.Now().Since(c.Last.At) >= CensusEvery) {
		f.Warn(ctx, "count a fleet", f.beginCensus(ctx, c))
		c, err = readCensus(ctx, f.Table, userID)
	}
	if c.Last.Devices <= smallFleet {
		return small, err
	}
	return c.Last, err
}

func (f *Feature) countPage(ctx context.Context, userID string, request core.PageRequest, count *Headcount) (next string, err error) {
	page, err := core.ListOwned(ctx, f.Table, device.Records, userID, request, func(d device.Device) (device.View, error) { return d.View(f.Now()), nil })
	for _, view := range page.Items {
		count.Add(view, f.Now())
	}
	return string(page.NextCursor), err
}

// beginCensus lets one of the polls that found the count old take the first page.
func (f *Feature) beginCensus(ctx context.Context, seen census) error {
	return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		c, err := readCensus(ctx, tx, seen.UserID)
		if c.DueAt.IsZero() && c.Last.At.Equal(seen.Last.At.Time) {
			tx.Put(census{UserID: c.UserID, Last: c.Last, Running: Headcount{At: now}, DueAt: now})
			tx.After(func(ctx context.Context) { f.Warn(ctx, "count a fleet", f.continueCensus(ctx, c.UserID)) })
		}
		return err
	})
}

func (f *Feature) continueCensus(ctx context.Context, userID string) error {
	return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		c, err := readCensus(ctx, tx, userID)
		if err != nil || c.DueAt.IsZero() {
			return err
		}
		c.Cursor, err = f.countPage(ctx, userID, core.PageRequest{Limit: censusPage, Cursor: c.Cursor}, &c.Running)
		c.DueAt = now
		if c.Cursor == "" {
			c = census{UserID: userID, Last: c.Running}
		}
		f.PutWork(tx, c)
		return err
	})
}
