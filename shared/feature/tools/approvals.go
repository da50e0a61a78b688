package tools

import (
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/cards"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

func awaitingApproval(id string) Execution {
	return Execution{
		Status:     cards.ApprovalRequired,
		ApprovalID: id,
		Instruction: "Nothing has run. The owner has a card for this exact call, for ten minutes. " +
			"End your turn: a message will come when they answer. Then call again with the same arguments and this approvalId.",
	}
}

// askApproval raises one card for a call, however often it is asked.
func (f *Feature) askApproval(
	ctx context.Context,
	tx *table.Tx,
	caller core.Caller,
	call tool.Call,
	account tool.Account,
	entry tool.Entry,
	now wire.Time,
) (Execution, error) {
	asks, err := f.cards.ReadAsks(ctx, tx, call.Place)
	switch ask := asks.Topics[call.Binding()]; {
	case err != nil:
		return Execution{}, err
	case ask.Status == tool.Rejected:
		return Execution{}, cards.ErrApprovalRejected
	case ask.Status == tool.Approved:
		return Execution{
			Status:      cards.ApprovalRequired,
			ApprovalID:  ask.CardID,
			Instruction: "The owner has approved this call. Make it again with this approvalId.",
		}, nil
	case ask.Status == tool.Pending:
		return awaitingApproval(ask.CardID), nil
	}
	card := tool.NewCard(tool.ApprovalCard, call.Binding(), call.Place, call.Service, account.Name, now)
	card.ConnectionID = wire.String(account.ID)
	card.Approval = tool.Approval{
		ToolRef: tool.Ref(call.Service, call.Tool), Title: entry.ShortLabel(), Scope: call.Scope, ToolVersion: call.Version,
		ConnectionName: account.Name, Account: account.Account, Arguments: call.Arguments,
	}
	return awaitingApproval(card.ID), f.cards.Raise(ctx, tx, caller.Actor, asks, card)
}

// useApproval spends an approval in the commit that queues its call. It returns a status while that still waits for the owner.
func (f *Feature) useApproval(ctx context.Context, tx *table.Tx, call *tool.Call, id string) (Execution, error) {
	card, err := f.cards.Read(ctx, tx, call.UserID, tool.ApprovalCard, id)
	if _, missing := fault.As(err); err != nil && !missing {
		return Execution{}, err
	}
	refuse := func(code, message string) (Execution, error) {
		return Execution{}, fault.New(fault.Forbidden, code, "%s", message)
	}
	switch {
	case card.Topic != call.Binding():
		return refuse(
			"approval_mismatch",
			"That approval is not for this thread, account, version of the tool and arguments. To ask for this call, leave approvalId out.",
		)
	case card.Status == tool.Pending:
		return awaitingApproval(id), nil
	case card.Status == tool.Rejected:
		return Execution{}, cards.ErrApprovalRejected
	case card.Status == tool.Used:
		return refuse("approval_used", "That approval has been used, so the call may have been made. Check with a read before you ask for it again.")
	case card.Status != tool.Approved:
		return refuse("approval_expired", "That approval has expired. If the call is still wanted, leave approvalId out to ask again.")
	}
	card.Status = tool.Used
	card.Approval.CallID = wire.String(call.ID)
	call.ApprovalID = id
	tx.Put(card)
	return Execution{}, nil
}

// ApproveTool allows a card's exact call, if that could still run, and tells the agent once.
func (f *Feature) ApproveTool(ctx context.Context, caller core.Caller, id string) (cards.SettledCard, error) {
	return f.cards.Settle(ctx, caller, tool.ApprovalCard, id, cards.Verdict{
		Status: tool.Approved,
		Given:  func(card tool.Card) bool { return card.Status == tool.Approved || card.Status == tool.Used },
		Apply: func(tx *table.Tx, card *tool.Card, now wire.Time) error {
			if card.Approval.Job != nil {
				return f.parts.ApproveJob(ctx, tx, card, now)
			}
			call := tool.Call{Place: card.Place(), ConnectionID: string(card.ConnectionID), Arguments: card.Approval.Arguments}
			call.Service, call.Tool = tool.ParseRef(card.Approval.ToolRef)
			account, entry, err := f.admitAgain(ctx, tx, call)
			call.Aim(account.Connection, entry)
			if _, refused := fault.As(err); refused || (err == nil && call.Binding() != card.Topic) {
				return fault.New(
					fault.Conflict,
					"approval_outdated",
					"The tool, its account or its grant has changed since the agent asked, so this call cannot run. Reject it.",
				)
			}
			return err
		},
	})
}
