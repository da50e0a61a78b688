package e2e

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
)

// update takes the unit through the update that it is told to install, and returns the image.
func (c caller) update(from, to string) string {
	c.t.Helper()
	require.Equal(c.t, to, c.toldToInstall())
	manifest := c.get("/v1/device/firmware").get("manifest")
	image := at(c.t, manifest.Get("url").String()).get("").is(200).body
	require.Equal(c.t, manifest.Get("sha256").String(), fmt.Sprintf("%x", sha256.Sum256([]byte(image))))
	c.reportUpdate("installing", from, to)
	c.reportUpdate("verified", to, to)
	return image
}

func TestABatchGoesFromTheFactoryThroughAnUpdateToItsNextOwner(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	owner := l.owner

	var units []caller
	for _, made := range l.factory.post("/v1/factory/batches", object{"count": 4, "hardwareModel": updatedBoard}).is(201).get("devices").Array() {
		unit := l.unitOf(made)
		unit.get("/v1/device/config").fails(403, "device_unclaimed")
		owner.claimUnit(made.Get("claimCode").String()).is(200)
		unit.post("/v1/device/heartbeat", object{"firmwareVersion": "1.0.0"}).is(200)
		units = append(units, unit)
	}
	require.Len(t, units, 4)

	desk, deskPath := units[0], "/v1/devices/"+units[0].id
	owner.put(deskPath+"/config", object{"environmentId": l.id, "threadId": sim.MainThread}).is(200)
	macro := owner.saveMacro(step(owner.savePrompt("test")), step(owner.saveShell("git push")), step(owner.savePrompt("report")))
	owner.layOut(desk, step(macro)).is(200)
	layout := desk.get("/v1/device/controls").is(200)
	assert.Equal(t, []string{macro}, layout.texts("controls.#.actionId"))
	desk.post("/v1/device/controls/ack", object{"revision": layout.get("revision").Int(), "appliedCount": 1}).is(200)
	assert.EqualValues(t, 2, owner.get(deskPath+"/controls").get("layout.appliedRevision").Int())

	once := object{"clientRequestId": "ship-it-once"}
	runID := desk.run(macro, once).is(200, 202).text("macro.runId")
	hold := owner.awaitRun(runID, "approval_required").text("run.approvalCommandId")
	assert.Equal(t, []string{"test"}, l.asked())
	owner.post("/v1/commands/"+hold+"/approve", nil).is(200, 202)
	owner.awaitRun(runID, "completed")

	owner.post(deskPath+"/rotate-secret", nil).is(200, 201, 202)
	units[0] = (&rotor{unit: desk}).renewSecret()
	desk.get("/v1/device/config").is(401)
	desk = units[0]
	assert.True(t, desk.run(macro, once).is(200).get("duplicate").Bool())
	assert.Equal(t, []string{"test", "git push", "report"}, l.asked())

	l.releaseImage("1.0.0", "the old image", "")
	plan := object{"rollbackVersion": "1.0.0", "cohort": object{"percentage": 10}}
	spring := owner.draftRollout(l.releaseImage("1.1.0", "the new image", "&rolloutOnly=1"), "1.1.0", plan)
	spring.act("start").is(200)
	tenth := slices.DeleteFunc(slices.Clone(units), func(unit caller) bool { return spring.standing(unit) == "" })
	rest := slices.DeleteFunc(slices.Clone(units), func(unit caller) bool { return spring.standing(unit) != "" })
	require.NotEmpty(t, tenth)
	for _, unit := range tenth {
		assert.Equal(t, "the new image", unit.update("1.0.0", "1.1.0"))
	}
	for _, unit := range rest {
		assert.False(t, unit.get("/v1/device/firmware").get("updateAvailable").Bool())
	}
	spring.act("expand", object{"percentage": 100}).is(200)
	for _, unit := range rest {
		assert.Equal(t, "the new image", unit.update("1.0.0", "1.1.0"))
	}
	assert.JSONEq(t, `{"total":4,"counts":{"succeeded":4}}`, spring.read().get("rollout.progress").Raw)

	spring.act("rollback").is(200)
	for _, unit := range units {
		assert.Equal(t, "the old image", unit.update("1.1.0", "1.0.0"))
		assert.Empty(t, owner.storedPolicy(unit, "desiredVersion"))
	}
	assert.Equal(t, "rolled_back", spring.act("complete").is(200).text("rollout.state"))

	owner.post(deskPath+"/transfer-reset", nil).is(200)
	sold, buyer := (&rotor{unit: desk}).renewSecret(), l.nobody.signUp("second")
	buyer.claimUnit(sold.post("/v1/device/setup-code", nil).is(201).text("claimCode")).is(200)
	desk.get("/v1/device/config").is(401)
	owner.get(deskPath + "/controls").is(404)
	sold.get("/v1/device/controls").fails(404, "no_layout")
	sold.run(macro, once).is(404)
	seen := buyer.get("/v1/devices").body + buyer.get("/v1/audit").body + sold.get("/v1/device/config").body + sold.get("/v1/device/firmware").body
	for _, theirs := range []string{owner.id, l.id, sim.MainThread, macro, spring.read().text("rollout.id")} {
		assert.NotContains(t, seen, theirs)
	}
}
