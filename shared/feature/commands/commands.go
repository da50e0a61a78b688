package commands

import (
	"context"
	"slices"

	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/feature/threads"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/control"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/shellrules"
	"agentcontroller/shared/wire"
)

func gateway(c command.Command) audit.Actor { return audit.Gateway(c.UserID) }

// View shows a command with its long parts whole. With an error it shows their previews.
func (f *Feature) View(ctx context.Context, c command.Command) (command.View, error) {
	if c.LongIntent {
		var intent command.Intent
		if err := f.GetJSON(ctx, c.BlobKey(command.IntentBlob), &intent); err != nil {
			return c.View(), err
		}
		c.Intent = intent
		c.LongIntent = false
	}
	if c.LongResponse {
		var result command.Result
		if err := f.GetJSON(ctx, c.BlobKey(command.ResponseBlob), &result); err != nil {
			return c.View(), err
		}
		c.Result = &result
	}
	return c.View(), nil
}

// catchUp settles a command whose time ran out, so that no read shows it as
// waiting merely because a worker is late.
func (f *Feature) catchUp(ctx context.Context, c command.Command) (command.Command, error) {
	if !c.Overdue(f.Now()) {
		return c, nil
	}
	var err error
	if c.Status == command.Held {
		err = f.killHold(ctx, c.ID, command.CodeHoldExpired)
	} else {
		err = f.tend(ctx, c.Delivery().Key(), false)
	}
	if err != nil {
		return c, err
	}
	return table.Read[command.Command](ctx, f.Table, c.Key())
}

// Fresh reads an account's command, and first ends it if its time has run out.
func (f *Feature) Fresh(ctx context.Context, userID, id string) (command.Command, error) {
	c, err := command.Records.Owned(ctx, f.Table, userID, id)
	if err != nil {
		return c, err
	}
	return f.catchUp(ctx, c)
}

// List lists an account's commands.
func (f *Feature) List(ctx context.Context, userID string, page core.PageRequest) (core.Page[command.View], error) {
	return core.ListOwned(ctx, f.Table, command.Records, userID, page, func(c command.Command) (command.View, error) {
		c, err := f.catchUp(ctx, c)
		if err != nil {
			return command.View{}, err
		}
		return f.View(ctx, c)
	})
}

// Progress is a command and what holds it up.
type Progress struct {
	Command  command.View       `json:"command"`
	Blockers []protocol.Blocker `json:"blockers" doc:"The open approvals and questions on its thread, while it is queued or dispatched."`
	Obstacle string             `json:"obstacle,omitempty" doc:"Why a prompt waits for its thread's terminal, and what ends that."`
	thread.Freshness
}

// Get reads one command.
func (f *Feature) Get(ctx context.Context, caller core.Caller, id string) (Progress, error) {
	userID := caller.UserID
	c, err := f.Fresh(ctx, userID, id)
	if err != nil {
		return Progress{}, err
	}
	env, err := environment.Records.EvenArchived(ctx, f.Table, userID, c.EnvironmentID)
	if err != nil {
		return Progress{}, err
	}
	if env, err = f.onHostOfCommand(ctx, env, c); err != nil {
		return Progress{}, err
	}
	progress := Progress{Blockers: []protocol.Blocker{}, Freshness: env.Freshness(f.Now())}
	if c.Status == command.Queued || c.Status == command.Dispatched {
		open, _, err := f.threads.OpenBlockers(ctx, env.Scope().Range(protocol.KindBlocker), f.machines.EnvironmentReader(ctx))
		if err != nil {
			return progress, err
		}
		for _, row := range open {
			blocker := *row.Record.Blocker
			if !caller.SeesSecrets() {
				blocker = shellrules.WithoutSecretDiff(blocker)
			}
			if blocker.ThreadID == string(c.ThreadID) {
				progress.Blockers = append(progress.Blockers, blocker)
			}
		}
	}
	if progress.Obstacle, err = f.obstacleTo(ctx, env, c); err != nil {
		return progress, err
	}
	progress.Command, err = f.View(ctx, c)
	return progress, err
}

// obstacleTo is empty unless the command is a prompt that has yet to start, on a thread whose terminal takes none.
func (f *Feature) obstacleTo(ctx context.Context, env environment.Environment, c command.Command) (string, error) {
	waits := c.Status == command.Queued || (c.Status == command.Dispatched && c.Result != nil && c.Result.WaitingInT3)
	if !waits || c.Intent.Method() != protocol.MethodPrompt || !env.Uses(protocol.HostLocal) {
		return "", nil
	}
	shown, err := f.threads.Find(ctx, env, protocol.Key(string(c.ThreadID)))
	if shown == nil || shown.Terminal == nil {
		return "", err
	}
	return shown.Terminal.Obstacle, err
}

// Events reads a command and its history.
func (f *Feature) Events(ctx context.Context, userID, id string, page core.PageRequest) (command.View, core.Page[command.Event], error) {
	c, err := f.Fresh(ctx, userID, id)
	if err != nil {
		return command.View{}, core.Page[command.Event]{}, err
	}
	events, err := core.List(
		ctx,
		history{command: c},
		table.Query{Prefix: "event#"},
		page,
		func(row command.EventRow) (*command.Event, error) { return &row.Event, nil },
	)
	if err != nil {
		return command.View{}, events, err
	}
	view, err := f.View(ctx, c)
	return view, events, err
}

// history reads a command's events, newest first, as if they were rows.
type history struct {
	table.Reader
	command command.Command
}

func (h history) Query(_ context.Context, query table.Query) (page table.Page, err error) {
	for _, row := range slices.Backward(h.command.History()) {
		if query.After == "" || row.Key().Sort < query.After {
			data, _ := wire.Encode(row) // our own types always encode
			page.Items = append(page.Items, table.Item{Key: row.Key(), Data: data})
		}
	}
	return page, nil
}

// end gives a command its final status, and takes it off every list that it is on.
func (f *Feature) end(ctx context.Context, tx *table.Tx, c *command.Command, to command.Status, result *command.Result, by audit.Actor, now wire.Time) error {
	switch c.Status {
	case command.Held:
		tx.Delete(ctx, c.Hold().Key())
	case command.Queued:
		lane, err := leaveLane(ctx, tx, *c)
		if err != nil {
			return err
		}
		f.advanceAfter(tx, lane)
	default:
		tx.Delete(ctx, c.Running().Key())
	}
	tx.Put(c.Move(to, result, by, now)...)
	if !c.Intent.Unblocks() || to == command.Completed {
		return nil
	}
	// The answer did not get through, so its card can be answered again.
	row, _, err := threads.FindRow(ctx, tx, thread.Scope{UserID: c.UserID, EnvironmentID: c.EnvironmentID}, protocol.KindBlocker, BlockerKey(*c))
	closing := to == command.Failed && result.CameTooLate() && !row.Record.Gone() // its tombstone is on its way
	if row.Verdict != nil && row.Verdict.CommandID == c.ID && !closing {
		row.Verdict = nil
		tx.Put(row)
	}
	return err
}

// RecordOutcome stores a connector's word on a command. Repeats and stragglers change nothing.
func (f *Feature) RecordOutcome(ctx context.Context, from environment.Connection, outcome protocol.Outcome) error {
	return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		env, err := machines.ConnectorEnvironment(ctx, tx, from)
		if err == nil && outcome.Code == protocol.CodeDiskFull {
			// A connector that has restarted since does not remember it, and may have run the command.
			_, err = machines.LinkEnvironment(ctx, tx, from)
			tx.Guard(env.Key())
		}
		if err != nil {
			return err
		}
		c, _, err := command.Records.Find(ctx, tx, outcome.RequestID)
		if err != nil || c.EnvironmentID != env.ID || c.QueuedAt.IsZero() {
			return err
		}
		if c.Status != command.Queued {
			// This is a resend if we crashed before moving the lane up.
			tx.After(func(ctx context.Context) { f.Warn(ctx, "move a lane up", f.advance(ctx, c.Lane())) })
		}
		if c.Status.Final() {
			return nil
		}
		by := audit.Actor{UserID: c.UserID, Type: audit.Connector, ID: wire.String(from.ConnectorID)}
		if c.Status == command.Queued && outcome.Accepted {
			if err := f.dispatch(ctx, tx, &c, outcome, env, by, now); err != nil {
				return err
			}
		} else if c.Status == command.Dispatched && c.Advance(outcome, now) {
			tx.Put(c)
		}
		if !outcome.Final() {
			return nil
		}
		c.NeverStarted = outcome.NeverStarted
		result, err := f.storeLongResponse(ctx, &c, command.Reported(outcome))
		if err != nil {
			return err
		}
		return f.end(ctx, tx, &c, command.StatusOf(outcome), result, by, now)
	})
}

// dispatch stores that a host has taken a queued command.
func (f *Feature) dispatch(
	ctx context.Context, tx *table.Tx, c *command.Command, outcome protocol.Outcome, env environment.Environment, by audit.Actor, now wire.Time,
) error {
	lane, err := leaveLane(ctx, tx, *c)
	if err != nil {
		return err
	}
	c.Started = outcome.Started
	tx.Put(c.Move(command.Dispatched, command.Accepted(outcome), by, now)...)
	if outcome.Final() {
		f.advanceAfter(tx, lane)
		return nil
	}
	running := c.Running()
	running.JournalID = env.Link.Hello.JournalID
	running.CheckAt = env.GivenUpAt()
	f.putRunning(tx, *c, running, now)
	return f.advanceWithin(ctx, tx, lane, env, now)
}

// storeLongResponse moves a long reply to the blob store, and returns the result with a preview.
func (f *Feature) storeLongResponse(ctx context.Context, c *command.Command, result *command.Result) (*command.Result, error) {
	if clip.JSONSize(result.Response) <= command.MaxInlineBytes {
		return result, nil
	}
	c.LongResponse = true
	return result.Preview(), f.PutJSON(ctx, c.BlobKey(command.ResponseBlob), result)
}

func ofCommand(id string) []core.Holding {
	whole := core.Beside("command", command.Key(id))
	// Its events have none of these fields.
	return []core.Holding{core.Leading(whole, func(c struct{ EnvironmentID, ThreadID, MacroRunID string }) (under []core.Holding) {
		if c.EnvironmentID != "" {
			under = append(under, core.Within("", table.Query{Partition: threadCommandList(c.EnvironmentID, c.ThreadID)}))
		}
		if c.MacroRunID != "" {
			under = append(under, core.Only("macroRun", control.RunKey(c.MacroRunID)))
		}
		return under
	})}
}
