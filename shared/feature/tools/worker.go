package tools

import (
	"context"
	"time"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/wire"
)

const (
	// recordWithin is for storing a call's end, also while the server stops.
	recordWithin = 15 * time.Second
	previewBytes = 4 << 10
	// smallCatalog is quick enough to list before every read.
	smallCatalog = 100
)

var errCallOutdated = fault.New(
	fault.Conflict,
	protocol.ToolChanged,
	"The tool's definition, its account or its permission has changed. Read it again with tool_describe.",
)

// admitAgain decides afresh whether a call's thread may run its tool with its account.
func (f *Feature) admitAgain(ctx context.Context, tx *table.Tx, call tool.Call) (account tool.Account, entry tool.Entry, err error) {
	if call.By.Type == audit.User && call.App == nil {
		account, err = f.readAccount(ctx, tx, call.UserID, call.ConnectionID)
		entry, _ = account.Catalog.Find(call.Tool)
		return account, entry, err
	}
	access, err := f.accessTo(ctx, tx, call.Place, call.Service)
	if err == nil {
		account, err = access.Choose(call.ConnectionID)
	}
	if err != nil {
		return account, entry, err
	}
	rely(tx, account)
	if call.App != nil {
		entry, err = account.AdmitApp(*call.App, call.Tool)
	} else {
		entry, err = account.Admit(call.Tool)
	}
	return account, entry, err
}

// checkCall is made just before a call runs, and again if its provider has just been listed.
func (f *Feature) checkCall(ctx context.Context, tx *table.Tx, call tool.Call) (tool.Connection, error) {
	if call.By.Type == audit.Agent {
		if _, err := f.threads.AgentPlace(ctx, string(call.By.ID), call.ThreadID); err != nil {
			return tool.Connection{}, err
		}
	}
	account, entry, err := f.admitAgain(ctx, tx, call)
	unasked := call.By.Type == audit.Agent && call.ApprovalID == "" && account.Permissions.Of(entry) != tool.Allowed
	if err == nil && (unasked || entry.Version != call.Version || account.Identity != call.Identity) {
		err = errCallOutdated
	}
	return account.Connection, err
}

func refusedAs(refusal *fault.Error) *protocol.ToolError {
	return &protocol.ToolError{Code: refusal.Code, Message: "Nothing ran. " + refusal.Message}
}

// tendCall starts a queued call, ends one whose worker has died, or deletes an old one's file.
func (f *Feature) tendCall(ctx context.Context, call tool.Call) error {
	if call.Ended() {
		if err := f.Blobs.Delete(ctx, call.FileKey()); err != nil {
			return err
		}
		return f.Update(ctx, func(tx *table.Tx, _ wire.Time) error {
			tx.Delete(ctx, call.Key())
			return nil
		})
	}
	call, connection, leased, err := f.leaseCall(ctx, call.Key())
	if !leased || err != nil {
		return err
	}
	running, cancel := context.WithTimeout(ctx, f.Settings.ToolTimeout())
	defer cancel()
	result, problem := f.runCall(running, connection, call)

	ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), recordWithin)
	defer cancel()
	if problem == nil {
		f.keepResult(ctx, &call, result)
	} else if call.Fail(problem); problem.Code == protocol.ToolSignIn {
		_, err := f.noteProblem(ctx, connection, problem)
		f.Warn(ctx, "note a connection's problem", err)
	}
	return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		stored, err := table.Read[tool.Call](ctx, tx, call.Key())
		if stored.Status == tool.Running {
			endCall(tx, call, now)
		}
		return err
	})
}

// leaseCall stores that a call may have run, before it does. So only one worker ever runs it.
func (f *Feature) leaseCall(ctx context.Context, key table.Key) (call tool.Call, connection tool.Connection, leased bool, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		leased = false
		call, err = table.Read[tool.Call](ctx, tx, key)
		if err != nil || call.Ended() || !call.DueAt.Reached(now) {
			return err
		}
		connection, err = f.checkCall(ctx, tx, call)
		switch refusal, refused := fault.As(err); {
		case call.Status == tool.Running:
			call.MayHaveFile = true
			call.Fail(&protocol.ToolError{Code: "interrupted", Message: "The gateway stopped while it ran.", MayHaveRun: true})
		case refused:
			call.Fail(refusedAs(refusal))
		case err != nil:
			return err
		case now.Since(call.CreatedAt) > tool.StartWithin:
			call.Fail(&protocol.ToolError{Code: "not_started", Message: "Nothing ran. The gateway could not start it in time."})
		default:
			call.Status = tool.Running
			call.DueAt = now.Plus(f.Settings.ToolTimeout() + 2*recordWithin)
			leased = true
			tx.Put(call)
			return nil
		}
		endCall(tx, call, now)
		return nil
	})
	return call, connection, leased, err
}

func endCall(tx *table.Tx, call tool.Call, now wire.Time) {
	call.Arguments = nil
	tx.Put(call, call.Audit(call.Status, now))
}

func (f *Feature) runCall(ctx context.Context, c tool.Connection, call tool.Call) (result protocol.ToolResult, _ *protocol.ToolError) {
	sent := false
	server, err := f.serverFor(ctx, c)
	if err == nil {
		defer server.close()
		err = f.relist(ctx, server, c, call)
	}
	if err == nil {
		sent = true
		result, err = server.call(ctx, call)
	}
	if err == nil {
		f.publishApp(ctx, server, c, call, result)
	}
	if refusal, refused := fault.As(err); refused && !sent {
		return result, refusedAs(refusal)
	}
	problem, theirs := serverFault(err)
	if err != nil && !theirs {
		f.Warn(ctx, "run a tool", err)
		problem = &protocol.ToolError{Code: "gateway_error", Message: "The gateway failed while it ran the tool.", MayHaveRun: true}
	}
	if problem != nil && !sent {
		problem = &protocol.ToolError{Code: problem.Code, Message: "Nothing ran. " + problem.Message}
	}
	return result, problem
}

// relist keeps a call from running under a definition that has changed since it was granted.
func (f *Feature) relist(ctx context.Context, server toolServer, c tool.Connection, call tool.Call) error {
	if call.Scope == tool.Read && c.ToolCount > smallCatalog && c.Status == tool.Working && f.Now().Since(c.CheckedAt) < catalogFresh {
		catalog, _ := f.catalog(ctx, c) // without it, the list is made
		if entry, listed := catalog.Find(call.Tool); listed && !entry.NeedsListing() {
			return nil
		}
	}
	list, err := server.list(ctx)
	if err == nil {
		_, err = f.noteTools(ctx, c, list)
	}
	if err != nil {
		return err
	}
	return f.Look(ctx, func(tx *table.Tx) error {
		_, err := f.checkCall(ctx, tx, call)
		return err
	})
}

// keepResult never fails the call, which has happened.
func (f *Feature) keepResult(ctx context.Context, call *tool.Call, result protocol.ToolResult) {
	call.Status = tool.Success
	if result.IsError {
		call.Status = tool.Failed
	}
	if call.App == nil {
		result.Meta = nil
	}
	whole, err := wire.Encode(result)
	if len(whole) > tool.MaxInlineResult {
		call.Preview, _ = clip.Bytes(string(whole), previewBytes)
	} else if err == nil {
		call.Result = &result
	}
	call.MayHaveFile = call.Export || call.Result == nil
	if call.MayHaveFile {
		if err == nil {
			err = f.Blobs.Put(ctx, call.FileKey(), whole)
		}
		if err == nil {
			call.FileBytes = len(whole)
		}
	}
	f.Warn(ctx, "keep a tool's result", err)
}

// doubtCall marks a queued tool call as begun, so that it ends as one that was cut off.
func doubtCall(ctx context.Context, tx *table.Tx, key table.Key, _ wire.Time) error {
	call, _, err := table.Find[tool.Call](ctx, tx, key)
	if call.Status == tool.Queued {
		call.Status = tool.Running
		tx.Put(call)
	}
	return err
}
