package tool

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/shared/protocol"
)

func TestOnlyALostSignInIsRecognised(t *testing.T) {
	provider := func(state, lastError, reply string) string {
		failure, _ := FailedSignIn(&protocol.Thread{
			ModelSelection: json.RawMessage(`{"instanceId":"codex"}`), LatestTurn: &protocol.Turn{State: state},
			Session: &protocol.Session{LastError: &lastError}, LatestReply: &protocol.Reply{Text: reply},
		})
		return failure.Provider.Name
	}
	for said, want := range map[string]string{
		"Your access token could not be refreshed because your refresh token was already used.": "Codex",
		"exceeded retry limit, last status: 401 Unauthorized":                                   "Codex",
		"Claude could not authenticate.":                                                        "Claude Code",
		"Not logged in · Please run /login":                                                     "Claude Code",
		"exceeded retry limit, last status: 429 Too Many Requests":                              "",
		"The test on line 401 failed":                                                           "",
	} {
		assert.Equal(t, want, provider("error", said, ""), said)
		assert.Empty(t, provider("completed", said, ""), "an earlier turn's error")
	}
	assert.Equal(t, "Claude Code", provider("completed", "", "Failed to authenticate: OAuth session expired and could not be refreshed"))
	assert.Empty(t, provider("completed", "", "The log says: Not logged in · Please run /login"))
	assert.Empty(t, provider("running", "", "Not logged in · Please run /login"))
}
