package link

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/jonboulle/clockwork"

	"agentcontroller/shared/protocol"
)

const (
	firstRedial   = 200 * time.Millisecond
	slowestRedial = 30 * time.Second
)

// The errors that end a link for good.
var (
	ErrRevoked      = errors.New("the gateway has revoked this connector. Connect again with a new code and --replace")
	ErrSuperseded   = errors.New("another process has connected with this connector's credential, so this one stops")
	ErrIncompatible = errors.New("the gateway speaks another relay protocol. Update agentctl")
)

// Handler is the connector, as its link sees it. Its methods must not wait for long.
type Handler interface {
	Handle(request protocol.Request)
	ActiveRequests() int
	// LinkChanged is called with nil when the link is up, and otherwise with why it is not.
	LinkChanged(down error)
}

// Link keeps a socket to the gateway open.
type Link struct {
	Replica     *Replica
	client      Client
	hello       protocol.Hello
	clock       clockwork.Clock
	mailbox     *mailbox
	sample      atomic.Pointer[reading]
	livePauseMS atomic.Int64
}

// reading is one moment on both clocks.
type reading struct{ gateway, ours time.Time }

// New does not dial yet.
func New(client Client, hello protocol.Hello, clock clockwork.Clock) *Link {
	mailbox := newMailbox()
	replica := &Replica{mailbox: mailbox, clock: clock, records: map[string]map[string]held{}, unlisted: map[string][]string{}}
	return &Link{Replica: replica, client: client, hello: hello, clock: clock, mailbox: mailbox}
}

// Now is the gateway's time. It follows whichever has run further: the monotonic clock stands during sleep, and the wall clock can be set back.
func (l *Link) Now() time.Time {
	last := l.sample.Load()
	if last == nil {
		return l.wallTime()
	}
	return last.gateway.Add(max(l.clock.Since(last.ours), l.wallTime().Sub(last.ours)))
}

func (l *Link) wallTime() time.Time { return l.clock.Now().Round(0) }

// setClock takes a sample whose round trip was short enough to trust.
func (l *Link) setClock(sample protocol.ClockSample, longest time.Duration) bool {
	now := l.clock.Now()
	roundTrip := now.Sub(sample.SentAt)
	if roundTrip < 0 || roundTrip > longest {
		return false
	}
	l.sample.Store(&reading{sample.ServerTime.Add(roundTrip / 2), now})
	return true
}

// Report sends an outcome until the gateway has stored it, and then calls stored.
func (l *Link) Report(outcome protocol.Outcome, stored func()) {
	l.mailbox.put(letter{
		key: "outcome/" + outcome.RequestID, frame: protocol.NewFrame(outcome.FrameType(), outcome), lasting: true,
		onAck: func(protocol.Ack) { stored() },
	})
}

// ReportJob is Report for a job.
func (l *Link) ReportJob(report protocol.JobReport, stored func()) {
	l.mailbox.put(letter{
		key: "job/" + report.ID, frame: protocol.NewFrame(protocol.TypeJob, report), lasting: true, bulk: true,
		onAck: func(protocol.Ack) { stored() },
	})
}

// Answer sends the outcome of a read. Its asker waits only seconds, so it does not outlive the connection.
func (l *Link) Answer(outcome protocol.Outcome) {
	l.mailbox.put(letter{key: "answer/" + outcome.RequestID, frame: protocol.NewFrame(outcome.FrameType(), outcome), bulk: true})
}

// Show sends text in progress, at most once.
func (l *Link) Show(live protocol.Live) {
	l.mailbox.put(letter{key: "live/" + live.ThreadID, frame: protocol.NewFrame(protocol.TypeLive, live), bulk: true, fleeting: true})
}

// LivePause is how long the gateway wants between two pieces of a reply.
func (l *Link) LivePause() time.Duration {
	return time.Duration(l.livePauseMS.Load()) * time.Millisecond
}

// Run dials for ever, until ctx ends or the gateway says that this connector must not.
func (l *Link) Run(ctx context.Context, handler Handler) error {
	for pause := firstRedial; ; pause = min(pause*2, slowestRedial) {
		c := &connection{Link: l, handler: handler}
		err := c.run(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if errors.Is(err, ErrRevoked) || errors.Is(err, ErrSuperseded) || errors.Is(err, ErrIncompatible) {
			return err
		}
		handler.LinkChanged(err)
		if c.id != "" {
			pause = firstRedial
		}
		select {
		case <-l.clock.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
		}
	}
}
