// Package simdevice stands in for controllers. It keeps the reference firmware's habits, and reports what that would choke on.
package simdevice

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"agentcontroller/shared/ident"
)

// Identity is what a board has in its flash.
type Identity struct {
	ID, Secret string
	Gateway    *url.URL
	// Roots is nil for those of the system.
	Roots *x509.CertPool
}

// Plan is what each copy does.
type Plan struct {
	// Prompt is sent once, if there is one. With UntilReply, a copy stops when that is over.
	Prompt     string
	UntilReply bool
	// Speed divides the time between polls.
	Speed float64
}

// polls are in the firmware's order of priority. Each is at /v1/device/ and its name.
var polls = []struct {
	name  string
	every time.Duration
}{
	{"heartbeat", 30 * time.Second}, {"config", time.Minute}, {"firmware", 6 * time.Hour},
	{"threads", 30 * time.Second}, {"controls", 30 * time.Second}, {"approvals", 30 * time.Second}, {"display", 5 * time.Second},
}

const (
	// eventDelay is how soon an event brings a poll forward to.
	eventDelay = 250 * time.Millisecond
	// staggerEach spreads the copies' starts, as boards are not switched on at one instant.
	staggerEach = 5 * time.Millisecond
	maxPages    = 12
	intentsPath = "/v1/device/intents"
	outputPath  = "/v1/device/thread-output"
)

type unit struct {
	Identity
	Plan
	*recorder
	claimed, revoked atomic.Bool
	// stale names the polls that events have asked for.
	stale       chan string
	pausedUntil time.Time
	// requestID is kept until the prompt has had any status, and replyAfter until its reply has come.
	requestID, replyAfter string
}

// Run runs a copy for each identity, until ctx ends or the plan is over.
func Run(ctx context.Context, identities []Identity, plan Plan) Report {
	began := time.Now()
	seen := &recorder{routes: map[string]*Route{}}
	var copies sync.WaitGroup
	for _, identity := range identities {
		u := &unit{Identity: identity, Plan: plan, recorder: seen, stale: make(chan string, 64)}
		u.pausedUntil = began.Add(rand.N(staggerEach * time.Duration(len(identities))))
		if plan.Prompt != "" {
			u.requestID = ident.New("sim")
		}
		copies.Go(func() {
			ctx, switchOff := context.WithCancel(ctx)
			defer switchOff()
			copies.Go(func() { u.keepListening(ctx) })
			u.keepPolling(ctx)
		})
	}
	copies.Wait()
	return seen.report(len(identities), time.Since(began))
}

func (u *unit) prompting() bool { return u.requestID != "" || u.replyAfter != "" }

func (u *unit) keepPolling(ctx context.Context) {
	due := map[string]time.Time{}
	for !u.UntilReply || u.prompting() {
		next := polls[0]
		for _, poll := range polls {
			if !u.revoked.Load() && (u.claimed.Load() || poll.name == "config") && due[poll.name].Before(due[next.name]) {
				next = poll
			}
		}
		select {
		case <-ctx.Done():
			if u.prompting() {
				u.choked("no_reply", "POST "+intentsPath, "The run ended before the prompt had its reply.")
			}
			return
		case name := <-u.stale:
			if soon := time.Now().Add(eventDelay); soon.Before(due[name]) {
				due[name] = soon
			}
		case <-time.After(max(time.Until(due[next.name]), time.Until(u.pausedUntil))):
			u.poll(ctx, next.name)
			due[next.name] = time.Now().Add(time.Duration(float64(next.every) / u.Speed))
		}
	}
}

func (u *unit) poll(ctx context.Context, name string) {
	switch path := "/v1/device/" + name; {
	case name == "heartbeat":
		// It names no version, model or feature, and so leaves those of the real board as they are.
		if u.call(ctx, http.MethodPost, path, nil, map[string]any{"protocolVersion": 2}).status/100 == 2 {
			u.revoked.Store(false)
		}
	case name == "config":
		switch got := u.call(ctx, http.MethodGet, path, nil, nil); got.status {
		case http.StatusForbidden, http.StatusConflict:
			u.choked("unclaimed", "GET "+path, got.String())
			u.claimed.Store(false)
			u.requestID = ""
		case http.StatusOK:
			u.claimed.Store(true)
		}
	case name == "display" && u.requestID != "":
		u.send(ctx)
	case name == "display" && u.replyAfter != "":
		u.readReply(ctx)
	default:
		u.call(ctx, http.MethodGet, path, nil, nil)
	}
	if u.revoked.Load() {
		u.requestID = ""
		u.replyAfter = ""
	}
}

func (u *unit) send(ctx context.Context) {
	intent := map[string]any{"type": "agent_prompt", "text": u.Prompt}
	got := u.call(ctx, http.MethodPost, intentsPath, nil, map[string]any{"clientRequestId": u.requestID, "intent": intent})
	if got.status == 0 {
		return
	}
	var sent struct{ Command struct{ CreatedAt string } }
	u.requestID = ""
	if !got.read(&sent) {
		u.choked("prompt_dropped", "POST "+intentsPath, "It forgot its clientRequestId on "+got.String())
	}
	u.replyAfter = sent.Command.CreatedAt
	u.refresh("display")
}

func (u *unit) readReply(ctx context.Context) {
	var lines []string
	for page, pages := 0, 1; page < min(pages, maxPages); page++ {
		var output struct {
			Response struct {
				State     string
				PageCount int
				Lines     []string
			}
		}
		got := u.call(ctx, http.MethodGet, outputPath, url.Values{"after": {u.replyAfter}, "page": {strconv.Itoa(page)}}, nil)
		if !got.read(&output) || output.Response.State != "complete" {
			return
		}
		lines = append(lines, output.Response.Lines...)
		pages = output.Response.PageCount
	}
	u.replyAfter = ""
	u.locked(func() { u.replies = append(u.replies, strings.TrimSpace(strings.Join(lines, "\n"))) })
}

func (u *unit) keepListening(ctx context.Context) {
	for pause := time.Duration(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		switch {
		case !u.claimed.Load() || u.revoked.Load():
			pause = eventDelay / 5
		case u.listen(ctx) == http.StatusTooManyRequests:
			pause = 5 * time.Second
		default:
			pause = 2 * time.Second
		}
	}
}

func (u *unit) hear(event, data string) {
	var said struct{ Resources []string }
	if json.Unmarshal([]byte(data), &said) != nil {
		u.choked("not_json", "GET "+eventsPath, event+" cannot be read.")
		return
	}
	u.locked(func() { u.events++ })
	switch {
	case event == "device.refresh":
		u.refresh(said.Resources...)
	case event == "threads.changed":
		u.refresh("threads")
	case event == "firmware.changed":
		u.refresh("firmware")
	case event == "t3.approval.decided", event == "t3.user-input.answered":
		u.refresh("approvals", "display")
	case strings.HasPrefix(event, "t3.thread."), slices.Contains([]string{"command.reconciled", "t3.snapshot", "media.job"}, event):
		u.refresh("display")
	}
}

func (u *unit) refresh(names ...string) {
	for _, name := range names {
		select {
		case u.stale <- name:
		default: // the poll comes in its own time
		}
	}
}
