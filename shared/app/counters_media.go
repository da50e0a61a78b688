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

// stocktake counts an account's files as they change.
type stocktake struct {
	UserID string                `json:"userId"`
	Media  insight.MediaCounters `json:"media"`
}

func (s stocktake) Key() table.Key {
	return table.Key{Partition: "stocktake#" + s.UserID, Sort: "self"}
}

func readStocktake(ctx context.Context, from table.Reader, userID string) (stocktake, error) {
	taken, _, err := table.Find[stocktake](ctx, from, stocktake{UserID: userID}.Key())
	taken.UserID = userID
	return taken, err
}

// countFiles follows a commit that adds a file, removes one, or changes how its transcription stands.
func countFiles(ctx context.Context, tx *table.Tx, _ wire.Time) error {
	for _, change := range table.Changes[media.Media](tx) {
		if err := recount(ctx, tx, change.Before(), change.After); err != nil {
			return err
		}
	}
	for _, item := range table.Deleted(tx) {
		if !ident.Valid(library.prefix, item.Key.Partition) || item.Key != media.Key(item.Key.Partition) {
			continue
		}
		if err := withRow(item, func(gone media.Media) error { return recount(ctx, tx, gone, media.Media{}) }); err != nil {
			return err
		}
	}
	return nil
}

func recount(ctx context.Context, tx *table.Tx, before, after media.Media) error {
	if insight.FactsOf(before) == insight.FactsOf(after) {
		return nil
	}
	taken, err := readStocktake(ctx, tx, cmp.Or(before.UserID, after.UserID))
	if err != nil {
		return err
	}
	taken.Media.Add(insight.FactsOf(before), -1)
	taken.Media.Add(insight.FactsOf(after), 1)
	tx.Put(taken)
	return nil
}
