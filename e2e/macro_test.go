package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/shared/platform/queue"
	"agentcontroller/shared/protocol"
)

func optional(actionID string) object { return object{"actionId": actionID, "continueOnFailure": true} }

func (c caller) awaitRun(id, want string) (got reply) {
	c.t.Helper()
	until(c.t, "the run is "+want, func() bool {
		got = c.get("/v1/macro-runs/" + id).is(200)
		status := got.text("run.status")
		require.True(c.t, status == want || status == "queued" || status == "dispatched", "want %s: %.3000s", want, got.body)
		return status == want
	})
	return got
}

// asked is the main thread's prompts, with a shell command standing for the prompt around it.
func (l *laptop) asked() (texts []string) {
	for _, text := range l.prompts() {
		text, _, _ = protocol.CutFollowUpRequest(text)
		_, command, _ := strings.Cut(strings.TrimSuffix(text, "\n```"), "```sh\n")
		texts = append(texts, map[bool]string{true: text, false: command}[command == ""])
	}
	return texts
}

func TestAMacroPausesOnAHoldAndRunsEachStepOnce(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	owner := l.owner
	macro := owner.saveMacro(step(owner.savePrompt("first")), step(owner.saveShell("git push")), step(owner.savePrompt("last")))
	owner.layOut(l.desk, step(macro)).is(200)
	once := object{"clientRequestId": "run-it-once"}
	replies := together(3, func(int) reply { return l.desk.run(macro, once).is(200, 202) })
	id := replies[0].text("macro.runId")
	assert.Equal(t, []string{id, id}, []string{replies[1].text("macro.runId"), replies[2].text("macro.runId")})

	paused := owner.awaitRun(id, "approval_required")
	assert.EqualValues(t, 2, paused.get("run.nextStepIndex").Int())
	together(2, func(int) reply {
		return owner.post("/v1/commands/"+paused.text("run.approvalCommandId")+"/approve", nil).is(200, 202)
	})
	owner.awaitRun(id, "completed")
	owner.remove("/v1/actions/" + macro).is(200)
	assert.Equal(t, []string{"completed", "true"}, l.desk.run(macro, once).is(200).texts("[status,duplicate]"))
	l.desk.intend(prompt("first"), once).fails(409, "idempotency_conflict")
	assert.Equal(t, []string{"first", "git push", "last"}, l.asked())
}

// forgetfulQueue loses the messages about runs, as a crash just after a commit does.
type forgetfulQueue struct {
	queue.Queue
	lost   atomic.Pointer[string]
	mended atomic.Bool
}

func (q *forgetfulQueue) Send(ctx context.Context, body string, delay time.Duration) error {
	if strings.Contains(body, "macrorun_") && !q.mended.Load() {
		q.lost.Store(&body)
		return nil
	}
	return q.Queue.Send(ctx, body, delay)
}

func TestAMacroResumesOnceThoughItsMessageIsLostOrRepeated(t *testing.T) {
	embeddedOnly(t)
	w := prepareWorld(t, "DEVICE_WRITE_RATE_LIMIT=1")
	work := &forgetfulQueue{Queue: w.gateway.Queues.Work}
	w.gateway.Queues.Work = work
	w.serve()
	l := w.addLaptop(1)
	steps, want := []object{step(l.owner.saveShell("git push"))}, []string{"git push"}
	for i := range 31 { // the last is long enough for the blob store
		want = append(want, fmt.Sprint(i, strings.Repeat(" and more", i/30*900)))
		steps = append(steps, step(l.owner.saveAction("Step", "prompt", object{"text": want[i+1]})))
	}
	macro, console := l.owner.saveMacro(steps...), l.owner.subscribe("/v1")
	l.owner.layOut(l.desk, step(macro)).is(200)
	once := object{"clientRequestId": "the-long-one"}
	held := l.desk.run(macro, once).is(200)
	id := held.text("macro.runId")
	console.await("controls.changed", id)
	l.desk.run(macro, nil).fails(429, "rate_limited")
	assert.Equal(t, "approval_required", l.desk.run(macro, once).is(200).text("status"))

	release := l.owner.post("/v1/commands/"+held.text("macro.approvalCommandId")+"/approve", nil).is(202)
	until(t, "the message is lost", func() bool { return work.lost.Load() != nil })
	l.owner.awaitStatus(release.text("command.id"), "completed")
	assert.Equal(t, want[:1], l.asked())
	work.mended.Store(true)
	l.passTimeUntil("the minute's tick resumes it", func() bool { return len(l.prompts()) > 1 })
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			for range 20 {
				assert.NoError(t, w.gateway.DoWork(t.Context(), *work.lost.Load()))
			}
		})
	}
	workers.Wait()
	l.owner.awaitRun(id, "completed")
	assert.Equal(t, want, l.asked())

	l.switchOff()
	l.clock.Advance(2 * time.Minute)
	repeat := l.desk.run(macro, once).is(200)
	assert.Equal(t, "completed", repeat.text("status"))
	assert.False(t, repeat.get("truncated").Bool())
	assert.Equal(t, "The machine is not connected.", l.desk.get("/v1/device/controls").text("controls.0.reason"))
	assert.Contains(t, l.owner.post("/v1/actions/"+l.owner.saveMacro(steps[1:]...)+"/run", object{"environmentId": l.id, "threadId": sim.MainThread}).
		fails(502, "connector_offline").text("error.message"), "Step 1 of 31")
}

func TestHowAPausedMacroEnds(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).addLaptop(2)
	owner, push := l.owner, l.owner.saveShell("git push")
	type paused struct {
		desk              caller
		macro, last, hold string
	}
	verdict := func(p paused, word string) { owner.post("/v1/commands/"+p.hold+"/"+word, nil).is(200, 202) }
	for _, story := range []struct {
		name   string
		first  object
		happen func(paused)
		// want is the run's status, then each step's status and code.
		want []string
	}{
		{"rejected", step(push), func(p paused) { verdict(p, "reject") }, []string{"rejected", "rejected rejected"}},
		{"rejected but optional", optional(push), func(p paused) { verdict(p, "reject") }, []string{"failed", "rejected rejected", "completed "}},
		{"cancelled though optional", optional(push), func(p paused) { verdict(p, "cancel") }, []string{"cancelled", "cancelled cancelled"}},
		{"revoked", optional(push), func(p paused) { owner.post("/v1/devices/"+p.desk.id+"/revoke", nil).is(200) },
			[]string{"cancelled", "rejected submitter_revoked", "cancelled submitter_revoked"}},
		{"transferred", optional(push), func(p paused) { l.reclaim(p.desk) }, []string{"cancelled", "rejected submitter_revoked", "cancelled submitter_revoked"}},
		{"taken off the device", optional(push), func(p paused) {
			owner.layOut(p.desk).is(200)
			verdict(p, "reject")
		}, []string{"cancelled", "rejected rejected", "cancelled action_not_assigned"}},
		{"no longer allowed", optional(push), func(p paused) {
			owner.put("/v1/devices/"+p.desk.id+"/profile", object{"profile": "read-only"}).is(200)
			verdict(p, "reject")
		}, []string{"blocked", "rejected rejected", "blocked "}},
		{"a step disabled", optional(push), func(p paused) {
			owner.put("/v1/actions/"+p.last, object{"disabled": true}).is(200)
			verdict(p, "reject")
		}, []string{"failed", "rejected rejected", "failed action_disabled"}},
		{"expired", step(push), func(paused) { l.clock.Advance(24 * time.Hour) }, []string{"rejected", "rejected hold_expired"}},
	} {
		p := paused{desk: owner.addDevice("agent-controller", l.id, sim.MainThread), last: owner.savePrompt(story.name)}
		p.macro = owner.saveMacro(story.first, step(p.last))
		owner.layOut(p.desk, step(p.macro)).is(200)
		started := p.desk.run(p.macro, nil).is(200)
		p.hold = started.text("macro.approvalCommandId")
		story.happen(p)
		ended := owner.awaitRun(started.text("macro.runId"), story.want[0])
		got := []string{ended.text("run.status")}
		for _, e := range ended.get("run.executions").Array() {
			got = append(got, e.Get("status").String()+" "+e.Get("code").String())
		}
		assert.Equal(t, story.want, got, story.name)
	}
	assert.Equal(t, []string{"rejected but optional"}, l.asked())
}
