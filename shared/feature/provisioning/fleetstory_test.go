package provisioning_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
)

func TestABatchGoesFromTheFactoryThroughAnUpdateToItsNextOwner(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		owner := l.Owner

		var units []rig.Caller
		for _, made := range l.Factory.Post("/v1/factory/batches", object{"count": 4, "hardwareModel": rig.UpdatedBoard}).Is(201).Get("devices").Array() {
			unit := l.UnitOf(made)
			unit.Get("/v1/device/config").Fails(403, "device_unclaimed")
			owner.ClaimUnit(made.Get("claimCode").String()).Is(200)
			unit.Post("/v1/device/heartbeat", object{"firmwareVersion": "1.0.0"}).Is(200)
			units = append(units, unit)
		}
		require.Len(t, units, 4)

		desk, deskPath := units[0], "/v1/devices/"+units[0].ID
		owner.Put(deskPath+"/config", object{"environmentId": l.ID, "threadId": sim.MainThread}).Is(200)
		macro := owner.SaveMacro(rig.MacroStep(owner.SavePrompt("test")), rig.MacroStep(owner.SaveShell("git push")), rig.MacroStep(owner.SavePrompt("report")))
		owner.LayOut(desk, rig.MacroStep(macro)).Is(200)
		layout := desk.Get("/v1/device/controls").Is(200)
		assert.Equal(t, []string{macro}, layout.Texts("controls.#.actionId"))
		desk.Post("/v1/device/controls/ack", object{"revision": layout.Get("revision").Int(), "appliedCount": 1}).Is(200)
		assert.EqualValues(t, 2, owner.Get(deskPath+"/controls").Get("layout.appliedRevision").Int())

		once := object{"clientRequestId": "ship-it-once"}
		runID := desk.Run(macro, once).Is(200, 202).Text("macro.runId")
		hold := owner.AwaitRun(runID, "approval_required").Text("run.approvalCommandId")
		assert.Equal(t, []string{"test"}, l.Asked())
		owner.Post("/v1/commands/"+hold+"/approve", nil).Is(200, 202)
		owner.AwaitRun(runID, "completed")

		owner.Post(deskPath+"/rotate-secret", nil).Is(200, 201, 202)
		units[0] = (&rig.Rotor{Unit: desk}).RenewSecret()
		desk.Get("/v1/device/config").Is(401)
		desk = units[0]
		assert.True(t, desk.Run(macro, once).Is(200).Get("duplicate").Bool())
		assert.Equal(t, []string{"test", "git push", "report"}, l.Asked())

		l.ReleaseImage("1.0.0", "the old image", "")
		plan := object{"rollbackVersion": "1.0.0", "cohort": object{"percentage": 10}}
		spring := owner.DraftRollout(l.ReleaseImage("1.1.0", "the new image", "&rolloutOnly=1"), "1.1.0", plan)
		spring.Act("start").Is(200)
		tenth := slices.DeleteFunc(slices.Clone(units), func(unit rig.Caller) bool { return spring.Standing(unit) == "" })
		rest := slices.DeleteFunc(slices.Clone(units), func(unit rig.Caller) bool { return spring.Standing(unit) != "" })
		require.NotEmpty(t, tenth)
		for _, unit := range tenth {
			assert.Equal(t, "the new image", unit.Update("1.0.0", "1.1.0"))
		}
		for _, unit := range rest {
			assert.False(t, unit.Get("/v1/device/firmware").Get("updateAvailable").Bool())
		}
		spring.Act("expand", object{"percentage": 100}).Is(200)
		for _, unit := range rest {
			assert.Equal(t, "the new image", unit.Update("1.0.0", "1.1.0"))
		}
		assert.JSONEq(t, `{"total":4,"counts":{"succeeded":4}}`, spring.Read().Get("rollout.progress").Raw)

		spring.Act("rollback").Is(200)
		for _, unit := range units {
			assert.Equal(t, "the old image", unit.Update("1.1.0", "1.0.0"))
			assert.Empty(t, owner.StoredPolicy(unit, "desiredVersion"))
		}
		assert.Equal(t, "rolled_back", spring.Act("complete").Is(200).Text("rollout.state"))

		owner.Post(deskPath+"/transfer-reset", nil).Is(200)
		sold, buyer := (&rig.Rotor{Unit: desk}).RenewSecret(), l.Nobody.SignUp("second")
		buyer.ClaimUnit(sold.Post("/v1/device/setup-code", nil).Is(201).Text("claimCode")).Is(200)
		desk.Get("/v1/device/config").Is(401)
		owner.Get(deskPath + "/controls").Is(404)
		sold.Get("/v1/device/controls").Fails(404, "no_layout")
		sold.Run(macro, once).Is(404)
		seen := buyer.Get("/v1/devices").Body + buyer.Get("/v1/audit").Body + sold.Get("/v1/device/config").Body + sold.Get("/v1/device/firmware").Body
		for _, theirs := range []string{owner.ID, l.ID, sim.MainThread, macro, spring.Read().Text("rollout.id")} {
			assert.NotContains(t, seen, theirs)
		}
	})
}
