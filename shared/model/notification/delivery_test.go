package notification

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"agentcontroller/shared/wire"
)

func TestWhatFollowsAnAttempt(t *testing.T) {
	now := wire.At(time.Unix(1e9, 0))
	unreachable := Attempt{Failure: Unreachable, Retry: true}
	for name, test := range map[string]struct {
		channel  Channel
		attempts int
		attempt  Attempt
		status   string
		next     wire.Time
	}{
		"taken":               {Push, 1, Attempt{}, Sent, wire.Time{}},
		"refused for good":    {Push, 1, Attempt{Failure: PrivateAddress}, Failed, wire.Time{}},
		"a first failure":     {Push, 1, unreachable, Pending, now.Plus(2 * time.Second)},
		"a push's fifth":      {Push, 5, unreachable, Failed, wire.Time{}},
		"a webhook's fifth":   {Webhook, 5, unreachable, Pending, now.Plus(2 * time.Hour)},
		"asked to wait a day": {Push, 1, Attempt{Failure: Unreachable, Retry: true, RetryAfter: 24 * time.Hour}, Pending, now.Plus(time.Hour)},
	} {
		d := Delivery{Channel: test.channel, DeliveryView: DeliveryView{Status: Pending, Attempts: test.attempts}}.Conclude(test.attempt, now)
		assert.Equal(t, []any{test.status, test.next}, []any{d.Status, d.NextAttemptAt}, name)
	}
}

func TestOnlyABlockerOutwaitsAnObjectionThatPasses(t *testing.T) {
	for _, test := range []struct {
		kind   Kind
		reason Reason
		again  bool
	}{{ApprovalRequired, Watched, true}, {ApprovalRequired, InQuietHours, true}, {ApprovalRequired, Settled, false}, {TurnCompleted, Watched, false}} {
		var d Delivery
		d.Notification.Kind = test.kind
		assert.Equal(t, test.again, !d.Suppress(test.reason, wire.At(time.Unix(1e9, 0))).NextAttemptAt.IsZero(), "%+v", test)
	}
}
