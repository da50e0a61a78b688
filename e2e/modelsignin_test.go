package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"agentcontroller/connector/host/t3/sim"
)

func TestAnExpiredModelSignInRaisesOneCardThatRetries(t *testing.T) {
	embeddedOnly(t)
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).enrolLaptop(version)
		cards := func() reply { return l.owner.get("/v1/connection-intents").is(200) }
		l.t3.Type(sim.FullAccessThread, "EXPIRED long ago")
		until(t, "the old turn has failed", func() bool { return l.turns(sim.FullAccessThread)[0].Error != "" })
		l.clock.Advance(time.Hour)
		l.startConnector()
		l.awaitLive()
		l.owner.awaitStatus(l.desk.submit(prompt("FAIL")), "failed")
		assert.Empty(t, cards().texts("intents.#.id"), "history, and a failure of another kind")

		for i, fail := range []func(){func() { l.t3.Type(sim.MainThread, "EXPIRED") }, func() { l.desk.submit(prompt("EXPIRED")) }} {
			fail()
			until(t, "there is a card", func() bool { return cards().get("intents.0").Exists() })
			l.switchOff()
			l.startConnector()
			l.awaitLive()
			card := cards()
			assert.Equal(t, []string{sim.MainThread}, card.texts("intents.#.threadId"))
			assert.Contains(t, card.text("intents.0"), "codex login")

			l.owner.post("/v1/connection-intents/"+card.text("intents.0.id")+"/complete", object{}).is(200)
			until(t, "the turn has been tried again", func() bool {
				turns := l.turns(sim.MainThread)
				return len(turns) == 3+2*i && turns[2+2*i].Status == "completed"
			})
			assert.Empty(t, cards().texts("intents.#.id"))
		}
	})
}
