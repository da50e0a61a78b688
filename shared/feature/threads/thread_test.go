package threads_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
)

func TestAThreadsLife(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		desk := l.Desk.Subscribe("/v1/device")
		replies := rig.Together(4, func(int) rig.Reply {
			return l.Launch(l.Owner, object{"clientRequestId": "launch-once", "text": "ECHO begin"})
		})
		threadID := replies[0].Is(202).Text("threadId")
		for _, r := range replies {
			assert.Equal(t, threadID, r.Is(202).Text("threadId"))
		}
		l.Launch(l.Owner, object{"clientRequestId": "launch-once", "text": "other"}).Fails(409, "idempotency_conflict")
		assert.Equal(t, "scripted", replies[0].Text("modelSelection.model"))
		done := l.Owner.AwaitStatus(replies[0].Text("command.id"), "completed")
		assert.Equal(t, "ECHO begin", done.Text("command.result.response"))
		assert.Equal(t, "thread.launch", done.Text("command.normalized.type"))
		assert.Len(t, l.Turns(threadID), 1)
		l.Owner.Get("/v1/requests/launch-once?operation=thread.launch").Is(200)
		desk.Await("threads.changed", `"action":"created"`)

		path := l.ThreadPath(threadID)
		l.Owner.Do(http.MethodPatch, path, object{"title": " \u200b\n"}).Fails(400, "invalid_request")
		assert.Equal(t, "New name", l.Owner.Do(http.MethodPatch, path, object{"title": " New\r\n name "}).Is(202).Text("title"))
		desk.Await("threads.changed", `"title":"New name"`)
		assert.Contains(t, l.Titles(), "New name")

		l.Desk.Post("/v1/device/config/thread", object{"threadId": threadID}).Is(200)
		l.Owner.Post(path+"/archive", nil).Is(202)
		desk.Await("threads.changed", `"clearedDeviceCount":1`)
		assert.NotContains(t, l.Titles(), "New name")
		l.Desk.Get("/v1/device/thread-output").Fails(409, "no_thread_selected")

		l.Owner.Do(http.MethodDelete, path, nil).Is(202)
		desk.Await("threads.changed", `"action":"deleted"`)
		missing := l.Owner.With("Prefer", "respond-async").Post(l.ThreadPath("no-such-thread")+"/archive", nil).Is(202)
		l.Owner.AwaitStatus(missing.Text("command.id"), "failed")
	})
}

func TestALaunchChecksItsProjectModelAndMode(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		l.Owner.Post("/v1/t3/environments/"+l.ID+"/threads", object{"projectId": "other"}).Fails(404, "not_found")
		l.Launch(l.Owner, object{"runtimeMode": "reckless"}).Fails(400, "invalid_request")
		l.Launch(l.Owner.Scoped("read", "send"), object{"runtimeMode": "full-access"}).Fails(403, "insufficient_scope")

		asked := l.Launch(l.Owner, object{"runtimeMode": "Full-Access", "modelSelection": object{"instanceId": "simulated", "model": "scripted-mini"}}).Is(202)
		assert.Equal(t, "scripted-mini", asked.Text("modelSelection.model"))
		assert.Equal(t, "full-access", l.Owner.AwaitStatus(asked.Text("command.id"), "completed").Text("command.result.runtimeMode"))

		recovered := l.Launch(l.Owner, object{"modelSelection": object{"instanceId": "simulated", "model": "retired"}}).Is(202)
		assert.Equal(t, "retired", recovered.Text("modelRecovery.requested.model"))
		assert.Equal(t, "scripted", recovered.Text("modelSelection.model"))
	})
}

func TestALaunchWhoseReplyIsLostMakesOneThread(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		lost := rig.LoseReply(l.T3Link, "thread.create", rig.Cut)
		launched := l.Launch(l.Owner.With("Prefer", "respond-async"), object{"text": "once", "deliverWithinSeconds": 86400}).Is(202)
		l.PassTimeUntilStatus(launched.Text("command.id"), "completed")
		assert.True(t, lost.Load())
		assert.Equal(t, []string{"once"}, rig.PromptsOf(l.Turns(launched.Text("threadId"))))
	})
}

func TestADeviceCreatesAThreadAndIsSwitchedToIt(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		body := object{"clientRequestId": "new-thread-1"}
		l.Desk.Post("/v1/device/threads", body).Fails(409, "no_project_selected")
		assert.Equal(t, sim.MainThread, l.Desk.Post("/v1/device/config/project", object{"projectId": rig.SimProject}).Is(200).Text("config.threadId"))
		l.Desk.Post("/v1/device/config/project", object{"projectId": "other"}).Fails(404, "not_found")

		made := l.Desk.Post("/v1/device/threads", body).Is(201, 202)
		l.Owner.AwaitStatus(made.Text("command.id"), "completed")
		again := l.Desk.Post("/v1/device/threads", body).Is(200)
		assert.Equal(t, made.Text("threadId"), again.Text("config.threadId"))
		l.Owner.AwaitStatus(l.Desk.Submit(rig.Prompt("in the new thread")), "completed")
		assert.Len(t, l.Turns(made.Text("threadId")), 1)
		rig.Until(t, "the project counts it", func() bool { return l.Desk.Get("/v1/device/projects").Is(200).Get("projects.0.threadCount").Int() == 3 })

		viewer := l.Owner.AddDevice("read-only", l.ID, "")
		viewer.Post("/v1/device/config/project", object{"projectId": rig.SimProject}).Is(200)
		viewer.Post("/v1/device/threads", nil).Fails(403, "policy_blocked")
	})
}

func TestAPromptQueuesBehindALongTurn(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		l.Owner.AwaitStatus(l.Desk.Submit(rig.Prompt("SLOW")), "dispatched")
		// Protocol 1 cannot steer, so there it queues although it asked to.
		behind := l.Hurried().Submit(rig.Prompt("ECHO behind"), object{"steer": version == 1})
		rig.Until(t, "the connector has it", func() bool { return version == 1 || l.Owner.Status(behind) == "dispatched" })
		l.Clock.Advance(11 * time.Minute)
		done := l.PassTimeUntilStatus(behind, "completed")
		assert.Equal(t, "ECHO behind", done.Text("command.result.response"))
		assert.False(t, done.Get("command.result.steered").Bool())
	})
}

func TestASteerJoinsTheTurnUnlessThatIsMorePermissive(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		steer := object{"steer": true}
		_, id := l.Raise("APPROVE")
		joined := l.Desk.Submit(rig.Prompt("use the other script"), steer)
		assert.True(t, l.Owner.AwaitStatus(joined, "dispatched").Get("command.result.steered").Bool())
		l.Desk.Post("/v1/device/provider-approvals/"+id, object{"decision": "accept"}).Is(202)
		assert.Equal(t, "You answered: accept", l.Owner.AwaitStatus(joined, "completed").Text("command.result.response"))
		require.Len(t, l.Turns(sim.MainThread), 1)

		l.T3.Type(sim.FullAccessThread, "SLOW")
		there := object{"environmentId": l.ID, "threadId": sim.FullAccessThread}
		for range 2 { // the first sets the thread's mode, which must not let the second in
			l.Owner.AwaitStatus(l.Desk.Submit(rig.Prompt("from the device"), steer, there), "dispatched")
		}
		kept := l.Owner.Post("/v1/intents", rig.IntentRequest(rig.Prompt("from the owner"), steer, there, object{"runtimeMode": "keep"})).Is(202)
		l.Owner.AwaitStatus(kept.Text("command.id"), "dispatched")
		turns := l.Turns(sim.FullAccessThread)
		require.Len(t, turns[0].Steers, 1)
		assert.Equal(t, "from the owner", turns[0].Steers[0].Text)
		assert.Len(t, turns, 3)
	})
}

// readAll pages back through a thread, and joins the parts of long messages.
func readAll(l *rig.Laptop, limit string) (texts []string) {
	var nextID string
	for cursor, more := "", true; more; more = cursor != "" {
		page := l.Owner.Get(l.ThreadPath(sim.MainThread) + "/messages?limit=" + limit + "&cursor=" + cursor).Is(200)
		entries := page.Get("messages").Array()
		for i := len(entries) - 1; i >= 0; i-- {
			if id := entries[i].Get("id").String(); id != nextID {
				texts, nextID = append([]string{""}, texts...), id
			}
			texts[0] = entries[i].Get("text").String() + texts[0]
		}
		cursor = page.Text("nextCursor")
	}
	return texts
}

func TestHistoryAndDiffsComeFromTheLaptop(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		path := l.ThreadPath(sim.MainThread)
		l.Owner.Get(path+"/turns/latest/diff").Fails(404, "diff_not_found")
		var want []string
		for i := range 12 { // more than the recent turns
			text, reply := "ECHO "+strings.Repeat("x", i+1), "ECHO "+strings.Repeat("x", i+1)
			if i == 1 {
				text, reply = "LONG200", strings.Repeat("长回复 ", 20_000)
			}
			l.T3.Type(sim.MainThread, text)
			rig.Until(t, "the turn has ended", func() bool { return l.Turns(sim.MainThread)[i].Status == "completed" })
			want = append(want, text, reply)
		}
		got := readAll(l, "9")
		assert.True(t, strings.Join(want, "|") == strings.Join(got, "|"), "%.20q", got)
		l.Owner.Get(path+"/messages?cursor=nowhere").Fails(400, "invalid_cursor")

		latest := l.Owner.Get(path + "/turns/latest/diff").Is(200)
		assert.Contains(t, latest.Text("diff"), "+A simulated change.")
		assert.Equal(t, "run:thread-main:ordinal:12", latest.Text("turnId"))
		l.Owner.Get(path + "/turns/run:thread-main:ordinal:1/diff").Is(200)

		l.SwitchOff()
		l.Owner.Get(path+"/messages").Fails(502, "connector_offline")
	})
}
