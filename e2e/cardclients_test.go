package e2e

import (
	"strings"
	"testing"

	"agentcontroller/e2e/processtest"

	"github.com/stretchr/testify/assert"
)

func TestACardReachesAControllerAndTheTerminal(t *testing.T) {
	r, k := newRig(t, privateURLs), newWiki(t)
	controllers := []*controller{r.addController(paperBoard), r.addController(touchBoard), r.addController(roundBoard), r.addController(oneKeyBoard)}
	token := r.operatorToken()
	answer := func(flags ...string) *processtest.Process {
		until(t, "a card waits", func() bool { return len(r.owner.get("/v1/inbox").texts("items")) == 1 })
		return r.start(append([]string{"approve", strings.Fields(r.start("inbox").Exits(0).Stdout.String())[0], "--server", r.owner.url, "--token", token}, flags...)...)
	}

	r.ask("NEED: linear")
	for _, c := range controllers {
		c.does("expect The agent needs")
		assert.Equal(t, r.address+"/#/?card="+r.owner.get("/v1/inbox").text("items.0.key"), c.scan())
	}
	answer().Exits(1).Prints("Linear has 0 connections")
	r.owner.connectTo(k.url, object{"service": "linear"})
	answer().Exits(0).Prints("Granting Handbook to this project")
	controllers[0].does("expect list_pages")

	r.ask("WRITE: linear/add_page {\"title\":\"\\u001b[2J\"}")
	controllers[0].does("expect Handbook: add_page")
	assert.Contains(t, answer().Exits(0).All(), `{"title":"\u001b[2J"}`+"\n    Tool: linear/add_page")
	until(t, "it has run", func() bool { return len(k.called()) == 2 })
	r.ask("NEED: notion")
	answer("--decline").Exits(0)
	assert.Equal(t, []string{"accepted", "rejected"}, r.owner.get("/v1/connection-intents?status=all").texts("intents.#.status"))
}
