package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/meter"
	"agentcontroller/e2e/rig"
)

const turnTick = 25 * time.Millisecond

// playTurn sends a turn of 30 steps and a streamed reply, and calls each at every tick until after its end.
func (r *costRig) playTurn(each func(elapsed time.Duration)) usage {
	r.all()
	r.Owner.With("Prefer", "respond-async").Post("/v1/intents", object{"environmentId": r.ID, "threadId": sim.MainThread, "intent": rig.Prompt("TOIL")}).Is(202)
	for elapsed := turnTick; elapsed <= 137*time.Second; elapsed += turnTick {
		rig.Settle(r.T)
		each(elapsed)
		r.Clock.Advance(turnTick)
	}
	used := r.all()
	assert.Equal(r.T, "completed", r.Turns(sim.MainThread)[0].Status)
	return used
}

func withCloudFront(used usage) float64 {
	return used.Dollars() + float64(used.Requests)*meter.EdgeRequest
}

func TestWhatAnUnwatchedTurnCosts(t *testing.T) {
	rig.EmbeddedOnly(t)
	rig.Run(t, func(t *testing.T) {
		r := newCostRig(t)
		phone := r.Owner.AddBrowser()
		used := r.playTurn(func(time.Duration) {})
		phone.Await(1)
		assertAbout(t, usage{Requests: 1, Frames: 37, Jobs: 2, ReadUnits: 183, WriteUnits: 121, Queued: 2, Posted: 38}, used)
		assert.InDelta(t, 0.00019, withCloudFront(used), 0.00001)
	})
}

// watcher asks what the console does with a thread on its screen. The console's own tests hold it to reading nothing at a step.
type watcher struct {
	*costRig
	events *rig.Listener
	thread string
	// heard counts the events that it has had, by their name.
	heard map[string]int
	steps string
	// pushed counts the changes to steps that needed no read.
	pushed int
}

func (c *watcher) follow(elapsed time.Duration) {
	reads := map[string]bool{}
	for _, event := range c.news("t3.thread.event") {
		switch steps := event.Get("event.steps").Str; {
		case event.Get("type").Str == "thread.updated" && !event.Get("progress").Bool():
			reads[c.thread] = true
			reads["/v1/board?limit=1"] = true
			reads[c.thread+"/messages?limit=6"] = true
			reads["/v1/t3/environments/"+c.ID+"/snapshot?limit=1000"] = true
		case steps == "" || steps == c.steps:
		case event.Get("event.changes.since").Str == c.steps && c.steps != "":
			c.steps = steps
			c.pushed++
		default:
			c.steps = steps
			reads[c.thread+"/messages?limit=60"] = true
		}
	}
	if len(c.news("command.updated")) > 0 {
		reads[c.thread+"/commands?limit=100"] = true
		reads["/v1/board?limit=1"] = true
		reads[c.thread+"/messages?limit=6"] = true
	}
	reads["/v1/t3/environments"] = elapsed%(30*time.Second) == 0
	reads["/v1/inbox"] = elapsed%time.Minute == 0
	for path, due := range reads {
		if due {
			c.Owner.Get(path).Is(200)
		}
	}
	if elapsed%(20*time.Second) == 19500*time.Millisecond { // a step at the very moment of a renewal may cost a read
		c.watch()
	}
	if elapsed%(25*time.Second) == 0 {
		c.events.Ping()
	}
}

func (c *watcher) watch() { c.Owner.Post(c.thread+"/watch", object{"visible": true}).Is(200) }

func (c *watcher) news(name string) []gjson.Result {
	all := c.events.Named(name)
	fresh := all[c.heard[name]:]
	c.heard[name] = len(all)
	return fresh
}

func TestWhatAWatchedTurnCosts(t *testing.T) {
	rig.EmbeddedOnly(t)
	rig.Run(t, func(t *testing.T) {
		r := newCostRig(t)
		r.Owner.AddBrowser()
		c := watcher{costRig: r, events: r.Owner.Subscribe("/v1"), heard: map[string]int{}}
		c.thread = "/v1/t3/environments/" + r.ID + "/threads/" + sim.MainThread
		c.watch()
		used := r.playTurn(c.follow)
		assert.GreaterOrEqual(t, c.pushed, 59, "each step's start and end, but for the first")
		assertAbout(t, usage{Requests: 24, Frames: 148, Jobs: 2, ReadUnits: 700, WriteUnits: 162, Queued: 2, Posted: 243}, used)
		assert.InDelta(t, 0.00068, withCloudFront(used), 0.00004)
	})
}

// assertAbout leaves room for the events that one run joins and another does not, and the read that follows.
func assertAbout(t *testing.T, want, got usage) {
	t.Helper()
	counts := func(u usage) []int {
		return []int{u.Requests, u.Frames, u.Jobs, u.ReadUnits, u.WriteUnits, u.Queued, u.Posted}
	}
	for i, count := range counts(want) {
		assert.InDelta(t, count, counts(got)[i], 2+float64(count)/7, "got %+v", got)
	}
}
