package privacy

import (
	"context"
	"strings"

	"agentcontroller/shared/core"
	"agentcontroller/shared/platform/table"
)

const (
	// walkQueries bounds one stretch of a walk, well within a function's time.
	walkQueries = 300
	walkPage    = 100
)

// place is how far a walk has come among some holdings. A list of them, from the outermost, resumes it.
type place struct {
	Holding int `json:"h,omitempty"`
	// After is the last row that is done, and Under the one whose own holdings the next place is about.
	After string `json:"a,omitempty"`
	Under string `json:"u,omitempty"`
}

// walk visits an account's rows, each after those that only it leads to.
type walk struct {
	table  table.Reader
	userID string
	// skip leaves out a holding, with all that is under it.
	skip func(core.Holding) bool
	// visit returns false when this stretch has had enough.
	visit func(core.Holding, table.Item) (more bool, err error)

	finished map[table.Query]bool
	queries  int
	tired    bool
}

// through goes on from where an earlier stretch stopped, and returns where this one did, or nil at the end.
func (w *walk) through(ctx context.Context, holdings []core.Holding, from []place) ([]place, error) {
	var here place
	if len(from) > 0 {
		here = from[0]
		from = from[1:]
	}
	for ; here.Holding < len(holdings); here, from = (place{Holding: here.Holding + 1}), nil {
		h := holdings[here.Holding]
		if w.skip(h) {
			continue
		}
		if stopped, err := w.along(ctx, h, here, from); stopped != nil || err != nil {
			return stopped, err
		}
	}
	return nil, nil
}

func (w *walk) along(ctx context.Context, h core.Holding, here place, from []place) ([]place, error) {
	if w.finished[h.Query] {
		return nil, nil
	}
	for more := true; more; {
		w.queries++
		if w.tired || w.queries > walkQueries {
			return []place{here}, nil
		}
		query := h.Query
		query.Limit = walkPage
		if strings.HasPrefix(here.After, h.Prefix) {
			query.After = here.After
		}
		page, err := w.table.Query(ctx, query)
		if err != nil {
			return nil, err
		}
		for _, item := range page.Items {
			if w.tired {
				return []place{here}, nil
			}
			if item.Key.Sort != here.Under {
				from = nil
			}
			here.Under = item.Key.Sort
			if deeper, err := w.row(ctx, h, item, from); deeper != nil || err != nil {
				return append([]place{here}, deeper...), err
			}
			here.After = item.Key.Sort
			here.Under = ""
		}
		here.After = page.Next
		more = page.Next != ""
	}
	if w.finished == nil {
		w.finished = map[table.Query]bool{}
	}
	w.finished[h.Query] = true
	return nil, nil
}

func (w *walk) row(ctx context.Context, h core.Holding, item table.Item, from []place) ([]place, error) {
	// A unit that has changed hands keeps its key. A counter is no object, and has no owner.
	if owned, _ := table.Decode[struct{ UserID *string }](item); owned.UserID != nil && *owned.UserID != w.userID {
		return nil, nil
	}
	if h.Under != nil {
		under, err := h.Under(item)
		if err != nil {
			return nil, err
		}
		if deeper, err := w.through(ctx, under, from); deeper != nil || err != nil {
			return deeper, err
		}
	}
	more, err := w.visit(h, item)
	w.tired = w.tired || !more
	return nil, err
}
