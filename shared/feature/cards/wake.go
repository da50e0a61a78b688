package cards

import (
	"cmp"
	"context"
	"errors"
	"time"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/commands"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/policy"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

const (
	wakeOperation = "card.wake"
	wakeAgainIn   = time.Minute
)

var errWoken = fault.New(fault.Conflict, "already_woken", "The agent has been told already.")

// wake sends a settled card's prompt. The commit that stores the command also clears the card's Wake, so there is one.
func (f *Feature) wake(ctx context.Context, card tool.Card) error {
	caller := core.Caller{
		Actor:   audit.Actor{UserID: card.UserID, Type: audit.System, ID: wire.String(card.ID)},
		Scopes:  account.Scopes{account.Send},
		Network: card.Wake.Network,
	}
	request := commands.IntentRequest{
		ClientRequestID: &card.ID, EnvironmentID: wire.String(card.EnvironmentID), ThreadID: wire.String(card.ThreadID), RuntimeMode: protocol.ModeKeep,
		DeliverWithinSeconds: new(int(command.MaxDeliverWithin.Seconds())),
	}
	s, err := f.draftWake(ctx, caller, request, card)
	if err != nil {
		return err
	}
	_, err = f.commands.Send(ctx, s, commands.Delivery{})
	refusal, refused := fault.As(err)
	switch {
	case !refused:
	case f.Now().Since(cmp.Or(card.Wake.OwedAt, card.SettledAt)) > command.MaxDeliverWithin:
		// Nobody expects the agent to start any more. As a failed command, its owner hears of it.
		s.Risk = policy.Evaluate(s.PolicyAction(), policy.Context{}).Risk
		err = f.commands.StoreRefused(ctx, s, refusal)
	default:
		// A full lane empties.
		err = f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
			return changeWake(ctx, tx, card, func(owed *tool.Card) { owed.Wake.DueAt = now.Plus(wakeAgainIn) })
		})
	}
	if errors.Is(err, errWoken) {
		return nil
	}
	return err
}

func (f *Feature) draftWake(ctx context.Context, caller core.Caller, request commands.IntentRequest, card tool.Card) (commands.Draft, error) {
	s, err := commands.NewDraft(caller, request, wakeOperation)
	if err != nil {
		return s, err
	}
	s.Intent = command.Intent{Type: command.TypePrompt, Text: card.Wake.Text, Source: card.Kind}
	s.Alongside = func(ctx context.Context, tx *table.Tx, c command.Command, _ wire.Time) error {
		return changeWake(ctx, tx, card, func(owed *tool.Card) {
			owed.Wake = nil
			owed.CommandID = wire.String(c.ID)
		})
	}
	// After a restore the owner may give the opposite verdict, which the agent has not heard.
	cause := card.ID
	if card.Status == tool.Rejected {
		cause += "." + tool.Rejected
	}
	err = f.commands.DeriveID(ctx, &s, card.CreatedAt, cause)
	return s, err
}

func changeWake(ctx context.Context, tx *table.Tx, card tool.Card, change func(*tool.Card)) error {
	owed, err := table.Read[tool.Card](ctx, tx, card.Key())
	if err != nil {
		return err
	}
	if owed.Wake == nil {
		return errWoken
	}
	change(&owed)
	tx.Put(owed)
	return nil
}
