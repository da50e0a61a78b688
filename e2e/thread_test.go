package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
)

const simProject = "project-simulated"

func (l *laptop) launch(by caller, body object) reply {
	body["projectId"] = simProject
	return by.post("/v1/t3/environments/"+l.id+"/threads", body)
}

func (l *laptop) titles() []string {
	return l.owner.get("/v1/t3/environments/" + l.id + "/snapshot").is(200).texts("snapshot.threads.#.title")
}

func TestAThreadsLife(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		desk := l.desk.subscribe("/v1/device")
		replies := together(4, func(int) reply {
			return l.launch(l.owner, object{"clientRequestId": "launch-once", "text": "ECHO begin"})
		})
		threadID := replies[0].is(202).text("threadId")
		for _, r := range replies {
			assert.Equal(t, threadID, r.is(202).text("threadId"))
		}
		l.launch(l.owner, object{"clientRequestId": "launch-once", "text": "other"}).fails(409, "idempotency_conflict")
		assert.Equal(t, "scripted", replies[0].text("modelSelection.model"))
		done := l.owner.awaitStatus(replies[0].text("command.id"), "completed")
		assert.Equal(t, "ECHO begin", done.text("command.result.response"))
		assert.Equal(t, "thread.launch", done.text("command.normalized.type"))
		assert.Len(t, l.turns(threadID), 1)
		l.owner.get("/v1/requests/launch-once?operation=thread.launch").is(200)
		desk.await("threads.changed", `"action":"created"`)

		path := l.threadPath(threadID)
		l.owner.do(http.MethodPatch, path, object{"title": " \u200b\n"}).fails(400, "invalid_request")
		assert.Equal(t, "New name", l.owner.do(http.MethodPatch, path, object{"title": " New\r\n name "}).is(202).text("title"))
		desk.await("threads.changed", `"title":"New name"`)
		assert.Contains(t, l.titles(), "New name")

		l.desk.post("/v1/device/config/thread", object{"threadId": threadID}).is(200)
		l.owner.post(path+"/archive", nil).is(202)
		desk.await("threads.changed", `"clearedDeviceCount":1`)
		assert.NotContains(t, l.titles(), "New name")
		l.desk.get("/v1/device/thread-output").fails(409, "no_thread_selected")

		l.owner.do(http.MethodDelete, path, nil).is(202)
		desk.await("threads.changed", `"action":"deleted"`)
		missing := l.owner.with("Prefer", "respond-async").post(l.threadPath("no-such-thread")+"/archive", nil).is(202)
		l.owner.awaitStatus(missing.text("command.id"), "failed")
	})
}

func TestALaunchChecksItsProjectModelAndMode(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	l.owner.post("/v1/t3/environments/"+l.id+"/threads", object{"projectId": "other"}).fails(404, "not_found")
	l.launch(l.owner, object{"runtimeMode": "reckless"}).fails(400, "invalid_request")
	l.launch(l.owner.scoped("read", "send"), object{"runtimeMode": "full-access"}).fails(403, "insufficient_scope")

	asked := l.launch(l.owner, object{"runtimeMode": "Full-Access", "modelSelection": object{"instanceId": "simulated", "model": "scripted-mini"}}).is(202)
	assert.Equal(t, "scripted-mini", asked.text("modelSelection.model"))
	assert.Equal(t, "full-access", l.owner.awaitStatus(asked.text("command.id"), "completed").text("command.result.runtimeMode"))

	recovered := l.launch(l.owner, object{"modelSelection": object{"instanceId": "simulated", "model": "retired"}}).is(202)
	assert.Equal(t, "retired", recovered.text("modelRecovery.requested.model"))
	assert.Equal(t, "scripted", recovered.text("modelSelection.model"))
}

func TestALaunchWhoseReplyIsLostMakesOneThread(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	lost := loseReply(l.t3Link, "thread.create", cut)
	launched := l.launch(l.owner.with("Prefer", "respond-async"), object{"text": "once", "deliverWithinSeconds": 86400}).is(202)
	l.passTimeUntilStatus(launched.text("command.id"), "completed")
	assert.True(t, lost.Load())
	assert.Equal(t, []string{"once"}, promptsOf(l.turns(launched.text("threadId"))))
}

func TestADeviceCreatesAThreadAndIsSwitchedToIt(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	body := object{"clientRequestId": "new-thread-1"}
	l.desk.post("/v1/device/threads", body).fails(409, "no_project_selected")
	assert.Equal(t, sim.MainThread, l.desk.post("/v1/device/config/project", object{"projectId": simProject}).is(200).text("config.threadId"))
	l.desk.post("/v1/device/config/project", object{"projectId": "other"}).fails(404, "not_found")

	made := l.desk.post("/v1/device/threads", body).is(201, 202)
	l.owner.awaitStatus(made.text("command.id"), "completed")
	again := l.desk.post("/v1/device/threads", body).is(200)
	assert.Equal(t, made.text("threadId"), again.text("config.threadId"))
	l.owner.awaitStatus(l.desk.submit(prompt("in the new thread")), "completed")
	assert.Len(t, l.turns(made.text("threadId")), 1)
	until(t, "the project counts it", func() bool { return l.desk.get("/v1/device/projects").is(200).get("projects.0.threadCount").Int() == 3 })

	viewer := l.owner.addDevice("read-only", l.id, "")
	viewer.post("/v1/device/config/project", object{"projectId": simProject}).is(200)
	viewer.post("/v1/device/threads", nil).fails(403, "policy_blocked")
}

func TestAPromptQueuesBehindALongTurn(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		l.owner.awaitStatus(l.desk.submit(prompt("SLOW")), "dispatched")
		// Protocol 1 cannot steer, so there it queues although it asked to.
		behind := l.hurried().submit(prompt("ECHO behind"), object{"steer": version == 1})
		until(t, "the connector has it", func() bool { return version == 1 || l.owner.status(behind) == "dispatched" })
		l.clock.Advance(11 * time.Minute)
		done := l.passTimeUntilStatus(behind, "completed")
		assert.Equal(t, "ECHO behind", done.text("command.result.response"))
		assert.False(t, done.get("command.result.steered").Bool())
	})
}

func TestASteerJoinsTheTurnUnlessThatIsMorePermissive(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	steer := object{"steer": true}
	_, id := l.raise("APPROVE")
	joined := l.desk.submit(prompt("use the other script"), steer)
	assert.True(t, l.owner.awaitStatus(joined, "dispatched").get("command.result.steered").Bool())
	l.desk.post("/v1/device/provider-approvals/"+id, object{"decision": "accept"}).is(202)
	assert.Equal(t, "You answered: accept", l.owner.awaitStatus(joined, "completed").text("command.result.response"))
	require.Len(t, l.turns(sim.MainThread), 1)

	l.t3.Type(sim.FullAccessThread, "SLOW")
	there := object{"environmentId": l.id, "threadId": sim.FullAccessThread}
	for range 2 { // the first sets the thread's mode, which must not let the second in
		l.owner.awaitStatus(l.desk.submit(prompt("from the device"), steer, there), "dispatched")
	}
	kept := l.owner.post("/v1/intents", request(prompt("from the owner"), steer, there, object{"runtimeMode": "keep"})).is(202)
	l.owner.awaitStatus(kept.text("command.id"), "dispatched")
	turns := l.turns(sim.FullAccessThread)
	require.Len(t, turns[0].Steers, 1)
	assert.Equal(t, "from the owner", turns[0].Steers[0].Text)
	assert.Len(t, turns, 3)
}

// readAll pages back through a thread, and joins the parts of long messages.
func (l *laptop) readAll(limit string) (texts []string) {
	var nextID string
	for cursor, more := "", true; more; more = cursor != "" {
		page := l.owner.get(l.threadPath(sim.MainThread) + "/messages?limit=" + limit + "&cursor=" + cursor).is(200)
		entries := page.get("messages").Array()
		for i := len(entries) - 1; i >= 0; i-- {
			if id := entries[i].Get("id").String(); id != nextID {
				texts, nextID = append([]string{""}, texts...), id
			}
			texts[0] = entries[i].Get("text").String() + texts[0]
		}
		cursor = page.text("nextCursor")
	}
	return texts
}

func TestHistoryAndDiffsComeFromTheLaptop(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		path := l.threadPath(sim.MainThread)
		l.owner.get(path+"/turns/latest/diff").fails(404, "diff_not_found")
		var want []string
		for i := range 12 { // more than the recent turns
			text, reply := "ECHO "+strings.Repeat("x", i+1), "ECHO "+strings.Repeat("x", i+1)
			if i == 1 {
				text, reply = "LONG200", strings.Repeat("长回复 ", 20_000)
			}
			l.t3.Type(sim.MainThread, text)
			until(t, "the turn has ended", func() bool { return l.turns(sim.MainThread)[i].Status == "completed" })
			want = append(want, text, reply)
		}
		got := l.readAll("9")
		assert.True(t, strings.Join(want, "|") == strings.Join(got, "|"), "%.20q", got)
		l.owner.get(path+"/messages?cursor=nowhere").fails(400, "invalid_cursor")

		latest := l.owner.get(path + "/turns/latest/diff").is(200)
		assert.Contains(t, latest.text("diff"), "+A simulated change.")
		assert.Equal(t, "run:thread-main:ordinal:12", latest.text("turnId"))
		l.owner.get(path + "/turns/run:thread-main:ordinal:1/diff").is(200)

		l.switchOff()
		l.owner.get(path+"/messages").fails(502, "connector_offline")
	})
}
