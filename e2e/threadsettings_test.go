package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"agentcontroller/connector/host/t3/sim"
)

var miniModel = object{"instanceId": "simulated", "model": "scripted-mini"}

func (l *laptop) configure(by caller, threadID string, body object) reply {
	return by.with("Prefer", "respond-async").post(l.threadPath(threadID)+"/settings", body)
}

// keeping sends an owner's prompt that keeps its thread's mode.
func (l *laptop) keeping(threadID, text string) string {
	body := request(prompt(text), object{"environmentId": l.id, "threadId": threadID, "runtimeMode": "keep"})
	return l.owner.with("Prefer", "respond-async").post("/v1/intents", body).is(202).text("command.id")
}

func settingsOf(turn sim.Turn) []string {
	return []string{turn.Mode, turn.Interaction, turn.Model.Model}
}

func TestLaterPromptsRunWithNewSettings(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		l.owner.awaitStatus(l.keeping(sim.MainThread, "before"), "completed")
		l.uplink.setJudge(func(bool, string) fate { return repeat })
		body := object{
			"clientRequestId": "settings-once", "runtimeMode": " Full-Access", "interactionMode": "PLAN",
			"modelSelection": object{"instanceId": "Simulated", "model": " Scripted-Mini "},
		}
		changed := l.configure(l.owner, sim.MainThread, body).is(202)
		after := l.owner.awaitStatus(l.keeping(sim.MainThread, "after"), "completed")
		assert.Equal(t, "plan", after.text("command.normalized.interactionMode"))
		assert.Equal(t, []string{"full-access", "plan", "scripted-mini"}, settingsOf(l.turns(sim.MainThread)[1]))
		again := l.configure(l.owner, sim.MainThread, body).is(202)
		assert.Equal(t, []string{changed.text("command.id"), "completed"}, again.texts("command.[id,status]"))

		l.configure(l.owner.scoped("send"), sim.MainThread, object{"interactionMode": "default"}).is(202)
		l.passTimeUntil("the thread shows them", func() bool {
			return l.owner.get(l.threadPath(sim.MainThread)).get("thread.[runtimeMode,interactionMode,modelSelection.model]").Raw == `["full-access","default","scripted-mini"]`
		})
	})
}

func TestSettingsOutwaitATurnThatTheyWouldKill(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		l.t3.AddThread(sim.FixedModeThread, "Fixed", "approval-required")
		slow := l.keeping(sim.FixedModeThread, "SLOW")
		l.owner.awaitStatus(slow, "dispatched")
		l.keeping(sim.FixedModeThread, "earlier")
		l.configure(l.owner, sim.FixedModeThread, object{"runtimeMode": "full-access", "modelSelection": miniModel}).is(202)
		l.configure(l.owner, sim.FixedModeThread, object{"runtimeMode": "auto"}).is(202)
		later := l.keeping(sim.FixedModeThread, "later")
		start := l.clock.Now()
		l.passTimeUntil("a usual deadline has passed", func() bool { return l.clock.Since(start) > 65*time.Second })
		l.t3.Hurry(sim.FixedModeThread)
		l.passTimeUntilStatus(later, "completed")

		turns := l.turns(sim.FixedModeThread)
		assert.Equal(t, "completed", turns[0].Status)
		assert.Equal(t, []string{"approval-required", "default", "scripted"}, settingsOf(turns[1]))
		assert.Equal(t, []string{"auto", "default", "scripted-mini"}, settingsOf(turns[2]))
	})
}

func TestOnlyProtocol2MovesAStartedThreadToAnotherProvider(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).enrolLaptop(version)
		l.stopT3()
		l.t3Setup.TwoProviders = true
		l.startT3()
		l.startConnector()
		l.awaitLive()
		move := func(threadID string) string {
			body := object{"interactionMode": "plan", "modelSelection": object{"instanceId": sim.SecondProvider, "model": "other"}}
			return l.configure(l.owner, threadID, body).is(202).text("command.id")
		}
		l.owner.awaitStatus(move(sim.FullAccessThread), "completed")
		l.owner.awaitStatus(l.keeping(sim.MainThread, "begin"), "completed")
		want := []string{"approval-required", "plan", "other"}
		if id := move(sim.MainThread); version == 1 {
			assert.Equal(t, "model_locked", l.owner.awaitStatus(id, "failed").text("command.result.code"))
			want = []string{"approval-required", "default", "scripted"}
		}
		l.owner.awaitStatus(l.keeping(sim.MainThread, "go on"), "completed")
		assert.Equal(t, want, settingsOf(l.turns(sim.MainThread)[1]))
	})
}

func TestSettingsAreChecked(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	for _, body := range []object{{}, {"runtimeMode": "keep"}, {"interactionMode": "ask"}, {"modelSelection": object{"model": "scripted"}}} {
		l.configure(l.owner, sim.MainThread, body).fails(400, "invalid_request")
	}
	for _, model := range []object{{"instanceId": "simulated", "model": "retired"}, {"instanceId": "switched-off", "model": "unused"}} {
		l.configure(l.owner, sim.MainThread, object{"modelSelection": model}).fails(422, "invalid_model_selection")
	}
	sender := l.owner.scoped("send")
	l.configure(sender, sim.MainThread, object{"runtimeMode": "auto-accept-edits"}).fails(403, "insufficient_scope")
	missing := l.configure(sender, "other", object{"runtimeMode": "approval-required"}).is(202)
	assert.Equal(t, "thread_not_found", l.owner.awaitStatus(missing.text("command.id"), "failed").text("command.result.code"))

	older := l.addHousehold("older")
	older.showBlockedThread()
	older.owner.post("/v1/t3/environments/"+older.ids["{environmentId}"]+"/threads/any/settings", object{"interactionMode": "plan"}).fails(409, "unsupported_method")
}

func TestHeldSettingsSayWhatTheyChange(t *testing.T) {
	hour := time.Now().Add(12 * time.Hour).Hour()
	l := newWorld(t, fmt.Sprintf(`POLICY_ALLOWED_HOURS={"start":%d,"end":%d,"capabilities":["agent_prompt"],"outside":"approval"}`, hour, hour+1)).addLaptop(2)
	l.owner.awaitStatus(l.configure(l.owner, sim.MainThread, object{"interactionMode": "plan"}).is(202).text("command.id"), "completed")
	held := l.configure(l.owner, sim.MainThread, object{"runtimeMode": "full-access", "modelSelection": miniModel}).is(202).text("command.id")
	assert.Equal(t, "full-access, scripted-mini", l.owner.awaitInbox(1)[0].Get("detail").String())
	l.owner.post("/v1/commands/"+held+"/approve", nil).is(202)
	l.owner.awaitStatus(held, "completed")
}
