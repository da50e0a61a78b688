package threads

import (
	"cmp"
	"context"
	"slices"

	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
)

// MaxPolledBlockers bounds the rows that one poll looks at.
const MaxPolledBlockers = 1000

// OpenBlockers returns the unanswered blockers in a range, oldest first, and whether the range has more.
func (f *Feature) OpenBlockers(ctx context.Context, query table.Query, environmentOf machines.EnvironmentReader) (open []thread.Row, more bool, err error) {
	query.Limit = MaxPolledBlockers
	page, err := f.Table.Query(ctx, query)
	if err == nil {
		open, err = f.OpenAmong(page.Items, environmentOf)
	}
	return open, page.Next != "", err
}

// OpenAmong decodes blockers' rows, and keeps those that can be answered.
func (f *Feature) OpenAmong(blockers []table.Item, environmentOf machines.EnvironmentReader) (open []thread.Row, _ error) {
	for _, item := range blockers {
		row, err := table.Decode[thread.Row](item)
		if err != nil {
			return nil, err
		}
		env, err := environmentOf(row.EnvironmentID)
		if err != nil {
			return nil, err
		}
		if row.Open() && !env.GivenUpAt().Reached(f.Now()) {
			open = append(open, row)
		}
	}
	slices.SortStableFunc(open, func(x, y thread.Row) int {
		return cmp.Compare(x.Record.Blocker.RequestedAt, y.Record.Blocker.RequestedAt)
	})
	return open, nil
}

// WholeBlocker returns a row's blocker uncut.
func (f *Feature) WholeBlocker(ctx context.Context, row thread.Row) (blocker protocol.Blocker, err error) {
	if row.Blob == "" {
		return *row.Record.Blocker, nil
	}
	err = f.GetJSON(ctx, row.Blob, &blocker)
	return blocker, err
}
