package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/shared/protocol"
)

func (c caller) put(path string, body any) reply { return c.do(http.MethodPut, path, body) }

func (c caller) saveAction(label, kind string, payload object) string {
	return c.post("/v1/actions", object{"label": label, "type": kind, "payload": payload}).is(201).text("action.id")
}

func (c caller) savePrompt(text string) string {
	return c.saveAction(text, "prompt", object{"text": text})
}
func (c caller) saveShell(line string) string {
	return c.saveAction(line, "shell", object{"command": line})
}

func (c caller) remove(path string) reply { return c.do(http.MethodDelete, path, nil) }

func (c caller) run(actionID string, body object) reply {
	return c.post("/v1/device/actions/"+actionID+"/run", body)
}

func step(actionID string) object { return object{"actionId": actionID} }

func (c caller) saveMacro(steps ...object) string {
	return c.post("/v1/actions", object{"label": "Ship", "type": "macro", "steps": steps}).is(201).text("action.id")
}

func (c caller) layOut(d caller, items ...object) reply {
	return c.put("/v1/devices/"+d.id+"/controls", object{"controls": append([]object{}, items...)})
}

// addControls is apart, since few of the household's tests need it.
func (h household) addControls() {
	h.ids["{actionId}"] = h.owner.saveMacro(step(h.owner.saveShell("sudo true")))
	h.owner.layOut(h.device, step(h.ids["{actionId}"])).is(200)
	h.ids["{runId}"] = h.device.post("/v1/device/actions/"+h.ids["{actionId}"]+"/run", nil).is(200).text("macro.runId")
	h.ids["{macroId}"] = h.owner.post("/v1/macros", object{"label": "Reboot", "intent": shell("sudo reboot")}).is(201).text("macro.id")
	h.ids["{profileId}"] = h.owner.post("/v1/device-profiles", object{"id": "profile-of-" + h.device.id, "capabilities": []string{}}).is(201).text("profile.id")
}

func TestALayoutFromItsFirstSaveToATransfer(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).addLaptop(2)
	owner, desk, path := l.owner, l.desk, "/v1/devices/"+l.desk.id+"/controls"
	console, screen := owner.subscribe("/v1"), desk.subscribe("/v1/device")
	desk.get("/v1/device/controls").fails(404, "no_layout")
	desk.run("system_status", nil).fails(403, "action_not_assigned")
	assert.Equal(t, []string{"status", "stop"}, owner.get(path).is(200).texts("controls.#.kind"))

	review, push := owner.savePrompt("Review the whole change"), owner.saveShell("git push")
	photo := owner.saveAction("Photo", " Media ", object{"mediaKind": "IMAGE"})
	owner.layOut(desk, step(photo)).fails(409, "hardware_missing")
	owner.layOut(desk, step(push), step(push)).fails(400, "invalid_request")
	owner.scoped("send", "approve").layOut(desk, step(push)).fails(403, "insufficient_scope")
	saved := owner.layOut(desk, object{"control": " Status"}, step(review), step(push), object{"kind": "stop"}, object{"kind": "reset"}).is(200)
	console.await("controls.changed", `"layout"`)
	screen.await("device.refresh", `"resources":["controls","display"]`)
	shown := desk.get("/v1/device/controls").is(200)
	assert.Equal(t, []string{"Status", "Review the whole c", "git push", "Stop run", "Reset"}, shown.texts("controls.#.label"))
	assert.Equal(t, []string{"Needs approval to run."}, shown.texts("controls.#.reason"))
	assert.Equal(t, "completed", desk.run("system_status", nil).is(200).text("command.status"))
	desk.run(photo, nil).fails(403, "action_not_assigned")

	// What was read can be saved back, and its rows still follow their actions' labels.
	again := owner.put(path, `{"controls":`+saved.get("controls").Raw+`}`).is(200)
	assert.JSONEq(t, saved.get("layout.items").Raw, again.get("layout.items").Raw)
	for reason, ack := range map[string]object{
		"stale_revision": {"revision": 2}, "future_revision": {"revision": 4}, "count_mismatch": {"revision": 3, "appliedCount": 4},
	} {
		desk.post("/v1/device/controls/ack", ack).fails(409, reason)
		assert.Equal(t, reason, owner.get(path).text("layout.lastAckError"))
	}
	for range 2 {
		desk.post("/v1/device/controls/ack", object{"revision": 3, "appliedCount": 5}).is(200)
	}
	console.await("controls.changed", "acknowledged")
	assert.Equal(t, []string{"3", "applied", ""}, owner.get(path).texts("[layout.appliedRevision,layout.lastAckStatus,layout.lastAckError]"))
	assert.Len(t, owner.get("/v1/audit").texts(`events.#(action=="device.controls_acknowledged")#`), 4)

	// An action that is deleted leaves more layouts than one request rewrites.
	last := desk
	for range 55 {
		last = owner.addDevice("agent-controller", l.id, "")
		owner.layOut(last, step(push), step(review)).is(200)
	}
	assert.Equal(t, "No thread is selected.", last.get("/v1/device/controls").text("controls.0.reason"))
	assert.Len(t, owner.remove("/v1/actions/"+push).is(200).texts("unassignedDeviceIds"), 56)
	for _, id := range owner.get("/v1/devices").texts("devices.#.id") {
		until(t, "the action has left", func() bool { return !strings.Contains(owner.get("/v1/devices/"+id+"/controls").body, push) })
	}
	assert.EqualValues(t, 4, desk.get("/v1/device/controls").get("revision").Int())

	owner.post("/v1/devices/"+last.id+"/revoke", nil).is(200)
	owner.remove("/v1/devices/" + last.id).is(200)
	l.reclaim(desk)
	assert.Equal(t, []string{"1", "false"}, owner.get(path).is(200).texts("[layout.revision,layout.explicit]"))
	assert.Len(t, owner.get("/v1/actions").texts("actions.0.deviceIds"), 54)
}

// reclaim hands a device on, and has the same owner claim it again.
func (l *laptop) reclaim(d caller) {
	rotation := l.owner.post("/v1/devices/"+d.id+"/transfer-reset", nil).is(200).get("rotation")
	secret := strings.Repeat("new-secret", 4)
	next := object{"rotationId": rotation.Get("id").String(), "credentialVersion": rotation.Get("pendingCredentialVersion").Int(), "secret": secret}
	d.post("/v1/device/credentials/stage", next).is(200, 202)
	d = d.with("x-device-secret", secret)
	d.post("/v1/device/credentials/ack", next).is(200)
	l.owner.post("/v1/devices/claim", object{"claimCode": d.post("/v1/device/setup-code", nil).is(201).text("claimCode")}).is(200)
}

func TestADevicesRowsFollowEveryChangeToTheirActions(t *testing.T) {
	w := newWorld(t)
	l, other := w.addLaptop(2), w.addLaptop(2)
	owner, short, long := l.owner, l.owner.saveShell("ls"), object{"text": strings.Repeat("x", 8000)}
	afar := owner.post("/v1/actions", request(prompt("hello"), object{"label": "Afar", "targetMode": "fixed", "environmentId": other.id, "threadId": sim.MainThread})).is(201).text("action.id")
	macro := owner.saveMacro(step(short))
	owner.layOut(l.desk, step(short), step(afar), step(macro), step(owner.saveAction("Long", "prompt", long))).is(200)
	shows := func(want ...string) {
		t.Helper()
		var rows []string
		for _, row := range l.desk.get("/v1/device/controls").is(200).get("controls").Array() {
			rows = append(rows, strings.TrimSpace(row.Get("label").Str+" "+row.Get("reason").Str))
		}
		assert.Equal(t, want, rows)
	}
	shows("ls", "Afar", "Ship", "Long")

	owner.put("/v1/actions/"+short, object{"label": "Push", "payload": object{"command": "git push"}}).is(200)
	shows("Push Needs approval to run.", "Afar", "Ship Needs approval to run.", "Long")
	owner.put("/v1/actions/"+short, object{"label": "Grown", "type": "prompt", "payload": long}).is(200)
	shows("Grown", "Afar", "Ship", "Long")
	owner.put("/v1/actions/"+macro, object{"steps": []object{step(afar)}}).is(200)
	owner.post(other.path()+"/archive", nil).is(200)
	lost := `"Afar" lost its environment. Save it with another.`
	shows("Grown", "Afar "+lost, "Ship "+lost, "Long")

	owner.remove("/v1/actions/" + macro).is(200)
	shows("Grown", "Afar "+lost, "Long")
	exported, _ := owner.export()
	assert.NotContains(t, fmt.Sprint(exported), "Ship", "no copy outlives its action")
}

func TestTheLongestLayoutFitsADeviceWhole(t *testing.T) {
	embeddedOnly(t)
	w := newWorld(t)
	desk := w.owner.addDevice("agent-controller", "", "")
	capture := w.owner.saveAction(strings.Repeat("长", 80), "media", object{"mediaKind": "audio"})
	var items []object
	for i := range 32 {
		items = append(items, object{"id": fmt.Sprintf("%048d", i), "actionId": capture})
	}
	w.owner.layOut(desk, items...).fails(400, "invalid_request")
	desk.post("/v1/device/heartbeat", object{"features": []string{"microphone"}, "limits": object{"menuItems": 99, "labelCharacters": 99}}).is(200)
	w.owner.layOut(desk, items...).is(200)
	shown := desk.get("/v1/device/controls").is(200)
	assert.False(t, shown.get("truncated").Bool())
	assert.Len(t, shown.texts(`controls.#(kind=="capture_audio")#`), 32)
	assert.Contains(t, shown.text("controls.31.label"), "长长长")
}

func TestACustomProfileOutlivesEveryDeviceThatHasIt(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).addLaptop(2)
	owner, assign := l.owner, "/v1/devices/"+l.desk.id+"/profile"
	create := func(id string, capabilities ...string) reply {
		return owner.post("/v1/device-profiles", object{"id": id, "capabilities": append([]string{}, capabilities...)})
	}
	assert.Equal(t, []string{"status", "agent_prompt"}, create(" Front desk ", "status", " Agent_Prompt", "status").is(201).texts("profile.capabilities"))
	create("front DESK").fails(409, "profile_exists")
	create("Read-Only").fails(409, "profile_exists")
	create("a/b").fails(400, "invalid_request")
	assert.Contains(t, create("other", "fly").fails(400, "invalid_request").text("error.message"), "terminal_input")
	owner.put("/v1/device-profiles/read-only", object{"label": "x"}).fails(403, "profile_built_in")
	for viewer, count := range map[*caller]int{&owner: 4, &l.nobody: 3, new(l.nobody.bearer("wrong")): 3, new(owner.scoped("send")): 3} {
		assert.Len(t, viewer.get("/v1/device-profiles").is(200).texts("profiles"), count)
	}

	ask, list := owner.savePrompt("ask"), owner.saveShell("ls")
	owner.layOut(l.desk, step(ask), step(list)).is(200)
	owner.put(assign, nil).fails(400, "invalid_request")
	assert.Equal(t, "Front desk", owner.put(assign, object{"profile": "FRONT DESK"}).is(200).text("device.profile"))
	assert.Equal(t, []string{"true", "false"}, l.desk.get("/v1/device/controls").texts("controls.#.enabled"))
	l.desk.run(list, nil).fails(403, "policy_blocked")
	owner.layOut(l.desk, step(owner.saveMacro(step(ask), step(list)))).fails(409, "capability_required")
	owner.put("/v1/device-profiles/Front%20desk", object{"capabilities": []string{"shell_input"}}).is(200)
	l.desk.run(list, nil).is(202)
	assert.Equal(t, []string{l.desk.id}, owner.remove("/v1/device-profiles/front%20desk").fails(409, "profile_in_use").texts("error.details.deviceIds"))

	for round := range 12 {
		id := fmt.Sprint("race-", round)
		create(id).is(201)
		replies := together(2, func(i int) reply {
			switch {
			case i == 0:
				return owner.remove("/v1/device-profiles/" + id)
			case round%2 == 0:
				return owner.put(assign, object{"profile": id})
			default:
				return owner.post("/v1/devices", object{"label": "New", "profile": id})
			}
		})
		assert.Contains(t, [][2]int{{200, 400}, {409, 200}, {409, 201}}, [2]int{replies[0].status, replies[1].status})
	}
	owner.put(assign, object{"profile": "Front desk"}).is(200)
	owner.post("/v1/devices/"+l.desk.id+"/revoke", nil).is(200)
	owner.remove("/v1/device-profiles/Front%20desk").is(200)
}

func TestSavedThingsAreCheckedAndLoseARemovedEnvironment(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).addLaptop(2)
	owner, here := l.owner, object{"environmentId": l.id, "threadId": sim.MainThread}
	fixed := owner.post("/v1/actions", request(prompt("from afar"), here, object{"label": " Far\r\n away ", "targetMode": "Fixed"})).is(201)
	id := fixed.text("action.id")
	assert.Equal(t, []string{"Far away", "prompt", "from afar"}, fixed.texts("[action.label,action.type,action.payload.text]"))
	macro, voice := owner.saveMacro(step(id)), owner.saveAction("Voice", "media", object{"mediaKind": "audio"})
	for code, steps := range map[string][]object{"unsupported_step": {step(macro)}, "invalid_request": {}, "not_found": {step("action_none")}} {
		assert.Equal(t, code, owner.post("/v1/actions", object{"label": "x", "type": "macro", "steps": steps}).text("error.code"))
	}
	owner.put("/v1/actions/"+voice, object{"type": "macro", "steps": []object{step(voice)}}).fails(409, "unsupported_step")
	owner.put("/v1/actions/"+id, object{"type": "media", "payload": object{"mediaKind": "image"}}).fails(409, "action_in_macro")
	owner.put("/v1/actions/"+id, object{"payload": object{"text": strings.Repeat("x", 8193)}}).fails(400, "invalid_request")
	assert.Equal(t, []string{macro}, owner.remove("/v1/actions/"+id).fails(409, "action_in_macro").texts("error.details.referencingMacroIds"))

	// A token that can only send runs what it could have sent, and no more.
	sender := owner.scoped("read", "send")
	owner.awaitStatus(sender.post("/v1/actions/"+id+"/run", nil).is(202).text("command.id"), "completed")
	held := sender.post("/v1/actions/"+owner.saveMacro(step(owner.saveShell("sudo true")))+"/run", here).is(200)
	assert.Equal(t, "approval_required", held.text("macro.executions.0.command.status"))
	answer := owner.post("/v1/macros", request(decision("any", "accept"), here, object{"label": "Yes"})).is(201).text("macro.id")
	sender.post("/v1/macros/"+answer+"/run", nil).fails(403, "insufficient_scope")

	owner.post("/v1/macros", object{"label": "Broken", "intent": object{"type": "dance"}}).fails(400, "invalid_request")
	older := owner.post("/v1/macros", object{"label": "Hello", "intent": prompt("hello")}).is(201).text("macro.id")
	assert.Equal(t, []string{"Yes", "Hello"}, l.desk.get("/v1/device/macros").is(200).texts("macros.#.label"))
	once := object{"clientRequestId": "older-macro"}
	owner.awaitStatus(l.desk.post("/v1/device/macros/"+older+"/run", once).is(202).text("command.id"), "completed")
	owner.remove("/v1/macros/" + older).is(200)
	assert.True(t, l.desk.post("/v1/device/macros/"+older+"/run", once).is(200).get("duplicate").Bool())
	assert.Equal(t, []string{"from afar", "hello"}, l.prompts())
	assert.EqualValues(t, 1, l.desk.get("/v1/device/display").get("display.counts.macros").Int())

	owner.put("/v1/devices/"+l.desk.id+"/config", object{"environmentId": nil}).is(200)
	assert.Equal(t, []string{"Far away"}, owner.get(l.path()+"/dependencies").texts("dependencies.actions.#.label"))
	owner.remove(l.path()).fails(409, "environment_label_confirmation_required")
	assert.Equal(t, []string{id, answer}, owner.post(l.path()+"/archive", nil).is(200).texts("[removed.actions.0,removed.macros.0]"))
	assert.Equal(t, []string{"environment_removed", ""}, owner.get("/v1/actions/"+id).texts("[action.disabledReason,action.environmentId]"))
	owner.post("/v1/actions/"+macro+"/run", here).fails(409, "action_disabled")
	owner.post("/v1/macros/"+answer+"/run", here).fails(409, "action_disabled")
	owner.put("/v1/actions/"+id, nil).fails(400, "invalid_request")
	assert.False(t, owner.put("/v1/actions/"+id, object{"targetMode": "device-current"}).is(200).get("action.disabled").Bool())
}

func TestAnAgentSuggestsOnlyTheDevicesOwnActions(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).addLaptop(2)
	owner, desk := l.owner, l.desk
	desk.post("/v1/device/heartbeat", object{"features": []string{"camera"}}).is(200)
	test, elsewhere := owner.saveAction(`Test --> "all"`, "shell", object{"command": "make test"}), owner.savePrompt("not on this device")
	photo, off := owner.saveAction("Photo", "media", object{"mediaKind": "image", "prompt": "look"}), owner.savePrompt("off")
	owner.put("/v1/actions/"+off, object{"disabled": true}).is(200)
	marker := fmt.Sprintf(`<!--AC_FOLLOWUPS:[%q,"system_stop",%q,%q]-->`, elsewhere, off, photo)
	echo := owner.saveAction("Echo", "prompt", object{"text": "ECHO done " + marker})
	owner.layOut(desk, object{"kind": "stop"}, step(off), step(test), step(photo), step(echo)).is(200)
	output := func(ran reply) (got reply) {
		owner.awaitStatus(ran.is(202).text("command.id"), "completed")
		until(t, "the reply is there", func() bool {
			got = desk.get("/v1/device/thread-output?after=" + ran.text("responseAfter")).is(200)
			return got.text("response.state") == "complete" && got.get("suggestions.0").Exists()
		})
		return got
	}

	shown := output(desk.run(echo, nil))
	assert.Equal(t, []string{photo}, shown.texts("suggestions.#.actionId"))
	assert.Equal(t, []string{"ECHO done"}, shown.texts("response.lines"))
	sent := l.prompts()[0]
	_, offered, _ := protocol.CutFollowUpRequest(sent)
	assert.Equal(t, []protocol.FollowUp{{ID: test, Label: `Test --> "all"`}, {ID: photo, Label: "Photo"}}, offered)

	desk.run(photo, nil).fails(400, "invalid_request")
	desk.run(photo, object{"mediaUploadId": owner.addPicture("photo.jpg")}).fails(403, "media_not_own")
	desk.run(photo, object{"mediaUploadId": desk.uploadAtOnce("audio", recording(t, 100)).is(201).text("media.id")}).fails(409, "wrong_media_kind")
	l.clock.Advance(time.Second)
	assert.Equal(t, []string{test}, output(desk.run(photo, object{"mediaUploadId": desk.addPicture("photo.jpg")})).texts("suggestions.#.actionId"))

	history := owner.get(l.threadPath(sim.MainThread) + "/messages").is(200)
	assert.Equal(t, []string{"ECHO done " + marker, "ECHO done", "look"}, history.texts("messages.#.text")[:3])
	assert.NotContains(t, history.body+owner.get("/v1/commands").body, "AC_DEVICE_FOLLOWUP_REQUEST")
	// So nobody else may write one: it would hide text from the owner.
	desk.intend(prompt(sent)).fails(400, "invalid_request")
}
