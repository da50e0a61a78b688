package devices_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/httpapi"
)

func TestAUnitIsClaimedByOneOfTwoAndHandedToTheOther(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		unit, code := w.MakeUnit()
		assert.False(t, unit.Beat().Get("device.claimed").Bool())
		assert.Empty(t, unit.Post("/v1/device/setup-code", nil).Is(200).Text("claimCode"), "asking must not void the printed label")

		people, typed := []rig.Caller{w.Owner, w.Nobody.SignUp("second")}, " "+strings.ToLower(strings.Replace(code, "-", " ", 1))+"\r\n"
		replies := rig.Together(2, func(i int) rig.Reply { return people[i].ClaimUnit(typed) })
		require.ElementsMatch(t, []int{200, 404}, []int{replies[0].Status, replies[1].Status})
		if replies[0].Status != http.StatusOK {
			slices.Reverse(people)
		}
		winner, loser := people[0], people[1]
		assert.Equal(t, unit.ID, winner.ClaimUnit(code).Is(200).Text("device.id"), "its first reply may have been lost")
		assert.Equal(t, []string{unit.ID}, winner.Get("/v1/devices").Texts("devices.#.id"))
		assert.Equal(t, 1, strings.Count(winner.Get("/v1/notifications").Body, unit.ID))
		assert.True(t, unit.Post("/v1/device/setup-code", object{"rotate": true}).Is(200).Get("setup.claimed").Bool())
		unit.Get("/v1/device/config").Is(200)

		winner.Post("/v1/devices/"+unit.ID+"/transfer-reset", nil).Is(200)
		winner.ClaimUnit(code).Fails(404, "claim_code_invalid")
		unit = (&rig.Rotor{Unit: unit}).RenewSecret()
		loser.ClaimUnit(unit.Post("/v1/device/setup-code", nil).Is(201).Text("claimCode")).Is(200)
		assert.Equal(t, loser.ID, unit.Beat().Text("device.userId"))
	})
}

func TestAUnitWithNoOwnerCanDoNothingButGetOne(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.NewWorld(t, "USER_WRITE_RATE_LIMIT=40", rig.PrivateURLs)
		h, refused := w.AddHousehold("household"), 0
		unit, printed := w.MakeUnit()
		leaving := w.Owner.AddDevice("agent-controller", "", "")
		w.Owner.Post("/v1/devices/"+leaving.ID+"/transfer-reset", nil).Is(200)
		h.EachRoute(t, func(route httpapi.Route, call func(rig.Caller) rig.Reply) {
			_, name, _ := strings.Cut(route.Pattern, "/v1/device/")
			if route.Caller != httpapi.Device || name == "heartbeat" || strings.HasPrefix(name, "credentials/") {
				return
			}
			if call(leaving).Fails(409, "device_transfer_pending"); name != "setup-code" {
				call(unit).Fails(403, "device_unclaimed")
				refused++
			}
		})
		assert.Greater(t, refused, 25)

		shown := unit.Post("/v1/device/setup-code", object{"rotate": true}).Is(201)
		link, _ := rig.ScanLabel(t, shown.Text("claimLabelSvg"))
		assert.Equal(t, w.URL+"/claim?device="+unit.ID+"&code="+shown.Text("setup.claimCode"), link)
		w.Owner.ClaimUnit(printed).Fails(404, "claim_code_invalid")
		w.Clock.Advance(30 * 24 * time.Hour)
		owner, guesser := w.Nobody.SignUp("later"), w.Nobody.SignUp("guesser")
		owner.ClaimUnit(shown.Text("claimCode")).Fails(404, "claim_code_invalid")
		code := unit.Post("/v1/device/setup-code", nil).Is(201).Text("claimCode")
		for i := range 40 {
			guesser.ClaimUnit(fmt.Sprintf("AAAAA-%05d", i)).Is(404)
		}
		guesser.ClaimUnit(code).Fails(429, "rate_limited")
		guesser.NewSession().ClaimUnit(code).Fails(429, "rate_limited")
		assert.Equal(t, "Hall", owner.Post("/v1/devices/claim", object{"claimCode": code, "label": " Hall "}).Is(200).Text("device.label"))
		owner.Post("/v1/devices/"+unit.ID+"/revoke", nil).Is(200)
		owner.ClaimUnit(code).Fails(404, "claim_code_invalid")
		owner.Post("/v1/devices/"+unit.ID+"/transfer-reset", nil).Fails(404, "not_found")
	})
}

func TestNoPowerCutLocksADeviceOut(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.NewWorld(t)
		// After each step the power goes, before the reply to it is read.
		steps := []func(*rig.Rotor){func(*rig.Rotor) {}, (*rig.Rotor).Learn, func(r *rig.Rotor) { r.Stage().Is(200) }, func(r *rig.Rotor) { r.Ack().Is(200) }}
		meanwhile := map[string]func(path string){
			"nothing":    func(string) {},
			"a week":     func(string) { w.Clock.Advance(7 * 24 * time.Hour) },
			"a restart":  func(path string) { w.Owner.Post(path+"/rotate-secret", object{"restart": true}).Is(200, 404) },
			"a transfer": func(path string) { w.Owner.Post(path+"/transfer-reset", nil).Is(200) },
		}
		for _, action := range []string{"/rotate-secret", "/transfer-reset"} {
			for cut := range steps {
				for name, happen := range meanwhile {
					t.Logf("%s, cut after step %d, then %s", action, cut, name)
					old := w.Owner.AddDevice("agent-controller", "", "")
					path, board := "/v1/devices/"+old.ID, &rig.Rotor{Unit: old}
					w.Owner.Post(path+action, nil).Is(200)
					for _, take := range steps[:cut+1] {
						take(board)
					}
					happen(path)
					state := board.RenewSecret().Beat().Text("device.credentialRotation.state")
					if action == "/rotate-secret" && name == "a week" && cut < 3 {
						require.Equal(t, "expired", state)
						require.True(t, w.Owner.Post(path+action, nil).Is(200).Get("created").Bool())
						state = board.RenewSecret().Beat().Text("device.credentialRotation.state")
					}
					require.Equal(t, "completed", state)
					old.Post("/v1/device/heartbeat", nil).Fails(401, "invalid_device_credentials")
				}
			}
		}
	})
}

// spareTicket gets a ticket now, and later reports whether it still opens a feed.
func spareTicket(c rig.Caller) (works func() bool) {
	issued := c.Post("/v1/device/events/ticket", nil).Is(201)
	return func() bool {
		ctx, cancel := context.WithTimeout(c.T.Context(), rig.Patience)
		defer cancel()
		conn, _, err := websocket.Dial(ctx, issued.Text("socketUrl")+"?ticket="+issued.Text("ticket"), nil)
		require.NoError(c.T, err)
		defer conn.CloseNow()
		require.NoError(c.T, conn.Write(ctx, websocket.MessageText, []byte(`{}`)))
		_, _, err = conn.Read(ctx)
		return err == nil
	}
}

func TestARotationEndsAllThatTheOldSecretOpened(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.NewWorld(t)
		old := w.Owner.AddDevice("agent-controller", "", "")
		console, socket, stream, ticket := w.Owner.Subscribe("/v1"), old.Subscribe("/v1/device"), old.FollowSSE("/v1/device/events", ""), spareTicket(old)
		started := w.Owner.Post("/v1/devices/"+old.ID+"/rotate-secret", nil).Is(200)
		again := w.Owner.Post("/v1/devices/"+old.ID+"/rotate-secret", nil).Is(200)
		assert.True(t, started.Text("rotation.id") == again.Text("rotation.id") && !again.Get("created").Bool())
		socket.Await("device.refresh", "secret-rotation-started")

		board, rival := &rig.Rotor{Unit: old}, &rig.Rotor{Unit: old}
		board.Learn()
		rival.Learn()
		(&rig.Rotor{Unit: old, Candidate: old.Headers["x-device-secret"], Rotation: board.Rotation}).Stage().Fails(400, "invalid_request")
		(&rig.Rotor{Unit: old, Candidate: board.Candidate, Rotation: object{"rotationId": "dcr_other", "credentialVersion": 2}}).Stage().
			Fails(409, "rotation_mismatch")
		board.Stage().Is(200)
		board.Stage().Is(200)
		rival.Stage().Fails(409, "candidate_conflict")
		old.Post("/v1/device/credentials/ack", board.Rotation).Fails(409, "pending_credential_required")
		board.Next().Get("/v1/device/config").Is(401)
		old.Get("/v1/device/config").Is(200)

		assert.Equal(t, []bool{false, true}, []bool{board.Ack().Is(200).Get("replayed").Bool(), board.Ack().Is(200).Get("replayed").Bool()})
		console.Await("device.refresh", "secret-rotation-completed")
		rig.Until(t, "the old secret's feeds have ended", func() bool { return socket.HasEnded() && stream.HasEnded() })
		assert.False(t, ticket())
		assert.True(t, spareTicket(board.Next())())
		assert.NotContains(t, w.Owner.Get("/v1/devices").Body+w.Owner.Get("/v1/audit").Body, board.Candidate)

		board.Next().Post("/v1/device/heartbeat", object{"batteryPercent": 80}).Is(200)
		w.Owner.Post("/v1/devices/"+old.ID+"/revoke", nil).Is(200)
		console.Await("device.refresh", "revoked")
		console.Await("gateway-profiles.changed", w.Owner.SaveGateway("After all that", "lan", "http://desk.local").Is(201).Text("profile.id"))
		assert.Len(t, console.Named("device.changed"), 5, "seen, started, acknowledged, the battery and revoked")
	})
}

func TestATransferLeavesEachOwnerNothingOfTheOther(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.NewWorld(t, rig.PrivateURLs)
		last, next := w.AddHousehold("private-last"), w.AddHousehold("private-next")
		unit, code := w.MakeUnit()
		path, wav := "/v1/devices/"+unit.ID, rig.Recording(t, 100)
		setUp := func(h rig.Household, name string) {
			h.Owner.Put(path+"/config", object{"label": name, "environmentId": h.IDs["{environmentId}"], "threadId": name, "shellCommand": name}).Is(200)
		}
		last.Owner.ClaimUnit(code).Is(200)
		setUp(last, "private-last")
		last.Owner.ChooseAutoSend(unit.ID, true).Is(200)
		last.Owner.Post("/v1/device-profiles", object{"id": "private-last", "capabilities": []string{"shell_input", "media_prompt"}}).Is(201)
		last.Owner.Put(path+"/profile", object{"profile": "private-last"}).Is(200)
		last.Owner.Put(path+"/firmware-policy", object{"channel": "beta", "updateMode": "automatic"}).Is(200)
		last.Owner.LayOut(unit, rig.MacroStep(last.Owner.SaveShell("private-last"))).Is(200)
		last.Owner.Put(path+"/gateway", object{"profileId": last.IDs["{gatewayProfileId}"]}).Is(200)
		receipt := object{"clientRequestId": "the-same-request"}
		hold, job := unit.Submit(rig.Shell("sudo private-last"), receipt), unit.UploadAtOnce("audio", rig.Recording(t, 100)).Is(201).Text("job.jobId")
		handoff, upload := unit.Post("/v1/device/companion-handoffs", object{"action": "record_audio"}).Is(201), unit.OpenUpload("audio", wav).Is(201)
		unit.PutBytes(upload, wav).Is(200)
		console, socket, ticket := last.Owner.Subscribe("/v1"), unit.Subscribe("/v1/device"), spareTicket(unit)

		handedOn := last.Owner.Post(path+"/transfer-reset", nil).Is(200)
		console.Await("device.changed", unit.ID)
		rig.Until(t, "its socket has closed", socket.HasEnded)
		assert.False(t, ticket())
		assert.Equal(t, "rejected", last.Owner.Status(hold))
		last.Owner.Do(http.MethodDelete, "/v1/gateway-profiles/"+last.IDs["{gatewayProfileId}"], nil).Is(200)
		last.Owner.Do(http.MethodDelete, "/v1/device-profiles/private-last", nil).Is(200)
		unit.Post("/v1/device/heartbeat", object{"ipAddress": "private-last"}).Is(200)
		board := &rig.Rotor{Unit: unit}
		board.Learn()
		board.Stage().Is(200)
		assert.True(t, board.Ack().Is(200).Get("resetForTransfer").Bool())
		unit.Post("/v1/device/setup-code", object{"rotate": true}).Is(401)
		unit = board.Next()

		claimed := next.Owner.ClaimUnit(unit.Post("/v1/device/setup-code", nil).Is(201).Text("claimCode")).Is(200)
		fresh := next.Owner.Post("/v1/devices", object{"label": "Agent Controller"}).Is(201)
		for _, part := range []string{"label", "profile", "config", "status", "firmwarePolicy", "gatewaySelection", "voiceAutoSend", "connectivity"} {
			assert.Equal(t, fresh.Get("device."+part).Raw, claimed.Get("device."+part).Raw, part)
		}
		assert.Equal(t, "e213-esp32-s3r8", claimed.Text("device.hardwareModel"))
		for _, theirs := range []string{"controls", "requests/the-same-request", "media/jobs/" + job, "media/uploads/" + upload.Text("session.id"), "companion-handoffs/" + handoff.Text("handoff.id")} {
			unit.Get("/v1/device/" + theirs).Is(404)
		}
		heard := len(console.Named("device.changed"))
		setUp(next, "private-next")
		assert.NotEqual(t, hold, unit.Submit(rig.Shell("sudo private-next"), receipt))

		assert.Equal(t, handedOn.Body, last.Owner.Post(path+"/transfer-reset", nil).Is(200).Body, "a repeat tells nothing new, and takes nothing back")
		last.Owner.Post("/v1/media/uploads/"+upload.Text("session.id")+"/finalize", nil).Is(200)
		last.Owner.Get(path).Fails(404, "not_found")
		for hidden, h := range map[string]rig.Household{"private-next": last, "private-last": {Owner: next.Owner, Device: unit, Connector: next.Connector, IDs: next.IDs}} {
			h.EachRoute(t, func(route httpapi.Route, call func(rig.Caller) rig.Reply) {
				if who, applies := map[httpapi.Caller]rig.Caller{httpapi.Owner: h.Owner, httpapi.Device: h.Device}[route.Caller]; applies &&
					strings.HasPrefix(route.Pattern, "GET") {
					assert.NotContains(t, call(who).Body, hidden, route.Pattern)
				}
			})
		}
		for _, event := range console.Named("device.changed")[heard:] {
			assert.NotContains(t, event.Raw, unit.ID)
		}
		assert.Equal(t, next.Owner.ID, unit.Beat().Text("device.userId"))
	})
}

func TestACodeThatCameWithASecondHandUnitHasLapsed(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		unit := w.Owner.AddDevice("agent-controller", "", "")
		w.Owner.Post("/v1/devices/"+unit.ID+"/transfer-reset", nil).Is(200)
		impostor := (&rig.Rotor{Unit: unit}).RenewSecret()
		printed := impostor.Post("/v1/device/setup-code", nil).Is(201).Text("claimCode")

		w.Clock.Advance(15 * time.Minute)
		assert.Empty(t, impostor.Beat().Text("device.claimCodeExpiresAt"), "this is what makes firmware ask for the next code")
		assert.NotEqual(t, printed, impostor.Post("/v1/device/setup-code", nil).Is(201).Text("claimCode"))
		w.Nobody.SignUp("buyer").ClaimUnit(printed).Fails(404, "claim_code_invalid")
	})
}
