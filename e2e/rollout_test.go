package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/model/rollout"
)

const pauseNotices = `notifications.#(kind=="rollout.paused")#.rolloutId`

func TestTwoSilentDevicesOfTenPauseARollout(t *testing.T) {
	embeddedOnly(t)
	w := newWorld(t)
	w.releaseImage("1.0.0", "the old image", "")
	release := w.releaseImage("1.1.0", "the new image", "")
	var boards []caller
	for i := range 10 {
		boards = append(boards, w.owner.addBoard(fmt.Sprint("Desk ", i), "1.0.0"))
		w.owner.setUpdates(boards[i], object{"updateMode": "automatic"}).is(200)
	}
	silent, others := boards[:2], boards[2:]
	spring := w.owner.draftRollout(release, "1.1.0", object{"maxFailures": 2, "updateTimeoutSeconds": 120})
	assert.Empty(t, others[0].toldToInstall(), "a draft already holds its release back")

	console, screen := w.owner.subscribe("/v1"), silent[0].subscribe("/v1/device")
	started := spring.act("start").is(200)
	assert.JSONEq(t, `{"total":10,"counts":{"queued":10}}`, started.get("rollout.progress").Raw)
	assert.Contains(t, started.texts("assignments.#.targetLabel"), "Desk 9")
	screen.await("firmware.changed", silent[0].id)
	for _, board := range silent {
		require.Equal(t, "1.1.0", board.toldToInstall())
		board.reportUpdate("installing", "1.0.0", "1.1.0")
		assert.Equal(t, "in_progress", spring.standing(board))
	}
	w.passTimeUntil("the console hears of the progress", func() bool { return console.has("release-rollout.changed", `"in_progress":2`) })
	assert.False(t, console.has("firmware.changed", "deviceId"), "the owner is spared an event for each device")

	w.clock.Advance(2 * time.Minute)
	until(t, "the offers are withdrawn", func() bool { return spring.read().get("rollout.progress.counts.blocked").Int() == 8 })
	paused := spring.read()
	assert.Equal(t, []string{"paused", "max_failures"}, paused.texts("[rollout.state,rollout.pauseReason]"))
	assert.Equal(t, []string{paused.text("rollout.id")}, w.owner.get("/v1/notifications").texts(pauseNotices))
	for _, board := range boards {
		assert.False(t, board.get("/v1/device/firmware").get("updateAvailable").Bool())
		assert.Empty(t, w.owner.storedPolicy(board, "desiredVersion"))
	}
	assert.Equal(t, "failed update_timed_out", spring.standing(silent[0]))
	assert.Equal(t, "blocked rollout_paused", spring.standing(others[0]))

	// A retry is for the failed alone. One of them makes it, and the other fails again.
	assert.Equal(t, "paused", spring.act("retry").is(200).text("rollout.state"))
	assert.Equal(t, []string{"1.1.0", "1.1.0", ""}, []string{silent[0].toldToInstall(), silent[1].toldToInstall(), others[0].toldToInstall()})
	assert.Empty(t, silent[0].reportUpdate("verified", "1.1.0", "1.1.0").text("policy.desiredVersion"))
	silent[1].post("/v1/device/firmware/report", object{"state": " Failed ", "detail": "flash is full"}).is(200)
	assert.Equal(t, "flash is full", spring.read().text(`assignments.#(status=="failed").detail`))
	assert.EqualValues(t, 2, spring.read().get(`assignments.#(status=="failed").attempts`).Int())

	spring.act("resume").is(200)
	assert.Empty(t, silent[1].toldToInstall())
	together(len(others), func(i int) reply { return others[i].reportUpdate("verified", "1.1.0", "1.1.0") })
	assert.JSONEq(t, `{"total":10,"counts":{"succeeded":9,"failed":1}}`, spring.read().get("rollout.progress").Raw)
	assert.JSONEq(t, `{"start":false,"pause":true,"resume":false,"expand":false,"retry":true,"cancel":true,"rollback":false,"complete":false,"forceComplete":true}`,
		spring.read().get("rollout.actions").Raw)
	spring.act("complete").fails(409, "rollout_incomplete")
	spring.act("rollback").fails(409, "rollback_version_required")
	spring.act("complete", object{"force": true}).is(200)
	screen.await("firmware.changed", `"released"`)
	assert.Len(t, w.owner.get("/v1/notifications").texts(pauseNotices), 1)

	newcomer := w.owner.addBoard("New", "1.0.0")
	w.owner.setUpdates(newcomer, object{"updateMode": "automatic"}).is(200)
	assert.Equal(t, "1.1.0", newcomer.toldToInstall(), "a completed rollout lets its release through")
	assert.Equal(t, "failed_before", silent[1].get("/v1/device/firmware").text("reason"))
}

func TestRolloutsRespectOwnersPinsAndEachOther(t *testing.T) {
	embeddedOnly(t)
	w := newWorld(t)
	w.releaseImage("1.0.0", "one", "")
	w.releaseImage("1.0.5", "one and a bit", "")
	w.releaseImage("1.0.0", "one", "&channel=beta")
	first, second := w.releaseImage("1.1.0", "two", "&channel=beta"), w.releaseImage("1.2.0", "three", "&channel=beta")
	add := func(label string) caller { return w.owner.addBoard(label, "1.0.0") }
	plain, pinned, taken, revoked, sold, done, ahead := add("plain"), add("pinned"), add("taken"), add("revoked"), add("sold"), add("done"), w.owner.addBoard("ahead", "2.0.0")
	w.owner.setUpdates(pinned, object{"desiredVersion": "1.0.5"}).is(200)
	older := w.owner.draftRollout(first, "1.1.0", object{"channel": "Beta", "cohort": only(plain, pinned, taken, revoked, sold, done, ahead)})
	older.act("pause").fails(409, "invalid_transition")
	older.act("start").is(200)
	assert.Equal(t, "skipped newer_version_installed", older.standing(ahead))
	assert.Equal(t, "1.1.0", pinned.toldToInstall())

	w.owner.setUpdates(taken, object{"desiredVersion": "1.2.0"}).is(200)
	w.owner.post("/v1/devices/"+revoked.id+"/revoke", nil).is(200)
	w.owner.do(http.MethodDelete, "/v1/devices/"+revoked.id, nil).is(200)
	w.owner.post("/v1/devices/"+sold.id+"/transfer-reset", nil).is(200)
	done.post("/v1/device/heartbeat", object{"firmwareVersion": "v1.1"}).is(200)
	assert.Equal(t, []string{"skipped owner_override", "skipped target_removed", "skipped target_removed", "succeeded"},
		[]string{older.standing(taken), older.standing(revoked), older.standing(sold), older.standing(done)})

	newer := w.owner.draftRollout(second, "1.2.0", object{"channel": "beta", "rollbackVersion": "1.0.0", "cohort": only(plain, done)})
	newer.act("start").is(200)
	assert.Equal(t, "blocked other_rollout_active", newer.standing(plain))
	done.reportUpdate("verified", "1.2.0", "")
	older.act("pause").is(200)
	assert.Equal(t, "1.1.0", plain.toldToInstall(), "the owner's own pause leaves the offers")
	older.act("resume").is(200)
	assert.Empty(t, done.toldToInstall(), "the older rollout does not pull a device back")
	assert.Equal(t, "skipped target_removed", older.standing(sold))

	assert.JSONEq(t, `{"total":7,"counts":{"cancelled":2,"skipped":4,"succeeded":1}}`, older.act("cancel").is(200).get("rollout.progress").Raw)
	for board, want := range map[*caller]string{&plain: `[null,"stable"]`, &pinned: `["1.0.5","stable"]`, &taken: `["1.2.0","beta"]`} {
		assert.JSONEq(t, want, w.owner.storedPolicy(*board, "[desiredVersion,channel]"))
	}
	w.clock.Advance(time.Minute)
	until(t, "the newer rollout takes the device", func() bool { return plain.toldToInstall() == "1.2.0" })

	// A device that finishes its update after the rollback has begun is called back too.
	plain.reportUpdate("installing", "1.0.0", "1.2.0")
	newer.act("rollback").is(200)
	plain.reportUpdate("verified", "1.2.0", "1.2.0")
	for _, board := range []caller{plain, done} {
		assert.Equal(t, "rollback_queued", newer.standing(board))
		require.Equal(t, "1.0.0", board.toldToInstall())
		board.reportUpdate("verified", "1.0.0", "1.0.0")
	}
	assert.Equal(t, "rolled_back", newer.act("complete").is(200).text("rollout.state"))
	w.owner.setUpdates(done, object{"channel": "beta", "updateMode": "automatic"}).is(200)
	assert.Empty(t, done.toldToInstall(), "neither a cancelled release nor one that was rolled back is the latest")
	assert.Equal(t, []string{"rolled_back", "cancelled"}, w.owner.get("/v1/release-rollouts").texts("rollouts.#.state"))

	laptop := w.addHousehold("laptop")
	laptops := laptop.owner.draftRollout("", "9.0.0", object{"targetKind": "connector"})
	assert.Equal(t, []string{"awaiting_operator_update"}, laptops.act("start").is(200).texts("assignments.#.status"))
	plan := object{"name": "Theirs", "targetKind": "firmware", "releaseId": second, "targetVersion": "1.2.0", "channel": "beta", "cohort": only(plain)}
	laptop.owner.post("/v1/release-rollouts", plan).fails(404, "not_found")
	plan["targetVersion"] = "1.1.0"
	w.owner.post("/v1/release-rollouts", plan).fails(404, "release_not_found")
}

func TestALargeRolloutGoesOnInPages(t *testing.T) {
	embeddedOnly(t)
	require.Equal(t, 6222, rollout.Bucket("rol_1", "dev_1"))
	w := newWorld(t)
	release := w.releaseImage("1.1.0", "the new image", "&rolloutOnly=1")
	const fleet = 280
	boards := make([]caller, fleet)
	for i := range boards {
		boards[i] = w.owner.addBoard("Desk", "1.0.0")
	}
	spring := w.owner.draftRollout(release, "1.1.0", object{"cohort": object{"percentage": 10}})
	id := spring.act("start").is(200).text("rollout.id")
	var tenth []string
	for _, board := range boards {
		if rollout.Bucket(id, board.id) < 1000 {
			tenth = append(tenth, board.id)
		}
	}
	assert.ElementsMatch(t, tenth, spring.read().texts("assignments.#.targetId"))
	spring.act("expand", object{"percentage": 10}).fails(409, "percentage_must_increase")
	spring.act("expand", object{"percentage": 100}).is(200)
	settled := func() bool { return !spring.read().get("rollout.reconciling").Bool() }
	until(t, "the work queue has done the rest", settled)
	var listed []string
	for cursor := ""; len(listed) == 0 || cursor != ""; {
		page := w.owner.get(spring.path + "?cursor=" + cursor).is(200)
		listed, cursor = append(listed, page.texts(`assignments.#(status=="queued")#.targetId`)...), page.text("nextCursor")
	}
	require.Len(t, slices.Compact(slices.Sorted(slices.Values(listed))), fleet)

	// The last that the pass will come to is offered nothing from the moment of the cancel.
	last := boards[slices.IndexFunc(boards, func(board caller) bool { return board.id == slices.Max(listed) })]
	require.Equal(t, "1.1.0", last.toldToInstall())
	spring.act("cancel").is(200)
	assert.Empty(t, last.toldToInstall())
	until(t, "the cancel has reached every device", settled)
	assert.JSONEq(t, `{"total":280,"counts":{"cancelled":280}}`, spring.read().get("rollout.progress").Raw)
	assert.Empty(t, w.owner.get("/v1/devices?limit=1000").texts(`devices.#(firmwarePolicy.desiredVersion=="1.1.0")#.id`))
}

func TestARollbackLeavesOtherBoardsAlone(t *testing.T) {
	embeddedOnly(t)
	w := newWorld(t)
	const otherBoard = "ips28-esp32-s3r8"
	w.releaseImage("1.0.0", "one", "")
	w.releaseImage("1.0.0", "another one", "&hardwareModel="+otherBoard)
	desk, touch := w.owner.addBoard("Desk", "1.0.0"), w.owner.addBoard("Touch", "1.0.5")
	touch.post("/v1/device/heartbeat", object{"hardwareModel": otherBoard}).is(200)
	spring := w.owner.draftRollout(w.releaseImage("1.1.0", "two", ""), "1.1.0", object{"rollbackVersion": "1.0.0", "cohort": only(desk, touch)})
	spring.act("start").is(200)
	desk.update("1.0.0", "1.1.0")
	spring.act("rollback").is(200)
	assert.Equal(t, []string{"1.0.0", ""}, []string{desk.toldToInstall(), touch.toldToInstall()})
	assert.Equal(t, "blocked release_identity_mismatch", spring.standing(touch))
}

func TestEachStageReachesADeviceOfTheReleasesBoard(t *testing.T) {
	embeddedOnly(t)
	w := newWorld(t)
	w.owner.post("/v1/devices", object{"label": "Never switched on"}).is(201)
	for _, model := range []string{"virtual", "ips28-esp32-s3r8"} {
		w.owner.addBoard("Other", "1.0.0").post("/v1/device/heartbeat", object{"hardwareModel": model}).is(200)
	}
	// The last is on the second page of the owner's list.
	var desks []caller
	for i := range rollout.PageSize {
		if board := w.owner.addBoard("Desk", "1.0.0"); i%12 == 0 {
			desks = append(desks, board)
		} else {
			w.owner.post("/v1/devices/"+board.id+"/revoke", nil).is(200)
		}
	}
	spring := w.owner.draftRollout(w.releaseImage("1.1.0", "two", ""), "1.1.0", object{"cohort": object{"percentage": 1}})
	started := spring.act("start").is(200)
	slices.SortFunc(desks, func(a, b caller) int {
		return rollout.Bucket(started.text("rollout.id"), a.id) - rollout.Bucket(started.text("rollout.id"), b.id)
	})
	assert.Equal(t, "queued", spring.standing(desks[0]))
	spring.act("pause").is(200)
	assert.Equal(t, started.get("rollout.progress").Raw, spring.act("resume").is(200).get("rollout.progress").Raw, "a resume is no new stage")
	spring.act("expand", object{"percentage": 2}).is(200)
	assert.Equal(t, "queued", spring.standing(desks[1]))

	assert.JSONEq(t, `{"total":3,"counts":{"queued":3}}`, spring.act("expand", object{"percentage": 100}).is(200).get("rollout.progress").Raw)
	desks[0].update("1.0.0", "1.1.0")
	desks[1].update("1.0.0", "1.1.0")
	// One that turns out to be another board does not keep the rollout open.
	desks[2].post("/v1/device/heartbeat", object{"hardwareModel": "virtual", "firmwareVersion": "1.0.1"}).is(200)
	assert.Equal(t, "skipped compatible_release_missing", spring.standing(desks[2]))
	spring.act("complete").is(200)
}

func TestWhyADeviceFailedOutlastsItsRollout(t *testing.T) {
	embeddedOnly(t)
	for action, want := range map[string]string{"cancel": "failed device_reported_failure", "rollback": "rolled_back"} {
		t.Run(action, func(t *testing.T) {
			w := newWorld(t)
			w.releaseImage("1.0.0", "one", "")
			desk := w.owner.addBoard("Desk", "1.0.0")
			spring := w.owner.draftRollout(w.releaseImage("1.1.0", "two", ""), "1.1.0", object{"rollbackVersion": "1.0.0", "maxFailures": 1})
			spring.act("start").is(200)
			desk.post("/v1/device/firmware/status", object{"state": "failed", "detail": "flash is full"}).is(200)
			assert.Equal(t, "flash is full", spring.act(action).is(200).text("assignments.0.detail"))
			assert.Equal(t, want, spring.standing(desk))
		})
	}
}
