package parts

import (
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/model/part"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// RunningJob is a job that has been approved, and has not ended.
type RunningJob struct {
	core.Dependant
	ThreadID string `json:"threadId"`
}

func (f *Feature) openJobs(ctx context.Context, environmentID string) ([]part.OpenJob, error) {
	tally, _, err := table.Find[part.Tally](ctx, f.Table, part.Tally{EnvironmentID: environmentID}.Key())
	return tally.Jobs, err
}

// RunningJobs lists what removing an environment would stop.
func (f *Feature) RunningJobs(ctx context.Context, environmentID string) ([]RunningJob, error) {
	open, err := f.openJobs(ctx, environmentID)
	if err != nil {
		return nil, err
	}
	running := []RunningJob{}
	for _, job := range open {
		p, _, err := findPart(ctx, f.Table, part.Thread{EnvironmentID: environmentID, ThreadID: job.ThreadID}, job.ID)
		if err != nil {
			return nil, err
		}
		if p.Job != nil && p.Job.WithMachine() {
			running = append(running, RunningJob{core.Dependant{ID: p.ID, Label: p.Name}, p.ThreadID})
		}
	}
	return running, nil
}

// stopOrphanedJobs stops the jobs of a thread that has gone. After a crash, each job's own next check does.
func (f *Feature) stopOrphanedJobs(_ context.Context, tx *table.Tx, _ wire.Time) error {
	for _, change := range table.Changes[thread.Row](tx) {
		if change.After.GoneID == "" {
			continue
		}
		gone := part.Thread{EnvironmentID: change.After.EnvironmentID, ThreadID: change.After.GoneID}
		tx.After(func(ctx context.Context) {
			f.Warn(ctx, "stop the jobs of a thread that has gone", f.tendJobsOf(ctx, gone))
		})
	}
	return nil
}

func (f *Feature) tendJobsOf(ctx context.Context, on part.Thread) error {
	open, err := f.openJobs(ctx, on.EnvironmentID)
	if err != nil {
		return err
	}
	for _, job := range open {
		if job.ThreadID != on.ThreadID {
			continue
		}
		if err := f.tendJob(ctx, on, job.ID, true); err != nil {
			return err
		}
	}
	return nil
}
