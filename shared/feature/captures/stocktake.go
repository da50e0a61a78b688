package captures

import (
	"cmp"
	"context"

	"agentcontroller/shared/model/insight"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/platform/table"
)

// stocktake counts an account's files as they change.
type stocktake struct {
	UserID string                `json:"userId"`
	Media  insight.MediaCounters `json:"media"`
}

func (s stocktake) Key() table.Key {
	return table.Key{Partition: "stocktake#" + s.UserID, Sort: "self"}
}

// Counters reads the counts of an account's files.
func (f *Feature) Counters(ctx context.Context, userID string) (insight.MediaCounters, error) {
	taken, err := readStocktake(ctx, f.Table, userID)
	return taken.Media, err
}

func readStocktake(ctx context.Context, from table.Reader, userID string) (stocktake, error) {
	taken, _, err := table.Find[stocktake](ctx, from, stocktake{UserID: userID}.Key())
	taken.UserID = userID
	return taken, err
}

// recount follows a commit that adds a file, removes one, or changes how its transcription stands.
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
