package app

import (
	"context"
	"slices"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/model/firmware"
	"agentcontroller/shared/model/rollout"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

var rollouts = kind[rollout.Rollout]{prefix: "rol", noun: "rollout", key: rollout.Key}

// CreateRollout stores a draft. From then on its release is no longer the latest for the account's devices.
func (a *App) CreateRollout(ctx context.Context, by audit.Actor, request rollout.Request) (rollout.View, error) {
	r, err := rollout.New(by.UserID, request, a.Now())
	if err != nil {
		return rollout.View{}, err
	}
	for _, id := range r.Cohort.TargetIDs {
		if target, _, err := a.readTarget(ctx, a.Table, r, id); err != nil || target.Gone {
			if err != nil {
				return rollout.View{}, err
			}
			return rollout.View{}, fault.Missing("rollout target").With("targetId", firmware.Reported(id))
		}
	}
	if r.TargetKind == rollout.Firmware {
		if r, err = a.bindRelease(ctx, r); err != nil {
			return rollout.View{}, err
		}
	}
	view := r.View()
	err = createOnce(ctx, a, by, &view, func(tx *table.Tx, now wire.Time) error {
		if _, landed, err := rollouts.find(ctx, tx, r.ID); landed || err != nil {
			return err
		}
		tx.Put(r, rollouts.entry(by.UserID, ident.Ordered(now.Time), r.ID), audit.New(by, "release_rollout.created", r.ID, map[string]any{"targetVersion": r.TargetVersion}, now))
		a.emit(tx, by.UserID, rolloutChanged(r, "create", now))
		return moveGate(ctx, tx, r, "")
	})
	return view, err
}

// bindRelease checks the releases that a plan names, and takes their own spelling of each version.
func (a *App) bindRelease(ctx context.Context, r rollout.Rollout) (rollout.Rollout, error) {
	release, found, err := findRelease(ctx, a.Table, string(r.ReleaseID))
	if err != nil {
		return rollout.Rollout{}, err
	}
	if !found || release.Channel != r.Channel || !firmware.Same(release.Version, r.TargetVersion) {
		return r, fault.New(fault.NotFound, "release_not_found", "releaseId is not a release of version %s on the %s channel.", r.TargetVersion, r.Channel)
	}
	r.TargetVersion = release.Version
	r.HardwareModel = wire.String(release.HardwareModel)
	if r.RollbackVersion == "" {
		return r, nil
	}
	earlier, found, err := findVersion(ctx, a.Table, release.HardwareModel, r.Channel, string(r.RollbackVersion))
	if err != nil {
		return rollout.Rollout{}, err
	}
	if !found {
		return r, fault.New(fault.NotFound, "release_not_found", "There is no version %s for %s on the %s channel to roll back to.", r.RollbackVersion, r.HardwareModel, r.Channel)
	}
	r.RollbackVersion = wire.String(earlier.Version)
	return r, nil
}

func moveGate(ctx context.Context, tx *table.Tx, r rollout.Rollout, from rollout.State) error {
	if r.TargetKind != rollout.Firmware || r.State == from {
		return nil
	}
	gate, err := readGate(ctx, tx, r.UserID, string(r.HardwareModel), r.TargetVersion)
	tx.Put(gate.Follow(from, r.State))
	return err
}

func rolloutChanged(r rollout.Rollout, action string, now wire.Time) feed.Event {
	return feed.New("release-rollout.changed", map[string]any{"rolloutId": r.ID, "state": r.State, "action": action, "progress": r.Progress, "changedAt": now})
}

// Rollouts lists an account's rollouts, the newest first.
func (a *App) Rollouts(ctx context.Context, userID string, request PageRequest) (Page[rollout.View], error) {
	page, err := listOwned(ctx, a, rollouts, userID, request, func(r rollout.Rollout) (rollout.View, error) { return r.View(), nil })
	slices.Reverse(page.Items)
	return page, err
}

// RolloutDetail is a rollout with a page of its assignments.
type RolloutDetail struct {
	Rollout     rollout.View         `json:"rollout"`
	Assignments []rollout.Assignment `json:"assignments"`
	NextCursor  wire.String          `json:"nextCursor"`
}

// Rollout reads one of an account's rollouts.
func (a *App) Rollout(ctx context.Context, userID, id string, request PageRequest) (RolloutDetail, error) {
	r, err := rollouts.owned(ctx, a.Table, userID, id)
	if err != nil {
		return RolloutDetail{}, err
	}
	page, err := list(ctx, a, rollout.Assignments(id), request, func(row rollout.Row) (*rollout.Assignment, error) { return &row.Assignment, nil })
	return RolloutDetail{Rollout: r.View(), Assignments: page.Items, NextCursor: page.NextCursor}, err
}

// ActOnRollout takes an action, and carries it to the first targets. The work queue takes the rest.
func (a *App) ActOnRollout(ctx context.Context, by audit.Actor, id string, request rollout.ActionRequest) (RolloutDetail, error) {
	// Read first, so that another account's rollout is not found, whatever is asked of it.
	if _, err := rollouts.owned(ctx, a.Table, by.UserID, id); err != nil {
		return RolloutDetail{}, err
	}
	request, err := request.Clean()
	if err != nil {
		return RolloutDetail{}, err
	}
	if err := a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		was, err := rollouts.owned(ctx, tx, by.UserID, id)
		if err != nil {
			return err
		}
		r, err := was.Act(request, now)
		if err != nil {
			return err
		}
		tx.Put(r.Announced(now), audit.New(by, "release_rollout."+string(request.Action), id, map[string]any{"evidenceRef": request.EvidenceRef, "state": r.State}, now))
		a.emit(tx, by.UserID, rolloutChanged(r, string(request.Action), now))
		if r.State == rollout.Completed && r.TargetKind == rollout.Firmware {
			// Devices outside the cohort may now have the release as their latest.
			news := map[string]any{"action": "released", "version": r.TargetVersion, "channel": r.Channel, "hardwareModel": r.HardwareModel, "changedAt": now}
			a.emit(tx, by.UserID, feed.New("firmware.changed", news).To(allDevices))
		}
		return moveGate(ctx, tx, r, was.State)
	}); err != nil {
		return RolloutDetail{}, err
	}
	a.warn(ctx, "reconcile a rollout", a.reconcileRollout(ctx, id, pagesPerRequest))
	return a.Rollout(ctx, by.UserID, id, PageRequest{Limit: DefaultPageLimit})
}
