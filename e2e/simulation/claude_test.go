package simulation

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/t3/sim"
)

// claudeProcess is headless Claude Code. It skips a prompt whose uuid is in its session's file.
type claudeProcess struct {
	*agentProcess
	file sessionFile
	// queue has the prompts that wait, and started the uuids of the running turn's.
	queue   []gjson.Result
	started []string
}

func newClaude(p *agentProcess, words []string) *claudeProcess {
	for _, word := range words {
		if flag, value, _ := strings.Cut(word, "="); flag == "--resume" || flag == "--session-id" {
			p.session = value
		}
	}
	return &claudeProcess{agentProcess: p, file: p.run.sessionFile(p.session, "sdk-cli")}
}

func describeClaude(frame gjson.Result) object {
	return object{"type": "control_response", "response": object{"subtype": "success", "request_id": frame.Get("request_id").Str, "response": object{}}}
}

func (c *claudeProcess) hear(frame gjson.Result) {
	switch frame.Get("type").Str {
	case "control_request":
		if c.say(describeClaude(frame)); frame.Get("request.subtype").Str == "interrupt" {
			c.interrupt()
		}
	case "control_response":
		verdict := frame.Get("response.response")
		c.answered(frame.Get("response.request_id").Str, cmp.Or(verdict.Get("updatedInput.answers").Raw, decisionOf(verdict)))
	case "user":
		id := frame.Get("uuid").Str
		if c.move(id, "queued"); c.file.has(id) && !c.run.without.agentsHistory {
			c.move(id, "completed")
			return
		}
		c.queue = append(c.queue, frame)
		c.within(50*time.Millisecond, c.dequeue)
	}
}

func decisionOf(verdict gjson.Result) string {
	return map[string]string{"allow": "accept", "deny": "decline"}[verdict.Get("behavior").Str]
}

func (c *claudeProcess) move(id, state string) {
	c.say(object{"type": "command_lifecycle", "command_uuid": id, "state": state})
}

// dequeue lets what waits join the turn at a tool's end. Prompts that begin one together are merged, under the last uuid.
func (c *claudeProcess) dequeue() {
	joins := c.turn != nil
	if len(c.queue) == 0 || (joins && (c.blocked() || c.run.luck.chance(.5))) {
		return
	}
	waiting := c.queue
	c.queue = nil
	for i, frame := range waiting {
		id, text := frame.Get("uuid").Str, frame.Get("message.content").Str
		t := c.take(frame.Get("agent_controller_message_id").Str, text)
		if joins {
			t.forget = c.file.add(object{"type": "attachment", "attachment": object{"type": "queued_command", "source_uuid": id, "prompt": text}})
		} else if i == len(waiting)-1 {
			t.forget = c.file.add(object{"type": "user", "uuid": id, "message": object{"content": text}})
		} else {
			t.merged = true
		}
		c.started = append(c.started, id)
	}
	c.run.mayDie(takingShare)
	for _, frame := range waiting {
		c.move(frame.Get("uuid").Str, "started")
	}
	if !joins {
		c.say(object{"type": "system", "subtype": "init", "session_id": c.session, "permissionMode": "default"})
	}
}

func (c *claudeProcess) interrupt() {
	for _, frame := range c.queue {
		c.move(frame.Get("uuid").Str, "cancelled")
	}
	if c.queue = nil; c.blocked() {
		c.say(object{"type": "control_cancel_request", "request_id": c.turn.Request.ID})
	}
	if c.turn != nil {
		c.end("interrupted")
	}
}

func (c *claudeProcess) ask(request sim.Request) string {
	id, asked := rand.Text(), object{"subtype": "can_use_tool", "tool_name": "Bash", "input": object{"command": request.Detail}}
	if request.Kind == "question" {
		asked["tool_name"], asked["input"] = "AskUserQuestion", object{"questions": []object{{"question": "Which?", "options": optionsOf(request)}}}
	}
	c.say(object{"type": "control_request", "request_id": id, "request": asked})
	return id
}

func (c *claudeProcess) ended(t *agentTurn) {
	if t.Reply != "" {
		reply := object{"type": "assistant", "message": object{"id": rand.Text(), "content": []object{{"type": "text", "text": t.Reply}}}}
		c.say(reply)
	}
	reason := map[string]string{"completed": "completed", "failed": "api_error", "interrupted": "aborted_streaming"}[t.Status]
	c.sayEnd(object{"type": "result", "subtype": "success", "session_id": c.session, "is_error": t.Status != "completed", "terminal_reason": reason}, t)
	for _, id := range c.started {
		c.move(id, map[bool]string{true: "completed", false: "cancelled"}[t.Status == "completed"])
	}
	c.started = nil
	c.within(5*time.Millisecond, c.dequeue)
}

// sessionFile is Claude Code's own, which the real driver reads.
type sessionFile struct {
	*machine
	path, entrypoint string
}

func (m *machine) sessionFile(sessionID, entrypoint string) sessionFile {
	return sessionFile{m, filepath.Join(m.home, "projects", "project", sessionID+".jsonl"), entrypoint}
}

func (f sessionFile) read() []byte {
	rows, _ := os.ReadFile(f.path) // there is none before its first prompt
	return rows
}

func (f sessionFile) has(id string) bool { return bytes.Contains(f.read(), []byte(id)) }

func (f sessionFile) add(row object) (takeBack func()) {
	now, before := f.clock.Now(), f.read()
	row["timestamp"], row["cwd"], row["entrypoint"] = now.UTC().Format("2006-01-02T15:04:05.000Z"), f.project, f.entrypoint
	row["uuid"] = cmp.Or(row["uuid"], any(rand.Text()))
	line, _ := json.Marshal(row) // they are plain values
	f.warn(os.MkdirAll(filepath.Dir(f.path), 0o700))
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	f.warn(err)
	_, err = file.Write(append(line, '\n'))
	f.warn(errors.Join(err, file.Close(), os.Chtimes(f.path, now, now)))
	return func() { f.warn(os.Truncate(f.path, int64(len(before)))) }
}
