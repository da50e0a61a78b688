package t3

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host"
	"agentcontroller/connector/host/t3/dialect"
	"agentcontroller/shared/protocol"
)

func TestASubagentThatT3NoLongerCountsIsNotWorking(t *testing.T) {
	for listed, active := range map[string]int{`{"backgroundLiveness":null}`: 0, `{"backgroundLiveness":"working"}`: 1, `{}`: 1} {
		row, err := dialect.Protocol1{}.Row(json.RawMessage(listed))
		require.NoError(t, err)
		mirror := thread{row: row, view: dialect.View{Work: protocol.Work{Total: 1, Active: 1, Working: 1}}}
		work := mirror.records()[0].Thread.Work
		assert.Equal(t, [2]int{active, active}, [2]int{work.Active, work.Total}, listed)
	}
}

// cards has the keys of the blockers that are open.
type cards struct {
	host.Sink
	open map[string]bool
}

func (c cards) Set(record protocol.Record) {
	if record.Blocker != nil {
		c.open[record.Key] = true
	} else {
		delete(c.open, record.Key)
	}
}

func TestASubagentsCardIsOpenOnlyWhileT3CountsThatSubagent(t *testing.T) {
	folded := dialect.Protocol1{}.NewDetail("thread")
	require.NoError(t, folded.Apply(json.RawMessage(`{"kind":"snapshot","snapshot":{"thread":{"session":{"status":"ready"},"activities":[
		{"kind":"task.updated","createdAt":"1","payload":{"taskId":"s","status":"waiting"}},
		{"kind":"approval.requested","turnId":"its own","createdAt":"2","payload":{"requestId":"the subagent's"}},
		{"kind":"user-input.requested","createdAt":"3","payload":{"requestId":"for later","responseMode":"message"}}]}}}`)))
	shown := cards{open: map[string]bool{}}
	mirror := &thread{view: folded.View(), resting: true, changed: make(chan struct{})}
	session := &Session{sink: shown, threads: map[string]*thread{"thread": mirror}}
	for _, liveness := range []struct {
		listed string
		open   int
	}{{`"working"`, 2}, {`null`, 1}, {`"working"`, 2}} {
		row, err := dialect.Protocol1{}.Row(json.RawMessage(`{"id":"thread","backgroundLiveness":` + liveness.listed + `}`))
		require.NoError(t, err)
		session.setThread(row, 1, false)
		assert.Len(t, shown.open, liveness.open, liveness.listed)
	}
}

func TestASubagentKeepsItsCardWhenItsTurnIsNoLongerRead(t *testing.T) {
	for _, session := range []string{`"status":"ready"`, `"status":"running","activeTurnId":"now"`} {
		folded := dialect.Protocol1{}.NewDetail("thread")
		require.NoError(t, folded.Apply(json.RawMessage(`{"kind":"snapshot","snapshot":{"thread":{"session":{`+session+`},
			"latestTurn":{"turnId":"now","requestedAt":"7"},"messages":[{"role":"user","createdAt":"7"}],"activities":[
			{"kind":"approval.requested","turnId":"its own","createdAt":"2","payload":{"requestId":"the subagent's"}}]}}}`)))
		for listed, open := range map[string]int{
			`{"backgroundLiveness":"working"}`: 1, `{"backgroundLiveness":"monitoring"}`: 0, `{"backgroundLiveness":null}`: 0, `{}`: 0,
		} {
			row, err := dialect.Protocol1{}.Row(json.RawMessage(listed))
			require.NoError(t, err)
			mirror := thread{row: row}
			assert.Len(t, mirror.openIn(folded.View()), open, "%s, %s", session, listed)
		}
	}
}

func TestTheCardOfASubagentWithNoTaskGoesWithItsProcess(t *testing.T) {
	viewWhen := func(status string) dialect.View {
		folded := dialect.Protocol1{}.NewDetail("thread")
		require.NoError(t, folded.Apply(json.RawMessage(`{"kind":"snapshot","snapshot":{"thread":{
			"session":{"providerName":"codex","status":"`+status+`"},"activities":[
			{"kind":"tool.started","turnId":"old","createdAt":"1","payload":{"itemType":"collab_agent_tool_call"}},
			{"kind":"approval.requested","turnId":"its own","createdAt":"2","payload":{"requestId":"the subagent's"}}]}}}`)))
		return folded.View()
	}
	rowIn := func(mode string) dialect.Row {
		return dialect.Row{Thread: protocol.Thread{ID: "thread", RuntimeMode: mode}, NoBackground: true}
	}
	for name, end := range map[string]func(*Session, *thread){
		"a stop":       func(s *Session, mirror *thread) { s.refresh(mirror, viewWhen("stopped")) },
		"another mode": func(s *Session, _ *thread) { s.setThread(rowIn(protocol.ModeAcceptEdits), 2, false) },
	} {
		shown := cards{open: map[string]bool{}}
		mirror := &thread{resting: true, changed: make(chan struct{})}
		session := &Session{sink: shown, threads: map[string]*thread{"thread": mirror}}
		session.setThread(rowIn(protocol.ModeApprovalRequired), 1, false)
		session.refresh(mirror, viewWhen("ready"))
		assert.Len(t, shown.open, 1, name)
		end(session, mirror)
		assert.Empty(t, shown.open, name)
		session.refresh(mirror, viewWhen("ready"))
		assert.Empty(t, shown.open, "%s, once a new process runs", name)
	}
}
