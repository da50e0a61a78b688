package rollout

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"agentcontroller/shared/model/device"
	"agentcontroller/shared/wire"
)

func TestWhereADeviceStandsAfterAChange(t *testing.T) {
	now := wire.At(time.Unix(1e9, 0))
	downloading := func(since time.Duration) func(*Rollout, *Target) {
		return func(_ *Rollout, d *Target) {
			d.Policy.LastUpdateStatus, d.Policy.TargetVersion, d.Policy.LastUpdateAt = "downloading", "2.0.0", now.Plus(-since)
		}
	}
	for name, test := range map[string]struct {
		change           func(*Rollout, *Target)
		status           Status
		reason, pinnedTo wire.String
	}{
		"none":                       {func(*Rollout, *Target) {}, Queued, "", "2.0.0"},
		"it downloads":               {downloading(time.Minute), InProgress, "", "2.0.0"},
		"it falls silent":            {downloading(10 * time.Minute), Failed, timedOut, ""},
		"it arrives":                 {func(_ *Rollout, d *Target) { d.Version = "2.0.0" }, Succeeded, "", ""},
		"it fails":                   {func(_ *Rollout, d *Target) { d.Policy.FailedVersion = "2.0.0" }, Failed, "device_reported_failure", ""},
		"it is ahead":                {func(_ *Rollout, d *Target) { d.Version = "10.0.0" }, Skipped, "newer_version_installed", ""},
		"it is gone":                 {func(_ *Rollout, d *Target) { d.Gone = true }, Skipped, "target_removed", ""},
		"it is another model":        {func(_ *Rollout, d *Target) { d.Model = "other" }, Blocked, "release_identity_mismatch", ""},
		"its owner pins it":          {func(_ *Rollout, d *Target) { d.Policy = device.FirmwarePolicy{DesiredVersion: "1.5.0"} }, Skipped, ownerOverride, "1.5.0"},
		"the rollout is cancelled":   {func(r *Rollout, _ *Target) { r.State = Cancelled }, Dropped, "", ""},
		"the rollout is rolled back": {func(r *Rollout, d *Target) { r.State, d.Version = RollingBack, "2.0.0" }, RollbackQueued, "", "1.0.0"},
	} {
		r := Rollout{Fields: Fields{ID: "rollout", State: Running, HardwareModel: "desk"}}
		r.TargetVersion, r.RollbackVersion, r.ReleaseID, r.UpdateTimeoutSeconds = "2.0.0", "1.0.0", "release", 600
		target := Target{Version: "1.0.0", Model: "desk", ReleaseID: "release"}
		var row Row
		row, target.Policy = r.Step(r.Assign("device", now), target, now.Plus(-time.Hour))

		test.change(&r, &target)
		row, target.Policy = r.Step(row, target, now)
		assert.Equal(t, []any{test.status, test.reason, test.pinnedTo}, []any{row.Status, row.ReasonCode, target.Policy.DesiredVersion}, name)
		again, policy := r.Step(row, target, now)
		assert.Equal(t, []any{row, target.Policy}, []any{again, policy}, "%s: a second step changes nothing", name)
	}
}
