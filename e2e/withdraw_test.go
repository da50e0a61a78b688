package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestARevokedDevicesPostedPromptNeverRuns(t *testing.T) {
	for name, away := range map[string]func(*laptop) (comeBack func()){
		"the laptop is asleep": func(l *laptop) func() {
			l.uplink.silence()
			return func() { l.clock.Advance(8 * time.Hour) }
		},
		"T3 is closed": func(l *laptop) func() {
			l.stopT3()
			return func() {}
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newWorld(t).addLaptop(2)
			comeBack := away(l)
			id := l.hurried().submit(prompt("from a stolen device"), patiently)
			l.owner.post("/v1/devices/"+l.desk.id+"/revoke", nil).is(200)
			comeBack()
			assert.Equal(t, "submitter_revoked", l.passTimeUntilStatus(id, "cancelled").text("command.result.code"))
			assert.Empty(t, l.prompts())
		})
	}
}

func TestStopWithdrawsAPromptThatWaitsForT3(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	l.stopT3()
	first, second := l.hurried().submit(prompt("first"), patiently), l.hurried().submit(prompt("second"), patiently)
	l.hurried().submit(control("stop"))
	assert.Contains(t, l.owner.awaitStatus(first, "cancelled").text("command.result.reason"), "stopped")
	l.owner.awaitStatus(second, "cancelled")

	l.startT3()
	l.passTimeUntilStatus(l.hurried().submit(prompt("later"), patiently), "completed")
	assert.Equal(t, []string{"later"}, l.prompts())
}

func TestACardThatWasStillOnItsWayDiesWithT3(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	frames := dropFirst(l.uplink, true, `"blocker":{`, discard)
	id := l.desk.submit(prompt("APPROVE"))
	until(t, "the card's frame is lost", func() bool { return frames.Load() == 1 })
	l.stopT3()
	l.startT3()
	l.passTimeUntilStatus(id, "cancelled")

	start := l.clock.Now()
	l.passTimeUntil("every resend has had its time", func() bool { return l.clock.Since(start) > 10*time.Second })
	until(t, "no card is left", l.nothingWaits)
}

func TestTheCardsOfALaptopThatIsGoneForGoodAreNotShown(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	l.t3.Type("thread-main", "APPROVE")
	l.awaitCard("providerApprovals")
	l.switchOff()
	l.clock.Advance(8 * 24 * time.Hour)
	assert.True(t, l.nothingWaits())
}
