package cards

import (
	"cmp"
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/threads"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

const maxPendingCards = 200

var cardNouns = map[string]string{tool.RequestCard: "connection intent", tool.ApprovalCard: "tool approval"}

// Read returns a card as it stands now.
func (f *Feature) Read(ctx context.Context, from table.Reader, userID, kind, id string) (card tool.Card, err error) {
	key, found := tool.CardKey(userID, kind, id)
	if found {
		card, found, err = table.Find[tool.Card](ctx, from, key)
	}
	if err == nil && (!found || card.KeptUntil().Reached(f.Now())) {
		err = fault.Missing(cardNouns[kind])
	}
	return card.At(f.Now()), err
}

// Get reads an intent or an approval.
func (f *Feature) Get(ctx context.Context, userID, kind, id string) (tool.Card, error) {
	return f.Read(ctx, f.Table, userID, kind, id)
}

// ReadAsks reads what a thread has asked for, and how that ended.
func (f *Feature) ReadAsks(ctx context.Context, from table.Reader, place tool.Place) (tool.Asks, error) {
	none := tool.NoAsks(place.EnvironmentID, protocol.Key(place.ThreadID))
	asks, found, err := table.Find[tool.Asks](ctx, from, none.Key())
	if !found {
		return none, err
	}
	asks.Forget(f.Now())
	return asks, nil
}

// Raise stores an agent's new card, unless its thread ends first. asks must have been read in tx.
func (f *Feature) Raise(ctx context.Context, tx *table.Tx, by audit.Actor, asks tool.Asks, card tool.Card) error {
	shown, err := threads.At(ctx, tx, card.Place())
	if err != nil {
		return err
	}
	if shown == nil {
		return threads.ErrThreadEnded
	}
	tx.Guard(threads.KeyAt(card.Place()))
	tx.Put(card.Audit("requested", by, card.CreatedAt))
	f.PutWork(tx, card)
	return asks.CheckRoom()
}

// Pending returns an account's, oldest first, and whether it has more.
func (f *Feature) Pending(ctx context.Context, userID string) (pending []tool.Listed, more bool, err error) {
	query := tool.PendingCards(userID)
	query.Limit = maxPendingCards
	page, err := f.Table.Query(ctx, query)
	if err == nil {
		pending, err = f.PendingAmong(page.Items)
	}
	return pending, page.Next != "", err
}

// PendingAmong decodes listed cards, and leaves out those that have expired.
func (f *Feature) PendingAmong(cards []table.Item) (pending []tool.Listed, err error) {
	for _, item := range cards {
		listed, err := table.Decode[tool.Listed](item)
		if err != nil {
			return nil, err
		}
		if !listed.ExpiresAt.Reached(f.Now()) {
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

// List pages through the cards of one kind.
func List[V any](ctx context.Context, f *Feature, userID, kind string, filter CardFilter, page core.PageRequest, view func(tool.Card) V) (core.Page[V], error) {
	show := func(card tool.Card) *V {
		card = card.At(f.Now())
		if (filter.Status != "all" && card.Status != filter.Status) || cmp.Or(filter.ThreadID, card.ThreadID) != card.ThreadID ||
			card.KeptUntil().Reached(f.Now()) {
			return nil
		}
		return new(view(card))
	}
	if filter.Status != tool.Pending {
		return core.List(ctx, f.Table, tool.Cards(userID, kind), page, func(card tool.Card) (*V, error) { return show(card), nil })
	}
	return core.List(ctx, f.Table, tool.PendingCards(userID), page, func(listed tool.Listed) (*V, error) {
		if listed.Kind != kind || listed.ExpiresAt.Reached(f.Now()) {
			return nil, nil
		}
		card, err := f.Get(ctx, userID, kind, listed.ID)
		return show(card), err
	})
}

// outdated says why a pending card can no longer be answered, if that is so.
func (f *Feature) outdated(ctx context.Context, from table.Reader, card tool.Card) (string, error) {
	env, _, err := f.machines.Find(ctx, card.EnvironmentID)
	if err != nil {
		return "", err
	}
	shown, err := threads.At(ctx, from, card.Place())
	switch {
	case err != nil:
		return "", err
	case shown == nil || env.Archived():
		return threads.ErrThreadEnded.Message, nil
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

// Verdict is how an owner settles a card.
type Verdict struct {
	Status string
	// Given reports whether a settled card has this very verdict.
	Given func(tool.Card) bool
	// Apply may refuse it, or add to its commit.
	Apply func(*table.Tx, *tool.Card, wire.Time) error
}

// Settle commits a verdict together with the debt of telling the agent, and then pays that.
func (f *Feature) Settle(ctx context.Context, caller core.Caller, kind, id string, v Verdict) (out SettledCard, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		if out.Card, err = f.Read(ctx, tx, caller.UserID, kind, id); err != nil {
			return err
		}
		out.Duplicate = v.Given(out.Card)
		if out.Duplicate {
			return nil
		}
		if err := f.CheckAnswerable(ctx, tx, out.Card); err != nil {
			return err
		}
		if err := v.Apply(tx, &out.Card, now); err != nil {
			return err
		}
		tx.Put(out.Settle(v.Status, caller.Actor, caller.Network, now))
		f.PutWork(tx, out.Card)
		return nil
	})
	if err == nil && out.Wake != nil {
		f.Warn(ctx, "wake a thread", f.wake(ctx, out.Card))
		if woken, err := f.Get(ctx, caller.UserID, kind, id); err == nil {
			out.Card = woken
		}
	}
	return out, err
}

// CheckAnswerable refuses a card that is settled or outdated, also if it becomes so before tx commits.
func (f *Feature) CheckAnswerable(ctx context.Context, tx *table.Tx, card tool.Card) error {
	why, err := f.outdated(ctx, tx, card)
	if err != nil {
		return err
	}
	tx.Guard(threads.KeyAt(card.Place()))
	if why != "" && card.Status == tool.Pending {
		card.Expire(why, f.Now())
	}
	return card.CheckPending()
}

// Reject declines an intent or rejects an approval, and tells the agent once.
func (f *Feature) Reject(ctx context.Context, caller core.Caller, kind, id string, reason wire.String) (SettledCard, error) {
	const maxReason = 2000
	return f.Settle(ctx, caller, kind, id, Verdict{
		Status: tool.Rejected,
		Given:  func(card tool.Card) bool { return card.Status == tool.Rejected },
		Apply: func(_ *table.Tx, card *tool.Card, _ wire.Time) error {
			card.Reason = reason
			return wire.Limit("reason", string(reason), maxReason)
		},
	})
}

// tendCard does what is due.
func (f *Feature) tendCard(ctx context.Context, card tool.Card) error {
	if card.Wake != nil {
		return f.wake(ctx, card)
	}
	return f.expireCard(ctx, card.Key())
}

// expireCard stores the end of a pending card whose time has run out, or that is outdated.
func (f *Feature) expireCard(ctx context.Context, key table.Key) error {
	return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		card, _, err := table.Find[tool.Card](ctx, tx, key)
		if card.Status != tool.Pending {
			return err
		}
		why, err := f.outdated(ctx, f.Table, card)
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

func (f *Feature) expireOutdatedCards(ctx context.Context, cleanup work.Cleanup) error {
	return table.Each(ctx, f.Table, tool.PendingCards(cleanup.UserID), func(listed tool.Listed) error {
		if listed.EnvironmentID != cleanup.TargetID {
			return nil
		}
		key, _ := tool.CardKey(cleanup.UserID, listed.Kind, listed.ID)
		return f.expireCard(ctx, key)
	})
}

// ApprovalRequired is the status that tells an agent to wait for a card.
const ApprovalRequired = "approval_required"

// ErrApprovalRejected tells an agent not to ask again.
var ErrApprovalRejected = fault.New(
	fault.Forbidden,
	"approval_rejected",
	"The owner rejected this call. Do not try it again, or another way to the same effect.",
)
