package app

import (
	"cmp"
	"context"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

const maxPendingCards = 200

var cardNouns = map[string]string{tool.IntentCard: "connection intent", tool.ApprovalCard: "tool approval"}

// readCard returns a card as it stands now.
func (a *App) readCard(ctx context.Context, from table.Reader, userID, kind, id string) (card tool.Card, err error) {
	key, found := tool.CardKey(userID, kind, id)
	if found {
		card, found, err = table.Find[tool.Card](ctx, from, key)
	}
	if err == nil && (!found || card.KeptUntil().Reached(a.Now())) {
		err = fault.Missing(cardNouns[kind])
	}
	return card.At(a.Now()), err
}

// Card reads an intent or an approval.
func (a *App) Card(ctx context.Context, userID, kind, id string) (tool.Card, error) {
	return a.readCard(ctx, a.Table, userID, kind, id)
}

func (a *App) readAsks(ctx context.Context, from table.Reader, place tool.Place) (tool.Asks, error) {
	none := tool.NoAsks(place.EnvironmentID, protocol.Key(place.ThreadID))
	asks, found, err := table.Find[tool.Asks](ctx, from, none.Key())
	if !found {
		return none, err
	}
	asks.Forget(a.Now())
	return asks, nil
}

// raiseCard stores an agent's new card, unless its thread ends first. asks must have been read in tx.
func (a *App) raiseCard(ctx context.Context, tx *table.Tx, by audit.Actor, asks tool.Asks, card tool.Card) error {
	shown, err := threadAt(ctx, tx, card.Place())
	if err != nil {
		return err
	}
	if shown == nil {
		return errThreadEnded
	}
	tx.Guard(threadKey(card.Place()))
	tx.Put(card.Audit("requested", by, card.CreatedAt))
	a.putWork(tx, card)
	return asks.CheckRoom()
}

// pendingCards returns an account's, oldest first, and whether it has more.
func (a *App) pendingCards(ctx context.Context, userID string) (pending []tool.Listed, more bool, err error) {
	query := tool.PendingCards(userID)
	query.Limit = maxPendingCards
	page, err := a.Table.Query(ctx, query)
	if err == nil {
		pending, err = a.pendingAmong(page.Items)
	}
	return pending, page.Next != "", err
}

func (a *App) pendingAmong(cards []table.Item) (pending []tool.Listed, err error) {
	for _, item := range cards {
		listed, err := table.Decode[tool.Listed](item)
		if err != nil {
			return nil, err
		}
		if !listed.ExpiresAt.Reached(a.Now()) {
			pending = append(pending, listed)
		}
	}
	return pending, nil
}

// CardFilter narrows a list of cards.
type CardFilter struct {
	// Status is one of a card's, or all.
	Status   string
	ThreadID string
}

// ListCards pages through the cards of one kind.
func ListCards[V any](ctx context.Context, a *App, userID, kind string, filter CardFilter, page PageRequest, view func(tool.Card) V) (Page[V], error) {
	show := func(card tool.Card) *V {
		card = card.At(a.Now())
		if (filter.Status != "all" && card.Status != filter.Status) || cmp.Or(filter.ThreadID, card.ThreadID) != card.ThreadID || card.KeptUntil().Reached(a.Now()) {
			return nil
		}
		return new(view(card))
	}
	if filter.Status != tool.Pending {
		return list(ctx, a, tool.Cards(userID, kind), page, func(card tool.Card) (*V, error) { return show(card), nil })
	}
	return list(ctx, a, tool.PendingCards(userID), page, func(listed tool.Listed) (*V, error) {
		if listed.Kind != kind || listed.ExpiresAt.Reached(a.Now()) {
			return nil, nil
		}
		card, err := a.Card(ctx, userID, kind, listed.ID)
		return show(card), err
	})
}

// outdated says why a pending card can no longer be answered, if that is so.
func (a *App) outdated(ctx context.Context, from table.Reader, card tool.Card) (string, error) {
	env, _, err := a.findEnvironment(ctx, card.EnvironmentID)
	if err != nil {
		return "", err
	}
	shown, err := threadAt(ctx, from, card.Place())
	switch {
	case err != nil:
		return "", err
	case shown == nil || env.Archived():
		return errThreadEnded.Message, nil
	case card.Intent.Purpose == tool.ForModel && (shown.LatestTurn == nil || shown.LatestTurn.TurnID != card.Intent.TurnID):
		return "Another turn has begun since.", nil
	default:
		return "", nil
	}
}

// SettledCard is the reply to a verdict.
type SettledCard struct {
	tool.Card
	// Duplicate is true when an earlier request gave the same one.
	Duplicate bool
}

// verdict is how an owner settles a card.
type verdict struct {
	status string
	// given reports whether a settled card has this very verdict.
	given func(tool.Card) bool
	// apply may refuse it, or add to its commit.
	apply func(*table.Tx, *tool.Card, wire.Time) error
}

// settleCard commits a verdict together with the debt of telling the agent, and then pays that.
func (a *App) settleCard(ctx context.Context, caller Caller, kind, id string, v verdict) (out SettledCard, err error) {
	err = a.update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		if out.Card, err = a.readCard(ctx, tx, caller.UserID, kind, id); err != nil {
			return err
		}
		out.Duplicate = v.given(out.Card)
		if out.Duplicate {
			return nil
		}
		if err := a.checkAnswerable(ctx, tx, out.Card); err != nil {
			return err
		}
		if err := v.apply(tx, &out.Card, now); err != nil {
			return err
		}
		tx.Put(out.Settle(v.status, caller.Actor, caller.Network, now))
		a.putWork(tx, out.Card)
		return nil
	})
	if err == nil && out.Wake != nil {
		a.warn(ctx, "wake a thread", a.wake(ctx, out.Card))
		if woken, err := a.Card(ctx, caller.UserID, kind, id); err == nil {
			out.Card = woken
		}
	}
	return out, err
}

func (a *App) checkAnswerable(ctx context.Context, tx *table.Tx, card tool.Card) error {
	why, err := a.outdated(ctx, tx, card)
	if err != nil {
		return err
	}
	tx.Guard(threadKey(card.Place()))
	if why != "" && card.Status == tool.Pending {
		card.Expire(why, a.Now())
	}
	return card.CheckPending()
}

// RejectCard declines an intent or rejects an approval, and tells the agent once.
func (a *App) RejectCard(ctx context.Context, caller Caller, kind, id string, reason wire.String) (SettledCard, error) {
	const maxReason = 2000
	return a.settleCard(ctx, caller, kind, id, verdict{
		status: tool.Rejected,
		given:  func(card tool.Card) bool { return card.Status == tool.Rejected },
		apply: func(_ *table.Tx, card *tool.Card, _ wire.Time) error {
			card.Reason = reason
			return wire.Limit("reason", string(reason), maxReason)
		},
	})
}

// tendCard does what is due.
func (a *App) tendCard(ctx context.Context, card tool.Card) error {
	if card.Wake != nil {
		return a.wake(ctx, card)
	}
	return a.expireCard(ctx, card.Key())
}

// expireCard stores the end of a pending card whose time has run out, or that is outdated.
func (a *App) expireCard(ctx context.Context, key table.Key) error {
	return a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		card, _, err := table.Find[tool.Card](ctx, tx, key)
		if card.Status != tool.Pending {
			return err
		}
		why, err := a.outdated(ctx, a.Table, card)
		card = card.At(now)
		if why != "" {
			card.Expire(why, now)
		}
		if card.Status == tool.Expired {
			tx.Put(card, card.Audit(tool.Expired, audit.Gateway(card.UserID), now))
		}
		return err
	})
}

func (a *App) expireOutdatedCards(ctx context.Context, userID, environmentID string) error {
	return each(ctx, a, tool.PendingCards(userID), func(listed tool.Listed) error {
		if listed.EnvironmentID != environmentID {
			return nil
		}
		key, _ := tool.CardKey(userID, listed.Kind, listed.ID)
		return a.expireCard(ctx, key)
	})
}
