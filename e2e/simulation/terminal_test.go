package simulation

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/terminals"
	"agentcontroller/e2e/memnet"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/protocol"
)

// terminalSession is Claude Code in its user's terminal, with our hook. Its dialog takes the first answer, and tells nobody which that was.
type terminalSession struct {
	*machine
	luck        *dice
	id, hookID  string
	file        sessionFile
	call        object
	killHook    context.CancelFunc
	decidedAt   time.Time
	yes, byHook bool
	// beforeOutput lets a scene act just before the terminal reads its hook's output.
	beforeOutput func()
}

// listen gives the connector the socket for terminals. It works on without the one for agents' tools.
func (m *machine) listen(name string) (net.Listener, error) {
	if name != terminals.SocketName {
		return nil, errNetwork
	}
	life, end := context.WithCancel(m.life)
	listener := &closingListener{pipeListener{make(chan net.Conn), life}, end}
	m.terminalSocket.Store(listener)
	return listener, nil
}

type closingListener struct {
	pipeListener
	end context.CancelFunc
}

func (l *closingListener) Close() error {
	l.end()
	return nil
}

// workInTerminal is a person who is asked for approval there, and may answer at any moment, or just as the owner's answer comes.
func (s story) workInTerminal() {
	m := s.laptop.own
	if m == nil {
		return
	}
	t, yes := m.openTerminal(s.marked, s.luck), s.luck.chance(.5)
	m.later(s.luck.between(0, 2*time.Second), func() {
		t.ask()
		m.later(s.luck.between(0, pick(s.luck, 5*time.Second, time.Minute, 5*time.Minute)), func() { t.decide(yes, false) })
	})
}

func (m *machine) openTerminal(prompt string, luck *dice) *terminalSession {
	m.mu.Lock()
	defer m.mu.Unlock()
	t := &terminalSession{machine: m, luck: luck, id: rand.Text(), hookID: rand.Text(), call: object{"command": "echo " + prompt}}
	t.file, m.terminal = m.sessionFile(t.id, "cli"), t
	t.show("busy")
	t.file.add(object{"type": "user", "message": object{"content": prompt}})
	return t
}

func (t *terminalSession) selfPath() string { return filepath.Join(t.home, "sessions", "1.json") }

func (t *terminalSession) show(status string) {
	self, _ := json.Marshal(object{ // they are plain values
		"pid": os.Getpid(), "sessionId": t.id, "cwd": t.project, "entrypoint": "cli", "status": status, "statusUpdatedAt": t.clock.Now().UnixMilli(),
	})
	t.warn(os.MkdirAll(filepath.Dir(t.selfPath()), 0o700))
	t.warn(os.WriteFile(t.selfPath()+".new", self, 0o600))
	t.warn(os.Rename(t.selfPath()+".new", t.selfPath()))
	t.trace("agent", "%s's terminal is %s", t.name, status)
}

func (t *terminalSession) ask() {
	t.file.add(object{"type": "assistant", "message": object{"content": []object{{"type": "tool_use", "id": "call", "name": "Bash", "input": t.call}}}})
	t.show("waiting")
	var life context.Context
	life, t.killHook = context.WithCancel(t.life)
	t.running.Go(func() { t.runHook(life) })
}

// runHook does as terminals.RunHook, which dials a real socket.
func (t *terminalSession) runHook(life context.Context) {
	input, _ := json.Marshal(object{"hook_event_name": "PermissionRequest", "session_id": t.id, "cwd": t.project, "tool_name": "Bash", "tool_input": t.call})
	hook := terminals.Hook{ID: t.hookID, Input: input}
	for life.Err() == nil {
		end, reached := t.callHook(life, hook)
		if hook.Again = hook.Again || reached; end != nil {
			t.takeOutput(gjson.GetBytes(end.Output, "hookSpecificOutput.decision.behavior").Str)
		}
		if end != nil || !hook.Again {
			return
		}
		t.sleep(250 * time.Millisecond)
	}
}

func (t *terminalSession) callHook(life context.Context, hook terminals.Hook) (_ *terminals.HookEnd, reached bool) {
	socket := t.terminalSocket.Load()
	theirs, ours := memnet.Pipe()
	defer ours.Close()
	defer context.AfterFunc(life, func() { _ = ours.Close() })()
	select {
	case socket.accepted <- theirs:
	case <-socket.life.Done():
		return nil, false
	}
	var end terminals.HookEnd
	if json.NewEncoder(ours).Encode(terminals.Hello{Hook: &hook}) != nil || json.NewDecoder(ours).Decode(&end) != nil || t.dying.Load() {
		return nil, true
	}
	return &end, true
}

func (t *terminalSession) takeOutput(behavior string) {
	if behavior == "" {
		return
	}
	if t.beforeOutput != nil {
		t.beforeOutput()
	}
	if t.luck.strikes(keyboardFirst) {
		yes := t.luck.chance(.5)
		t.later(0, func() { t.decide(yes, false) })
	}
	t.later(t.luck.between(time.Millisecond, 50*time.Millisecond), func() { t.decide(behavior == "allow", true) })
}

// decide leaves the hook alive after consent at the keyboard. Escape ends both it and the turn.
func (t *terminalSession) decide(yes, byHook bool) {
	if !t.decidedAt.IsZero() {
		return
	}
	t.decidedAt, t.yes, t.byHook = time.Now(), yes, byHook
	t.trace("agent", "%s's terminal takes %v, by its hook: %v", t.name, yes, byHook)
	decision := object{"decision": map[bool]string{true: "accept", false: "reject"}[yes], "source": map[bool]string{true: "hook", false: "user"}[byHook]}
	block := object{"type": "tool_result", "tool_use_id": "call", "is_error": !yes && !t.without.terminalsWord}
	result := object{"type": "user", "permissionDecision": decision, "message": object{"content": []object{block}}}
	switch {
	case yes:
		t.file.add(object{"type": "call-started", "toolUseId": "call", "name": "Bash", "input": t.call})
		t.show("busy")
		t.later(t.luck.between(0, 5*time.Second), func() { t.finish(result, object{"type": "system", "subtype": "turn_duration"}) })
	case byHook:
		t.finish(result, object{"type": "system", "subtype": "turn_duration"})
	default:
		t.killHook()
		t.finish(result, object{"type": "user", "message": object{"content": "[Request interrupted by user for tool use]"}})
	}
}

func (t *terminalSession) finish(rows ...object) {
	for _, row := range rows {
		t.file.add(row)
	}
	t.show("idle")
	t.later(t.luck.between(0, time.Minute), func() {
		t.killHook()
		t.warn(os.Remove(t.selfPath()))
	})
}

// checkKeyboard holds each answer to what the terminal did. Where both said the same, nobody can tell who was first.
func (c *audit) checkKeyboard() {
	if c.laptop.own == nil || c.laptop.own.terminal == nil {
		return
	}
	t := c.laptop.own.terminal
	c.expect(!t.decidedAt.IsZero(), oneNotification, "the terminal still waits")
	c.saw("terminal answered by", map[bool]string{true: "its hook", false: "its keyboard"}[t.byHook])
	threadID := "thread_" + protocol.Key(claudeCode, t.id)
	returned := int(t.lostWrites.Load()) // a card that could not be stored is made anew
	for _, answer := range where(c.commands, "threadId", threadID) {
		status, code := command.Status(answer.Get("status").Str), answer.Get("result.code").Str
		agrees := (answer.Get("intent.decision").Str == command.Accept) == t.yes
		c.saw("answer to a terminal", string(status), code)
		c.expect(status != command.Completed || agrees, oneVerdict, "%s completed, and the terminal took the opposite", answer.Get("id"))
		counted := t.byHook && agrees && len(where(where(c.commands, "threadId", threadID), "intent.decision", answer.Get("intent.decision").Str)) == 1
		c.expect(status != command.Failed || !counted, trueEnd, "%s failed with %s, and the terminal took it", answer.Get("id"), code)
		if status == command.Unknown || (status == command.Failed && code != command.CodeAnsweredInTerminal && code != command.CodeRequestClosed) {
			returned++
		}
	}
	least := 0
	if t.decidedAt.After(c.stormEnded.Add(2 * time.Minute)) {
		least = 1
	}
	c.expectNotified("threadId", threadID, notification.ApprovalRequired, least, 1+returned)
}
