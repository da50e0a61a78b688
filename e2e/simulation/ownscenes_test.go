package simulation

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// ownScene is scene for a machine with its own agents.
func ownScene(t *testing.T, script func(t *testing.T, m *machine), more ...feature) {
	h := newHistory(t, 0, guard{needs: append(more, ownAgents)})
	synctest.Test(t, func(t *testing.T) {
		defer h.begin(t)()
		script(t, h.accounts[0].laptop.own)
	})
}

// answerTerminal accepts the request of a new session, and returns the answer's status when all has settled.
func (m *machine) answerTerminal(t *testing.T, asItArrives func(*terminalSession)) string {
	session := m.openTerminal("ls", m.dice("scene"))
	m.later(time.Second, session.ask)
	time.Sleep(5 * time.Second)
	cards := m.inbox()
	require.Len(t, cards, 1)
	session.beforeOutput = func() { asItArrives(session) }
	id := m.owner.try(verdictRequest(cards[0], true)).commandID()
	time.Sleep(3 * time.Minute)
	return m.shown(id).Get("status").Str
}

func TestAnAnswerThatATerminalHasTakenIsNotCalledFailed(t *testing.T) {
	t.Run("on a full disk", func(t *testing.T) {
		ownScene(t, func(t *testing.T, m *machine) {
			assert.Equal(t, "completed", m.answerTerminal(t, func(*terminalSession) { m.fillDisk(time.Minute) }))
		})
	})
	t.Run("after a crash", func(t *testing.T) {
		ownScene(t, func(t *testing.T, m *machine) {
			assert.Equal(t, "unknown", m.answerTerminal(t, func(*terminalSession) { m.killConnector() }))
		})
	})
	t.Run("after a second crash, which leaves no trace of its card", func(t *testing.T) {
		ownScene(t, func(t *testing.T, m *machine) {
			assert.Equal(t, "unknown", m.answerTerminal(t, func(*terminalSession) {
				m.killConnector()
				m.lose(func(frame []byte) bool { return gjson.GetBytes(frame, "body.method").Str == "approval" })
				m.after(80*time.Second, func() {
					m.killConnector()
					m.lose(func([]byte) bool { return false })
				})
			}))
		})
	})
}

func TestAnAnswerLosesToTheKeyboardAfterTheClockIsSetBack(t *testing.T) {
	ownScene(t, func(t *testing.T, m *machine) {
		m.clock.lead.Store(int64(time.Minute))
		assert.Equal(t, "failed", m.answerTerminal(t, func(session *terminalSession) {
			m.clock.lead.Store(0)
			m.later(0, func() { session.decide(false, false) })
		}))
	})
}

func TestACommitWhoseOutcomeAFullDiskHasLostIsNotMadeAgain(t *testing.T) {
	ownScene(t, func(t *testing.T, m *machine) {
		if m.repository == nil {
			t.Skip("git is not installed")
		}
		r := m.repository
		r.edit(true)
		m.lose(func(frame []byte) bool { return strings.HasPrefix(gjson.GetBytes(frame, "type").Str, "response.") })
		m.atEachStep(func() {
			if _, err := os.Stat(filepath.Join(r.folder, ".git", "COMMIT_EDITMSG")); err == nil {
				m.fillDisk(10 * time.Second)
			}
		})
		require.NoError(t, os.Remove(filepath.Join(r.folder, ".git", "COMMIT_EDITMSG")))
		id := m.owner.try("POST "+r.threadPath+"/git", object{"action": "commit", "message": "Once"}).commandID()
		require.True(t, m.diskFull())
		m.atEachStep(func() {})
		m.killConnector()
		r.edit(true)
		m.lose(func([]byte) bool { return false })
		time.Sleep(3 * time.Minute)
		assert.Equal(t, "completed", m.shown(id).Get("status").Str)
		assert.Equal(t, 1, strings.Count(r.git("log", "--format=%s"), "Once"))
	}, gitRepository)
}

func TestATerminalThatWaitsIsShownAfterTheClockIsSetBack(t *testing.T) {
	ownScene(t, func(t *testing.T, m *machine) {
		m.killConnector()
		m.later(0, m.openTerminal("ls", m.dice("scene")).ask)
		m.after(time.Millisecond, func() { m.clock.lead.Store(int64(-time.Hour)) })
		time.Sleep(2 * time.Minute)
		assert.Len(t, m.inbox(), 1)
	})
}

func TestASteerThatClaudeCodeHasMergedIntoTheNextIsNotSentAgain(t *testing.T) {
	ownScene(t, func(t *testing.T, m *machine) {
		m.threads[deskThread] = m.startThread(claudeCode)
		m.ask("APPROVE: ls")
		var steers []string
		for _, text := range []string{"first", "second"} {
			body := m.place(deskThread)
			body["intent"], body["steer"] = object{"type": "agent_prompt", "text": text}, true
			steers = append(steers, m.owner.must("POST /v1/intents", body).commandID())
			time.Sleep(time.Second)
		}
		m.later(0, func() { m.killNextTaker = true })
		m.owner.must(verdictRequest(m.inbox()[0], true))
		time.Sleep(time.Minute)
		assert.Equal(t, "unknown", m.shown(steers[0]).Get("status").Str)
		assert.Equal(t, "turn_failed", m.shown(steers[1]).Get("result.code").Str)
	})
}

func TestAnAnswerThatItsAgentHasHadOutlastsAPowerCut(t *testing.T) {
	ownScene(t, func(t *testing.T, m *machine) {
		m.threads[deskThread] = m.startThread(acpAgent)
		m.ask("APPROVE: ls")
		time.Sleep(3 * time.Second)
		m.atEachStep(func() {
			if len(m.passedAnswers) > 0 {
				m.atEachStep(func() {})
				m.losePower(0)
			}
		})
		id := m.owner.try(verdictRequest(m.inbox()[0], true)).commandID()
		time.Sleep(3 * time.Minute)
		assert.Equal(t, "completed", m.shown(id).Get("status").Str)
	})
}
