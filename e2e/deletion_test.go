package e2e

import (
	"testing"

	"agentcontroller/e2e/rig"
)

func TestUpOutlivesItsAccountAndStartsAfresh(t *testing.T) {
	rig.EmbeddedOnly(t)
	m := newMachine(t)
	up, owner := m.startDemo()
	owner.ID = owner.Get("/v1/session").Is(200).Text("user.id")
	owner.DeleteAccount().Is(202)
	up.Prints(`has been revoked`)
	owner.Get("/v1/session").Is(401)
	up.Kill()

	up, _ = m.startGateway("up", "--demo")
	up.Prints(`Ready\.`)
	m.start("send", "ECHO anew").Exits(0).Prints("anew")
}
