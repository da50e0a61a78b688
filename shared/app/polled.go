package app

import (
	"context"
	"slices"
	"strings"

	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
)

const polledCardPrefix = "card#"

// polledCard is a pending card's copy beside the account's blockers, so that one query of a poll finds both.
type polledCard struct{ tool.Listed }

func (c polledCard) Key() table.Key {
	return table.Key{Partition: thread.Blockers(c.UserID).Partition, Sort: polledCardPrefix + c.Listed.Key().Sort}
}

// polled is what waits on an account besides its holds.
type polled struct {
	blockers []thread.Row
	cards    []tool.Listed
	more     bool
}

func (a *App) poll(ctx context.Context, d device.Device, environmentOf environmentReader) (found polled, err error) {
	page, err := a.Table.Query(ctx, table.Query{Partition: thread.Blockers(d.UserID).Partition, Limit: maxPolledBlockers})
	if err != nil {
		return found, err
	}
	firstCard := slices.IndexFunc(page.Items, func(item table.Item) bool { return strings.HasPrefix(item.Key.Sort, polledCardPrefix) })
	if firstCard < 0 {
		firstCard = len(page.Items)
	}
	if found.blockers, err = a.openAmong(page.Items[:firstCard], environmentOf); err != nil {
		return found, err
	}
	if page.Next != "" {
		found.cards, found.more, err = a.pendingCards(ctx, d.UserID)
		found.more = found.more || (page.Next != "" && firstCard == len(page.Items))
		return found, err
	}
	found.cards, err = a.pendingAmong(page.Items[firstCard:])
	return found, err
}
