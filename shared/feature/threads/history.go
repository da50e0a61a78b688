package threads

import (
	"cmp"
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// Ask asks a machine for part of a thread, which only the machine has.
func (f *Feature) Ask(ctx context.Context, caller core.Caller, environmentID string, request protocol.Request) (protocol.Outcome, error) {
	env, err := f.EnvironmentWithThread(ctx, caller.UserID, environmentID, request.ThreadID)
	if err != nil {
		return protocol.Outcome{}, err
	}
	return f.fetch(ctx, caller, env, request)
}

func (f *Feature) fetch(ctx context.Context, caller core.Caller, env environment.Environment, request protocol.Request) (protocol.Outcome, error) {
	if err := wire.Limit("cursor", request.Payload.Cursor, wire.MaxID); err != nil {
		return protocol.Outcome{}, err
	}
	if err := wire.Limit("turnId", request.Payload.TurnID, 4*wire.MaxID); err != nil {
		return protocol.Outcome{}, err
	}
	if err := env.Require(request.Method); err != nil && env.Online(f.Now()) {
		return protocol.Outcome{}, err
	}
	request.Payload.Query.Admin = caller.SeesSecrets()
	reply, answered, err := f.machines.Fetch(ctx, env, request)
	switch {
	case err != nil || reply.Status == protocol.StatusCompleted:
		return reply, err
	case !answered && !env.Online(f.Now()):
		return reply, fault.New(fault.Upstream, "connector_offline", "Only the machine has this, and it is not connected. Wake it.").
			With("code", "connector_offline")
	case !answered:
		return reply, fault.New(fault.Upstream, "connector_timeout", "The machine did not answer in time. Try again.")
	}
	return reply, fault.New(cmp.Or(refusals[reply.Code], fault.Upstream), reply.Code, "%s", reply.Detail)
}

// refusals are the failed reads that are the asker's to mend.
var refusals = map[string]fault.Kind{
	protocol.CodeNoThread:     fault.NotFound,
	protocol.CodeNoDiff:       fault.NotFound,
	protocol.CodeNoStep:       fault.NotFound,
	protocol.CodeNoFile:       fault.NotFound,
	protocol.CodeNoTurn:       fault.NotFound,
	protocol.CodeNoCheckpoint: fault.NotFound,
	protocol.CodeBadCursor:    fault.Invalid,
	protocol.CodeOutside:      fault.Invalid,
	protocol.CodeNeedsAdmin:   fault.Forbidden,
	protocol.CodeNotShared:    fault.Conflict,
	protocol.CodeNoFolder:     fault.Conflict,
	protocol.CodeNoGit:        fault.Conflict,
	protocol.CodeTooLarge:     fault.TooLarge,
}

// Messages reads a page of a thread from its machine.
func (f *Feature) Messages(ctx context.Context, caller core.Caller, environmentID, threadID string, page core.PageRequest) (core.Page[protocol.Entry], error) {
	request := protocol.Request{Method: protocol.MethodHistory, ThreadID: threadID, Payload: protocol.Payload{Cursor: page.Cursor, Limit: page.Limit}}
	reply, err := f.Ask(ctx, caller, environmentID, request)
	history := cmp.Or(reply.History, &protocol.History{})
	hideFollowUps(history.Entries)
	return core.Page[protocol.Entry]{Items: history.Entries, NextCursor: wire.String(history.NextCursor)}, err
}

func hideFollowUps(entries []protocol.Entry) {
	for i, entry := range entries {
		entries[i] = entry.WithoutFollowUps()
	}
}

// Diff reads a page of what a turn changed, from its machine.
func (f *Feature) Diff(ctx context.Context, caller core.Caller, environmentID, threadID, turnID, cursor string) (protocol.Diff, error) {
	request := protocol.Request{Method: protocol.MethodDiff, ThreadID: threadID, Payload: protocol.Payload{TurnID: turnID, Cursor: cursor}}
	reply, err := f.Ask(ctx, caller, environmentID, request)
	return *cmp.Or(reply.Diff, &protocol.Diff{}), err
}

// StepOutput reads a page of what a step printed, from its machine.
func (f *Feature) StepOutput(ctx context.Context, caller core.Caller, environmentID, threadID, stepID, cursor string) (protocol.Output, error) {
	if err := wire.Limit("stepId", stepID, 4*wire.MaxID); err != nil {
		return protocol.Output{}, err
	}
	request := protocol.Request{Method: protocol.MethodOutput, ThreadID: threadID, Payload: protocol.Payload{StepID: stepID, Cursor: cursor}}
	reply, err := f.Ask(ctx, caller, environmentID, request)
	return *cmp.Or(reply.Output, &protocol.Output{}), err
}
