package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/e2e/processtest"
)

func TestInboxAndApproveFromATerminal(t *testing.T) {
	m := newMachine(t)
	up, _ := m.startGateway("up")
	up.Prints(`Ready\.`)
	token := m.operatorToken("--scopes", "read,approve")
	m.start("inbox").Exits(0).Prints("Nothing is waiting")
	blockOn := func(text, shown string) (*processtest.Process, string) {
		sent := m.start("send", text)
		sent.Prints("The agent is blocked")
		return sent, m.start("inbox").Exits(0).Prints(`(?m)^(\w{8}) .*\n(?:.*\n)*?.*` + shown)
	}

	sent, id := blockOn("APPROVE: git push", "git push")
	m.start("approve", id).Exits(1).Prints("agentctl login")
	m.start("approve", "--token", token, "--decline", strings.ToUpper(id)).Exits(0)
	assert.Equal(t, "You answered: decline\n", sent.Exits(0).Stdout.String())
	m.start("approve", "--token", token, id).Exits(1).Prints("may have been answered")

	sent, id = blockOn("ASK", `2\. Postgres`)
	m.start("approve", "--token", token, id).Exits(2)
	m.start("approve", "--token", token, "--answer", "2", id).Exits(0)
	assert.Contains(t, sent.Exits(0).Stdout.String(), "Postgres")
}
