package dialect

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// T3 0.0.33 does this when prompts follow each other closely. Times are cut to what orders them.
func TestLatestTurnThatWentBackToTheTurnBefore(t *testing.T) {
	const reply = `,{"id":"r2","role":"assistant","text":"second reply","turnId":"turn-2","createdAt":"6"}`
	for want, test := range map[string]struct {
		session, more string
		busy          bool
	}{
		"completed: second reply": {`"status":"ready","updatedAt":"7"`, reply, false},
		"failed: second reply":    {`"status":"error","updatedAt":"7"`, reply, false},
		"unknown":                 {`"status":"ready","updatedAt":"7"`, "", false},
		"cancelled":               {`"status":"stopped","updatedAt":"7"`, "", false},
		"failed":                  {`"status":"error","updatedAt":"7"`, "", false},
		"working":                 {`"status":"running","activeTurnId":"turn-2","updatedAt":"5"`, "", true},
	} {
		folded := Protocol1{}.NewDetail("thread")
		require.NoError(t, folded.Apply(json.RawMessage(fmt.Sprintf(`{"kind":"snapshot","snapshot":{"thread":{
			"latestTurn":{"turnId":"turn-1","state":"completed","requestedAt":"1","completedAt":"3"},"session":{%s},"messages":[
			{"id":"first","role":"user","createdAt":"1"},{"id":"r1","role":"assistant","text":"first reply","turnId":"turn-1","createdAt":"2"},
			{"id":"second","role":"user","createdAt":"4"}%s]}}}`, test.session, test.more))))
		assert.Equal(t, want, tell(folded, "second"))
		assert.Equal(t, "completed: first reply", tell(folded, "first"))
		assert.Equal(t, test.busy, folded.View().Busy, want)
	}
}

// T3 0.0.33 does this when it restarts the agent to begin the turn.
func TestTurnWhoseRequestedAtIsLaterThanItsPrompt(t *testing.T) {
	folded := Protocol1{}.NewDetail("thread")
	require.NoError(t, folded.Apply(json.RawMessage(`{"kind":"snapshot","snapshot":{"thread":{
		"latestTurn":{"turnId":"turn-1","state":"running","requestedAt":"2"},"session":{"status":"running","activeTurnId":"turn-1","updatedAt":"2"},
		"messages":[{"id":"msg_1","role":"user","createdAt":"1"}]}}}`)))
	assert.Equal(t, "working", tell(folded, "msg_1"))
	assert.Equal(t, "gateway", folded.View().LatestOrigin)
}

func TestATurnThatTheAgentBeganByItselfIsNotThePrompts(t *testing.T) {
	folded := Protocol1{}.NewDetail("thread")
	require.NoError(t, folded.Apply(json.RawMessage(`{"kind":"snapshot","snapshot":{"thread":{
		"latestTurn":{"turnId":"turn-2","state":"error","requestedAt":"3"},"session":{"status":"error","updatedAt":"4"},
		"messages":[{"id":"prompt","role":"user","createdAt":"1"},{"id":"r1","role":"assistant","text":"one","turnId":"turn-1","createdAt":"2"},
		{"id":"r2","role":"assistant","text":"two","turnId":"turn-2","createdAt":"3"}]}}}`)))
	assert.Equal(t, "completed: one", tell(folded, "prompt"))
}
