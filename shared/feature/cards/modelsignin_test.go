package cards_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
)

func TestAnExpiredModelSignInRaisesOneCardThatRetries(t *testing.T) {
	rig.EmbeddedOnly(t)
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).EnrolLaptop(version)
		cards := func() rig.Reply { return l.Owner.Get("/v1/connection-intents").Is(200) }
		l.T3.Type(sim.FullAccessThread, "EXPIRED long ago")
		rig.Until(t, "the old turn has failed", func() bool { return l.Turns(sim.FullAccessThread)[0].Error != "" })
		l.Clock.Advance(time.Hour)
		l.StartConnector()
		l.AwaitLive()
		l.Owner.AwaitStatus(l.Desk.Submit(rig.Prompt("FAIL")), "failed")
		assert.Empty(t, cards().Texts("intents.#.id"), "history, and a failure of another kind")

		for i, fail := range []func(){func() { l.T3.Type(sim.MainThread, "EXPIRED") }, func() { l.Desk.Submit(rig.Prompt("EXPIRED")) }} {
			fail()
			rig.Until(t, "there is a card", func() bool { return cards().Get("intents.0").Exists() })
			l.SwitchOff()
			l.StartConnector()
			l.AwaitLive()
			card := cards()
			assert.Equal(t, []string{sim.MainThread}, card.Texts("intents.#.threadId"))
			assert.Contains(t, card.Text("intents.0"), "codex login")

			l.Owner.Post("/v1/connection-intents/"+card.Text("intents.0.id")+"/complete", object{}).Is(200)
			rig.Until(t, "the turn has been tried again", func() bool {
				turns := l.Turns(sim.MainThread)
				return len(turns) == 3+2*i && turns[2+2*i].Status == "completed"
			})
			assert.Empty(t, cards().Texts("intents.#.id"))
		}
	})
}
