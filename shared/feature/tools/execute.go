package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/owned"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

const (
	maxToolRef      = 600
	maxBatchedCalls = 10
)

// ToolUse names a tool and what to give it.
type ToolUse struct {
	ToolRef      wire.String     `json:"toolRef"`
	Arguments    json.RawMessage `json:"arguments,omitempty"`
	AccountID    wire.String     `json:"accountId,omitempty" doc:"A connection's id. Required when the service has several accounts."`
	ExportResult bool            `json:"exportResult,omitempty" doc:"Give the result as a file too."`
}

// ExecuteRequest is tool_execute.
type ExecuteRequest struct {
	ClientRequestID wire.String `json:"clientRequestId,omitempty" doc:"Makes a retry safe for 24 hours."`
	ToolUse
	ApprovalID wire.String `json:"approvalId,omitempty"`
}

func newCall(caller core.Caller, requestID wire.String, use ToolUse) (call tool.Call, err error) {
	call = tool.Call{ID: ident.New(tool.Calls.Prefix), Place: caller.Place, By: caller.Actor, Export: use.ExportResult, Status: tool.Queued}
	call.UserID = caller.UserID
	if requestID != "" {
		call.ID = ident.From(tool.Calls.Prefix, call.UserID, call.EnvironmentID, call.ThreadID, string(requestID))
		err = command.CheckRequestID(string(requestID))
	}
	if err != nil {
		return call, err
	}
	ref, err := use.ToolRef.Required("toolRef", maxToolRef)
	if err != nil {
		return call, err
	}
	arguments, err := tool.Canonical(use.Arguments)
	if err != nil {
		return call, err
	}
	call.Service, call.Tool = tool.ParseRef(ref)
	call.Arguments = arguments
	call.RequestHash = protocol.Key(ref, string(use.AccountID), string(arguments))
	return call, nil
}

// Execute runs a tool for an agent, or raises the card that it needs first. A refusal is an answer, not an error.
func (f *Feature) Execute(ctx context.Context, caller core.Caller, request ExecuteRequest) (Execution, error) {
	return f.execute(ctx, caller, request, false)
}

func (f *Feature) execute(ctx context.Context, caller core.Caller, request ExecuteRequest, inBatch bool) (out Execution, err error) {
	call, err := newCall(caller, request.ClientRequestID, request.ToolUse)
	if err == nil {
		err = f.Update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
			if repeat, err := findCall(ctx, tx, call); repeat || err != nil {
				out = Execution{}
				return err
			}
			out, err = f.admitCall(ctx, tx, caller, &call, request, inBatch, now)
			// Only a commit checks its reads, and a copy of this request may have spent the approval between them.
			if _, refused := fault.As(err); refused && request.ClientRequestID != "" {
				made, err := findCall(ctx, f.Table, call)
				if err != nil {
					return err
				}
				if made {
					return table.ErrConflict
				}
			}
			return err
		})
	}
	if refusal, refused := fault.As(err); refused {
		return f.refuseCall(ctx, call, out, refusal)
	}
	if err != nil || out.Status != "" {
		return out, err
	}
	return f.awaitCall(ctx, call.ID)
}

// findCall reports whether this request has made its call already.
func findCall(ctx context.Context, from table.Reader, call tool.Call) (bool, error) {
	first, found, err := tool.Calls.Find(ctx, from, call.ID)
	if found && first.RequestHash != call.RequestHash {
		return true, fault.New(fault.Conflict, "idempotency_conflict", "This clientRequestId belongs to a different call. Use a new id.")
	}
	return found, err
}

// admitCall queues the call, and then returns no status.
func (f *Feature) admitCall(
	ctx context.Context,
	tx *table.Tx,
	caller core.Caller,
	call *tool.Call,
	request ExecuteRequest,
	inBatch bool,
	now wire.Time,
) (Execution, error) {
	access, err := f.accessTo(ctx, tx, call.Place, call.Service)
	if err != nil {
		return Execution{}, err
	}
	account, err := access.Choose(string(request.AccountID))
	if err != nil {
		return Execution{Accounts: access.AccountViews()}, err
	}
	entry, err := account.Admit(call.Tool)
	call.Aim(account.Connection, entry)
	if err != nil {
		return Execution{}, err
	}
	asks := account.Permissions.Of(entry) == tool.AskFirst
	if inBatch && (asks || !entry.ReadOnly) {
		return Execution{}, fault.New(fault.Forbidden, "batch_read_only", "A batch takes only reads that need no approval. Run this one with tool_execute.")
	}
	if err := entry.CheckArguments(call.Arguments); err != nil {
		return Execution{}, err
	}
	if request.ApprovalID == "" && asks {
		return f.askApproval(ctx, tx, caller, *call, account, entry, now)
	}
	if request.ApprovalID != "" {
		if waiting, err := f.useApproval(ctx, tx, call, string(request.ApprovalID)); waiting.Status != "" || err != nil {
			return waiting, err
		}
	}
	f.queueCall(tx, *call, now)
	return Execution{}, nil
}

func (f *Feature) queueCall(tx *table.Tx, call tool.Call, now wire.Time) {
	call.CreatedAt = now
	call.DueAt = now
	f.PutWork(tx, call)
	tx.Put(owned.StrayOf(call.UserID, "toolCall", call).Outlasting(call.KeptUntil()))
}

func (f *Feature) refuseCall(ctx context.Context, call tool.Call, out Execution, refusal *fault.Error) (Execution, error) {
	out = Execution{Status: refused, Code: refusal.Code, Message: refusal.Message, Accounts: out.Accounts}
	out.Instruction = "Nothing ran. " + cmp.Or(advice[refusal.Code], refusal.Message)
	if errors.Is(refusal, tool.ErrSeveralAccounts) {
		out.Status = refusal.Code
	}
	call.Problem = &protocol.ToolError{Code: refusal.Code}
	return out, f.Insert(ctx, call.Audit(refused, f.Now()))
}

// ToolBatchRequest is tool_batch.
type ToolBatchRequest struct {
	ClientRequestID wire.String `json:"clientRequestId,omitempty"`
	Calls           []ToolUse   `json:"calls" doc:"Up to 10 reads."`
}

// ToolBatch has a result for each call, in their order.
type ToolBatch struct {
	Results     []Execution `json:"results"`
	Instruction string      `json:"instruction"`
}

// ExecuteBatch runs reads side by side. One that is refused or fails does not stop the others.
func (f *Feature) ExecuteBatch(ctx context.Context, caller core.Caller, request ToolBatchRequest) (ToolBatch, error) {
	if len(request.Calls) == 0 || len(request.Calls) > maxBatchedCalls {
		return ToolBatch{}, fault.Field("calls", "must have from 1 to %d", maxBatchedCalls)
	}
	out := ToolBatch{make([]Execution, len(request.Calls)), "Each result has its own status and instruction."}
	var group errgroup.Group
	for i, use := range request.Calls {
		group.Go(func() (err error) {
			one := ExecuteRequest{ToolUse: use}
			if request.ClientRequestID != "" {
				one.ClientRequestID = wire.String("batch." + protocol.Key(string(request.ClientRequestID), fmt.Sprint(i)))
			}
			out.Results[i], err = f.execute(ctx, caller, one, true)
			return err
		})
	}
	return out, group.Wait()
}

// TestRun is an owner's trial of one tool.
type TestRun struct {
	ClientRequestID wire.String     `json:"clientRequestId,omitempty"`
	Tool            wire.String     `json:"tool" doc:"Its name."`
	Arguments       json.RawMessage `json:"arguments,omitempty"`
	Confirmed       bool            `json:"confirmed,omitempty" doc:"Required for a write, which really happens."`
}

// TestTool runs a tool for its owner, with no grant.
func (f *Feature) TestTool(ctx context.Context, caller core.Caller, connectionID string, run TestRun) (Execution, error) {
	var call tool.Call
	err := f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		account, err := f.readAccount(ctx, tx, caller.UserID, connectionID)
		if err != nil {
			return err
		}
		entry, listed := account.Catalog.Find(string(run.Tool))
		if !listed {
			return fault.Field("tool", "must be the name of one of this connection's tools")
		}
		use := ToolUse{ToolRef: wire.String(tool.Ref(account.Service, entry.Name)), AccountID: wire.String(account.ID), Arguments: run.Arguments}
		if call, err = newCall(caller, run.ClientRequestID, use); err != nil {
			return err
		}
		if repeat, err := findCall(ctx, tx, call); repeat || err != nil {
			return err
		}
		if !entry.ReadOnly && !run.Confirmed {
			return fault.New(fault.Conflict, "confirmation_required", "This tool may change something, and a test really runs it. Send confirmed:true.")
		}
		call.Aim(account.Connection, entry)
		f.queueCall(tx, call, now)
		return entry.CheckArguments(call.Arguments)
	})
	if err != nil {
		return Execution{}, err
	}
	return f.awaitCall(ctx, call.ID)
}

// ToolCall waits a little for a call to end. An agent sees only its thread's.
func (f *Feature) ToolCall(ctx context.Context, caller core.Caller, id string) (Execution, error) {
	call, err := tool.Calls.Owned(ctx, f.Table, caller.UserID, id)
	if err != nil {
		return Execution{}, err
	}
	foreign := caller.Place.ThreadID != "" && (call.EnvironmentID != caller.Place.EnvironmentID || call.ThreadID != caller.Place.ThreadID)
	if foreign || call.KeptUntil().Reached(f.Now()) {
		return Execution{}, fault.Missing(tool.Calls.Noun)
	}
	return f.awaitCall(ctx, id)
}

// callWait is short, since a function that waits is one fewer for the relay.
const callWait = 5 * time.Second

func (f *Feature) awaitCall(ctx context.Context, id string) (Execution, error) {
	waiting, cancel := context.WithTimeout(ctx, callWait)
	defer cancel()
	call, _, err := table.Await(waiting, f.Table, tool.CallKey(id), tool.Call.Ended)
	// It is queued whatever went wrong here, and an error would invite a second one.
	f.Warn(ctx, "wait for a tool", err)
	call.ID = id
	return f.showCall(ctx, call), nil
}
