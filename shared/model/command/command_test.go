package command

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/wire"
)

var now = wire.At(time.Unix(1e9, 0))

func commandOf(intent Intent) Command { return Command{Fields: Fields{Intent: intent}} }

var (
	aPrompt  = commandOf(Intent{Type: TypePrompt})
	anAnswer = commandOf(Intent{Type: TypeAnswer})
	aStop    = commandOf(Intent{Type: TypeSession, Action: "stop"})
)

func TestOnlyAWaitingCommandCanStillChange(t *testing.T) {
	for status, final := range map[Status]bool{
		Held: false, Queued: false, Dispatched: false,
		Completed: true, Failed: true, Cancelled: true, Rejected: true, Blocked: true, Unknown: true,
	} {
		assert.Equal(t, final, status.Final(), status)
	}
}

func TestTheDeadlineCountsFromEnteringTheQueue(t *testing.T) {
	released := now.Plus(time.Hour)
	for name, test := range map[string]struct {
		command     Command
		waitSeconds int
		want        wire.Time
	}{
		"a prompt":               {aPrompt, 0, released.Plus(time.Minute)},
		"a prompt that may wait": {aPrompt, 600, released.Plus(10 * time.Minute)},
		"an answer has none":     {anAnswer, 600, wire.Time{}},
	} {
		c := test.command
		c.WaitSeconds = test.waitSeconds
		c.Move(Held, nil, audit.Actor{}, now)
		c.Move(Queued, nil, audit.Actor{}, released)
		assert.Equal(t, test.want, c.DeliverBy, name)
	}
}

func TestWhatTimeAloneMaySettle(t *testing.T) {
	for _, test := range []struct {
		status Status
		after  time.Duration
		want   bool
	}{
		{Held, 24*time.Hour - time.Millisecond, false}, {Held, 24 * time.Hour, true},
		{Queued, time.Minute - time.Millisecond, false}, {Queued, time.Minute, true},
		{Dispatched, 48 * time.Hour, false},
	} {
		c := Command{Fields: Fields{Status: test.status, CreatedAt: now, DeliverBy: now.Plus(time.Minute)}}
		assert.Equal(t, test.want, c.Overdue(now.Plus(test.after)), "%s after %s", test.status, test.after)
	}
}

func TestAHoldsFirstVerdictWins(t *testing.T) {
	for name, test := range map[string]struct {
		stored          Fields
		approve, reject string
	}{
		"held":                     {Fields{Status: Held}, "taken", "taken"},
		"approved":                 {Fields{Status: Queued, ApprovedAt: now}, "duplicate", "conflict"},
		"rejected":                 {Fields{Status: Rejected, Result: Because(CodeRejected)}, "conflict", "duplicate"},
		"ended for another reason": {Fields{Status: Rejected, Result: Because(CodeRevoked)}, "conflict", "conflict"},
		"never held":               {Fields{Status: Queued}, "conflict", "conflict"},
	} {
		verdict := func(approve bool) string {
			duplicate, err := Command{Fields: test.stored}.CheckVerdict(approve)
			if err != nil {
				return "conflict"
			}
			return map[bool]string{true: "duplicate", false: "taken"}[duplicate]
		}
		assert.Equal(t, []string{test.approve, test.reject}, []string{verdict(true), verdict(false)}, name)
	}
}
