package dialect

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Codex's steps and replies all bear the time at which their turn began.
func TestAReplyFollowsTheStepsThatShareItsTime(t *testing.T) {
	folded := &detail2{}
	require.NoError(t, folded.Apply([]byte(`{"kind":"snapshot","projection":{
		"messages":[{"id":"prompt","createdAt":"1"},{"id":"reply","createdAt":"2"},{"id":"queued","createdAt":"3"}],
		"turnItems":[
			{"id":"a","type":"user_message","messageId":"prompt","ordinal":1,"startedAt":"1"},
			{"id":"b","type":"assistant_message","messageId":"reply","ordinal":4,"startedAt":"2"},
			{"id":"command","type":"command_execution","ordinal":3,"startedAt":"2"},
			{"id":"plan","type":"todo_list","ordinal":2,"startedAt":"2"}]}}`)))
	var ids []string
	for _, entry := range folded.Entries() {
		ids = append(ids, entry.ID)
	}
	assert.Equal(t, []string{"prompt", "plan", "command", "reply", "queued"}, ids)
}
