package commands

import (
	"cmp"
	"context"
	"time"

	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/owned"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// PayloadLinkLife is short because every post signs a new link.
const PayloadLinkLife = 15 * time.Minute

// run takes a command that policy allows to its next status.
func (f *Feature) run(ctx context.Context, tx *table.Tx, c *command.Command, env environment.Environment, by audit.Actor, now wire.Time) error {
	if c.Intent.Method() == protocol.MethodStop {
		c.WaitSeconds = cmp.Or(c.WaitSeconds, int(command.MaxDeliverWithin.Seconds()))
	}
	patient := c.WaitSeconds > 0 || c.Intent.Unblocks() || c.Restored
	host, err := f.onHostOfCommand(ctx, env, *c)
	if err != nil {
		return err
	}
	failure := cmp.Or(host.Failure(now), &environment.Failure{})
	switch {
	case c.Intent.Type == command.TypeStatus && env.Screen() != nil:
		screen, err := f.screen(ctx, env, string(c.ThreadID))
		result := &command.Result{StatusScreen: &command.StatusScreen{Screen: screen, Freshness: host.Freshness(now)}}
		tx.Put(c.Move(command.Completed, result, by, now)...)
		return err
	case c.Intent.Type == command.TypeStatus && env.Online(now):
		result := command.Result{Code: "t3_unavailable", Reason: cmp.Or(failure.Message, "The machine is still connecting.")}
		tx.Put(c.Move(command.Failed, result.Undelivered(), by, now)...)
	case c.Intent.Type == command.TypeStatus, !patient && env.Away(now):
		tx.Put(c.Move(command.Failed, command.Because(command.CodeOffline).Undelivered(), by, now)...)
	case !patient && failure.Reason == environment.ReasonTokenExpired:
		tx.Put(c.Move(command.Blocked, command.Because(command.CodeTokenExpired), by, now)...)
	default:
		return f.enqueue(ctx, tx, c, env, by, now)
	}
	return nil
}

func (f *Feature) screen(ctx context.Context, env environment.Environment, threadID string) (thread.Screen, error) {
	shown, err := f.threads.Find(ctx, env, protocol.Key(threadID))
	if shown == nil {
		return *env.Screen(), err
	}
	return thread.ScreenOf(*shown), err
}

func (f *Feature) enqueue(ctx context.Context, tx *table.Tx, c *command.Command, env environment.Environment, by audit.Actor, now wire.Time) error {
	lane, err := readLane(ctx, tx, *c)
	if err != nil {
		return err
	}
	if err := lane.Join(c); err != nil {
		return err
	}
	if waits, err := f.waitsBehindTurn(ctx, *c, env, lane); err != nil {
		return err
	} else if waits {
		c.WaitSeconds = int(command.MaxDeliverWithin.Seconds())
	}
	tx.Put(lane)
	tx.Put(c.Move(command.Queued, nil, by, now)...)

	delivery := c.Delivery()
	if delivery.Next(command.Situation{Now: now, Online: env.Online(now), First: lane.Length == 1}).Post {
		f.markAndPost(tx, *c, delivery, env, now)
	} else {
		f.rest(tx, delivery, env)
		if !env.Online(now) {
			// A reconnect may have flushed the outbox just before this commit.
			tx.After(func(ctx context.Context) { f.Warn(ctx, "post a command", f.tend(ctx, delivery.Key(), false)) })
		}
	}
	if c.Intent.Method() == protocol.MethodStop {
		tx.After(func(ctx context.Context) { f.Warn(ctx, "cancel stopped prompts", f.tendAll(ctx, lane.Deliveries())) })
	}
	return nil
}

// readLane returns an empty lane where there is none.
func readLane(ctx context.Context, tx *table.Tx, c command.Command) (command.Lane, error) {
	empty := c.Lane()
	tx.AwaitTurn(ctx, empty.Key())
	lane, found, err := table.Find[command.Lane](ctx, tx, empty.Key())
	if !found {
		return empty, err
	}
	return lane, nil
}

// waitsBehindTurn reports a command that the connector must keep until a turn has ended.
// The local host queues every prompt, and keeps only settings. T3's protocol 1 has no queue, and on
// protocol 2 most agents cannot change their mode during a turn. A minute's deadline would lose it.
func (f *Feature) waitsBehindTurn(ctx context.Context, c command.Command, env environment.Environment, lane command.Lane) (bool, error) {
	if c.WaitSeconds > 0 || !c.Intent.Steers() {
		return false, nil
	}
	env, err := f.onHostOfCommand(ctx, env, c)
	if err != nil || !env.Current(f.Now()) {
		return false, err
	}
	shown, err := f.threads.Find(ctx, env, lane.ThreadKey)
	if err != nil {
		return false, err
	}
	shown = cmp.Or(shown, &protocol.Thread{RuntimeMode: protocol.ModeApprovalRequired})
	modeStays := shown.RuntimeMode == protocol.ModeApprovalRequired || (c.KeepMode && lane.Length == 1)
	hostQueues := !env.Uses(protocol.HostT3) || (env.Workspace.T3Protocol != 1 && modeStays)
	if hostQueues && !lane.HadSlow {
		return false, err
	}
	waits := lane.Length > 1 || thread.ScreenOf(*shown).Active()
	err = table.Each(ctx, f.Table, command.RunningIn(env.ID), func(running command.Running) error {
		waits = waits || running.ThreadKey == lane.ThreadKey
		return nil
	})
	return waits, err
}

// tendAccount looks at every queued command of an account, as is needed after a revocation.
func (f *Feature) tendAccount(ctx context.Context, userID string) error {
	return table.Each(ctx, f.Table, table.Query{Partition: environment.Records.ListName(userID)}, func(entry owned.Entry) error {
		return f.tendAll(ctx, command.Outbox(entry.ID))
	})
}

// markAndPost stores that the command may have been posted, and posts it after the commit.
func (f *Feature) markAndPost(tx *table.Tx, c command.Command, delivery command.Delivery, env environment.Environment, now wire.Time) {
	delivery = delivery.Post(env.Link.Hello.JournalID, now)
	tx.Put(delivery)
	tx.After(func(ctx context.Context) {
		request, err := f.request(ctx, c)
		request.Withdrawn = delivery.Withdrawn
		if err == nil && f.machines.PostToLink(ctx, env, protocol.NewFrame(protocol.TypeRequest, request)) && delivery.Posts == 1 {
			err = f.unmark(ctx, delivery)
		}
		f.Warn(ctx, "post a command", err)
		f.QueueWork(ctx, delivery)
	})
}

// unmark takes the mark back after the only post proved undelivered, so that
// the command can still be cancelled, and can expire without its connector.
func (f *Feature) unmark(ctx context.Context, posted command.Delivery) error {
	return f.Update(ctx, func(tx *table.Tx, _ wire.Time) error {
		delivery, _, err := table.Find[command.Delivery](ctx, tx, posted.Key())
		if delivery.CommandID == posted.CommandID && delivery.Posts == posted.Posts {
			delivery.PostedTo = ""
			delivery.Posts = 0
			tx.Put(delivery)
		}
		return err
	})
}

func (f *Feature) rest(tx *table.Tx, delivery command.Delivery, env environment.Environment) {
	delivery = delivery.Rest(env.GivenUpAt())
	tx.Put(delivery)
	tx.After(func(ctx context.Context) { f.QueueWork(ctx, delivery) })
}

func (f *Feature) request(ctx context.Context, c command.Command) (request protocol.Request, err error) {
	request = protocol.Request{RequestID: c.ID, TraceID: c.TraceID, Method: c.Intent.Method(), ThreadID: string(c.ThreadID), DeadlineAt: c.DeliverBy.Time}
	if request.Method == protocol.MethodStop {
		// Only a lane's first prompt can be on its way, perhaps behind this frame.
		first, _, err := firstInLane(ctx, f.Table, c.Lane())
		if first.Prompt && first.Posted() && first.Place < c.Place {
			request.Cancels = []string{first.CommandID}
		}
		return request, err
	}
	for _, extension := range f.extensions {
		if extension.Post == nil {
			continue
		}
		if err := extension.Post(ctx, c, &request); err != nil {
			return request, err
		}
	}
	if c.LongIntent {
		request.PayloadURL, err = f.Blobs.SignGet(ctx, c.BlobKey(command.PayloadBlob), "application/json", PayloadLinkLife)
	} else {
		request.Payload = c.Payload()
	}
	return request, err
}

func firstInLane(ctx context.Context, from table.Reader, lane command.Lane) (command.Delivery, bool, error) {
	query := lane.Deliveries()
	query.Limit = 2 // the first may be leaving, in the commit that asks
	for delivery, err := range table.Range[command.Delivery](ctx, from, query) {
		return delivery, err == nil, err
	}
	return command.Delivery{}, false, nil
}

// readDelivery reads the outbox row of a command that was just read as queued.
func readDelivery(ctx context.Context, tx *table.Tx, c command.Command) (command.Delivery, error) {
	delivery, _, err := table.Find[command.Delivery](ctx, tx, c.Delivery().Key())
	if err == nil && delivery.CommandID != c.ID {
		err = table.ErrConflict // it moved on between the two reads
	}
	return delivery, err
}

// leaveLane takes a command out of the outbox, and returns what is left of its lane.
func leaveLane(ctx context.Context, tx *table.Tx, c command.Command) (command.Lane, error) {
	delivery, err := readDelivery(ctx, tx, c)
	if err != nil {
		return command.Lane{}, err
	}
	lane, err := readLane(ctx, tx, c)
	tx.Delete(ctx, delivery.Key())
	lane.Length--
	if lane.Length > 0 {
		tx.Put(lane)
	} else {
		tx.Delete(ctx, lane.Key())
	}
	return lane, err
}

// advanceAfter moves a lane up once the commit has landed.
func (f *Feature) advanceAfter(tx *table.Tx, lane command.Lane) {
	if lane.Length > 0 {
		tx.After(func(ctx context.Context) { f.Warn(ctx, "move a lane up", f.advance(ctx, lane)) })
	}
}

// advanceWithin saves advanceAfter's commit, if all that the lane's next command needs is to be posted.
// The commit must hold the lane, and end no command.
func (f *Feature) advanceWithin(ctx context.Context, tx *table.Tx, lane command.Lane, env environment.Environment, now wire.Time) error {
	if lane.Length <= 0 {
		return nil
	}
	first, found, err := firstInLane(ctx, tx, lane)
	if !found || first.Posted() {
		return err
	}
	c, err := table.Read[command.Command](ctx, tx, command.Key(first.CommandID))
	if err != nil {
		return err
	}
	situation, err := f.situationOf(ctx, c, first, lane, env, now)
	situation.First = true
	if c.Status == command.Queued && first.Next(situation).Post {
		f.markAndPost(tx, c, first, env, now)
	} else {
		f.advanceAfter(tx, lane)
	}
	return err
}

// advance posts the first command of a lane, if it is waiting for its turn.
func (f *Feature) advance(ctx context.Context, lane command.Lane) error {
	first, found, err := firstInLane(ctx, f.Table, lane)
	if !found || first.Posted() {
		return err
	}
	return f.tend(ctx, first.Key(), false)
}

// FlushOutbox posts again all that is unanswered, and whatever is first in its lane.
func (f *Feature) FlushOutbox(ctx context.Context, environmentID string) error {
	previousLane := ""
	return table.Each(ctx, f.Table, command.Outbox(environmentID), func(delivery command.Delivery) error {
		if delivery.Ordered() && delivery.ThreadKey == previousLane {
			return nil
		}
		previousLane = delivery.ThreadKey
		return f.tend(ctx, delivery.Key(), delivery.Posted())
	})
}

func (f *Feature) tendAll(ctx context.Context, deliveries table.Query) error {
	return table.Each(ctx, f.Table, deliveries, func(delivery command.Delivery) error { return f.tend(ctx, delivery.Key(), false) })
}

// tend takes one outbox row a step further: posts it, ends it, or lets it wait.
func (f *Feature) tend(ctx context.Context, key table.Key, resend bool) error {
	return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		delivery, found, err := table.Find[command.Delivery](ctx, tx, key)
		if !found {
			return err
		}
		c, err := table.Read[command.Command](ctx, tx, command.Key(delivery.CommandID))
		if err != nil || c.Status != command.Queued {
			return err
		}
		env, err := table.Read[environment.Environment](ctx, tx, environment.Key(c.EnvironmentID))
		if err != nil {
			return err
		}
		lane, err := readLane(ctx, tx, c)
		if err != nil {
			return err
		}
		tx.Guard(lane.Key()) // against a stop that joins meanwhile
		first, _, err := firstInLane(ctx, f.Table, lane)
		if err != nil {
			return err
		}
		situation, err := f.situationOf(ctx, c, delivery, lane, env, now)
		if err != nil {
			return err
		}
		situation.First = first.CommandID == c.ID
		situation.Resend = resend
		switch step := delivery.Next(situation); {
		case step.Post:
			delivery.Withdrawn = step.Withdrawn
			f.markAndPost(tx, c, delivery, env, now)
		case step.End != "":
			return f.end(ctx, tx, &c, step.End, step.Result, gateway(c), now)
		case delivery.CheckAt.Reached(now):
			f.rest(tx, delivery, env)
		}
		return nil
	})
}

// situationOf gathers what decides whether a queued command may still start.
func (f *Feature) situationOf(
	ctx context.Context, c command.Command, delivery command.Delivery, lane command.Lane, env environment.Environment, now wire.Time,
) (command.Situation, error) {
	_, valid, err := f.StillValid(ctx, f.Table, c.Submitter)
	return command.Situation{
		Now: now, Online: env.Online(now), Withdrawing: c.Withdrawing(), StoppedAt: lane.StoppedAt, SubmitterRevoked: !valid,
		Remembered: env.Remembers(delivery.PostedTo, now), GivenUp: env.GivenUpAt().Reached(now), Archived: env.Archived(),
	}, err
}

func (f *Feature) onHostOfCommand(ctx context.Context, env environment.Environment, c command.Command) (environment.Environment, error) {
	return f.threads.OnHostOf(ctx, env, string(c.ThreadID), c.NewThread.ModelSelection.InstanceID)
}
