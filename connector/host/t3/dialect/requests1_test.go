package dialect

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/protocol"
)

// viewOf is a thread of Codex, on a T3 that started at time 2.
func viewOf(t *testing.T, session, activities string) View {
	folded := Protocol1{BootedAt: "2"}.NewDetail("thread")
	require.NoError(t, folded.Apply(json.RawMessage(`{"kind":"snapshot","snapshot":{"thread":{"latestTurn":{"turnId":"now","requestedAt":"7"},
		"session":{"providerName":"codex","updatedAt":"7",`+session+`},"activities":[`+activities+`]}}}`)))
	return folded.View()
}

const (
	idle    = `"status":"ready"`
	working = `"status":"running","activeTurnId":"now"`
)

func TestWhichRequestsOutliveTheirTurn(t *testing.T) {
	task := func(at, fields string) string {
		return `{"kind":"task.updated","turnId":"old","createdAt":"` + at + `","payload":{"taskId":"s",` + fields + `}}`
	}
	approval := func(at string) string {
		return `{"kind":"approval.requested","turnId":"its own","createdAt":"` + at + `","payload":{"requestId":"r","detail":"ls"}}`
	}
	call := func(kind, at, fields string) string {
		return `{"kind":"tool.` + kind + `","turnId":"old","createdAt":"` + at + `","payload":{` + fields + `}},`
	}
	spawn := call("started", "3", `"itemType":"collab_agent_tool_call"`)
	command := func(kind, id string) string { return call(kind, "4", `"detail":"ls","toolCallId":"`+id+`"`) }
	const waits, ends = `"status":"waiting"`, `"status":"idle"`
	const question = `{"kind":"user-input.requested","turnId":"old","createdAt":"1","payload":{"requestId":"r","responseMode":"message"}}`
	for name, c := range map[string]struct {
		session, activities string
		open                int
	}{
		"a subagent's":                       {idle, task("3", waits) + "," + approval("4"), 1},
		"a subagent's, in a later turn":      {working, task("3", waits) + "," + approval("4"), 1},
		"a subagent's that has ended":        {idle, task("3", waits) + "," + approval("4") + "," + task("5", ends), 0},
		"an interrupted turn's, beside it":   {idle, task("3", waits) + `,{"kind":"tool.started","turnId":"its own"},` + approval("4"), 0},
		"one older than the subagent":        {idle, approval("3") + "," + task("4", waits), 0},
		"one from its last errand":           {idle, task("3", waits) + "," + approval("4") + "," + task("5", ends) + "," + task("6", waits), 0},
		"one beside a background command":    {idle, task("3", `"agentKind":"background"`) + "," + approval("4"), 0},
		"a stopped agent's":                  {`"status":"stopped"`, task("3", waits) + "," + approval("4"), 0},
		"one from before T3 restarted":       {idle, task("0", waits) + "," + approval("1"), 0},
		"that of a subagent with no task":    {idle, spawn + command("started", "1") + approval("4"), 1},
		"the same, of a stopped agent":       {`"status":"stopped"`, spawn + approval("4"), 0},
		"the same, in a later turn":          {working, spawn + approval("4"), 1},
		"one that Codex has taken back":      {idle, spawn + command("completed", "1") + command("started", "1") + approval("4"), 0},
		"one beside its like, which is over": {idle, spawn + command("completed", "1") + command("started", "2") + approval("4"), 1},
		"one whose spawn has had a task":     {idle, spawn + task("3", waits) + "," + approval("4") + "," + task("5", ends), 0},
		"a passing question, even so":        {`"status":"stopped"`, question, 1},
	} {
		assert.Len(t, viewOf(t, c.session, c.activities).Blockers, c.open, name)
	}
	assert.Zero(t, viewOf(t, idle, task("1", waits)).Work.Active, "it died with the last T3")
}

func TestCodexsRequestToChangeFilesNamesThem(t *testing.T) {
	change := func(kind, id, path string) string {
		return `,{"kind":"tool.` + kind + `","turnId":"now","payload":{"itemType":"file_change","toolCallId":"` + id + `","data":{"files":[{"path":"` + path + `"}]}}}`
	}
	card := viewOf(t, working, `{"kind":"context-window.updated"}`+change("started", "0", "done")+change("completed", "0", "done")+`,
		{"kind":"approval.requested","turnId":"now","createdAt":"8","payload":{"requestId":"r","requestKind":"file-change","detail":"To tidy up"}}`+
		change("started", "1", "notes.txt")+change("started", "2", ".env")).Blockers[0]
	assert.Equal(t, protocol.RequestFileChange, card.RequestKind)
	assert.Equal(t, "notes.txt\n.env", card.Detail)
	assert.Equal(t, "To tidy up", card.Summary)
}

func TestOnlyItsCheckpointSaysThatATurnWasInterrupted(t *testing.T) {
	for status, want := range map[string]bool{"missing": true, "ready": false} {
		assert.Equal(t, want, viewOf(t, idle, `{"kind":"checkpoint.captured","turnId":"now","payload":{"status":"`+status+`"}}`).CutShort)
	}
}

func TestOnlyTheLatestPromptsTasksAreCounted(t *testing.T) {
	folded := Protocol1{}.NewDetail("thread")
	require.NoError(t, folded.Apply(json.RawMessage(`{"kind":"snapshot","snapshot":{"thread":{"messages":[{"role":"user","createdAt":"2"}],"activities":[
		{"kind":"task.updated","createdAt":"1","payload":{"taskId":"earlier","status":"idle"}},
		{"kind":"task.updated","createdAt":"1","payload":{"taskId":"goes on","status":"running"}},
		{"kind":"task.updated","createdAt":"3","payload":{"taskId":"done","status":"idle"}}]}}}`)))
	work := folded.View().Work
	assert.Equal(t, [2]int{2, 1}, [2]int{work.Total, work.Active})
}

func TestAnAnswerThatFindsNoSubagentClosesItsRequestAsStale(t *testing.T) {
	const asked = `{"kind":"task.updated","createdAt":"3","payload":{"taskId":"s","status":"waiting"}},
		{"kind":"approval.requested","turnId":"its own","createdAt":"4","payload":{"requestId":"r"}}`
	failed := func(detail string) View {
		return viewOf(t, idle, asked+`,{"kind":"provider.approval.respond.failed","payload":{"requestId":"r","detail":"`+detail+`"}}`)
	}
	assert.True(t, viewOf(t, idle, asked).MayBeDead("r"))
	assert.Equal(t, []string{"r"}, failed("Stale pending approval request: r.").Stale)
	assert.False(t, failed("Stale pending approval request: r.").Waits("r"))
	assert.Empty(t, failed("The pipe is broken.").Stale)
	assert.True(t, failed("The pipe is broken.").Waits("r"))
}

func TestASecondAnswerThatFindsNobodyLeavesTheFirstTaken(t *testing.T) {
	const taken = `{"kind":"approval.resolved","payload":{"requestId":"r"}},`
	const stale = `{"kind":"provider.approval.respond.failed","payload":{"requestId":"r","detail":"Stale pending approval request: r."}}`
	assert.True(t, viewOf(t, idle, stale).FoundNobody("r"))
	assert.False(t, viewOf(t, idle, taken+stale).FoundNobody("r"))
}
