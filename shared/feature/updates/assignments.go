package updates

import (
	"context"
	"reflect"

	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/model/rollout"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// stepper moves some of one rollout's assignments, with their devices' pins and the rollout's counters, in one commit.
type stepper struct {
	*Feature
	tx  *table.Tx
	now wire.Time
	// rollout is read outside tx, and again at the end, so that a report in between does not spoil a whole page.
	rollout rollout.Rollout
	// releases has the id of the goal's release, by model.
	releases map[string]string
	moves    []move
}

type move struct {
	from, to rollout.Status
	repinned bool
}

func (f *Feature) newStepper(ctx context.Context, tx *table.Tx, rolloutID string, now wire.Time) (*stepper, error) {
	r, err := table.Read[rollout.Rollout](ctx, f.Table, rollout.Key(rolloutID))
	return &stepper{Feature: f, tx: tx, now: now, rollout: r, releases: map[string]string{}}, err
}

func (f *Feature) readTarget(ctx context.Context, from table.Reader, r rollout.Rollout, id string) (rollout.Target, device.Device, error) {
	if r.TargetKind == rollout.Firmware {
		d, _, err := device.Records.Find(ctx, from, id)
		return deviceTarget(r, d), d, err
	}
	c, _, err := environment.Connectors.Find(ctx, from, id)
	if err != nil || c.UserID != r.UserID || c.Revoked() {
		return rollout.Target{Gone: true}, device.Device{}, err
	}
	env, _, err := table.Find[environment.Environment](ctx, from, environment.Key(c.EnvironmentID))
	view := c.View(env, f.Now())
	return rollout.Target{
		Label:        view.Label,
		Version:      string(view.ConnectorVersion),
		Protocol:     view.ProtocolVersion,
		Capabilities: view.Capabilities,
	}, device.Device{}, err
}

func deviceTarget(r rollout.Rollout, d device.Device) rollout.Target {
	return rollout.Target{
		Gone: d.UserID != r.UserID || d.Revoked(), Label: d.Label, Version: string(d.Status.FirmwareVersion),
		Protocol: d.Status.ProtocolVersion, Capabilities: d.Status.Features, Model: d.Model(), Policy: d.FirmwarePolicy,
	}
}

func (s *stepper) step(ctx context.Context, row rollout.Row) error {
	target, d, err := s.readTarget(ctx, s.tx, s.rollout, row.TargetID)
	if err != nil || (target.Gone && row.Status == "") {
		return err
	}
	return s.stepTarget(ctx, row, target, d)
}

func (s *stepper) stepTarget(ctx context.Context, was rollout.Row, target rollout.Target, d device.Device) error {
	if _, known := s.releases[target.Model]; !known && target.Model != "" {
		release, _, err := findVersion(ctx, s.Table, target.Model, s.rollout.Channel, s.rollout.Goal())
		if err != nil {
			return err
		}
		s.releases[target.Model] = release.ID
	}
	target.ReleaseID = s.releases[target.Model]
	row, policy := s.rollout.Step(was, target, s.now)
	repinned := !reflect.DeepEqual(policy, target.Policy)
	if !repinned && reflect.DeepEqual(row, was) {
		return nil
	}
	if repinned {
		d.FirmwarePolicy = policy
		s.tx.Put(d)
	}
	row.UpdatedAt = s.now
	s.PutWork(s.tx, row)
	s.moves = append(s.moves, move{was.Status, row.Status, repinned})
	return nil
}

// commit stores the rollout's side of the steps. With next, they were a page of its pass, which goes on from there.
func (s *stepper) commit(ctx context.Context, next *rollout.Place) error {
	was, err := table.Read[rollout.Rollout](ctx, s.tx, s.rollout.Key())
	if err != nil {
		return err
	}
	if was.Pass.Number != s.rollout.Pass.Number || (next != nil && was.Pass != s.rollout.Pass) {
		return table.ErrConflict
	}
	r := was
	for _, m := range s.moves {
		r = r.Count(m.from, m.to)
		if m.repinned {
			s.tx.Guard(r.Key())
		}
	}
	if next != nil {
		r = r.Advance(*next, s.now)
	}
	r, tripped := r.Trip(s.now)
	tell := tripped
	action := "progress"
	if tripped {
		action = "pause"
		err = s.tellOfPause(ctx, r)
		r = r.Announced(s.now)
	} else if len(s.moves) > 0 || r.Reconciling != was.Reconciling || r.AnnounceAt.Reached(s.now) {
		r, tell = r.Announce(s.now)
	}
	if tell {
		s.feeds.Emit(s.tx, r.UserID, rolloutChanged(r, action, s.now))
	}
	// Most reports of progress change nothing here, and so do not contend for this row.
	if !reflect.DeepEqual(r, was) {
		s.tx.Put(r)
	}
	if next == nil && (tripped || (was.AnnounceAt.IsZero() && !r.AnnounceAt.IsZero())) {
		s.tx.After(func(ctx context.Context) { s.QueueWork(ctx, r) })
	}
	return err
}

func (s *stepper) tellOfPause(ctx context.Context, r rollout.Rollout) error {
	s.tx.Put(audit.New(audit.Gateway(r.UserID), "release_rollout.pause", r.ID, map[string]any{"failures": r.Failures, "state": r.State}, s.now))
	_, err := s.notify.Raise(ctx, s.tx, r.UserID, notification.Event{Kind: notification.RolloutPaused, RolloutID: r.ID}, s.now)
	return err
}

// followRollouts moves a device's assignment in the commit that changes the device: a report,
// a heartbeat with a new version, a pin of the owner's, a revocation or a transfer.
func (f *Feature) followRollouts(ctx context.Context, tx *table.Tx, now wire.Time) error {
	changes := table.Changes[device.Device](tx)
	// A stepper's own changes are counted already. The next pass finds those of a commit over several devices.
	if len(changes) != 1 || len(table.Changes[rollout.Row](tx)) > 0 {
		return nil
	}
	was := changes[0].Before()
	d := changes[0].After
	id := string(was.FirmwarePolicy.RolloutID)
	if id == "" || (was.UserID == d.UserID && was.Revoked() == d.Revoked() &&
		was.Status.FirmwareVersion == d.Status.FirmwareVersion && reflect.DeepEqual(was.FirmwarePolicy, d.FirmwarePolicy)) {
		return nil
	}
	row, assigned, err := table.Find[rollout.Row](ctx, tx, rollout.AssignmentKey(id, d.ID))
	if !assigned {
		return err
	}
	s, err := f.newStepper(ctx, tx, id, now)
	if err != nil {
		return err
	}
	if err := s.stepTarget(ctx, row, deviceTarget(s.rollout, d), d); err != nil {
		return err
	}
	return s.commit(ctx, nil)
}

// checkAssignment fails a device that has been silent for too long.
func (f *Feature) checkAssignment(ctx context.Context, key table.Key) error {
	return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		row, err := table.Read[rollout.Row](ctx, tx, key)
		if err != nil {
			return err
		}
		s, err := f.newStepper(ctx, tx, row.RolloutID, now)
		if err != nil {
			return err
		}
		if err := s.step(ctx, row); err != nil {
			return err
		}
		return s.commit(ctx, nil)
	})
}
