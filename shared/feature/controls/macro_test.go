package controls_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
	"agentcontroller/shared/platform/queue"
)

func optional(actionID string) object { return object{"actionId": actionID, "continueOnFailure": true} }

func TestAMacroPausesOnAHoldAndRunsEachStepOnce(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		owner := l.Owner
		macro := owner.SaveMacro(rig.MacroStep(owner.SavePrompt("first")), rig.MacroStep(owner.SaveShell("git push")), rig.MacroStep(owner.SavePrompt("last")))
		owner.LayOut(l.Desk, rig.MacroStep(macro)).Is(200)
		once := object{"clientRequestId": "run-it-once"}
		replies := rig.Together(3, func(int) rig.Reply { return l.Desk.Run(macro, once).Is(200, 202) })
		id := replies[0].Text("macro.runId")
		assert.Equal(t, []string{id, id}, []string{replies[1].Text("macro.runId"), replies[2].Text("macro.runId")})

		paused := owner.AwaitRun(id, "approval_required")
		assert.EqualValues(t, 2, paused.Get("run.nextStepIndex").Int())
		rig.Together(2, func(int) rig.Reply {
			return owner.Post("/v1/commands/"+paused.Text("run.approvalCommandId")+"/approve", nil).Is(200, 202)
		})
		owner.AwaitRun(id, "completed")
		owner.Remove("/v1/actions/" + macro).Is(200)
		assert.Equal(t, []string{"completed", "true"}, l.Desk.Run(macro, once).Is(200).Texts("[status,duplicate]"))
		l.Desk.Intend(rig.Prompt("first"), once).Fails(409, "idempotency_conflict")
		assert.Equal(t, []string{"first", "git push", "last"}, l.Asked())
	})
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
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.PrepareWorld(t, "DEVICE_WRITE_RATE_LIMIT=1")
		work := &forgetfulQueue{Queue: w.Gateway.Queues.Work}
		w.Gateway.Queues.Work = work
		w.Serve()
		l := w.AddLaptop(1)
		steps, want := []object{rig.MacroStep(l.Owner.SaveShell("git push"))}, []string{"git push"}
		for i := range 31 { // the last is long enough for the blob store
			want = append(want, fmt.Sprint(i, strings.Repeat(" and more", i/30*900)))
			steps = append(steps, rig.MacroStep(l.Owner.SaveAction("Step", "prompt", object{"text": want[i+1]})))
		}
		macro, console := l.Owner.SaveMacro(steps...), l.Owner.Subscribe("/v1")
		l.Owner.LayOut(l.Desk, rig.MacroStep(macro)).Is(200)
		once := object{"clientRequestId": "the-long-one"}
		held := l.Desk.Run(macro, once).Is(200)
		id := held.Text("macro.runId")
		console.Await("controls.changed", id)
		l.Desk.Run(macro, nil).Fails(429, "rate_limited")
		assert.Equal(t, "approval_required", l.Desk.Run(macro, once).Is(200).Text("status"))

		release := l.Owner.Post("/v1/commands/"+held.Text("macro.approvalCommandId")+"/approve", nil).Is(202)
		rig.Until(t, "the message is lost", func() bool { return work.lost.Load() != nil })
		l.Owner.AwaitStatus(release.Text("command.id"), "completed")
		assert.Equal(t, want[:1], l.Asked())
		work.mended.Store(true)
		l.PassTimeUntil("the minute's tick resumes it", func() bool { return len(l.Prompts()) > 1 })
		var workers sync.WaitGroup
		for range 4 {
			workers.Go(func() {
				for range 20 {
					assert.NoError(t, w.Gateway.DoWork(t.Context(), *work.lost.Load()))
				}
			})
		}
		workers.Wait()
		l.Owner.AwaitRun(id, "completed")
		assert.Equal(t, want, l.Asked())

		l.SwitchOff()
		l.Clock.Advance(2 * time.Minute)
		repeat := l.Desk.Run(macro, once).Is(200)
		assert.Equal(t, "completed", repeat.Text("status"))
		assert.False(t, repeat.Get("truncated").Bool())
		assert.Equal(t, "The machine is not connected.", l.Desk.Get("/v1/device/controls").Text("controls.0.reason"))
		assert.Contains(t, l.Owner.Post("/v1/actions/"+l.Owner.SaveMacro(steps[1:]...)+"/run", object{"environmentId": l.ID, "threadId": sim.MainThread}).
			Fails(502, "connector_offline").Text("error.message"), "Step 1 of 31")
	})
}

func TestHowAPausedMacroEnds(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		l := rig.NewWorld(t).AddLaptop(2)
		owner, push := l.Owner, l.Owner.SaveShell("git push")
		type paused struct {
			desk              rig.Caller
			macro, last, hold string
		}
		verdict := func(p paused, word string) { owner.Post("/v1/commands/"+p.hold+"/"+word, nil).Is(200, 202) }
		for _, story := range []struct {
			name   string
			first  object
			happen func(paused)
			// want is the run's status, then each step's status and code.
			want []string
		}{
			{"rejected", rig.MacroStep(push), func(p paused) { verdict(p, "reject") }, []string{"rejected", "rejected rejected"}},
			{"rejected but optional", optional(push), func(p paused) { verdict(p, "reject") }, []string{"failed", "rejected rejected", "completed "}},
			{"cancelled though optional", optional(push), func(p paused) { verdict(p, "cancel") }, []string{"cancelled", "cancelled cancelled"}},
			{"revoked", optional(push), func(p paused) { owner.Post("/v1/devices/"+p.desk.ID+"/revoke", nil).Is(200) },
				[]string{"cancelled", "rejected submitter_revoked", "cancelled submitter_revoked"}},
			{"transferred", optional(push), func(p paused) { reclaim(l, p.desk) }, []string{"cancelled", "rejected submitter_revoked", "cancelled submitter_revoked"}},
			{"taken off the device", optional(push), func(p paused) {
				owner.LayOut(p.desk).Is(200)
				verdict(p, "reject")
			}, []string{"cancelled", "rejected rejected", "cancelled action_not_assigned"}},
			{"no longer allowed", optional(push), func(p paused) {
				owner.Put("/v1/devices/"+p.desk.ID+"/profile", object{"profile": "read-only"}).Is(200)
				verdict(p, "reject")
			}, []string{"blocked", "rejected rejected", "blocked "}},
			{"a step disabled", optional(push), func(p paused) {
				owner.Put("/v1/actions/"+p.last, object{"disabled": true}).Is(200)
				verdict(p, "reject")
			}, []string{"failed", "rejected rejected", "failed action_disabled"}},
			{"expired", rig.MacroStep(push), func(paused) { l.Clock.Advance(24 * time.Hour) }, []string{"rejected", "rejected hold_expired"}},
		} {
			p := paused{desk: owner.AddDevice("agent-controller", l.ID, sim.MainThread), last: owner.SavePrompt(story.name)}
			p.macro = owner.SaveMacro(story.first, rig.MacroStep(p.last))
			owner.LayOut(p.desk, rig.MacroStep(p.macro)).Is(200)
			started := p.desk.Run(p.macro, nil).Is(200)
			p.hold = started.Text("macro.approvalCommandId")
			story.happen(p)
			ended := owner.AwaitRun(started.Text("macro.runId"), story.want[0])
			got := []string{ended.Text("run.status")}
			for _, e := range ended.Get("run.executions").Array() {
				got = append(got, e.Get("status").String()+" "+e.Get("code").String())
			}
			assert.Equal(t, story.want, got, story.name)
		}
		assert.Equal(t, []string{"rejected but optional"}, l.Asked())
	})
}
