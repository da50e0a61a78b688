package parts

import (
	"context"
	"errors"

	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/feature/threads"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/part"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// TendJobs looks at each of a machine's jobs, since the machine has come back or has gone for good.
func (f *Feature) TendJobs(ctx context.Context, environmentID string) error {
	open, err := f.openJobs(ctx, environmentID)
	for _, job := range open {
		err = errors.Join(err, f.tendJob(ctx, part.Thread{EnvironmentID: environmentID, ThreadID: job.ThreadID}, job.ID, true))
	}
	return err
}

// tendJob posts what is wanted of a job, or ends it.
func (f *Feature) tendJob(ctx context.Context, on part.Thread, id string, evenEarly bool) error {
	return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		p, _, err := findPart(ctx, tx, on, id)
		if err != nil || p.Job == nil || !p.Job.WithMachine() || (!evenEarly && !p.Job.CheckAt.Reached(now)) {
			return err
		}
		env, _, err := f.machines.Find(ctx, p.EnvironmentID)
		if err != nil {
			return err
		}
		shown, err := threads.At(ctx, f.Table, PlaceOf(p))
		if err != nil {
			return err
		}
		// With its thread went the only card that shows it.
		p.Job.CancelRequested = p.Job.CancelRequested || shown == nil
		machine := part.Machine{ConnectorID: env.ConnectorID, JournalID: env.Link.Hello.JournalID, Online: env.Online(now) && env.Link.ConnectionID != ""}
		order := p.Job.Tend(machine, now)
		if p.Job.Ended() {
			return f.finishJob(ctx, tx, p, now)
		}
		f.PutWork(tx, p)
		if order != nil {
			request := protocol.Request{Method: protocol.MethodJob, ThreadID: p.ThreadID, DeadlineAt: p.Job.StartBy.Time, Payload: protocol.Payload{Job: order}}
			tx.After(func(ctx context.Context) {
				f.machines.PostToLink(ctx, env, protocol.NewFrame(protocol.TypeRequest, request))
			})
		}
		return nil
	})
}

// HearJob stores a machine's report.
func (f *Feature) HearJob(ctx context.Context, from environment.Connection, report protocol.JobReport, version thread.Version) error {
	return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		if _, err := machines.ConnectorEnvironment(ctx, f.Table, from); err != nil {
			return err
		}
		p, _, err := findPart(ctx, tx, part.Thread{EnvironmentID: from.EnvironmentID, ThreadID: report.ThreadID}, report.ID)
		switch {
		case err != nil || p.Job == nil || p.Job.ConnectorID != from.ConnectorID || !p.Job.Hear(report, version, now):
			return err
		case p.Job.Ended():
			return f.finishJob(ctx, tx, p, now)
		}
		tx.Put(p)
		return nil
	})
}

// finishJob commits an approved job's end together with the debt of telling its agent, which its card pays.
func (f *Feature) finishJob(ctx context.Context, tx *table.Tx, p part.Part, now wire.Time) error {
	key, _ := tool.CardKey(p.UserID, tool.ApprovalCard, p.Job.ApprovalID)
	card, kept, err := table.Find[tool.Card](ctx, tx, key)
	if err != nil {
		return err
	}
	shown, err := threads.At(ctx, f.Table, PlaceOf(p))
	if err != nil {
		return err
	}
	if kept && shown != nil {
		card.Owe(p.Job.News(), now)
		f.PutWork(tx, card)
	}
	return f.closeJob(ctx, tx, p, now)
}

// closeJob stores a job that has ended. Its retention begins here.
func (f *Feature) closeJob(ctx context.Context, tx *table.Tx, p part.Part, now wire.Time) error {
	if err := f.retain(ctx, &p, now); err != nil {
		return err
	}
	tx.Put(p, p.Audit("job."+p.Job.State, audit.Gateway(p.UserID), now))
	return changeTally(ctx, tx, p.EnvironmentID, func(tally *part.Tally) error {
		tally.Close(p.ID)
		return nil
	})
}

// doubtJob leaves the word on a job to the connector that could have started it.
func doubtJob(ctx context.Context, tx *table.Tx, key table.Key, _ wire.Time) error {
	p, _, err := table.Find[part.Part](ctx, tx, key)
	if p.Job == nil || !p.Job.WithMachine() || p.Job.PostedTo != "" {
		return err
	}
	env, _, err := environment.Records.Find(ctx, tx, p.EnvironmentID)
	p.Job.PostedTo = env.Link.Hello.JournalID
	tx.Put(p)
	return err
}
