package app

import (
	"context"
	"errors"

	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/part"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// tendProcesses looks at each of a laptop's jobs, since the laptop has come back or has gone for good.
func (a *App) tendProcesses(ctx context.Context, environmentID string) error {
	open, err := a.openJobs(ctx, environmentID)
	for _, job := range open {
		err = errors.Join(err, a.tendProcess(ctx, part.Thread{EnvironmentID: environmentID, ThreadID: job.ThreadID}, job.ID, true))
	}
	return err
}

// tendProcess posts what is wanted of a job, or ends it.
func (a *App) tendProcess(ctx context.Context, on part.Thread, id string, evenEarly bool) error {
	return a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		p, _, err := findPart(ctx, tx, on, id)
		if err != nil || p.Job == nil || !p.Job.WithLaptop() || (!evenEarly && !p.Job.CheckAt.Reached(now)) {
			return err
		}
		env, _, err := a.findEnvironment(ctx, p.EnvironmentID)
		if err != nil {
			return err
		}
		shown, err := threadAt(ctx, a.Table, placeOf(p))
		if err != nil {
			return err
		}
		// With its thread went the only card that shows it.
		p.Job.CancelRequested = p.Job.CancelRequested || shown == nil
		laptop := part.Laptop{ConnectorID: env.ConnectorID, JournalID: env.Link.Hello.JournalID, Online: env.Online(now) && env.Link.ConnectionID != ""}
		order := p.Job.Tend(laptop, now)
		if p.Job.Ended() {
			return a.finishProcess(ctx, tx, p, now)
		}
		a.putWork(tx, p)
		if order != nil {
			request := protocol.Request{Method: protocol.MethodJob, ThreadID: p.ThreadID, DeadlineAt: p.Job.StartBy.Time, Payload: protocol.Payload{Job: order}}
			tx.After(func(ctx context.Context) { a.postToLink(ctx, env, protocol.NewFrame(protocol.TypeRequest, request)) })
		}
		return nil
	})
}

// hearProcess stores a laptop's report.
func (a *App) hearProcess(ctx context.Context, from environment.Connection, report protocol.JobReport, version thread.Version) error {
	return a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		if _, err := connectorEnvironment(ctx, a.Table, from); err != nil {
			return err
		}
		p, _, err := findPart(ctx, tx, part.Thread{EnvironmentID: from.EnvironmentID, ThreadID: report.ThreadID}, report.ID)
		switch {
		case err != nil || p.Job == nil || p.Job.ConnectorID != from.ConnectorID || !p.Job.Hear(report, version, now):
			return err
		case p.Job.Ended():
			return a.finishProcess(ctx, tx, p, now)
		}
		tx.Put(p)
		return nil
	})
}

// finishProcess commits an approved job's end together with the debt of telling its agent, which its card pays.
func (a *App) finishProcess(ctx context.Context, tx *table.Tx, p part.Part, now wire.Time) error {
	key, _ := tool.CardKey(p.UserID, tool.ApprovalCard, p.Job.ApprovalID)
	card, kept, err := table.Find[tool.Card](ctx, tx, key)
	if err != nil {
		return err
	}
	shown, err := threadAt(ctx, a.Table, placeOf(p))
	if err != nil {
		return err
	}
	if kept && shown != nil {
		card.Owe(p.Job.News(), now)
		a.putWork(tx, card)
	}
	return a.closeProcess(ctx, tx, p, now)
}

// closeProcess stores a job that has ended. Its retention begins here.
func (a *App) closeProcess(ctx context.Context, tx *table.Tx, p part.Part, now wire.Time) error {
	if err := a.retain(ctx, &p, now); err != nil {
		return err
	}
	tx.Put(p, p.Audit("job."+p.Job.State, audit.Gateway(p.UserID), now))
	return changeTally(ctx, tx, p.EnvironmentID, func(tally *part.Tally) error {
		tally.Close(p.ID)
		return nil
	})
}
