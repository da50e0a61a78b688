package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/meter"
	"agentcontroller/e2e/rig"
)

// These pin the counts of docs/reference/performance.md. Change both together.
type usage = meter.Usage

const controllerReport = `{"protocolVersion":2,"firmwareVersion":"1.0.0","hardwareModel":"e213-esp32-s3r8","uptimeMs":123456789,
"features":["display","buttons","thread_picker","ota","ota_confirm","microphone"],"limits":{"menuItems":8,"threadItems":24,"labelCharacters":28},
"gateway":{"activeUrl":"https://gateway.example"},"ipAddress":"192.168.1.23","wifiRssi":-61,"freeHeap":181234,"batteryMv":3987,"batteryPercent":81}`

func (r *costRig) heartbeat() { r.Desk.Post("/v1/device/heartbeat", controllerReport).Is(200) }

func (r *costRig) poll(name string) usage {
	return r.request(func() { r.Desk.Get("/v1/device/"+name).Is(200, 404) })
}

func TestWhatAnIdleOwnerCosts(t *testing.T) {
	r := newCostRig(t)
	r.heartbeat()
	ticket := r.request(func() { r.Desk.Post("/v1/device/events/ticket", nil).Is(201) })
	socket := r.Desk.Dial("/v1/device/events/ticket")
	say := func(text string) usage { return r.says(socket, text) }
	opening := sum(ticket, r.frameWith("CONNECT", 2), say("subscribe"))
	ping := say("ping")
	_ = socket.CloseNow()
	deviceSocket := sum(opening, r.frameWith("DISCONNECT", 1))
	assert.Equal(t, usage{Frames: 1, ReadUnits: 3, Posted: 1}, ping)
	assert.Equal(t, usage{Requests: 1, Frames: 3, ReadUnits: 11, WriteUnits: 18, Posted: 2}, deviceSocket)

	laptopSocket := sum(
		r.request(func() { assert.NoError(t, rig.Must(r.Options.Folder.Load()).CheckCredential(t.Context())) }),
		r.frameWith("CONNECT", 1),
		r.frameWith(`"type":"hello"`, 1),
	)
	for _, kind := range []string{"blocker", "project", "thread", "catalogue"} {
		laptopSocket = sum(laptopSocket, r.frameWith(`"type":"snapshot"&"kind":"`+kind, 1))
	}
	laptopSocket = sum(laptopSocket, r.frameWith(`"health":"ready"`, 1))

	r.Clock.Advance(time.Minute)
	laptopBeat, deviceBeat := r.frameWith(`"type":"heartbeat"`, 1), r.request(r.heartbeat)
	assert.Equal(t, usage{Frames: 1, ReadUnits: 3, WriteUnits: 4, Posted: 1}, laptopBeat)
	assert.Equal(t, usage{Requests: 1, ReadUnits: 1, WriteUnits: 3}, deviceBeat)
	for name, reads := range map[string]int{"approvals": 4, "thread-output": 3, "controls": 2, "firmware": 2, "config": 2, "state": 2, "gateway": 2, "projects": 3} {
		assert.Equal(t, usage{Requests: 1, ReadUnits: reads}, r.poll(name), name)
	}
	for name, reads := range map[string]int{"display": 14, "threads": 5} {
		assert.Equal(t, usage{Requests: 1, ReadUnits: reads}, r.poll(name), "%s, which only the reference firmware polls", name)
	}
	r.StopConnector()
	laptopSocket = sum(laptopSocket, r.frameWith("DISCONNECT", 2))
	assert.Equal(t, usage{Requests: 1, Frames: 8, ReadUnits: 34, WriteUnits: 34, Queued: 1, Posted: 6}, laptopSocket)

	// The controller's rates are those of firmware/core/app/idle.c. API Gateway closes each socket after two hours.
	hour := 60*laptopBeat.Dollars() + 48*deviceBeat.Dollars() + 24*ping.Dollars() + 12*r.poll("thread-output").Dollars() + 6*r.poll("approvals").Dollars() +
		3*r.poll("controls").Dollars() + 3*r.poll("firmware").Dollars() + 2*60*meter.ConnectionMinute
	catchUp := sum(deviceBeat, deviceBeat, r.poll("approvals"), r.poll("thread-output"), r.poll("controls"), r.poll("firmware"))
	month := 720 * (hour + sum(laptopSocket, deviceSocket, catchUp).Dollars()/2)
	requests := 720 * (72 + float64(sum(laptopSocket, deviceSocket, catchUp).Requests)/2)
	assert.InDelta(t, 0.4622, month, 0.0001)
	assert.InDelta(t, 0.5224, month+requests*meter.EdgeRequest, 0.0001, "with CloudFront")
}

func TestWhatAnIdleTickCosts(t *testing.T) {
	r := newCostRig(t)
	var tick meter.Meter
	assert.NoError(t, tick.Wrap(r.Gateway).Health.Tick(t.Context()))
	assert.Equal(t, usage{ReadUnits: 9, WriteUnits: 1}, tick.Take())
}

func TestWhatALayoutCosts(t *testing.T) {
	r := newCostRig(t)
	r.heartbeat()
	save := func(count, length int) (items []object) {
		for range count {
			items = append(items, rig.MacroStep(r.Owner.SaveAction("Review", "prompt", object{"text": strings.Repeat("x", length)})))
		}
		return items
	}
	r.Owner.LayOut(r.Desk, save(8, 400)...).Is(200)
	assert.Equal(t, usage{Requests: 1, ReadUnits: 5}, r.poll("controls"), "eight prompts of 400 characters")

	r.Owner.LayOut(r.Desk, append(save(6, 100), rig.MacroStep(r.Owner.SaveShell("git push")), rig.MacroStep(r.Owner.SaveMacro(save(4, 100)...)))...).Is(200)
	assert.Equal(t, usage{Requests: 1, ReadUnits: 5}, r.poll("controls"), "the later layout, with its macro's steps")

	r.Owner.LayOut(r.Desk, save(8, 1000)...).Is(200)
	assert.Equal(t, usage{Requests: 1, ReadUnits: 8}, r.poll("controls"), "three find no room")
}

func TestWhatAPromptCosts(t *testing.T) {
	r := newCostRig(t)
	r.heartbeat()
	r.Desk.Subscribe("/v1/device")
	r.frameWith(`{"type":"hello"}`, 1)
	text := "SLOW The upload test fails on CI but passes on my laptop. Find out why, fix it, and run the whole suite again."
	post := r.request(func() { r.Desk.With("Prefer", "respond-async").Submit(rig.Prompt(text)) })
	accepted, running := r.frameWith("response.accepted", 1), r.frameWith(`"kind":"thread"&"latestTurn":{`, 1)
	r.frameWith(`"state":"running"`, 1)
	r.T3.Hurry(sim.MainThread)
	completed, ended := r.frameWith("response.completed", 1), r.frameWith(`"kind":"thread"&"state":"completed"`, 1)
	r.Clock.Advance(3 * time.Second)
	check := r.job()

	assert.Equal(t, usage{Requests: 1, ReadUnits: 8, WriteUnits: 18, Queued: 1, Posted: 1}, post)
	assert.Equal(t, usage{Frames: 1, ReadUnits: 7, WriteUnits: 14, Posted: 1}, accepted)
	assert.Equal(t, usage{Frames: 1, ReadUnits: 7, WriteUnits: 12, Posted: 3}, running)
	assert.Equal(t, usage{Frames: 1, ReadUnits: 6, WriteUnits: 6, Posted: 3}, ended)
	assert.Equal(t, usage{Frames: 1, ReadUnits: 12, WriteUnits: 13, Posted: 2}, completed)
	assert.Equal(t, usage{Jobs: 1, ReadUnits: 1}, check)
	assert.Equal(t, 63, sum(post, accepted, running, ended, completed, check).WriteUnits)
}

func TestWhatAnApprovalCosts(t *testing.T) {
	r := newCostRig(t)
	r.heartbeat()
	phone := r.Owner.AddBrowser()
	r.T3.Type(sim.MainThread, "APPROVE")
	raised := r.frameWith(`"kind":"blocker"&"requestId"`, 1)
	phone.Await(1)
	assert.Equal(t, usage{Jobs: 1, ReadUnits: 15, WriteUnits: 8}, r.job(), "the push")
	assert.Equal(t, usage{Frames: 1, ReadUnits: 9, WriteUnits: 17, Queued: 1, Posted: 1}, raised)
	assert.Equal(t, usage{Requests: 1, ReadUnits: 5}, r.poll("approvals"), "with a card open")
}
