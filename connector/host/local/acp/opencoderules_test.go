package acp

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

func TestOpenCodeRulesAskAndKeepEveryDenial(t *testing.T) {
	rules := []openCodeRule{
		{"*", "*", "allow"},
		{"read", "*.env", "ask"},
		{"github_*", "*", "deny"},
		{"github_list", "*", "allow"},
		{"bash", "*", "deny"},
		{"bash", "git *", "allow"},
		{"bash", "git push *", "deny"},
	}
	agents := []openCodeAgent{{"build", "primary", rules}, {"general", "subagent", rules}, {"both", "all", rules}}
	text, err := askingSettings(`{"model":"mine", /* kept */ "agent":{"build":{"steps":3}}}`, agents, false)
	require.NoError(t, err)
	settings := gjson.Parse(text)
	assert.Equal(t, "mine", settings.Get("model").Str)
	assert.EqualValues(t, 3, settings.Get("agent.build.steps").Int())

	build := settings.Get("agent.build.permission").Map()
	assert.Equal(t, `{"*":"ask"}`, build["* *"].Raw)
	assert.Equal(t, `{"*":"deny","git *":"ask","git push *":"deny"}`, build["bash *"].Raw)
	assert.Equal(t, `{"*":"allow","*.env":"ask"}`, build["read *"].Raw)
	assert.Equal(t, `{"*":"allow","both":"deny"}`, build["task *"].Raw)
	assert.Equal(t, `{"*":"deny"}`, build["github_* *"].Raw)
	assert.Equal(t, `{"*":"ask"}`, build["github_list *"].Raw)
	assert.Less(t, build["* *"].Index, build["github_* *"].Index)
	assert.Less(t, build["github_* *"].Index, build["github_list *"].Index)

	general := settings.Get("agent.general.permission").Map()
	assert.Equal(t, `{"*":"deny"}`, general["* *"].Raw)
	assert.Equal(t, `{"*":"allow","*.env":"deny"}`, general["read *"].Raw)

	text, err = askingSettings("", agents, true)
	require.NoError(t, err)
	assert.Equal(t, `{"*":"deny","git *":"allow","git push *":"deny"}`, gjson.Get(text, "agent.general.permission").Map()["bash *"].Raw)
}
