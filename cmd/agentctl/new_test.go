package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/shared/model/catalogue"
	"agentcontroller/shared/protocol"
)

func TestAnAgentIsNamedTheSameBesideT3(t *testing.T) {
	var agents catalogue.Harnesses
	for id, host := range map[string]string{"claudeAgent": "", "codex": "", "cursor": "", "claude-code": protocol.HostLocal, "codex-cli": protocol.HostLocal} {
		agents = append(agents, catalogue.Harness{Provider: protocol.Provider{InstanceID: id, Host: host}, Available: true})
	}
	for typed, want := range map[string]string{"Claude": "claude-code", "claudeagent": "claudeAgent", "codex": "codex", "cur": "cursor", "c": "c"} {
		assert.Equal(t, want, agentNamed(agents, typed))
	}
}
