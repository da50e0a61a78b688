package onboarding_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"agentcontroller/e2e/rig"
)

func onboard(c rig.Caller, patch any) rig.Reply { return c.Do(http.MethodPut, "/v1/onboarding", patch) }

// unmet lists the checks that are false.
func unmet(r rig.Reply) (names []string) {
	for name, passed := range r.Is(200).Get("readiness.checks").Map() {
		if !passed.Bool() {
			names = append(names, name)
		}
	}
	assert.Equal(r.T, len(names) == 0, r.Get("readiness.ready").Bool())
	slices.Sort(names)
	return names
}

func TestOnboardingMergesAndForgivesUnknownValues(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		assert.Len(t, unmet(w.Owner.Get("/v1/onboarding")), 8)
		started := onboard(w.Owner, object{
			"status": " In_Progress ", "currentStep": "host", "networkMode": "LAN", "provider": object{"harness": "codex", "model": "m"},
			"workspace": object{"path": " /src "}, "device": object{"mode": "register", "credentialConfirmed": true}, "startedAt": "2001-01-01T00:00:00.000Z",
		})
		assert.NotContains(t, unmet(started), "hostPlan")
		assert.WithinDuration(t, w.Clock.Now(), started.Get("onboarding.startedAt").Time(), 0)
		assert.Contains(t, unmet(onboard(w.Owner, object{"networkMode": "custom"})), "hostPlan")

		w.Clock.Advance(time.Minute)
		onboard(
			w.Owner,
			`{"status":"done","currentStep":"moon","networkMode":"pigeon","provider":{"model":null},"device":{"credentialConfirmed":false}}`,
		).Is(200)
		assert.JSONEq(t, `["in_progress","host",null,"codex",null,"/src","register",false]`, w.Owner.Get("/v1/session").
			Get("user.onboarding.[status,currentStep,networkMode,provider.harness,provider.model,workspace.path,device.mode,device.credentialConfirmed]").Raw)

		assert.WithinDuration(t, w.Clock.Now(), onboard(w.Owner, object{"status": "paused"}).Get("onboarding.pausedAt").Time(), 0)
		resumed := onboard(w.Owner, object{"status": "in_progress"}).Is(200)
		assert.Equal(t, []string{started.Text("onboarding.startedAt"), ""}, resumed.Texts("onboarding.[startedAt,pausedAt]"))

		other := w.AddHousehold("second")
		onboard(w.Owner, object{"environmentId": other.IDs["{environmentId}"]}).Fails(404, "not_found")
		onboard(w.Owner, object{"device": object{"deviceId": other.Device.ID}}).Fails(404, "not_found")
		onboard(w.Owner, object{"workspace": object{"title": strings.Repeat("x", 201)}}).Fails(400, "invalid_request")
		onboard(w.Owner, "[]").Fails(400, "invalid_json")
		assert.Equal(t, "false", onboard(w.Owner, object{"status": "completed"}).Fails(409, "onboarding_incomplete").Text("error.details.readiness.ready"))
		assert.Equal(t, resumed.Body, w.Owner.Get("/v1/onboarding").Body, "a refusal changes nothing")
	})
}

func TestOnboardingCompletesOnEvidenceAndOutlivesItsLaptop(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		launch := func(text, outcome string) string {
			launched := l.Launch(l.Owner, object{"text": text}).Is(202)
			l.Owner.AwaitStatus(launched.Text("command.id"), outcome)
			return launched.Text("threadId")
		}
		noFirstRun, threadID := []string{"firstRunCompleted", "firstRunDispatched"}, launch("hello", "completed")
		assert.Equal(t, noFirstRun, unmet(onboard(l.Owner, object{
			"networkMode":   "local",
			"environmentId": l.ID,
			"firstThreadId": launch("FAIL", "failed"),
			"device":        object{"mode": "browser_only"},
			"provider": object{
				"harness":    "simulated",
				"instanceId": "simulated",
				"model":      "scripted",
			},
			"workspace": object{"path": "/src", "projectId": rig.SimProject},
		})))
		assert.Equal(t, noFirstRun, unmet(onboard(l.Owner, object{"firstThreadId": threadID, "provider": object{"model": "scripted-mini"}})))
		assert.Empty(t, unmet(onboard(l.Owner, object{"provider": object{"model": "scripted"}})))

		desk, noDevice := l.Owner.AddDevice("agent-controller", l.ID, threadID), []string{"deviceReady"}
		l.Desk.Get("/v1/device/config").Is(200)
		assert.Equal(t, noDevice, unmet(onboard(l.Owner, object{"device": object{"mode": "existing", "deviceId": l.Desk.ID}})), "it is on another thread")
		assert.Equal(t, noDevice, unmet(onboard(l.Owner, object{"device": object{"deviceId": desk.ID}})), "it has not been seen")
		desk.Get("/v1/device/config").Is(200)
		assert.Equal(t, noDevice, unmet(onboard(l.Owner, object{"device": object{"mode": "register"}})))
		done := onboard(l.Owner, object{"status": "completed", "device": object{"credentialConfirmed": true}}).Is(200)
		assert.Equal(t, []string{"ready", l.ID, desk.ID}, done.Texts("[onboarding.currentStep,readiness.environment.id,readiness.device.id]"))

		for _, device := range []rig.Caller{desk, l.Desk} {
			l.Owner.Do(http.MethodPut, "/v1/devices/"+device.ID+"/config", object{"environmentId": nil}).Is(200)
		}
		assert.EqualValues(t, 1, l.Owner.Get(l.Path()+"/dependencies").Is(200).Get("counts.onboarding").Int())
		assert.True(t, l.Owner.Do(http.MethodDelete, l.Path(), nil).Is(200).Get("removed.onboarding").Bool(), "onboarding alone asks for no label")
		saved := onboard(l.Owner, object{"status": "completed"})
		assert.Contains(t, unmet(saved), "environmentPaired")
		assert.Equal(t, []string{done.Text("onboarding.completedAt"), ""}, saved.Texts("onboarding.[completedAt,environmentId]"))
		assert.Empty(t, onboard(l.Owner, object{"status": "in_progress"}).Is(200).Text("onboarding.completedAt"))
	})
}
