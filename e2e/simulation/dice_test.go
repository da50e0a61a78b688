package simulation

import (
	"crypto/sha256"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"sync"
	"time"
	_ "unsafe" // for linkname
)

// fault is something that goes wrong. Its odds are for one occasion: a write, a message, or a laptop's quarter of a minute.
type fault struct {
	name string
	odds float64
}

var faults []fault

func newFault(name string, odds float64) fault {
	faults = append(faults, fault{name, odds})
	return faults[len(faults)-1]
}

// lifeFaults are those of a function at any call that it makes.
var (
	killedBefore = newFault("function killed before a call", .015)
	killedAfter  = newFault("function killed after a call", .02)
	frozenBefore = newFault("function frozen before a call", .015)
	frozenAfter  = newFault("function frozen after a call", .015)
)

// callFaults are those of one service.
type callFaults struct{ before, after, throttled fault }

func newCallFaults(service string) callFaults {
	return callFaults{newFault(service+" error before", .03), newFault(service+" error after", .03), newFault(service+" throttled", .6)}
}

var (
	tableCalls, blobCalls   = newCallFaults("table"), newCallFaults("blob")
	queueCalls, socketCalls = newCallFaults("queue"), newCallFaults("socket")
	outsideCalls            = newCallFaults("outside service")

	conflict   = newFault("transaction conflict", .04)
	resent     = newFault("write resent by the SDK", .05)
	indexLag   = newFault("index lag", .4)
	throttling = newFault("spell of throttling", .06)
	// noFunction strikes only in such a spell.
	noFunction = newFault("Lambda refuses an invocation", .5)
	gatewayOff = newFault("function's clock off", .1)
)

// messageFaults are those of one way that messages go. Those that are late are overtaken.
type messageFaults struct{ dropped, repeated, late fault }

func newMessageFaults(kind string) messageFaults {
	return messageFaults{newFault(kind+" dropped", .06), newFault(kind+" repeated", .08), newFault(kind+" late", .08)}
}

var (
	queued, ticks        = newMessageFaults("queue message"), newMessageFaults("tick")
	framesUp, framesDown = newMessageFaults("frame to the gateway"), newMessageFaults("frame to the laptop")
	requests             = newMessageFaults("HTTP request")

	replyLost    = newFault("HTTP reply lost", .08)
	socketClosed = newFault("socket closed", .008)

	t3CutBefore = newFault("T3 link cut before a command", .06)
	t3CutAfter  = newFault("T3 link cut after a command", .06)
	t3Late      = newFault("T3 takes a command after its link is cut", .06)
	t3Slow      = newFault("T3 link stalls", .01)

	laptopSleeps     = newFault("laptop sleeps", .04)
	laptopOff        = newFault("laptop's clock off", .08)
	connectorKilled  = newFault("connector killed", .05)
	connectorStopped = newFault("connector stopped", .04)
	killedMidway     = newFault("connector killed between two steps", .03)
	diskFills        = newFault("disk full", .03)
	fullMidway       = newFault("disk full between two steps", .02)
	journalLost      = newFault("journal lost", .08)
	t3Restarts       = newFault("T3 restarts", .03)

	agentKilled      = newFault("agent killed", .008)
	keeperKilled     = newFault("keeper killed", .008)
	agentStalls      = newFault("agent stalls", .04)
	supervisorKilled = newFault("job's supervisor killed", .2)
	keyboardFirst    = newFault("keyboard answers just before the hook", .4)
	pushRefused      = newFault("push service refuses", .1)
	powerCut         = newFault("power cut", .04)
)

// dice decides for one thing, such as an invocation or a frame.
type dice struct {
	history *history
	name    string
	mu      sync.Mutex
	random  *rand.Rand
}

// dice depends only on the seed, the name, and how often that has been used. So names hold no random id, and one thing's luck does not shift another's.
func (h *history) dice(name string) *dice {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.rolled[name]++
	return h.roll(name, h.rolled[name])
}

func (h *history) roll(name string, use uint64) *dice {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(name))
	return &dice{history: h, name: name, random: rand.New(rand.NewPCG(h.seed<<32+use, hash.Sum64()))}
}

func (d *dice) fraction() float64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.random.Float64()
}

func (d *dice) chance(odds float64) bool { return d.fraction() < odds }

func (d *dice) between(least, most time.Duration) time.Duration {
	return least + time.Duration(d.fraction()*float64(most-least))
}

func pick[T any](d *dice, choices ...T) T { return choices[int(d.fraction()*float64(len(choices)))] }

func (d *dice) strikes(f fault) bool { return d.strikesAt(f, 1) }

func (d *dice) strikesAt(f fault, share float64) bool {
	h := d.history
	if !d.chance(f.odds*share*h.weather[f.name]) || !h.stormy.Load() {
		return false
	}
	h.strike(d.name, f)
	return true
}

// arrivals is after how long each copy of a message arrives.
func (d *dice) arrivals(f messageFaults) (delays []time.Duration) {
	if delays = append(delays, d.between(time.Millisecond, 40*time.Millisecond)); d.strikes(f.dropped) {
		return nil
	}
	if d.strikes(f.late) {
		delays[0] += d.between(0, pick(d, time.Second, 10*time.Second, 90*time.Second))
	}
	if d.strikes(f.repeated) {
		delays = append(delays, d.between(time.Millisecond, pick(d, 40*time.Millisecond, 90*time.Second)))
	}
	return delays
}

// carry delivers each copy of a message in its own time.
func (d *dice) carry(f messageFaults, deliver func()) {
	for _, delay := range d.arrivals(f) {
		d.history.after(delay, deliver)
	}
}

// lastV7time keeps the library's ids rising, and would carry one history's end into the next one's ids.
//
//go:linkname lastV7time github.com/google/uuid.lastV7time
var lastV7time int64

// entropy stands in for the system's. A draw depends on the seed, the moment and its size, so that a stray one shifts no later id.
type entropy struct {
	seed  uint64
	mu    sync.Mutex
	at    time.Time
	draws map[int]uint64
}

func (e *entropy) Read(into []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if now := time.Now(); !now.Equal(e.at) {
		e.at, e.draws = now, map[int]uint64{}
	}
	e.draws[len(into)]++
	return rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, e.seed, e.at.UnixNano(), len(into), e.draws[len(into)]))).Read(into)
}
