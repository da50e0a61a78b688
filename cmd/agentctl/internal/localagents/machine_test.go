package localagents

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnAgentGetsItsOwnKeysAndNoneOfOurs(t *testing.T) {
	for name, given := range map[string]bool{
		"AGENT_CONTROLLER_TOKEN": false, "AGENT_CONTROLLER_T3_TOKEN": false, "FACTORY_TOKEN": false, "ANTHROPIC_API_KEY": true,
	} {
		t.Setenv(name, "secret")
		assert.Equal(t, given, ThisMachine().Getenv(name) != "", name)
	}
}
