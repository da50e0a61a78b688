package updates

import (
	"context"
	"slices"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/model/firmware"
	"agentcontroller/shared/model/rollout"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// CreateRollout stores a draft. From then on its release is no longer the latest for the account's devices.
func (f *Feature) CreateRollout(ctx context.Context, by audit.Actor, request rollout.Request) (rollout.View, error) {
	r, err := rollout.New(by.UserID, request, f.Now())
	if err != nil {
		return rollout.View{}, err
	}
	for _, id := range r.Cohort.TargetIDs {
		if target, _, err := f.readTarget(ctx, f.Table, r, id); err != nil || target.Gone {
			if err != nil {
				return rollout.View{}, err
			}
			return rollout.View{}, fault.Missing("rollout target").With("targetId", firmware.Reported(id))
		}
	}
	if r.TargetKind == rollout.Firmware {
		if r, err = f.bindRelease(ctx, r); err != nil {
			return rollout.View{}, err
		}
	}
	view := r.View()
	err = core.CreateOnce(ctx, f.Core, by, &view, func(tx *table.Tx, now wire.Time) error {
		if _, landed, err := rollout.Records.Find(ctx, tx, r.ID); landed || err != nil {
			return err
		}
		tx.Put(
			r,
			rollout.Records.Entry(by.UserID, ident.Ordered(now.Time), r.ID),
			audit.New(by, "release_rollout.created", r.ID, map[string]any{"targetVersion": r.TargetVersion}, now),
		)
		f.feeds.Emit(tx, by.UserID, rolloutChanged(r, "create", now))
		return moveGate(ctx, tx, r, "")
	})
	return view, err
}

// bindRelease checks the releases that a plan names, and takes their own spelling of each version.
func (f *Feature) bindRelease(ctx context.Context, r rollout.Rollout) (rollout.Rollout, error) {
	release, found, err := findRelease(ctx, f.Table, string(r.ReleaseID))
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
	earlier, found, err := findVersion(ctx, f.Table, release.HardwareModel, r.Channel, string(r.RollbackVersion))
	if err != nil {
		return rollout.Rollout{}, err
	}
	if !found {
		return r, fault.New(
			fault.NotFound,
			"release_not_found",
			"There is no version %s for %s on the %s channel to roll back to.",
			r.RollbackVersion,
			r.HardwareModel,
			r.Channel,
		)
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
func (f *Feature) Rollouts(ctx context.Context, userID string, request core.PageRequest) (core.Page[rollout.View], error) {
	page, err := core.ListOwned(ctx, f.Table, rollout.Records, userID, request, func(r rollout.Rollout) (rollout.View, error) { return r.View(), nil })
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
func (f *Feature) Rollout(ctx context.Context, userID, id string, request core.PageRequest) (RolloutDetail, error) {
	r, err := rollout.Records.Owned(ctx, f.Table, userID, id)
	if err != nil {
		return RolloutDetail{}, err
	}
	page, err := core.List(ctx, f.Table, rollout.Assignments(id), request, func(row rollout.Row) (*rollout.Assignment, error) { return &row.Assignment, nil })
	return RolloutDetail{Rollout: r.View(), Assignments: page.Items, NextCursor: page.NextCursor}, err
}

// ActOnRollout takes an action, and carries it to the first targets. The work queue takes the rest.
func (f *Feature) ActOnRollout(ctx context.Context, by audit.Actor, id string, request rollout.ActionRequest) (RolloutDetail, error) {
	// Read first, so that another account's rollout is not found, whatever is asked of it.
	if _, err := rollout.Records.Owned(ctx, f.Table, by.UserID, id); err != nil {
		return RolloutDetail{}, err
	}
	request, err := request.Clean()
	if err != nil {
		return RolloutDetail{}, err
	}
	if err := f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		was, err := rollout.Records.Owned(ctx, tx, by.UserID, id)
		if err != nil {
			return err
		}
		r, err := was.Act(request, now)
		if err != nil {
			return err
		}
		tx.Put(
			r.Announced(now),
			audit.New(by, "release_rollout."+string(request.Action), id, map[string]any{"evidenceRef": request.EvidenceRef, "state": r.State}, now),
		)
		f.feeds.Emit(tx, by.UserID, rolloutChanged(r, string(request.Action), now))
		if r.State == rollout.Completed && r.TargetKind == rollout.Firmware {
			// Devices outside the cohort may now have the release as their latest.
			news := map[string]any{"action": "released", "version": r.TargetVersion, "channel": r.Channel, "hardwareModel": r.HardwareModel, "changedAt": now}
			f.feeds.Emit(tx, by.UserID, feed.New("firmware.changed", news).To(feed.Audience{}))
		}
		return moveGate(ctx, tx, r, was.State)
	}); err != nil {
		return RolloutDetail{}, err
	}
	f.Warn(ctx, "reconcile a rollout", f.reconcileRollout(ctx, id, pagesPerRequest))
	return f.Rollout(ctx, by.UserID, id, core.PageRequest{Limit: core.DefaultPageLimit})
}
