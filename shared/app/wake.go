package app

import (
	"cmp"
	"context"
	"errors"
	"time"

	"agentcontroller/shared/fault"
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
func (a *App) wake(ctx context.Context, card tool.Card) error {
	caller := Caller{Actor: audit.Actor{UserID: card.UserID, Type: audit.System, ID: wire.String(card.ID)}, Scopes: account.Scopes{account.Send}, Network: card.Wake.Network}
	request := IntentRequest{
		ClientRequestID: &card.ID, EnvironmentID: wire.String(card.EnvironmentID), ThreadID: wire.String(card.ThreadID), RuntimeMode: protocol.ModeKeep,
		DeliverWithinSeconds: new(int(command.MaxDeliverWithin.Seconds())),
	}
	s, err := a.draftWake(ctx, caller, request, card)
	if err != nil {
		return err
	}
	_, err = a.submit(ctx, caller, s, request, Delivery{})
	refusal, refused := fault.As(err)
	switch {
	case !refused:
	case a.Now().Since(cmp.Or(card.Wake.OwedAt, card.SettledAt)) > command.MaxDeliverWithin:
		// Nobody expects the agent to start any more. As a failed command, its owner hears of it.
		s.Risk = policy.Evaluate(s.PolicyAction(), policy.Context{}).Risk
		s.refusal = refusal
		_, err = a.commitSubmission(ctx, s, request)
	default:
		// A full lane empties.
		err = a.update(ctx, func(tx *table.Tx, now wire.Time) error {
			return changeWake(ctx, tx, card, func(owed *tool.Card) { owed.Wake.DueAt = now.Plus(wakeAgainIn) })
		})
	}
	if errors.Is(err, errWoken) {
		return nil
	}
	return err
}

func (a *App) draftWake(ctx context.Context, caller Caller, request IntentRequest, card tool.Card) (submission, error) {
	s, err := newSubmission(caller, request, wakeOperation)
	if err != nil {
		return s, err
	}
	s.Intent = command.Intent{Type: command.TypePrompt, Text: card.Wake.Text, Source: card.Kind}
	s.alongside = func(ctx context.Context, tx *table.Tx, c command.Command, _ wire.Time) error {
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
	err = a.deriveID(ctx, &s, card.CreatedAt, cause)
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
