package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"
)

func (c caller) environmentIDs() []string {
	return c.get("/v1/t3/environments").is(200).texts("environments.#.id")
}

func TestUpAddsNoMachineThatConnectHasAdded(t *testing.T) {
	m := newMachine(t)
	serve, owner := m.startAsOperator("serve")
	_, pairing := m.startT3(2)
	m.installT3Command()
	connect := m.start("connect", "--server", owner.url, "--code", owner.connectCode(""), "--t3-pairing-token", pairing)
	id := connect.prints(`as environment (\S+)\n`)
	serve.interrupt()

	up, _ := m.startGateway("up", "--addr", strings.TrimPrefix(owner.url, "http://"), "--project", t.TempDir())
	up.prints(`(?s)no second connector.*Ready\.`)
	assert.Equal(t, []string{id}, owner.environmentIDs())
	assert.Len(t, gjson.Get(m.start("project", "list", "--json", "--state-dir", m.home).exits(0).stdout.String(), "projects").Array(), 1)
	m.start("send", "APPROVE").prints("The agent is blocked")
	assert.Len(t, owner.get("/v1/inbox").is(200).get("items").Array(), 1)
	up.interrupt()
	connect.interrupt()

	// With connect stopped, up runs that same connector, here on another port.
	up, owner.url = m.startGateway("up")
	up.prints(`Ready\.`)
	assert.Equal(t, []string{id}, owner.environmentIDs())
	m.start("connect").exits(1).prints("another agentctl")
}

func TestConnectAddsNoMachineThatUpHasAdded(t *testing.T) {
	m := newMachine(t)
	m.startT3(2)
	m.installT3Command()
	up, address := m.startGateway("up", "--public-url", "https://desk.invalid")
	up.prints(`Ready\.`)
	owner := caller{t: t, url: address}.bearer(m.operatorToken())
	code := owner.connectCode("")
	for _, server := range []string{address, strings.Replace(address, "127.0.0.1", "localhost", 1), "https://Desk.Invalid:443/"} {
		m.start("connect", "--server", server, "--code", code).exits(1).prints("agentctl up already connects this machine")
	}
	assert.Len(t, owner.environmentIDs(), 1)
}

func TestUpConnectsAMachineThatHasJoinedAnotherGateway(t *testing.T) {
	m := newMachine(t)
	m.startT3(2)
	m.installT3Command()
	_, other := m.startGateway("serve", "--data", t.TempDir())
	m.start("connect", "--server", other, "--code", caller{t: t, url: other}.signUp("first").connectCode("")).prints("Connected to the gateway")

	up, address := m.startGateway("up")
	up.prints(`Ready\.`)
	assert.Len(t, caller{t: t, url: address}.bearer(m.operatorToken()).environmentIDs(), 1)
}
