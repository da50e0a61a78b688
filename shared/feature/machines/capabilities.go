package machines

import (
	"context"

	"golang.org/x/sync/errgroup"

	"agentcontroller/shared/core"
	"agentcontroller/shared/model/environment"
)

// Manifest says what an environment can do. With refresh, the machine is asked first.
func (f *Feature) Manifest(ctx context.Context, userID, id string, refresh bool) (environment.Manifest, error) {
	env, err := f.Owned(ctx, userID, id)
	if err == nil && refresh {
		env, err = f.probe(ctx, env)
	}
	if err != nil {
		return environment.Manifest{}, err
	}
	mirror, _, err := mirroredCatalogue(ctx, f.Table, env)
	return env.Manifest(mirror.Record.Catalogue, f.Now()), err
}

// CompatibilityReport compares an account's T3s with those that this release was tried against.
type CompatibilityReport struct {
	Release   environment.Release              `json:"release"`
	Results   []environment.Compatibility      `json:"results"`
	Summary   environment.CompatibilitySummary `json:"summary"`
	Truncated bool                             `json:"truncated" doc:"True when there are more than 100 environments. Ask for the others by id."`
}

// Compatibility reports on one environment, or with no id on all. With refresh, their machines are asked first.
func (f *Feature) Compatibility(ctx context.Context, userID, id string, refresh bool) (report CompatibilityReport, err error) {
	targets := make([]environment.Environment, 1)
	if id == "" {
		targets, report.Truncated, err = f.Active(ctx, userID, core.DefaultPageLimit)
	} else {
		targets[0], err = f.Owned(ctx, userID, id)
	}
	if err != nil {
		return report, err
	}
	report.Release = environment.ThisRelease()
	report.Results = make([]environment.Compatibility, len(targets))
	// All at once, since each machine that sleeps takes seconds.
	var group errgroup.Group
	for i, env := range targets {
		group.Go(func() (err error) {
			if refresh {
				env, err = f.probe(ctx, env)
			}
			report.Results[i] = env.Compatibility(f.Now())
			return err
		})
	}
	err = group.Wait()
	report.Summary = environment.Summarize(report.Results)
	return report, err
}
