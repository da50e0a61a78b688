package simulation

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/shared/model/notification"
)

// scene plays, on each T3 protocol and with no random fault, what a seed once found. Any change to the handlers gives that seed another history.
func scene(t *testing.T, script func(t *testing.T, a *account)) {
	for i, name := range []string{"protocol 1", "protocol 2"} {
		t.Run(name, func(t *testing.T) {
			h := newHistory(t, 0, guard{})
			synctest.Test(t, func(t *testing.T) {
				defer h.begin(t)()
				script(t, h.accounts[i])
			})
		})
	}
}

// do sends an intent to the desk's thread, and returns its command's id after a moment.
func (a *account) do(intent object) string {
	body := a.place(deskThread)
	body["intent"] = intent
	defer time.Sleep(time.Second)
	return a.owner.try("POST /v1/intents", body).commandID()
}

func (a *account) ask(text string) string { return a.do(object{"type": "agent_prompt", "text": text}) }

func (a *account) askWithin(seconds int) string {
	body := a.place(deskThread)
	body["intent"], body["deliverWithinSeconds"] = object{"type": "agent_prompt", "text": "go"}, seconds
	return a.owner.try("POST /v1/intents", body).commandID()
}

func (a *account) shown(id string) gjson.Result {
	return a.owner.must("GET /v1/commands/"+id, nil).Get("command")
}

func (a *account) inbox() []gjson.Result {
	return a.owner.must("GET /v1/inbox", nil).Get("items").Array()
}

func (a *account) notified(kind notification.Kind) []gjson.Result {
	return where(a.owner.must("GET /v1/notifications?includeDismissed=true", nil).Get("notifications").Array(), "kind", string(kind))
}

func TestAPromptRunsJustAfterTheLaptopsClockIsSetAhead(t *testing.T) {
	scene(t, func(t *testing.T, a *account) {
		a.laptop.clock.lead.Store(int64(10 * time.Minute))
		assert.Equal(t, "completed", a.shown(a.ask("go")).Get("status").Str)
	})
}

func TestAnAnswerThatFindsItsRequestClosedBringsNoCardBack(t *testing.T) {
	scene(t, func(t *testing.T, a *account) {
		a.ask("APPROVE: ls")
		cards := a.inbox()
		require.Len(t, cards, 1)
		a.laptop.lose(func(frame []byte) bool { return gjson.GetBytes(frame, "type").Str == "event" })
		a.do(object{"type": "session_control", "action": "interrupt"})
		answer := a.do(object{"type": "approval_response", "requestId": cards[0].Get("id").Str, "decision": "accept"})
		assert.Equal(t, "request_closed", a.shown(answer).Get("result.code").Str)
		assert.Empty(t, a.inbox())
		assert.Len(t, a.notified(notification.ApprovalRequired), 1)
	})
}

func TestAPromptDoesNotStartLateWhenTheLaptopsClockIsSetBack(t *testing.T) {
	scene(t, func(t *testing.T, a *account) {
		time.Sleep(time.Until(a.firstOccurrence) + 10*time.Second) // just after a heartbeat
		a.laptop.stopT3()
		id := a.askWithin(5)
		a.laptop.clock.lead.Store(int64(-10 * time.Minute))
		time.Sleep(10 * time.Second)
		a.laptop.startT3()
		time.Sleep(30 * time.Second)
		assert.Equal(t, "request_deadline", a.shown(id).Get("result.code").Str)
	})
}

func TestAPromptThatT3TakesFromAClosedSocketIsNotCalledFailed(t *testing.T) {
	scene(t, func(t *testing.T, a *account) {
		a.laptop.takesNextLate.Store(true)
		a.after(0, func() {
			for a.laptop.takesNextLate.Load() && a.life.Err() == nil {
				time.Sleep(time.Millisecond)
			}
			a.laptop.clock.lead.Store(int64(time.Minute)) // the deadline passes just as the socket closes
		})
		id := a.askWithin(30)
		time.Sleep(30 * time.Second)
		require.Len(t, a.laptop.turns(), 1)
		assert.Equal(t, "completed", a.shown(id).Get("status").Str)
	})
}

// askMeanwhile ends the running turn and starts one that asks, just before T3 gets the connector's next command.
func (a *account) askMeanwhile() {
	a.laptop.beforeNext.Store(new(func() {
		a.laptop.t3.Hurry(deskThread)
		time.Sleep(100 * time.Millisecond)
		a.laptop.t3.Type(deskThread, "ASK")
		time.Sleep(100 * time.Millisecond)
	}))
}

func (a *account) halt(action string) string {
	defer time.Sleep(10 * time.Second)
	return a.do(object{"type": "session_control", "action": action})
}

func TestAStopSettlesAQuestionThatOpensMeanwhile(t *testing.T) {
	scene(t, func(t *testing.T, a *account) {
		a.ask("APPROVE: ls")
		a.askMeanwhile()
		assert.Equal(t, "completed", a.shown(a.halt("stop")).Get("status").Str)
		assert.Equal(t, "interrupted", a.laptop.turns()[1].Status)
		assert.Empty(t, a.inbox())
	})
}

func TestAnInterruptSettlesALaterQuestionOnlyIfItWillHitItsTurn(t *testing.T) {
	scene(t, func(t *testing.T, a *account) {
		a.ask("APPROVE: ls")
		a.askMeanwhile()
		a.halt("interrupt")
		if later := a.laptop.turns()[1]; a.laptop.t3Setup.Protocol == 1 {
			assert.Equal(t, "interrupted", later.Status)
		} else {
			assert.Equal(t, "pending", later.Request.Status)
		}
	})
}

func TestAStopEndsAPromptThatLeavesTheQueueMeanwhile(t *testing.T) {
	scene(t, func(t *testing.T, a *account) {
		a.ask("SLOW")
		next := a.ask("ASK")
		a.laptop.beforeNext.Store(new(func() {
			a.laptop.t3.Hurry(deskThread)
			time.Sleep(100 * time.Millisecond)
		}))
		a.halt("stop")
		assert.Equal(t, "cancelled", a.shown(next).Get("status").Str)
		assert.Empty(t, a.inbox())
	})
}

// whenT3IsTold runs something as T3 gets the connector's next command.
func (a *account) whenT3IsTold(do func()) { a.laptop.beforeNext.Store(&do) }

func TestAPromptIsFollowedToItsEndAfterAFullDiskAndARestart(t *testing.T) {
	scene(t, func(t *testing.T, a *account) {
		a.whenT3IsTold(func() { a.laptop.fillDisk(10 * time.Second) })
		id := a.ask("SLOW")
		a.laptop.killConnector()
		a.laptop.t3.Hurry(deskThread)
		time.Sleep(3 * time.Minute)
		assert.Equal(t, "completed", a.shown(id).Get("status").Str)
	})
}

func TestAnInterruptCancelsAPromptThatACrashHasCutOff(t *testing.T) {
	scene(t, func(t *testing.T, a *account) {
		a.whenT3IsTold(func() {
			a.laptop.killConnector()
			a.laptop.lose(func(frame []byte) bool { return gjson.GetBytes(frame, "body.method").Str == "prompt" })
		})
		id := a.ask("SLOW")
		time.Sleep(70 * time.Second)
		a.halt("interrupt")
		a.laptop.lose(func([]byte) bool { return false })
		time.Sleep(3 * time.Minute)
		assert.Equal(t, "cancelled", a.shown(id).Get("status").Str)
	})
}
