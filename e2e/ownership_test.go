package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/shared/httpapi"
)

// unitOf is the board that a factory's reply was flashed to.
func (w *world) unitOf(made gjson.Result) caller {
	id := made.Get("device.id").String()
	return caller{t: w.t, url: w.url, id: id}.with("x-device-id", id).with("x-device-secret", made.Get("secret").String())
}

// makeUnit also returns the code on its label.
func (w *world) makeUnit() (caller, string) {
	made := w.factory.post("/v1/factory/devices", object{"label": "Boxed"}).is(201)
	return w.unitOf(made.get("@this")), made.text("claimCode")
}

func (c caller) claimUnit(code string) reply {
	return c.post("/v1/devices/claim", object{"claimCode": code})
}

func (c caller) beat() reply { return c.post("/v1/device/heartbeat", nil).is(200) }

// rotor is the firmware's side of a rotation. Its fields are in flash, and so survive a power cut.
type rotor struct {
	unit      caller
	candidate string
	rotation  object
}

func (r *rotor) next() caller { return r.unit.with("x-device-secret", r.candidate) }

func (r *rotor) learn() {
	if pending := r.unit.beat().get("device.credentialRotation"); pending.Get("state").String() == "pending" {
		r.candidate, r.rotation = rand.Text()+rand.Text(), object{"rotationId": pending.Get("id").String(), "credentialVersion": pending.Get("pendingCredentialVersion").Int()}
	}
}

func (r *rotor) stage() reply {
	return r.unit.post("/v1/device/credentials/stage", object{"secret": r.candidate, "rotationId": r.rotation["rotationId"], "credentialVersion": r.rotation["credentialVersion"]})
}

func (r *rotor) ack() reply { return r.next().post("/v1/device/credentials/ack", r.rotation) }

// resume finishes what is in flash. Like firmware, it discards a candidate on 409 or 410.
func (r *rotor) resume() {
	if r.candidate == "" {
		return
	}
	acked := r.ack()
	if acked.status == http.StatusUnauthorized { // the stage never arrived
		if acked = r.stage(); acked.status == http.StatusOK {
			acked = r.ack()
		}
	}
	if acked.is(200, 409, 410).status == http.StatusOK {
		r.unit = r.next()
	}
	r.candidate = ""
}

// renewSecret is a boot of the unit. It returns the unit with the secret that it then has.
func (r *rotor) renewSecret() caller {
	r.resume()
	r.learn()
	r.resume()
	return r.unit
}

func TestAUnitIsClaimedByOneOfTwoAndHandedToTheOther(t *testing.T) {
	w := newWorld(t)
	unit, code := w.makeUnit()
	assert.False(t, unit.beat().get("device.claimed").Bool())
	assert.Empty(t, unit.post("/v1/device/setup-code", nil).is(200).text("claimCode"), "asking must not void the printed label")

	people, typed := []caller{w.owner, w.nobody.signUp("second")}, " "+strings.ToLower(strings.Replace(code, "-", " ", 1))+"\r\n"
	replies := together(2, func(i int) reply { return people[i].claimUnit(typed) })
	require.ElementsMatch(t, []int{200, 404}, []int{replies[0].status, replies[1].status})
	if replies[0].status != http.StatusOK {
		slices.Reverse(people)
	}
	winner, loser := people[0], people[1]
	assert.Equal(t, unit.id, winner.claimUnit(code).is(200).text("device.id"), "its first reply may have been lost")
	assert.Equal(t, []string{unit.id}, winner.get("/v1/devices").texts("devices.#.id"))
	assert.Equal(t, 1, strings.Count(winner.get("/v1/notifications").body, unit.id))
	assert.True(t, unit.post("/v1/device/setup-code", object{"rotate": true}).is(200).get("setup.claimed").Bool())
	unit.get("/v1/device/config").is(200)

	winner.post("/v1/devices/"+unit.id+"/transfer-reset", nil).is(200)
	winner.claimUnit(code).fails(404, "claim_code_invalid")
	unit = (&rotor{unit: unit}).renewSecret()
	loser.claimUnit(unit.post("/v1/device/setup-code", nil).is(201).text("claimCode")).is(200)
	assert.Equal(t, loser.id, unit.beat().text("device.userId"))
}

func TestAUnitWithNoOwnerCanDoNothingButGetOne(t *testing.T) {
	embeddedOnly(t)
	w := newWorld(t, "USER_WRITE_RATE_LIMIT=40", privateURLs)
	h, refused := w.addHousehold("household"), 0
	unit, printed := w.makeUnit()
	leaving := w.owner.addDevice("agent-controller", "", "")
	w.owner.post("/v1/devices/"+leaving.id+"/transfer-reset", nil).is(200)
	h.eachRoute(t, func(route httpapi.Route, call func(caller) reply) {
		_, name, _ := strings.Cut(route.Pattern, "/v1/device/")
		if route.Caller != httpapi.Device || name == "heartbeat" || strings.HasPrefix(name, "credentials/") {
			return
		}
		if call(leaving).fails(409, "device_transfer_pending"); name != "setup-code" {
			call(unit).fails(403, "device_unclaimed")
			refused++
		}
	})
	assert.Greater(t, refused, 25)

	shown := unit.post("/v1/device/setup-code", object{"rotate": true}).is(201)
	link, _ := scanLabel(t, shown.text("claimLabelSvg"))
	assert.Equal(t, w.url+"/claim?device="+unit.id+"&code="+shown.text("setup.claimCode"), link)
	w.owner.claimUnit(printed).fails(404, "claim_code_invalid")
	w.clock.Advance(30 * 24 * time.Hour)
	owner, guesser := w.nobody.signUp("later"), w.nobody.signUp("guesser")
	owner.claimUnit(shown.text("claimCode")).fails(404, "claim_code_invalid")
	code := unit.post("/v1/device/setup-code", nil).is(201).text("claimCode")
	for i := range 40 {
		guesser.claimUnit(fmt.Sprintf("AAAAA-%05d", i)).is(404)
	}
	guesser.claimUnit(code).fails(429, "rate_limited")
	guesser.newSession().claimUnit(code).fails(429, "rate_limited")
	assert.Equal(t, "Hall", owner.post("/v1/devices/claim", object{"claimCode": code, "label": " Hall "}).is(200).text("device.label"))
	owner.post("/v1/devices/"+unit.id+"/revoke", nil).is(200)
	owner.claimUnit(code).fails(404, "claim_code_invalid")
	owner.post("/v1/devices/"+unit.id+"/transfer-reset", nil).fails(404, "not_found")
}

func TestNoPowerCutLocksADeviceOut(t *testing.T) {
	embeddedOnly(t)
	w := newWorld(t)
	// After each step the power goes, before the reply to it is read.
	steps := []func(*rotor){func(*rotor) {}, (*rotor).learn, func(r *rotor) { r.stage().is(200) }, func(r *rotor) { r.ack().is(200) }}
	meanwhile := map[string]func(path string){
		"nothing":    func(string) {},
		"a week":     func(string) { w.clock.Advance(7 * 24 * time.Hour) },
		"a restart":  func(path string) { w.owner.post(path+"/rotate-secret", object{"restart": true}).is(200, 404) },
		"a transfer": func(path string) { w.owner.post(path+"/transfer-reset", nil).is(200) },
	}
	for _, action := range []string{"/rotate-secret", "/transfer-reset"} {
		for cut := range steps {
			for name, happen := range meanwhile {
				t.Logf("%s, cut after step %d, then %s", action, cut, name)
				old := w.owner.addDevice("agent-controller", "", "")
				path, board := "/v1/devices/"+old.id, &rotor{unit: old}
				w.owner.post(path+action, nil).is(200)
				for _, take := range steps[:cut+1] {
					take(board)
				}
				happen(path)
				state := board.renewSecret().beat().text("device.credentialRotation.state")
				if action == "/rotate-secret" && name == "a week" && cut < 3 {
					require.Equal(t, "expired", state)
					require.True(t, w.owner.post(path+action, nil).is(200).get("created").Bool())
					state = board.renewSecret().beat().text("device.credentialRotation.state")
				}
				require.Equal(t, "completed", state)
				old.post("/v1/device/heartbeat", nil).fails(401, "invalid_device_credentials")
			}
		}
	}
}

// spareTicket gets a ticket now, and later reports whether it still opens a feed.
func (c caller) spareTicket() (works func() bool) {
	issued := c.post("/v1/device/events/ticket", nil).is(201)
	return func() bool {
		ctx, cancel := context.WithTimeout(c.t.Context(), patience)
		defer cancel()
		conn, _, err := websocket.Dial(ctx, issued.text("socketUrl")+"?ticket="+issued.text("ticket"), nil)
		require.NoError(c.t, err)
		defer conn.CloseNow()
		require.NoError(c.t, conn.Write(ctx, websocket.MessageText, []byte(`{}`)))
		_, _, err = conn.Read(ctx)
		return err == nil
	}
}

func TestARotationEndsAllThatTheOldSecretOpened(t *testing.T) {
	embeddedOnly(t)
	w := newWorld(t)
	old := w.owner.addDevice("agent-controller", "", "")
	console, socket, stream, ticket := w.owner.subscribe("/v1"), old.subscribe("/v1/device"), old.followSSE("/v1/device/events", ""), old.spareTicket()
	started := w.owner.post("/v1/devices/"+old.id+"/rotate-secret", nil).is(200)
	again := w.owner.post("/v1/devices/"+old.id+"/rotate-secret", nil).is(200)
	assert.True(t, started.text("rotation.id") == again.text("rotation.id") && !again.get("created").Bool())
	socket.await("device.refresh", "secret-rotation-started")

	board, rival := &rotor{unit: old}, &rotor{unit: old}
	board.learn()
	rival.learn()
	(&rotor{old, old.headers["x-device-secret"], board.rotation}).stage().fails(400, "invalid_request")
	(&rotor{old, board.candidate, object{"rotationId": "dcr_other", "credentialVersion": 2}}).stage().fails(409, "rotation_mismatch")
	board.stage().is(200)
	board.stage().is(200)
	rival.stage().fails(409, "candidate_conflict")
	old.post("/v1/device/credentials/ack", board.rotation).fails(409, "pending_credential_required")
	board.next().get("/v1/device/config").is(401)
	old.get("/v1/device/config").is(200)

	assert.Equal(t, []bool{false, true}, []bool{board.ack().is(200).get("replayed").Bool(), board.ack().is(200).get("replayed").Bool()})
	console.await("device.refresh", "secret-rotation-completed")
	until(t, "the old secret's feeds have ended", func() bool { return socket.hasEnded() && stream.hasEnded() })
	assert.False(t, ticket())
	assert.True(t, board.next().spareTicket()())
	assert.NotContains(t, w.owner.get("/v1/devices").body+w.owner.get("/v1/audit").body, board.candidate)

	board.next().post("/v1/device/heartbeat", object{"batteryPercent": 80}).is(200)
	w.owner.post("/v1/devices/"+old.id+"/revoke", nil).is(200)
	console.await("device.refresh", "revoked")
	console.await("gateway-profiles.changed", w.owner.saveGateway("After all that", "lan", "http://desk.local").is(201).text("profile.id"))
	assert.Len(t, console.named("device.changed"), 5, "seen, started, acknowledged, the battery and revoked")
}

func TestATransferLeavesEachOwnerNothingOfTheOther(t *testing.T) {
	embeddedOnly(t)
	w := newWorld(t, privateURLs)
	last, next := w.addHousehold("private-last"), w.addHousehold("private-next")
	unit, code := w.makeUnit()
	path, wav := "/v1/devices/"+unit.id, recording(t, 100)
	setUp := func(h household, name string) {
		h.owner.put(path+"/config", object{"label": name, "environmentId": h.ids["{environmentId}"], "threadId": name, "shellCommand": name}).is(200)
	}
	last.owner.claimUnit(code).is(200)
	setUp(last, "private-last")
	last.owner.chooseAutoSend(unit.id, true).is(200)
	last.owner.post("/v1/device-profiles", object{"id": "private-last", "capabilities": []string{"shell_input", "media_prompt"}}).is(201)
	last.owner.put(path+"/profile", object{"profile": "private-last"}).is(200)
	last.owner.put(path+"/firmware-policy", object{"channel": "beta", "updateMode": "automatic"}).is(200)
	last.owner.layOut(unit, step(last.owner.saveShell("private-last"))).is(200)
	last.owner.put(path+"/gateway", object{"profileId": last.ids["{gatewayProfileId}"]}).is(200)
	receipt := object{"clientRequestId": "the-same-request"}
	hold, job := unit.submit(shell("sudo private-last"), receipt), unit.uploadAtOnce("audio", recording(t, 100)).is(201).text("job.jobId")
	handoff, upload := unit.post("/v1/device/companion-handoffs", object{"action": "record_audio"}).is(201), unit.openUpload("audio", wav).is(201)
	unit.putBytes(upload, wav).is(200)
	console, socket, ticket := last.owner.subscribe("/v1"), unit.subscribe("/v1/device"), unit.spareTicket()

	handedOn := last.owner.post(path+"/transfer-reset", nil).is(200)
	console.await("device.changed", unit.id)
	until(t, "its socket has closed", socket.hasEnded)
	assert.False(t, ticket())
	assert.Equal(t, "rejected", last.owner.status(hold))
	last.owner.do(http.MethodDelete, "/v1/gateway-profiles/"+last.ids["{gatewayProfileId}"], nil).is(200)
	last.owner.do(http.MethodDelete, "/v1/device-profiles/private-last", nil).is(200)
	unit.post("/v1/device/heartbeat", object{"ipAddress": "private-last"}).is(200)
	board := &rotor{unit: unit}
	board.learn()
	board.stage().is(200)
	assert.True(t, board.ack().is(200).get("resetForTransfer").Bool())
	unit.post("/v1/device/setup-code", object{"rotate": true}).is(401)
	unit = board.next()

	claimed := next.owner.claimUnit(unit.post("/v1/device/setup-code", nil).is(201).text("claimCode")).is(200)
	fresh := next.owner.post("/v1/devices", object{"label": "Agent Controller"}).is(201)
	for _, part := range []string{"label", "profile", "config", "status", "firmwarePolicy", "gatewaySelection", "voiceAutoSend", "connectivity"} {
		assert.Equal(t, fresh.get("device."+part).Raw, claimed.get("device."+part).Raw, part)
	}
	assert.Equal(t, "e213-esp32-s3r8", claimed.text("device.hardwareModel"))
	for _, theirs := range []string{"controls", "requests/the-same-request", "media/jobs/" + job, "media/uploads/" + upload.text("session.id"), "companion-handoffs/" + handoff.text("handoff.id")} {
		unit.get("/v1/device/" + theirs).is(404)
	}
	heard := len(console.named("device.changed"))
	setUp(next, "private-next")
	assert.NotEqual(t, hold, unit.submit(shell("sudo private-next"), receipt))

	assert.Equal(t, handedOn.body, last.owner.post(path+"/transfer-reset", nil).is(200).body, "a repeat tells nothing new, and takes nothing back")
	last.owner.post("/v1/media/uploads/"+upload.text("session.id")+"/finalize", nil).is(200)
	last.owner.get(path).fails(404, "not_found")
	for hidden, h := range map[string]household{"private-next": last, "private-last": {owner: next.owner, device: unit, connector: next.connector, ids: next.ids}} {
		h.eachRoute(t, func(route httpapi.Route, call func(caller) reply) {
			if who, applies := map[httpapi.Caller]caller{httpapi.Owner: h.owner, httpapi.Device: h.device}[route.Caller]; applies && strings.HasPrefix(route.Pattern, "GET") {
				assert.NotContains(t, call(who).body, hidden, route.Pattern)
			}
		})
	}
	for _, event := range console.named("device.changed")[heard:] {
		assert.NotContains(t, event.Raw, unit.id)
	}
	assert.Equal(t, next.owner.id, unit.beat().text("device.userId"))
}

func TestACodeThatCameWithASecondHandUnitHasLapsed(t *testing.T) {
	w := newWorld(t)
	unit := w.owner.addDevice("agent-controller", "", "")
	w.owner.post("/v1/devices/"+unit.id+"/transfer-reset", nil).is(200)
	impostor := (&rotor{unit: unit}).renewSecret()
	printed := impostor.post("/v1/device/setup-code", nil).is(201).text("claimCode")

	w.clock.Advance(15 * time.Minute)
	assert.Empty(t, impostor.beat().text("device.claimCodeExpiresAt"), "this is what makes firmware ask for the next code")
	assert.NotEqual(t, printed, impostor.post("/v1/device/setup-code", nil).is(201).text("claimCode"))
	w.nobody.signUp("buyer").claimUnit(printed).fails(404, "claim_code_invalid")
}
