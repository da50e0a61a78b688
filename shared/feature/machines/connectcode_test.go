package machines_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"agentcontroller/e2e/rig"
)

func TestAConnectCodeWorksOnceAsPeopleTypeIt(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		enrol := func(code string, version int) rig.Reply {
			return w.Nobody.Post("/v1/connectors/enroll", object{"code": code, "protocolVersion": version})
		}
		code, stale := w.Owner.ConnectCode(""), w.Owner.ConnectCode("")
		assert.Contains(t, enrol(code, 1).Fails(400, "protocol_incompatible").Text("error.message"), "agentctl connect")

		typed := " " + strings.ToLower(strings.Replace(code, "-", " ", 1)) + "\r\n"
		replies := rig.Together(4, func(int) rig.Reply { return enrol(typed, 2) })
		assert.ElementsMatch(t, []int{201, 404, 404, 404}, []int{replies[0].Status, replies[1].Status, replies[2].Status, replies[3].Status})
		w.Clock.Advance(15 * time.Minute)
		enrol(stale, 2).Fails(410, "connect_code_expired")

		enrol(w.Owner.ConnectCode(w.Owner.Get("/v1/t3/environments").Text("environments.0.id")), 2).Is(201)
		assert.Equal(t, []string{"revoked", "enrolled"}, w.Owner.Get("/v1/connectors").Texts("connectors.#.status"), "an environment has one live connector")
	})
}
