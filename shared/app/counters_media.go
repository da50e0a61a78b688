package app

import (
	"cmp"
	"context"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/insight"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// stocktakePage is how many files one step counts.
const stocktakePage = 100

// stocktake counts an account's files as they change. Files of an older release are first counted page by page.
type stocktake struct {
	UserID string                `json:"userId"`
	Media  insight.MediaCounters `json:"media"`
	// Until it is Whole, it covers the list only as far as Through.
	Whole   bool      `json:"whole"`
	Through string    `json:"through"`
	DueAt   wire.Time `json:"dueAt"`
}

func (s stocktake) Key() table.Key {
	return table.Key{Partition: "stocktake#" + s.UserID, Sort: "self"}
}

func (s stocktake) Due() table.Due { return dueIfSet(s.DueAt) }

func (a *App) readStocktake(ctx context.Context, from table.Reader, userID string) (stocktake, error) {
	s, found, err := table.Find[stocktake](ctx, from, stocktake{UserID: userID}.Key())
	if found || err != nil {
		return s, err
	}
	first, err := a.Table.Query(ctx, table.Query{Partition: library.listName(userID), Limit: 1})
	return stocktake{UserID: userID, Whole: len(first.Items) == 0}, err
}

// countFiles follows a commit that adds a file, removes one, or changes how its transcription stands.
func (a *App) countFiles(ctx context.Context, tx *table.Tx, _ wire.Time) error {
	var changes [][2]media.Media
	for _, change := range table.Changes[media.Media](tx) {
		changes = append(changes, [2]media.Media{change.Before(), change.After})
	}
	for _, item := range table.Deleted(tx) {
		if ident.Valid(library.prefix, item.Key.Partition) && item.Key == media.Key(item.Key.Partition) {
			gone, _ := table.Decode[media.Media](item) // whoever deletes it has decoded it already
			changes = append(changes, [2]media.Media{gone})
		}
	}
	taken := readOnce(func(userID string) (*stocktake, error) {
		s, err := a.readStocktake(ctx, tx, userID)
		return &s, err
	})
	for _, change := range changes {
		before := insight.FactsOf(change[0])
		after := insight.FactsOf(change[1])
		if before == after {
			continue
		}
		s, err := taken(cmp.Or(change[0].UserID, change[1].UserID))
		if err != nil {
			return err
		}
		if s.Whole || cmp.Or(change[0].Order, change[1].Order) <= s.Through {
			s.Media.Add(before, -1)
			s.Media.Add(after, 1)
		}
		// Even unchanged, so that a page that is being counted just now is counted again.
		tx.Put(*s)
	}
	return nil
}

// countMedia reads the counters. If they are not whole, it counts a page and leaves the rest to the work queue.
func (a *App) countMedia(ctx context.Context, userID string) (s stocktake, err error) {
	err = a.update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		s, err = a.readStocktake(ctx, tx, userID)
		if err != nil || s.Whole {
			return err
		}
		entries, err := a.Table.Query(ctx, table.Query{Partition: library.listName(userID), After: s.Through, Limit: stocktakePage})
		files, _, filesErr := fillPage(entries.Items, func(entry listEntry) (*insight.FileFacts, error) {
			m, _, err := library.find(ctx, a.Table, entry.ID)
			return new(insight.FactsOf(m)), err
		})
		for _, file := range files.Items {
			s.Media.Add(file, 1)
		}
		s.Through = entries.Next
		s.Whole = entries.Next == ""
		s.DueAt = now
		if s.Whole {
			s.DueAt = wire.Time{}
		}
		a.putWork(tx, s)
		return cmp.Or(err, filesErr)
	})
	return s, err
}
