package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"agentcontroller/e2e/rig"
)

func environmentIDs(c rig.Caller) []string {
	return c.Get("/v1/t3/environments").Is(200).Texts("environments.#.id")
}

func TestUpAddsNoMachineThatConnectHasAdded(t *testing.T) {
	m := newMachine(t)
	serve, owner := m.startAsOperator("serve")
	_, pairing := m.startT3(2)
	m.installT3Command()
	connect := m.start("connect", "--server", owner.URL, "--code", owner.ConnectCode(""), "--t3-pairing-token", pairing)
	id := connect.Prints(`as environment (\S+)\n`)
	serve.Interrupt()

	up, _ := m.startGateway("up", "--addr", strings.TrimPrefix(owner.URL, "http://"), "--project", t.TempDir())
	up.Prints(`(?s)no second connector.*Ready\.`)
	assert.Equal(t, []string{id}, environmentIDs(owner))
	assert.Len(t, gjson.Get(m.start("project", "list", "--json", "--state-dir", m.home).Exits(0).Stdout.String(), "projects").Array(), 1)
	m.start("send", "APPROVE").Prints("The agent is blocked")
	assert.Len(t, owner.Get("/v1/inbox").Is(200).Get("items").Array(), 1)
	up.Interrupt()
	connect.Interrupt()

	// With connect stopped, up runs that same connector, here on another port.
	up, owner.URL = m.startGateway("up")
	up.Prints(`Ready\.`)
	assert.Equal(t, []string{id}, environmentIDs(owner))
	m.start("connect").Exits(1).Prints("another agentctl")
}

func TestConnectAddsNoMachineThatUpHasAdded(t *testing.T) {
	m := newMachine(t)
	m.startT3(2)
	m.installT3Command()
	up, address := m.startGateway("up", "--public-url", "https://desk.invalid")
	up.Prints(`Ready\.`)
	owner := rig.Caller{T: t, URL: address}.Bearer(m.operatorToken())
	code := owner.ConnectCode("")
	for _, server := range []string{address, strings.Replace(address, "127.0.0.1", "localhost", 1), "https://Desk.Invalid:443/"} {
		m.start("connect", "--server", server, "--code", code).Exits(1).Prints("agentctl up already connects this machine")
	}
	assert.Len(t, environmentIDs(owner), 1)
}

func TestUpConnectsAMachineThatHasJoinedAnotherGateway(t *testing.T) {
	m := newMachine(t)
	m.startT3(2)
	m.installT3Command()
	_, other := m.startGateway("serve", "--data", t.TempDir())
	m.start("connect", "--server", other, "--code", rig.Caller{T: t, URL: other}.SignUp("first").ConnectCode("")).Prints("Connected to the gateway")

	up, address := m.startGateway("up")
	up.Prints(`Ready\.`)
	assert.Len(t, environmentIDs(rig.Caller{T: t, URL: address}.Bearer(m.operatorToken())), 1)
}
