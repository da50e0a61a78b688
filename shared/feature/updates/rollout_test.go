package updates_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/model/rollout"
)

const pauseNotices = `notifications.#(kind=="rollout.paused")#.rolloutId`

func TestTwoSilentDevicesOfTenPauseARollout(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.NewWorld(t)
		w.ReleaseImage("1.0.0", "the old image", "")
		release := w.ReleaseImage("1.1.0", "the new image", "")
		var boards []rig.Caller
		for i := range 10 {
			boards = append(boards, w.Owner.AddBoard(fmt.Sprint("Desk ", i), "1.0.0"))
			w.Owner.SetUpdates(boards[i], object{"updateMode": "automatic"}).Is(200)
		}
		silent, others := boards[:2], boards[2:]
		spring := w.Owner.DraftRollout(release, "1.1.0", object{"maxFailures": 2, "updateTimeoutSeconds": 120})
		assert.Empty(t, others[0].ToldToInstall(), "a draft already holds its release back")

		console, screen := w.Owner.Subscribe("/v1"), silent[0].Subscribe("/v1/device")
		started := spring.Act("start").Is(200)
		assert.JSONEq(t, `{"total":10,"counts":{"queued":10}}`, started.Get("rollout.progress").Raw)
		assert.Contains(t, started.Texts("assignments.#.targetLabel"), "Desk 9")
		screen.Await("firmware.changed", silent[0].ID)
		for _, board := range silent {
			require.Equal(t, "1.1.0", board.ToldToInstall())
			board.ReportUpdate("installing", "1.0.0", "1.1.0")
			assert.Equal(t, "in_progress", spring.Standing(board))
		}
		w.PassTimeUntil("the console hears of the progress", func() bool { return console.Has("release-rollout.changed", `"in_progress":2`) })
		assert.False(t, console.Has("firmware.changed", "deviceId"), "the owner is spared an event for each device")

		w.Clock.Advance(2 * time.Minute)
		rig.Until(t, "the offers are withdrawn", func() bool { return spring.Read().Get("rollout.progress.counts.blocked").Int() == 8 })
		paused := spring.Read()
		assert.Equal(t, []string{"paused", "max_failures"}, paused.Texts("[rollout.state,rollout.pauseReason]"))
		assert.Equal(t, []string{paused.Text("rollout.id")}, w.Owner.Get("/v1/notifications").Texts(pauseNotices))
		for _, board := range boards {
			assert.False(t, board.Get("/v1/device/firmware").Get("updateAvailable").Bool())
			assert.Empty(t, w.Owner.StoredPolicy(board, "desiredVersion"))
		}
		assert.Equal(t, "failed update_timed_out", spring.Standing(silent[0]))
		assert.Equal(t, "blocked rollout_paused", spring.Standing(others[0]))

		// A retry is for the failed alone. One of them makes it, and the other fails again.
		assert.Equal(t, "paused", spring.Act("retry").Is(200).Text("rollout.state"))
		assert.Equal(t, []string{"1.1.0", "1.1.0", ""}, []string{silent[0].ToldToInstall(), silent[1].ToldToInstall(), others[0].ToldToInstall()})
		assert.Empty(t, silent[0].ReportUpdate("verified", "1.1.0", "1.1.0").Text("policy.desiredVersion"))
		silent[1].Post("/v1/device/firmware/report", object{"state": " Failed ", "detail": "flash is full"}).Is(200)
		assert.Equal(t, "flash is full", spring.Read().Text(`assignments.#(status=="failed").detail`))
		assert.EqualValues(t, 2, spring.Read().Get(`assignments.#(status=="failed").attempts`).Int())

		spring.Act("resume").Is(200)
		assert.Empty(t, silent[1].ToldToInstall())
		rig.Together(len(others), func(i int) rig.Reply { return others[i].ReportUpdate("verified", "1.1.0", "1.1.0") })
		assert.JSONEq(t, `{"total":10,"counts":{"succeeded":9,"failed":1}}`, spring.Read().Get("rollout.progress").Raw)
		assert.JSONEq(
			t,
			`{"start":false,"pause":true,"resume":false,"expand":false,"retry":true,"cancel":true,"rollback":false,"complete":false,"forceComplete":true}`,
			spring.Read().Get("rollout.actions").Raw,
		)
		spring.Act("complete").Fails(409, "rollout_incomplete")
		spring.Act("rollback").Fails(409, "rollback_version_required")
		spring.Act("complete", object{"force": true}).Is(200)
		screen.Await("firmware.changed", `"released"`)
		assert.Len(t, w.Owner.Get("/v1/notifications").Texts(pauseNotices), 1)

		newcomer := w.Owner.AddBoard("New", "1.0.0")
		w.Owner.SetUpdates(newcomer, object{"updateMode": "automatic"}).Is(200)
		assert.Equal(t, "1.1.0", newcomer.ToldToInstall(), "a completed rollout lets its release through")
		assert.Equal(t, "failed_before", silent[1].Get("/v1/device/firmware").Text("reason"))
	})
}

func TestARollbackWaitsForADeviceThatIsStillInstalling(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.NewWorld(t)
		w.ReleaseImage("1.0.0", "the old image", "")
		release := w.ReleaseImage("1.1.0", "the new image", "")
		arrives, silent := w.Owner.AddBoard("Arrives", "1.0.0"), w.Owner.AddBoard("Silent", "1.0.0")
		spring := w.Owner.DraftRollout(release, "1.1.0", object{"rollbackVersion": "1.0.0", "updateTimeoutSeconds": 120})
		spring.Act("start").Is(200)
		arrives.ReportUpdate("rebooting", "1.0.0", "1.1.0")
		spring.Act("rollback").Is(200)
		silent.ReportUpdate("downloading", "1.0.0", "1.1.0")
		assert.Equal(t, []string{"rollback_queued", "rollback_queued"}, []string{spring.Standing(arrives), spring.Standing(silent)})
		spring.Act("complete").Fails(409, "rollout_incomplete")

		arrives.ReportUpdate("verified", "1.1.0", "1.1.0")
		assert.Equal(t, "1.0.0", arrives.ToldToInstall())
		arrives.ReportUpdate("verified", "1.0.0", "1.0.0")
		w.Clock.Advance(2 * time.Minute)
		rig.Until(t, "the silent one has stayed", func() bool { return spring.Standing(silent) == "rolled_back" })
		spring.Act("complete").Is(200)
	})
}

func TestRolloutsRespectOwnersPinsAndEachOther(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.NewWorld(t)
		w.ReleaseImage("1.0.0", "one", "")
		w.ReleaseImage("1.0.5", "one and a bit", "")
		w.ReleaseImage("1.0.0", "one", "&channel=beta")
		first, second := w.ReleaseImage("1.1.0", "two", "&channel=beta"), w.ReleaseImage("1.2.0", "three", "&channel=beta")
		add := func(label string) rig.Caller { return w.Owner.AddBoard(label, "1.0.0") }
		plain, pinned, taken, revoked, sold, done, ahead := add(
			"plain",
		), add(
			"pinned",
		), add(
			"taken",
		), add(
			"revoked",
		), add(
			"sold",
		), add(
			"done",
		), w.Owner.AddBoard(
			"ahead",
			"2.0.0",
		)
		w.Owner.SetUpdates(pinned, object{"desiredVersion": "1.0.5"}).Is(200)
		older := w.Owner.DraftRollout(first, "1.1.0", object{"channel": "Beta", "cohort": only(plain, pinned, taken, revoked, sold, done, ahead)})
		older.Act("pause").Fails(409, "invalid_transition")
		older.Act("start").Is(200)
		assert.Equal(t, "skipped newer_version_installed", older.Standing(ahead))
		assert.Equal(t, "1.1.0", pinned.ToldToInstall())

		w.Owner.SetUpdates(taken, object{"desiredVersion": "1.2.0"}).Is(200)
		w.Owner.Post("/v1/devices/"+revoked.ID+"/revoke", nil).Is(200)
		w.Owner.Do(http.MethodDelete, "/v1/devices/"+revoked.ID, nil).Is(200)
		w.Owner.Post("/v1/devices/"+sold.ID+"/transfer-reset", nil).Is(200)
		done.Post("/v1/device/heartbeat", object{"firmwareVersion": "v1.1"}).Is(200)
		assert.Equal(t, []string{"skipped owner_override", "skipped target_removed", "skipped target_removed", "succeeded"},
			[]string{older.Standing(taken), older.Standing(revoked), older.Standing(sold), older.Standing(done)})

		newer := w.Owner.DraftRollout(second, "1.2.0", object{"channel": "beta", "rollbackVersion": "1.0.0", "cohort": only(plain, done)})
		newer.Act("start").Is(200)
		assert.Equal(t, "blocked other_rollout_active", newer.Standing(plain))
		done.ReportUpdate("verified", "1.2.0", "")
		older.Act("pause").Is(200)
		assert.Equal(t, "1.1.0", plain.ToldToInstall(), "the owner's own pause leaves the offers")
		older.Act("resume").Is(200)
		assert.Empty(t, done.ToldToInstall(), "the older rollout does not pull a device back")
		assert.Equal(t, "skipped target_removed", older.Standing(sold))

		assert.JSONEq(t, `{"total":7,"counts":{"cancelled":2,"skipped":4,"succeeded":1}}`, older.Act("cancel").Is(200).Get("rollout.progress").Raw)
		for board, want := range map[*rig.Caller]string{&plain: `[null,"stable"]`, &pinned: `["1.0.5","stable"]`, &taken: `["1.2.0","beta"]`} {
			assert.JSONEq(t, want, w.Owner.StoredPolicy(*board, "[desiredVersion,channel]"))
		}
		w.Clock.Advance(time.Minute)
		rig.Until(t, "the newer rollout takes the device", func() bool { return plain.ToldToInstall() == "1.2.0" })

		// A device that finishes its update after the rollback has begun is called back too.
		plain.ReportUpdate("installing", "1.0.0", "1.2.0")
		newer.Act("rollback").Is(200)
		plain.ReportUpdate("verified", "1.2.0", "1.2.0")
		for _, board := range []rig.Caller{plain, done} {
			assert.Equal(t, "rollback_queued", newer.Standing(board))
			require.Equal(t, "1.0.0", board.ToldToInstall())
			board.ReportUpdate("verified", "1.0.0", "1.0.0")
		}
		assert.Equal(t, "rolled_back", newer.Act("complete").Is(200).Text("rollout.state"))
		w.Owner.SetUpdates(done, object{"channel": "beta", "updateMode": "automatic"}).Is(200)
		assert.Empty(t, done.ToldToInstall(), "neither a cancelled release nor one that was rolled back is the latest")
		assert.Equal(t, []string{"rolled_back", "cancelled"}, w.Owner.Get("/v1/release-rollouts").Texts("rollouts.#.state"))

		laptop := w.AddHousehold("laptop")
		laptops := laptop.Owner.DraftRollout("", "9.0.0", object{"targetKind": "connector"})
		assert.Equal(t, []string{"awaiting_operator_update"}, laptops.Act("start").Is(200).Texts("assignments.#.status"))
		plan := object{"name": "Theirs", "targetKind": "firmware", "releaseId": second, "targetVersion": "1.2.0", "channel": "beta", "cohort": only(plain)}
		laptop.Owner.Post("/v1/release-rollouts", plan).Fails(404, "not_found")
		plan["targetVersion"] = "1.1.0"
		w.Owner.Post("/v1/release-rollouts", plan).Fails(404, "release_not_found")
	})
}

func TestALargeRolloutGoesOnInPages(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		require.Equal(t, 6222, rollout.Bucket("rol_1", "dev_1"))
		w := rig.NewWorld(t)
		release := w.ReleaseImage("1.1.0", "the new image", "&rolloutOnly=1")
		const fleet = 280
		boards := make([]rig.Caller, fleet)
		for i := range boards {
			boards[i] = w.Owner.AddBoard("Desk", "1.0.0")
		}
		spring := w.Owner.DraftRollout(release, "1.1.0", object{"cohort": object{"percentage": 10}})
		id := spring.Act("start").Is(200).Text("rollout.id")
		var tenth []string
		for _, board := range boards {
			if rollout.Bucket(id, board.ID) < 1000 {
				tenth = append(tenth, board.ID)
			}
		}
		assert.ElementsMatch(t, tenth, spring.Read().Texts("assignments.#.targetId"))
		spring.Act("expand", object{"percentage": 10}).Fails(409, "percentage_must_increase")
		spring.Act("expand", object{"percentage": 100}).Is(200)
		settled := func() bool { return !spring.Read().Get("rollout.reconciling").Bool() }
		rig.Until(t, "the work queue has done the rest", settled)
		var listed []string
		for cursor := ""; len(listed) == 0 || cursor != ""; {
			page := w.Owner.Get(spring.Path + "?cursor=" + cursor).Is(200)
			listed, cursor = append(listed, page.Texts(`assignments.#(status=="queued")#.targetId`)...), page.Text("nextCursor")
		}
		require.Len(t, slices.Compact(slices.Sorted(slices.Values(listed))), fleet)

		// The last that the pass will come to is offered nothing from the moment of the cancel.
		last := boards[slices.IndexFunc(boards, func(board rig.Caller) bool { return board.ID == slices.Max(listed) })]
		require.Equal(t, "1.1.0", last.ToldToInstall())
		spring.Act("cancel").Is(200)
		assert.Empty(t, last.ToldToInstall())
		rig.Until(t, "the cancel has reached every device", settled)
		assert.JSONEq(t, `{"total":280,"counts":{"cancelled":280}}`, spring.Read().Get("rollout.progress").Raw)
		assert.Empty(t, w.Owner.Get("/v1/devices?limit=1000").Texts(`devices.#(firmwarePolicy.desiredVersion=="1.1.0")#.id`))
	})
}

func TestARollbackLeavesOtherBoardsAlone(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.NewWorld(t)
		const otherBoard = "ips28-esp32-s3r8"
		w.ReleaseImage("1.0.0", "one", "")
		w.ReleaseImage("1.0.0", "another one", "&hardwareModel="+otherBoard)
		desk, touch := w.Owner.AddBoard("Desk", "1.0.0"), w.Owner.AddBoard("Touch", "1.0.5")
		touch.Post("/v1/device/heartbeat", object{"hardwareModel": otherBoard}).Is(200)
		spring := w.Owner.DraftRollout(w.ReleaseImage("1.1.0", "two", ""), "1.1.0", object{"rollbackVersion": "1.0.0", "cohort": only(desk, touch)})
		spring.Act("start").Is(200)
		desk.Update("1.0.0", "1.1.0")
		spring.Act("rollback").Is(200)
		assert.Equal(t, []string{"1.0.0", ""}, []string{desk.ToldToInstall(), touch.ToldToInstall()})
		assert.Equal(t, "blocked release_identity_mismatch", spring.Standing(touch))
	})
}

func TestEachStageReachesADeviceOfTheReleasesBoard(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.NewWorld(t)
		w.Owner.Post("/v1/devices", object{"label": "Never switched on"}).Is(201)
		for _, model := range []string{"virtual", "ips28-esp32-s3r8"} {
			w.Owner.AddBoard("Other", "1.0.0").Post("/v1/device/heartbeat", object{"hardwareModel": model}).Is(200)
		}
		// The last is on the second page of the owner's list.
		var desks []rig.Caller
		for i := range rollout.PageSize {
			if board := w.Owner.AddBoard("Desk", "1.0.0"); i%12 == 0 {
				desks = append(desks, board)
			} else {
				w.Owner.Post("/v1/devices/"+board.ID+"/revoke", nil).Is(200)
			}
		}
		spring := w.Owner.DraftRollout(w.ReleaseImage("1.1.0", "two", ""), "1.1.0", object{"cohort": object{"percentage": 1}})
		started := spring.Act("start").Is(200)
		slices.SortFunc(desks, func(a, b rig.Caller) int {
			return rollout.Bucket(started.Text("rollout.id"), a.ID) - rollout.Bucket(started.Text("rollout.id"), b.ID)
		})
		assert.Equal(t, "queued", spring.Standing(desks[0]))
		spring.Act("pause").Is(200)
		assert.Equal(t, started.Get("rollout.progress").Raw, spring.Act("resume").Is(200).Get("rollout.progress").Raw, "a resume is no new stage")
		spring.Act("expand", object{"percentage": 2}).Is(200)
		assert.Equal(t, "queued", spring.Standing(desks[1]))

		assert.JSONEq(t, `{"total":3,"counts":{"queued":3}}`, spring.Act("expand", object{"percentage": 100}).Is(200).Get("rollout.progress").Raw)
		desks[0].Update("1.0.0", "1.1.0")
		desks[1].Update("1.0.0", "1.1.0")
		// One that turns out to be another board does not keep the rollout open.
		desks[2].Post("/v1/device/heartbeat", object{"hardwareModel": "virtual", "firmwareVersion": "1.0.1"}).Is(200)
		assert.Equal(t, "skipped compatible_release_missing", spring.Standing(desks[2]))
		spring.Act("complete").Is(200)
	})
}

func TestWhyADeviceFailedOutlastsItsRollout(t *testing.T) {
	rig.EmbeddedOnly(t)
	for action, want := range map[string]string{"cancel": "failed device_reported_failure", "rollback": "rolled_back"} {
		rig.RunCase(t, action, func(t *testing.T) {
			w := rig.NewWorld(t)
			w.ReleaseImage("1.0.0", "one", "")
			desk := w.Owner.AddBoard("Desk", "1.0.0")
			spring := w.Owner.DraftRollout(w.ReleaseImage("1.1.0", "two", ""), "1.1.0", object{"rollbackVersion": "1.0.0", "maxFailures": 1})
			spring.Act("start").Is(200)
			desk.Post("/v1/device/firmware/status", object{"state": "failed", "detail": "flash is full"}).Is(200)
			assert.Equal(t, "flash is full", spring.Act(action).Is(200).Text("assignments.0.detail"))
			assert.Equal(t, want, spring.Standing(desk))
		})
	}
}
