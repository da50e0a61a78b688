package e2e

import (
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
)

func TestAControllerGoesFromItsSeedToItsFirstUpdate(t *testing.T) {
	t.Parallel()
	for _, board := range []string{paperBoard, touchBoard, roundBoard, oneKeyBoard} {
		t.Run(board, func(t *testing.T) {
			whisper := rig.NewModel(t, rig.Hearing("ECHO spoken"))
			r := newWorkbench(t, whisper.Setting())
			c := r.provision(board)
			c.switchOn()
			c.does("expect Scan this")
			link, err := url.Parse(c.scan())
			require.NoError(t, err)
			r.owner.ClaimUnit(link.Query().Get("code")).Is(200)
			r.owner.Put("/v1/t3/environments/"+r.environmentID, object{"label": "Study"}).Is(200)
			c.configure(object{"defaultPrompt": "ECHO Grüße, 世界"})

			c.does("expect Choose a thread", "choose Menu", "expect Gateways", "choose Machines", "expect Machines", "expect online")
			c.does(
				"choose Study",
				"choose Simulated: f",
				"expect full",
				"choose Menu",
				"choose Projects",
				"expect Projects",
				"choose Sim",
				"expect Threads",
				"choose Simulated: r",
				"expect "+homeTitle,
			)
			assert.Equal(t, sim.MainThread, c.known("config.threadId"))
			assert.Empty(t, c.stored("claim_code"))

			c.does(
				"choose Actions",
				"expect Carry on",
				"choose Carry on",
				"expect ECHO Grüße",
				"choose Send",
				"expect Completed",
				"choose Read",
				"expect Grüße, 世界",
			)

			r.ask("APPROVE: npm test")
			c.does("expect npm test", "choose Allow", "expect You answered: accept")
			r.ask("ASK: tabs | spaces")
			c.does("expect Which database?", "choose spaces")
			c.runsUntil("the agent has the answer", func() bool {
				return strings.Contains(rig.ReadTurns(t, r.t3Home, sim.MainThread)[2].Request.Answer, "spaces")
			})

			if board == touchBoard || board == roundBoard {
				c.does("hold Hold to talk") // which sends by itself
			} else {
				c.does("key talk", "expect Scan this, and")
				c.speakIntoPhone()
				c.does("expect Send this?", "choose Send")
			}
			c.does("expect Completed ECHO spoken")
			assert.Equal(t, []string{"ECHO Grüße, 世界", "APPROVE: npm test", "ASK: tabs | spaces", "ECHO spoken."}, r.prompts())

			before := c.asItself()
			r.owner.Post(c.path("/rotate-secret"), nil).Is(200)
			c.runsUntil("it has a new secret", func() bool { return c.stored("dev_secret") != before.Headers["x-device-secret"] })
			before.Get("/v1/device/config").Is(401)
			c.asItself().Get("/v1/device/config").Is(200)

			r.publish(board, "2.0.0", nextImage(t))
			c.does("expect Update 2.0.0", "choose Menu", "choose This controller", "expect Desk", "choose Update")
			c.runsUntil("the update is verified", func() bool { return c.updateReport() == "verified" })
			c.switchOn()
			c.does("expect "+homeTitle, "choose Menu", "choose This controller", "expect Version 2.0.0")

			r.interfere(unplugged)
			c.does("sleep 80", "expect No gateway")
			r.owner.Post(c.path("/revoke"), nil).Is(200)
			r.interfere(nil)
			c.does("sleep 80", "expect Revoked")
		})
	}
}

func TestAControllerShowsAFailedTurnAndNotTheReplyBeforeIt(t *testing.T) {
	r := newWorkbench(t)
	c := r.addController(touchBoard)
	r.ask("ECHO all is well")
	c.does("expect Completed ECHO all is well")
	r.ask("FAIL")
	c.does("expect The last turn failed.")
	assert.NotContains(t, c.screen(), "all is well")
	r.ask("ECHO well again")
	c.does("expect Completed ECHO well again")
}

func TestAControllerThatWasHandedOnKeepsALiveCodeOnItsScreen(t *testing.T) {
	r := newWorkbench(t)
	c := r.addController(paperBoard)
	r.owner.Post(c.path("/transfer-reset"), nil).Is(200)
	c.runsUntil("it shows a code", func() bool { return c.shows("Scan this") })
	first := c.stored("claim_code")
	// The real gateway's clock cannot be moved, so its replies are made those of a code that has lapsed.
	r.interfere(func(w http.ResponseWriter, request *http.Request, pass http.Handler) {
		if request.URL.Path == "/v1/device/setup-code" {
			r.interfere(nil)
			request.Body = io.NopCloser(strings.NewReader(`{"rotate":true }`))
		}
		rewriting("/v1/device/heartbeat", func(body []byte) []byte {
			return regexp.MustCompile(`"claimCodeExpiresAt":"[^"]+"`).ReplaceAll(body, []byte(`"claimCodeExpiresAt":null`))
		})(w, request, pass)
	})
	c.runsUntil("it has the next code", func() bool { return c.stored("claim_code") != first })
	r.owner.ClaimUnit(rig.Must(url.Parse(c.scan())).Query().Get("code")).Is(200)
}

// speakIntoPhone does what the console does with the code on the screen.
func (c *controller) speakIntoPhone() {
	_, code, _ := strings.Cut(c.scan(), "handoff=")
	claimed := c.owner.Post("/v1/companion-handoffs/claim", object{"code": code}).Is(200)
	c.does("expect Speak into")
	c.owner.Upload("audio", rig.Recording(c.t, 64_000), object{"companionHandoffId": claimed.Text("handoff.id")}).Is(200)
}
