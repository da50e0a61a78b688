package dialect

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

func TestTasksAndVerbsAreFoldedFromActivities(t *testing.T) {
	folded := Protocol1{}.NewDetail("thread")
	require.NoError(t, folded.Apply(json.RawMessage(`{"kind":"snapshot","snapshot":{"thread":{"session":{"status":"running","activeTurnId":"t"},"activities":[
		{"kind":"task.started","payload":{"taskId":"a","agentKind":"background"}},
		{"kind":"task.started","payload":{"taskId":"b"}},
		{"kind":"task.completed","payload":{"taskId":"b","status":"running"}},
		{"kind":"task.progress","payload":{"taskId":"b","status":"running","usageSnapshot":true}},
		{"kind":"task.updated","payload":{"taskId":"c","status":"idle"}},
		{"kind":"task.completed","payload":{"taskId":"d","status":"failed"}},
		{"kind":"tool.completed","turnId":"t","payload":{"itemType":"file_change","data":{"files":[{"path":"x"}]}}},
		{"kind":"tool.started","turnId":"t","payload":{"itemType":"file_change","data":{"files":[{"path":"y"}]}}}]}}}`)))
	view := folded.View()
	assert.Equal(t, protocol.Work{Total: 4, Active: 1, Working: 1, Waiting: 1, Completed: 1, Failed: 1, BackgroundLiveness: new("monitoring")}, view.Work)
	assert.Equal(t, "weaving", view.Verb)
}

func TestTheLastUsableFollowUpMarkerOfALongReplyCounts(t *testing.T) {
	text := strings.Repeat("long ", 5000) + `<!--AC_FOLLOWUPS:["a"]--> <!-- ac_followups: ["b","c"] --> <!--AC_FOLLOWUPS:[broken]-->`
	reply := lastReply([]ChatMessage{{Role: "assistant", Text: text}}, host.MaxPreviewBytes, finished)
	assert.True(t, reply.Truncated)
	assert.Equal(t, []string{"b", "c"}, reply.FollowUps)
}

func TestARequestWithNoItemStillBlocks(t *testing.T) {
	folded := Protocol2{}.NewDetail("thread")
	require.NoError(t, folded.Apply(json.RawMessage(`{"kind":"snapshot","projection":{"runtimeRequests":[
		{"id":"a","kind":"auth_refresh","status":"pending"},{"id":"b","kind":"command","status":"pending"}]}}`)))
	blockers := folded.View().Blockers
	require.Len(t, blockers, 1, "a command is shown only with its text")
	assert.Equal(t, "auth_refresh", blockers[0].RequestKind)
}
