package threads_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
)

var miniModel = object{"instanceId": "simulated", "model": "scripted-mini"}

func configure(l *rig.Laptop, by rig.Caller, threadID string, body object) rig.Reply {
	return by.With("Prefer", "respond-async").Post(l.ThreadPath(threadID)+"/settings", body)
}

// keeping sends an owner's prompt that keeps its thread's mode.
func keeping(l *rig.Laptop, threadID, text string) string {
	body := rig.IntentRequest(rig.Prompt(text), object{"environmentId": l.ID, "threadId": threadID, "runtimeMode": "keep"})
	return l.Owner.With("Prefer", "respond-async").Post("/v1/intents", body).Is(202).Text("command.id")
}

func settingsOf(turn sim.Turn) []string {
	return []string{turn.Mode, turn.Interaction, turn.Model.Model}
}

func TestLaterPromptsRunWithNewSettings(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		l.Owner.AwaitStatus(keeping(l, sim.MainThread, "before"), "completed")
		l.Uplink.SetJudge(func(bool, string) rig.Fate { return rig.Repeat })
		body := object{
			"clientRequestId": "settings-once", "runtimeMode": " Full-Access", "interactionMode": "PLAN",
			"modelSelection": object{"instanceId": "Simulated", "model": " Scripted-Mini "},
		}
		changed := configure(l, l.Owner, sim.MainThread, body).Is(202)
		after := l.Owner.AwaitStatus(keeping(l, sim.MainThread, "after"), "completed")
		assert.Equal(t, "plan", after.Text("command.normalized.interactionMode"))
		assert.Equal(t, []string{"full-access", "plan", "scripted-mini"}, settingsOf(l.Turns(sim.MainThread)[1]))
		again := configure(l, l.Owner, sim.MainThread, body).Is(202)
		assert.Equal(t, []string{changed.Text("command.id"), "completed"}, again.Texts("command.[id,status]"))

		configure(l, l.Owner.Scoped("send"), sim.MainThread, object{"interactionMode": "default"}).Is(202)
		l.PassTimeUntil("the thread shows them", func() bool {
			return l.Owner.Get(l.ThreadPath(sim.MainThread)).
				Get("thread.[runtimeMode,interactionMode,modelSelection.model]").
				Raw == `["full-access","default","scripted-mini"]`
		})
	})
}

func TestSettingsOutwaitATurnThatTheyWouldKill(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		l.T3.AddThread(sim.FixedModeThread, "Fixed", "approval-required")
		slow := keeping(l, sim.FixedModeThread, "SLOW")
		l.Owner.AwaitStatus(slow, "dispatched")
		keeping(l, sim.FixedModeThread, "earlier")
		configure(l, l.Owner, sim.FixedModeThread, object{"runtimeMode": "full-access", "modelSelection": miniModel}).Is(202)
		configure(l, l.Owner, sim.FixedModeThread, object{"runtimeMode": "auto"}).Is(202)
		later := keeping(l, sim.FixedModeThread, "later")
		start := l.Clock.Now()
		l.PassTimeUntil("a usual deadline has passed", func() bool { return l.Clock.Since(start) > 65*time.Second })
		l.T3.Hurry(sim.FixedModeThread)
		l.PassTimeUntilStatus(later, "completed")

		turns := l.Turns(sim.FixedModeThread)
		assert.Equal(t, "completed", turns[0].Status)
		assert.Equal(t, []string{"approval-required", "default", "scripted"}, settingsOf(turns[1]))
		assert.Equal(t, []string{"auto", "default", "scripted-mini"}, settingsOf(turns[2]))
	})
}

func TestOnlyProtocol2MovesAStartedThreadToAnotherProvider(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).EnrolLaptop(version)
		l.StopT3()
		l.T3Setup.TwoProviders = true
		l.StartT3()
		l.StartConnector()
		l.AwaitLive()
		move := func(threadID string) string {
			body := object{"interactionMode": "plan", "modelSelection": object{"instanceId": sim.SecondProvider, "model": "other"}}
			return configure(l, l.Owner, threadID, body).Is(202).Text("command.id")
		}
		l.Owner.AwaitStatus(move(sim.FullAccessThread), "completed")
		l.Owner.AwaitStatus(keeping(l, sim.MainThread, "begin"), "completed")
		want := []string{"approval-required", "plan", "other"}
		if id := move(sim.MainThread); version == 1 {
			assert.Equal(t, "model_locked", l.Owner.AwaitStatus(id, "failed").Text("command.result.code"))
			want = []string{"approval-required", "default", "scripted"}
		}
		l.Owner.AwaitStatus(keeping(l, sim.MainThread, "go on"), "completed")
		assert.Equal(t, want, settingsOf(l.Turns(sim.MainThread)[1]))
	})
}

func TestSettingsAreChecked(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		for _, body := range []object{{}, {"runtimeMode": "keep"}, {"interactionMode": "ask"}, {"modelSelection": object{"model": "scripted"}}} {
			configure(l, l.Owner, sim.MainThread, body).Fails(400, "invalid_request")
		}
		for _, model := range []object{{"instanceId": "simulated", "model": "retired"}, {"instanceId": "switched-off", "model": "unused"}} {
			configure(l, l.Owner, sim.MainThread, object{"modelSelection": model}).Fails(422, "invalid_model_selection")
		}
		sender := l.Owner.Scoped("send")
		configure(l, sender, sim.MainThread, object{"runtimeMode": "auto-accept-edits"}).Fails(403, "insufficient_scope")
		missing := configure(l, sender, "other", object{"runtimeMode": "approval-required"}).Is(202)
		assert.Equal(t, "thread_not_found", l.Owner.AwaitStatus(missing.Text("command.id"), "failed").Text("command.result.code"))
	})
}

func TestHeldSettingsSayWhatTheyChange(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		hour := time.Now().Add(12 * time.Hour).Hour()
		l := rig.NewWorld(t, fmt.Sprintf(`POLICY_ALLOWED_HOURS={"start":%d,"end":%d,"capabilities":["agent_prompt"],"outside":"approval"}`, hour, hour+1)).
			AddLaptop(2)
		l.Owner.AwaitStatus(configure(l, l.Owner, sim.MainThread, object{"interactionMode": "plan"}).Is(202).Text("command.id"), "completed")
		held := configure(l, l.Owner, sim.MainThread, object{"runtimeMode": "full-access", "modelSelection": miniModel}).Is(202).Text("command.id")
		assert.Equal(t, "full-access, scripted-mini", l.Owner.AwaitInbox(1)[0].Get("detail").String())
		l.Owner.Post("/v1/commands/"+held+"/approve", nil).Is(202)
		l.Owner.AwaitStatus(held, "completed")
	})
}
