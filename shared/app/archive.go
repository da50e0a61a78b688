package app

import (
	"context"
	"errors"
	"strings"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/model/schedule"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// Dependant is something that refers to an environment.
type Dependant struct {
	ID    string `json:"id"`
	Label string `json:"label"`
}

func idsOf(dependants []Dependant) []string {
	ids := make([]string, len(dependants))
	for i, d := range dependants {
		ids[i] = d.ID
	}
	return ids
}

// Dependencies is what refers to an environment.
type Dependencies struct {
	Devices    []Dependant  `json:"devices"`
	Actions    []Dependant  `json:"actions"`
	Macros     []Dependant  `json:"macros"`
	Schedules  []Dependant  `json:"schedules"`
	Jobs       []RunningJob `json:"jobs" doc:"Those that are queued or running. Archiving stops them."`
	Onboarding bool         `json:"onboarding"`
}

// Dependencies lists what archiving an environment would affect.
func (a *App) Dependencies(ctx context.Context, userID, id string) (Dependencies, error) {
	env, err := a.ownedEnvironment(ctx, userID, id)
	if err != nil {
		return Dependencies{}, err
	}
	running, err := a.runningJobs(ctx, env.ID)
	if err != nil {
		return Dependencies{}, err
	}
	bound, err := a.boundDevices(ctx, env.ID)
	user, userErr := readUser(ctx, a.Table, userID)
	aimedActions, aimedMacros, savedErr := a.savedFor(ctx, id)
	out := Dependencies{Devices: bound, Actions: aimedActions, Macros: aimedMacros, Schedules: []Dependant{}, Jobs: running, Onboarding: string(user.Onboarding.EnvironmentID) == id}
	scheduleErr := a.schedulesOn(ctx, env, func(s schedule.Schedule) error {
		out.Schedules = append(out.Schedules, Dependant{ID: s.ID, Label: s.Label})
		return nil
	})
	return out, errors.Join(err, userErr, savedErr, scheduleErr)
}

// Removal is the outcome of archiving.
type Removal struct {
	Environment *environment.View `json:"environment" doc:"Null once it has been purged."`
	Removed     struct {
		Devices    []string `json:"devices" doc:"The devices that were set to it."`
		Actions    []string `json:"actions"`
		Macros     []string `json:"macros"`
		Onboarding bool     `json:"onboarding"`
	} `json:"removed"`
	RevokedConnectorIDs []string `json:"revokedConnectorIds"`
	AlreadyRemoved      bool     `json:"alreadyRemoved"`
}

// ArchiveEnvironment takes an environment out of use, and starts its retention. A repeat changes nothing.
// With a confirmation, one that has devices, actions or macros is archived only if that is its label.
func (a *App) ArchiveEnvironment(ctx context.Context, by audit.Actor, id string, confirmation *wire.String) (out Removal, err error) {
	err = a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		env, err := environments.evenArchived(ctx, tx, by.UserID, id)
		out = Removal{RevokedConnectorIDs: []string{}, AlreadyRemoved: env.Archived()}
		out.Removed.Devices = []string{}
		out.Removed.Actions = []string{}
		out.Removed.Macros = []string{}
		if err == nil && !env.Archived() {
			env, err = a.archive(ctx, tx, by, env, confirmation, &out, now)
		}
		if !env.Purged {
			out.Environment = new(env.View(now))
		}
		return err
	})
	return out, err
}

func (a *App) archive(ctx context.Context, tx *table.Tx, by audit.Actor, env environment.Environment, confirmation *wire.String, out *Removal, now wire.Time) (environment.Environment, error) {
	bound, err := a.boundDevices(ctx, env.ID)
	aimedActions, aimedMacros, savedErr := a.savedFor(ctx, env.ID)
	if err := errors.Join(err, savedErr); err != nil {
		return env, err
	}
	if confirmation != nil && len(bound)+len(aimedActions)+len(aimedMacros) > 0 && !strings.EqualFold(string(*confirmation), env.Label) {
		const code = "environment_label_confirmation_required"
		return env, fault.New(fault.Conflict, code, "Devices, actions or macros are set to this environment. To remove it, send its label as confirmationLabel.").
			With("reason", code).With("expectedLabel", env.Label)
	}
	out.Removed.Devices = idsOf(bound)
	out.Removed.Actions = idsOf(aimedActions)
	out.Removed.Macros = idsOf(aimedMacros)
	if out.Removed.Onboarding, err = releaseOnboarding(ctx, tx, env, now); err != nil {
		return env, err
	}
	if env.ConnectorID != "" && env.Direct == nil {
		out.RevokedConnectorIDs = []string{env.ConnectorID}
	}
	if err := a.retireConnector(ctx, tx, by, env, command.CodeEnvironmentArchived, now); err != nil {
		return env, err
	}
	env = env.Archive(a.Settings.EnvironmentRetentionDays, now)
	job := environment.Disposal{EnvironmentID: env.ID, DueAt: now}
	tx.Put(env, job, audit.New(by, "environment.archived", env.ID, map[string]any{"purgeAfter": env.PurgeAfter}, now))
	tx.After(func(ctx context.Context) { a.warn(ctx, "settle an archived environment", a.dispose(ctx, job)) })
	a.directChanged(tx)
	a.refreshDevices(tx, env.UserID, feed.Audience{})
	return env, nil
}

// RestoreEnvironment brings an archived environment back. It needs connecting again. A repeat changes nothing.
func (a *App) RestoreEnvironment(ctx context.Context, by audit.Actor, id string) (view environment.View, err error) {
	err = a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		env, err := environments.evenArchived(ctx, tx, by.UserID, id)
		view = env.View(now)
		if err != nil || env.Restored {
			return err
		}
		if env, err = env.Restore(now); err != nil {
			return err
		}
		tx.Delete(ctx, environment.Disposal{EnvironmentID: id}.Key())
		tx.Put(env, audit.New(by, "environment.restored", id, nil, now))
		a.refreshDevices(tx, env.UserID, feed.Audience{})
		view = env.View(now)
		return nil
	})
	return view, err
}

// dispose takes an archived environment a step further. Every step can be repeated.
func (a *App) dispose(ctx context.Context, job environment.Disposal) error {
	env, _, err := a.findEnvironment(ctx, job.EnvironmentID)
	if err != nil || !env.Archived() {
		return err
	}
	if err := a.settleArchived(ctx, env); err != nil {
		return err
	}
	if env.PurgeAfter.Reached(a.Now()) {
		return a.purge(ctx, job)
	}
	return a.update(ctx, func(tx *table.Tx, _ wire.Time) error {
		stored, found, err := table.Find[environment.Disposal](ctx, tx, job.Key())
		if found && stored.DueAt.Equal(job.DueAt.Time) {
			stored.DueAt = env.PurgeAfter
			tx.Put(stored)
		}
		return err
	})
}

// settleArchived ends what waits on an environment, closes its cards, frees its devices, and disables its actions and schedules.
func (a *App) settleArchived(ctx context.Context, env environment.Environment) error {
	bound, err := a.boundDevices(ctx, env.ID)
	for _, d := range bound {
		err = errors.Join(err, a.unbind(ctx, env.ID, d.ID))
	}
	return errors.Join(err, a.disableSavedFor(ctx, env), a.expireOutdatedCards(ctx, env.UserID, env.ID),
		a.schedulesOn(ctx, env, func(s schedule.Schedule) error { return a.tendSchedule(ctx, s) }),
		a.cleanUpConnector(ctx, work.Cleanup{UserID: env.UserID, TargetID: env.ID}),
		each(ctx, a, command.Holds(env.UserID), func(hold command.Hold) error {
			held, _, err := commands.find(ctx, a.Table, hold.CommandID)
			if held.EnvironmentID != env.ID {
				return err
			}
			return a.killHold(ctx, held.ID, command.CodeEnvironmentArchived)
		}))
}

func (a *App) unbind(ctx context.Context, environmentID, deviceID string) error {
	return a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		d, _, err := devices.find(ctx, tx, deviceID)
		if string(d.Config.EnvironmentID) == environmentID {
			a.bind(tx, audit.Gateway(d.UserID), &d, "", now)
		}
		return err
	})
}
