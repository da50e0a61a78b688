package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func (c caller) onboard(patch any) reply { return c.do(http.MethodPut, "/v1/onboarding", patch) }

// unmet lists the checks that are false.
func (r reply) unmet() (names []string) {
	for name, passed := range r.is(200).get("readiness.checks").Map() {
		if !passed.Bool() {
			names = append(names, name)
		}
	}
	assert.Equal(r.t, len(names) == 0, r.get("readiness.ready").Bool())
	slices.Sort(names)
	return names
}

func TestOnboardingMergesAndForgivesUnknownValues(t *testing.T) {
	w := newWorld(t)
	assert.Len(t, w.owner.get("/v1/onboarding").unmet(), 8)
	started := w.owner.onboard(object{
		"status": " In_Progress ", "currentStep": "host", "networkMode": "LAN", "provider": object{"harness": "codex", "model": "m"},
		"workspace": object{"path": " /src "}, "device": object{"mode": "register", "credentialConfirmed": true}, "startedAt": "2001-01-01T00:00:00.000Z",
	})
	assert.NotContains(t, started.unmet(), "hostPlan")
	assert.WithinDuration(t, w.clock.Now(), started.get("onboarding.startedAt").Time(), 0)
	assert.Contains(t, w.owner.onboard(object{"networkMode": "custom"}).unmet(), "hostPlan")

	w.clock.Advance(time.Minute)
	w.owner.onboard(`{"status":"done","currentStep":"moon","networkMode":"pigeon","provider":{"model":null},"device":{"credentialConfirmed":false}}`).is(200)
	assert.JSONEq(t, `["in_progress","host",null,"codex",null,"/src","register",false]`, w.owner.get("/v1/session").
		get("user.onboarding.[status,currentStep,networkMode,provider.harness,provider.model,workspace.path,device.mode,device.credentialConfirmed]").Raw)

	assert.WithinDuration(t, w.clock.Now(), w.owner.onboard(object{"status": "paused"}).get("onboarding.pausedAt").Time(), 0)
	resumed := w.owner.onboard(object{"status": "in_progress"}).is(200)
	assert.Equal(t, []string{started.text("onboarding.startedAt"), ""}, resumed.texts("onboarding.[startedAt,pausedAt]"))

	other := w.addHousehold("second")
	w.owner.onboard(object{"environmentId": other.ids["{environmentId}"]}).fails(404, "not_found")
	w.owner.onboard(object{"device": object{"deviceId": other.device.id}}).fails(404, "not_found")
	w.owner.onboard(object{"workspace": object{"title": strings.Repeat("x", 201)}}).fails(400, "invalid_request")
	w.owner.onboard("[]").fails(400, "invalid_json")
	assert.Equal(t, "false", w.owner.onboard(object{"status": "completed"}).fails(409, "onboarding_incomplete").text("error.details.readiness.ready"))
	assert.Equal(t, resumed.body, w.owner.get("/v1/onboarding").body, "a refusal changes nothing")
}

func TestOnboardingCompletesOnEvidenceAndOutlivesItsLaptop(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	launch := func(text, outcome string) string {
		launched := l.launch(l.owner, object{"text": text}).is(202)
		l.owner.awaitStatus(launched.text("command.id"), outcome)
		return launched.text("threadId")
	}
	noFirstRun, threadID := []string{"firstRunCompleted", "firstRunDispatched"}, launch("hello", "completed")
	assert.Equal(t, noFirstRun, l.owner.onboard(object{
		"networkMode": "local", "environmentId": l.id, "firstThreadId": launch("FAIL", "failed"), "device": object{"mode": "browser_only"},
		"provider": object{"harness": "simulated", "instanceId": "simulated", "model": "scripted"}, "workspace": object{"path": "/src", "projectId": simProject},
	}).unmet())
	assert.Equal(t, noFirstRun, l.owner.onboard(object{"firstThreadId": threadID, "provider": object{"model": "scripted-mini"}}).unmet())
	assert.Empty(t, l.owner.onboard(object{"provider": object{"model": "scripted"}}).unmet())

	desk, noDevice := l.owner.addDevice("agent-controller", l.id, threadID), []string{"deviceReady"}
	l.desk.get("/v1/device/config").is(200)
	assert.Equal(t, noDevice, l.owner.onboard(object{"device": object{"mode": "existing", "deviceId": l.desk.id}}).unmet(), "it is on another thread")
	assert.Equal(t, noDevice, l.owner.onboard(object{"device": object{"deviceId": desk.id}}).unmet(), "it has not been seen")
	desk.get("/v1/device/config").is(200)
	assert.Equal(t, noDevice, l.owner.onboard(object{"device": object{"mode": "register"}}).unmet())
	done := l.owner.onboard(object{"status": "completed", "device": object{"credentialConfirmed": true}}).is(200)
	assert.Equal(t, []string{"ready", l.id, desk.id}, done.texts("[onboarding.currentStep,readiness.environment.id,readiness.device.id]"))

	for _, device := range []caller{desk, l.desk} {
		l.owner.do(http.MethodPut, "/v1/devices/"+device.id+"/config", object{"environmentId": nil}).is(200)
	}
	assert.EqualValues(t, 1, l.owner.get(l.path()+"/dependencies").is(200).get("counts.onboarding").Int())
	assert.True(t, l.owner.do(http.MethodDelete, l.path(), nil).is(200).get("removed.onboarding").Bool(), "onboarding alone asks for no label")
	saved := l.owner.onboard(object{"status": "completed"})
	assert.Contains(t, saved.unmet(), "environmentPaired")
	assert.Equal(t, []string{done.text("onboarding.completedAt"), ""}, saved.texts("onboarding.[completedAt,environmentId]"))
	assert.Empty(t, l.owner.onboard(object{"status": "in_progress"}).is(200).text("onboarding.completedAt"))
}
