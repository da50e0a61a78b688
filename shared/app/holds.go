package app

import (
	"context"
	"time"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/policy"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// Decide approves or rejects a hold. The first verdict wins.
func (a *App) Decide(ctx context.Context, caller Caller, id string, approve bool, waitUntil time.Time) (Submitted, error) {
	c, err := a.freshCommand(ctx, caller.UserID, id)
	if err != nil {
		return Submitted{}, err
	}
	if err := a.mayDecide(ctx, caller, c, approve); err != nil {
		return Submitted{}, err
	}
	env, err := environments.evenArchived(ctx, a.Table, c.UserID, c.EnvironmentID)
	if err != nil {
		return Submitted{}, err
	}
	duplicate := false
	err = a.update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		if c, err = commands.owned(ctx, tx, caller.UserID, id); err != nil {
			return err
		}
		duplicate, err = c.CheckVerdict(approve)
		if duplicate || err != nil {
			return err
		}
		if !approve {
			return a.end(ctx, tx, &c, command.Rejected, command.Because(command.CodeRejected), caller.Actor, now)
		}
		if err := a.checkPolicyAgain(ctx, tx, c); err != nil {
			return err
		}
		if c.Intent.Unblocks() {
			if won, err := a.claimForHeldAnswer(ctx, tx, &c, env, now); !won {
				return err
			}
		}
		tx.Delete(ctx, c.Hold().Key())
		c.ApprovedAt = now
		return a.run(ctx, tx, &c, env, caller.Actor, now)
	})
	if err != nil {
		return Submitted{}, err
	}
	if approve && c.Status == command.Rejected {
		return Submitted{}, c.Conflict(c.Result.Code, c.Result.Reason)
	}
	if !duplicate {
		c = a.awaitConnector(ctx, c, env, waitUntil)
	}
	out := a.show(ctx, c)
	out.Duplicate = duplicate
	out.Accepted = approve && !duplicate
	if refusal := c.Refusal(); refusal != nil && !duplicate {
		return out, refusal.With("command", out.Command)
	}
	return out, nil
}

func (a *App) mayDecide(ctx context.Context, caller Caller, c command.Command, approve bool) error {
	profile, err := a.profile(ctx, caller)
	switch {
	case err != nil:
		return err
	case !profile.Can(policy.ApprovalResponse):
		return fault.New(fault.Forbidden, "capability_required", "The profile %s cannot decide holds. Use another device.", profile.ID)
	case approve && c.HeldByCircumstance && caller.Device != nil && caller.Device.ID == string(c.DeviceID):
		return fault.New(fault.Forbidden, "self_approval",
			"This command is held because of where or when this device sent it. Approve it from somewhere else.")
	default:
		return nil
	}
}

// checkPolicyAgain refuses a hold whose submitter could no longer ask for the same thing.
func (a *App) checkPolicyAgain(ctx context.Context, tx *table.Tx, c command.Command) error {
	submitter, valid, err := a.current(ctx, tx, c.Submitter)
	if err != nil {
		return err
	}
	if !valid {
		return c.Conflict(command.CodeRevoked, command.Because(command.CodeRevoked).Reason)
	}
	if err := authorize(submitter, c); err != nil {
		return err
	}
	submitter.Network = c.Network
	context, err := a.policyContext(ctx, submitter)
	if decision := policy.Evaluate(c.PolicyAction(), context); err == nil && decision.Denied() {
		return fault.New(fault.Forbidden, "policy_blocked", "Policy now refuses this command. %s", decision.Reason).
			With("command", c.View()).With("policy", decision)
	}
	return err
}

// killHold rejects a command that is still held, for a reason of the gateway's own.
func (a *App) killHold(ctx context.Context, commandID, code string) error {
	return a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		c, _, err := commands.find(ctx, tx, commandID)
		if err != nil || c.Status != command.Held {
			return err
		}
		return a.end(ctx, tx, &c, command.Rejected, command.Because(code), gateway(c), now)
	})
}
