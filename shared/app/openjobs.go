package app

import (
	"context"

	"agentcontroller/shared/model/part"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// RunningJob is a job that has been approved, and has not ended.
type RunningJob struct {
	Dependant
	ThreadID string `json:"threadId"`
}

func (a *App) openJobs(ctx context.Context, environmentID string) ([]part.OpenJob, error) {
	tally, _, err := table.Find[part.Tally](ctx, a.Table, part.Tally{EnvironmentID: environmentID}.Key())
	return tally.Jobs, err
}

// runningJobs lists what removing an environment would stop.
func (a *App) runningJobs(ctx context.Context, environmentID string) ([]RunningJob, error) {
	open, err := a.openJobs(ctx, environmentID)
	if err != nil {
		return nil, err
	}
	running := []RunningJob{}
	for _, job := range open {
		p, _, err := findPart(ctx, a.Table, part.Thread{EnvironmentID: environmentID, ThreadID: job.ThreadID}, job.ID)
		if err != nil {
			return nil, err
		}
		if p.Job != nil && p.Job.WithLaptop() {
			running = append(running, RunningJob{Dependant{ID: p.ID, Label: p.Name}, p.ThreadID})
		}
	}
	return running, nil
}

// stopOrphanedJobs stops the jobs of a thread that has gone. After a crash, each job's own next check does.
func (a *App) stopOrphanedJobs(_ context.Context, tx *table.Tx, _ wire.Time) error {
	for _, change := range table.Changes[thread.Row](tx) {
		if change.After.GoneID == "" {
			continue
		}
		gone := part.Thread{EnvironmentID: change.After.EnvironmentID, ThreadID: change.After.GoneID}
		tx.After(func(ctx context.Context) {
			a.warn(ctx, "stop the jobs of a thread that has gone", a.tendJobsOf(ctx, gone))
		})
	}
	return nil
}

func (a *App) tendJobsOf(ctx context.Context, on part.Thread) error {
	open, err := a.openJobs(ctx, on.EnvironmentID)
	if err != nil {
		return err
	}
	for _, job := range open {
		if job.ThreadID != on.ThreadID {
			continue
		}
		if err := a.tendProcess(ctx, on, job.ID, true); err != nil {
			return err
		}
	}
	return nil
}
