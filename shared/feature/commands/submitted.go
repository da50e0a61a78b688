package commands

import (
	"context"
	"time"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/policy"
	"agentcontroller/shared/platform/table"
)

// Submitted answers an intent, or a verdict on a hold.
type Submitted struct {
	Command         command.View          `json:"command"`
	Policy          *policy.Decision      `json:"policy,omitempty" doc:"Why the command is held."`
	Screen          *command.StatusScreen `json:"screen,omitempty" doc:"The answer to a status intent."`
	Request         *command.ReceiptView  `json:"request,omitempty"`
	ClientRequestID string                `json:"clientRequestId,omitempty"`
	Duplicate       bool                  `json:"duplicate,omitempty" doc:"An earlier request did this; nothing ran again."`
	Recovery        string                `json:"recovery,omitempty" doc:"processing while the command is queued: read it again later."`
	AlreadyStopped  bool                  `json:"alreadyStopped,omitempty"`
	// Accepted is true when the work goes on after this reply.
	Accepted bool `json:"-"`
	// Record is the command as it is stored.
	Record command.Command `json:"-"`
}

// awaitConnector waits, until the given time, for a queued command to move on.
func (f *Feature) awaitConnector(ctx context.Context, c command.Command, env environment.Environment, until time.Time) command.Command {
	if c.Status != command.Queued || until.IsZero() || !env.Online(f.Now()) {
		return c
	}
	ctx, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	moved, ok, err := table.Await(ctx, f.Table, c.Key(), func(c command.Command) bool { return c.Status != command.Queued })
	// The command is accepted whatever went wrong here, and an error would invite a second one.
	f.Warn(ctx, "wait for a command", err)
	if ok {
		return moved
	}
	return c
}

// show is the part of Submitted that follows from the command alone.
func (f *Feature) show(ctx context.Context, c command.Command) Submitted {
	view, err := f.View(ctx, c)
	f.Warn(ctx, "read a command's long text", err) // the preview will do
	out := Submitted{Command: view, Record: c}
	if c.Status == command.Queued {
		out.Recovery = "processing"
	}
	if c.Result != nil {
		out.Screen = c.Result.StatusScreen
		out.AlreadyStopped = c.Result.AlreadyStopped
	}
	return out
}

// answer builds the reply to a submission, which for a refused command is an error.
func (f *Feature) answer(ctx context.Context, s Draft, err error) (Submitted, error) {
	if err != nil {
		return Submitted{}, err
	}
	out := f.show(ctx, s.Command)
	out.Request = new(s.Receipt.View(s.Command))
	out.ClientRequestID = s.Receipt.ClientRequestID
	out.Duplicate = s.repeat
	if !s.repeat && !s.Decision.Allowed {
		out.Policy = &s.Decision
	}
	sameRequest := s.ClientRequestID == s.Receipt.ClientRequestID
	pending := s.Status == command.Queued || s.Status == command.Dispatched
	out.Accepted = sameRequest && (pending || (!s.repeat && s.Settlement.Status == command.Dispatched))

	refusal := s.Refusal()
	if refusal == nil || s.Settlement.Status == command.Held {
		return out, nil
	}
	refusal = refusal.With("command", out.Command).With("request", out.Request).With("clientRequestId", out.ClientRequestID)
	switch {
	case s.repeat:
		replay := fault.New(refusal.Kind, "idempotent_replay", "This request failed the first time, and was not sent again. %s", refusal.Message)
		replay.Details = refusal.Details
		return out, replay.With("code", replay.Code)
	case out.Policy != nil:
		return out, refusal.With("policy", out.Policy)
	default:
		return out, refusal
	}
}

// ReceiptLookup is a receipt and the command that it led to.
type ReceiptLookup struct {
	Request command.ReceiptView `json:"request"`
	Command command.View        `json:"command"`
}

// Receipt finds what became of one of the caller's own requests.
func (f *Feature) Receipt(ctx context.Context, caller core.Caller, operation, clientRequestID string) (ReceiptLookup, error) {
	if err := command.CheckRequestID(clientRequestID); err != nil {
		return ReceiptLookup{}, err
	}
	receipt, c, found, err := f.findReceipt(ctx, f.Table, command.NewReceipt(caller.Actor, operation, clientRequestID))
	if err == nil && !found {
		err = fault.Missing("request")
	}
	if err == nil {
		c, err = f.catchUp(ctx, c)
	}
	if err != nil {
		return ReceiptLookup{}, err
	}
	view, err := f.View(ctx, c)
	return ReceiptLookup{Request: receipt.View(c), Command: view}, err
}
