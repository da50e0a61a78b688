package simulation

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/local/keeper"
	"agentcontroller/connector/host/t3/sim"
)

// agentTurn is a prompt that one of a machine's own agents has begun on, in the terms in which T3's are kept.
type agentTurn struct {
	sim.Turn
	by *agentProcess
	// joined is the turn that it went into, if it began none.
	joined *agentTurn
	// endedAsHalted is true if an interrupt was on its way when its end was recorded.
	endedAsHalted bool
	// merged is true if its agent has stored it under the id of the next.
	merged bool
	// reported is true while its end is in its keeper's record.
	reported bool
	// forget takes it out of the agent's own history, and forgotten says that it is not there.
	forget    func()
	forgotten bool
}

// dialect is an agent's line protocol.
type dialect interface {
	hear(frame gjson.Result)
	// ask shows the running turn's request, and returns the id of its card. With none, the agent has no way to ask that.
	ask(request sim.Request) (cardID string)
	// ended shows the end of a turn, in lines of which the last says how.
	ended(turn *agentTurn)
}

// agentProcess is what the three agents share. All of it runs under the machine's lock.
type agentProcess struct {
	run     *keptRun
	kind    string
	dialect dialect
	dead    bool
	// readAt is when it will have read all that it has been given.
	readAt  time.Time
	session string
	turn    *agentTurn
	turns   []*agentTurn
}

func (r *keptRun) startAgent(words []string) *agentProcess {
	p := &agentProcess{run: r, readAt: time.Now().Add(r.luck.between(0, 200*time.Millisecond))}
	switch words[0] {
	case "claude":
		p.kind, p.dialect = claudeCode, newClaude(p, words)
	case "codex":
		p.kind, p.dialect = codex, &codexServer{agentProcess: p}
	default:
		p.kind, p.dialect = acpAgent, &acpServer{agentProcess: p}
	}
	return p
}

// within does something after up to this long, if the agent still lives.
func (p *agentProcess) within(most time.Duration, do func()) {
	p.after(p.run.luck.between(time.Millisecond, most), do)
}

func (p *agentProcess) after(delay time.Duration, do func()) {
	p.run.later(delay, func() {
		if p.run.mayDie(1); !p.dead {
			do()
		}
	})
}

// give puts a line in its input, which it reads in order, and sometimes late.
func (p *agentProcess) give(frame gjson.Result) {
	luck := p.run.luck
	wait := max(time.Until(p.readAt), 0) + luck.between(time.Microsecond, 20*time.Millisecond)
	if luck.strikes(agentStalls) {
		wait += luck.between(0, 10*time.Second)
	}
	p.readAt = time.Now().Add(wait)
	p.after(wait, func() { p.dialect.hear(frame) })
}

func (p *agentProcess) say(frame object) { p.sayEnd(frame, nil) }

func (p *agentProcess) sayEnd(frame object, of *agentTurn) {
	if !p.dead {
		line, _ := json.Marshal(frame) // they are plain values
		p.run.hear(spooled{keeper.Line{Text: string(line) + "\n"}, of})
	}
}

// take begins on a prompt, in a turn of its own or in the one that runs. The agent may die before it has said so.
func (p *agentProcess) take(messageID, text string) *agentTurn {
	m := p.run.machine
	t := &agentTurn{Turn: sim.Turn{MessageID: messageID, Text: text, Status: "running", StartedAt: time.Now().Format(time.RFC3339)}, by: p, joined: p.turn}
	t.forget = func() { t.forgotten = true }
	p.turns, m.taken = append(p.turns, t), append(m.taken, t)
	m.notePrompt(t.Turn)
	if slices.ContainsFunc(m.taken, func(other *agentTurn) bool { return other.by != p && !other.by.dead && other.by.session == p.session }) {
		m.violate(trueEnd, "two processes of %s's %s work on one session", m.name, p.kind)
	}
	if p.turn == nil {
		p.turn = t
		p.work(t, func() { p.proceed(t) })
	}
	return t
}

// work takes a while, and is quick outside the storm.
func (p *agentProcess) work(t *agentTurn, then func()) {
	most := pick(p.run.luck, 200*time.Millisecond, 3*time.Second, 30*time.Second)
	if !p.run.stormy.Load() {
		most = 200 * time.Millisecond
	}
	p.within(most, func() {
		if p.turn == t {
			then()
		}
	})
}

// proceed knows the words that the simulated T3's agent does.
func (p *agentProcess) proceed(t *agentTurn) {
	var request sim.Request
	if _, options, asks := strings.Cut(t.Text, "ASK: "); asks {
		request = sim.Request{Kind: "question", Detail: options, Status: "pending"}
	} else if _, command, asks := strings.Cut(t.Text, "APPROVE: "); asks {
		request = sim.Request{Kind: "command", Detail: command, Status: "pending"}
	}
	if request.Kind != "" {
		request.ID = p.dialect.ask(request)
	}
	switch {
	case request.ID != "":
		t.Request = request
	case strings.Contains(t.Text, "FAIL"):
		p.end("failed")
	default:
		p.end("completed")
	}
}

func (p *agentProcess) blocked() bool { return p.turn != nil && p.turn.Request.Status == "pending" }

// answered ignores an answer that comes too late, as all the agents do.
func (p *agentProcess) answered(cardID, answer string) {
	if t := p.turn; p.blocked() && t.Request.ID == cardID {
		t.Request.Status, t.Request.Answer = "resolved", answer
		p.work(t, func() { p.end("completed") })
	}
}

func (p *agentProcess) end(status string) {
	t := p.turn
	if t.Status = status; status == "completed" {
		t.Reply = fmt.Sprintf("Done with %.60s.", t.Text)
	}
	if p.blocked() {
		t.Request.Status = "cancelled"
	}
	p.turn = nil
	p.run.mayDie(1)
	p.dialect.ended(t)
}

func optionsOf(request sim.Request) (options []object) {
	for label := range strings.SplitSeq(request.Detail, " | ") {
		options = append(options, object{"label": label})
	}
	return options
}
