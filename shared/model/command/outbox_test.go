package command

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAFullLaneCanStillBeStopped(t *testing.T) {
	for name, test := range map[string]struct {
		length    int
		command   Command
		joins     bool
		stoppedAt int64
	}{
		"the last prompt":       {MaxQueuedPrompts - 1, aPrompt, true, 0},
		"one prompt too many":   {MaxQueuedPrompts, aPrompt, false, 0},
		"a stop behind them":    {MaxQueuedPrompts, aStop, true, 1001},
		"an answer behind them": {MaxQueuedPrompts, anAnswer, true, 0},
		"one stop too many":     {2 * MaxQueuedPrompts, aStop, false, 0},
	} {
		lane := Lane{Length: test.length, LastPlace: 1000}
		assert.Equal(t, test.joins, lane.Join(&test.command) == nil, name)
		assert.Equal(t, test.joins, test.command.Place == 1001, name)
		assert.Equal(t, test.stoppedAt, lane.StoppedAt, name)
	}
}

func TestADeliverysNextStep(t *testing.T) {
	later := now.Plus(time.Second)
	waiting, late := Delivery{Prompt: true, Place: 1, DeliverBy: later}, Delivery{Prompt: true, DeliverBy: now}
	posted := Delivery{Prompt: true, Place: 1, DeliverBy: now, PostedTo: "journal", CheckAt: later}
	wait, post := Step{}, Step{Post: true}
	ends := func(status Status, code string) Step { return Step{End: status, Result: Because(code)} }
	expires := Step{End: Failed, Result: Because(CodeDeadline).Undelivered()}
	for name, test := range map[string]struct {
		delivery Delivery
		in       Situation
		want     Step
	}{
		"first in its lane":                    {waiting, Situation{Online: true, First: true}, post},
		"behind another":                       {waiting, Situation{Online: true}, wait},
		"its laptop is away":                   {waiting, Situation{First: true}, wait},
		"before a stop":                        {waiting, Situation{Online: true, First: true, StoppedAt: 2}, ends(Cancelled, CodeStopped)},
		"its sender is revoked":                {waiting, Situation{SubmitterRevoked: true}, ends(Cancelled, CodeRevoked)},
		"its machine is archived":              {waiting, Situation{Archived: true}, ends(Cancelled, CodeEnvironmentArchived)},
		"too late":                             {late, Situation{Online: true, First: true}, expires},
		"an answer waits for no turn or stop":  {Delivery{Place: 1}, Situation{Online: true, StoppedAt: 2}, post},
		"an answer whose laptop is gone":       {Delivery{}, Situation{GivenUp: true}, expires},
		"posted, so the deadline ends nothing": {posted, Situation{Online: true, Remembered: true}, wait},
		"posted, and a reconnect":              {posted, Situation{Online: true, Remembered: true, Resend: true}, post},
		"posted, and then withdrawn":           {posted, Situation{Online: true, Remembered: true, Withdrawing: true}, Step{Post: true, Withdrawn: CodeWithdrawn}},
		"posted to a lost journal":             {posted, Situation{Online: true}, ends(Unknown, CodeConnectorGone)},
		"restored in time":                     {Delivery{Restored: true, DeliverBy: later}, Situation{Online: true}, post},
		"restored too late":                    {Delivery{Restored: true, DeliverBy: now}, Situation{Online: true}, ends(Unknown, CodeRestored)},
	} {
		test.in.Now = now
		assert.Equal(t, test.want, test.delivery.Next(test.in), name)
	}
}

func TestPostsBackOffToAMinute(t *testing.T) {
	for posts, seconds := range map[int]time.Duration{0: 3, 1: 6, 4: 48, 5: 60, 100: 60} {
		assert.Equal(t, now.Plus(seconds*time.Second), Delivery{Posts: posts}.Post("journal", now).CheckAt, "after %d", posts)
	}
}
