package simulation

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/local"
	"agentcontroller/connector/host/local/keeper"
)

// keptRun stands in for a keeper: it records each line before its agent has it, and outlives the connector.
type keptRun struct {
	*machine
	id     string
	luck   *dice
	agent  *agentProcess
	holder *hold

	spool []spooled
	// synced is how much of the spool a power cut leaves. held is what the agent has said while the disk is full.
	synced int
	held   []spooled
	exit   *keeper.Exit
	// halting is true from an interrupt until a turn's end.
	halting bool
	// ending is true once it has begun to end its agent, and over once it has gone itself.
	ending, over bool
	// unwitnessed is true if a connector has found it gone, and so cannot rule out a power cut.
	unwitnessed bool
}

type spooled struct {
	keeper.Line
	// ends is the turn whose end this line tells of.
	ends *agentTurn
}

// Start implements local.Keepers.
func (m *machine) Start(runFolder, _ string, words, _ []string) (local.Kept, error) {
	m.step()
	if m.dying.Load() || m.diskFull() {
		return nil, errService
	}
	m.warn(os.MkdirAll(runFolder, 0o700))
	m.mu.Lock()
	run := &keptRun{machine: m, id: filepath.Base(runFolder), luck: m.dice(m.name + "'s keeper of " + words[0])}
	run.agent = run.startAgent(words)
	m.runs[runFolder] = run
	m.mu.Unlock()
	m.step()
	return m.Attach(runFolder), nil
}

// Attach implements local.Keepers.
func (m *machine) Attach(runFolder string) local.Kept {
	m.mu.Lock()
	defer m.mu.Unlock()
	run := m.runs[runFolder]
	if run == nil {
		run = &keptRun{machine: m, agent: &agentProcess{dead: true}, over: true}
	}
	for i, line := range slices.Backward(run.spool) {
		if m.without.record != "" && strings.HasPrefix(line.Tag, m.without.record) {
			run.cutSpool(i)
			run.synced = min(run.synced, i)
			break
		}
	}
	h := &hold{run: run, folder: runFolder, grown: make(chan struct{}, 1), gone: make(chan struct{})}
	if run.holder = h; run.over {
		run.unwitnessed = true
		run.letGo()
	}
	return h
}

func (r *keptRun) letGo() {
	if r.holder != nil {
		close(r.holder.gone)
		r.holder = nil
	}
}

func (r *keptRun) record(line spooled) {
	line.At = r.clock.Now().Truncate(time.Millisecond)
	line.End = int64(len(r.spool) + 1)
	r.spool = append(r.spool, line)
	if r.trace("agent", "%s's %s %s %s", r.name, r.agent.kind, map[bool]string{true: "gets", false: "says"}[line.Sent], line.Text); line.ends != nil {
		line.ends.reported, line.ends.endedAsHalted = true, r.halting
	}
	r.halting = (r.halting || line.Tag == "interrupt") && line.ends == nil
	if r.holder != nil && len(r.holder.grown) == 0 && !line.Sent {
		r.holder.grown <- struct{}{}
	}
}

// hear takes a line of the agent's, which waits while the disk is full.
func (r *keptRun) hear(line spooled) {
	if r.held = append(r.held, line); len(r.held) == 1 {
		r.flush()
	}
}

func (r *keptRun) flush() {
	switch {
	case r.over:
	case r.diskFull():
		r.later(time.Second, r.flush)
	default:
		for _, line := range r.held {
			r.record(line)
		}
		r.held = nil
	}
}

func (m *machine) later(delay time.Duration, do func()) {
	m.after(delay, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		do()
	})
}

// endAgent kills it, and records that if the disk has room.
func (r *keptRun) endAgent() {
	if r.ending || r.over {
		return
	}
	r.ending, r.agent.dead = true, true
	r.later(r.luck.between(0, pick(r.luck, 50*time.Millisecond, 2*time.Second)), func() {
		if !r.over && !r.diskFull() {
			r.exit = &keeper.Exit{How: "signal: killed"}
		}
		r.finish()
	})
}

// finish ends the keeper alone. An agent that it leaves behind goes on unheard, until it is swept.
func (r *keptRun) finish() {
	r.over = true
	r.letGo()
}

// takingShare raises the odds of a kill just after an agent has begun on a prompt, when it matters most.
const takingShare = 8

// mayDie is asked between any two things that a keeper or its agent does.
func (r *keptRun) mayDie(share float64) {
	switch {
	case r.over || r.ending:
	case r.killNextTaker && share == takingShare:
		r.killNextTaker = false
		r.endAgent()
	case r.luck.strikesAt(agentKilled, share):
		r.endAgent()
	case r.luck.strikesAt(keeperKilled, share):
		r.finish()
	}
}

func (r *keptRun) cutSpool(length int) {
	for _, line := range r.spool[length:] {
		if line.ends != nil {
			line.ends.reported = false
		}
	}
	r.spool = r.spool[:length]
}

// wasSent counts the lines in the record that have a text.
func (r *keptRun) wasSent(text string) (count int) {
	for _, line := range r.spool {
		if line.Sent && strings.Contains(line.Tag+line.Text, text) {
			count++
		}
	}
	return count
}

// hold implements local.Kept.
type hold struct {
	run         *keptRun
	folder      string
	grown, gone chan struct{}
	read        int64
	exit        *keeper.Exit
}

func (h *hold) Signals() (grown, gone <-chan struct{}) { return h.grown, h.gone }
func (h *hold) ReadUpTo() int64                        { return h.read }
func (h *hold) Ended() *keeper.Exit                    { return h.exit }

func (h *hold) Read(each func(keeper.Line)) {
	h.run.mu.Lock()
	lines, exit := slices.Clone(h.run.spool[min(h.read, int64(len(h.run.spool))):]), h.run.exit
	h.run.mu.Unlock()
	for _, line := range lines {
		h.read = line.End
		each(line.Line)
	}
	h.exit = exit
}

// act does nothing for a connector that has been killed.
func (h *hold) act(do func()) {
	h.run.step()
	defer h.run.step()
	h.run.mu.Lock()
	defer h.run.mu.Unlock()
	if !h.run.dying.Load() {
		do()
	}
}

func (h *hold) Send(tag string, line []byte, durable bool) error {
	r, err := h.run, keeper.ErrGone
	h.act(func() {
		if r.mayDie(1); r.holder != h {
			return
		}
		if r.diskFull() {
			r.endAgent()
			return
		}
		r.record(spooled{Line: keeper.Line{Sent: true, Tag: tag, Text: string(line)}})
		if commandID, answers := strings.CutPrefix(tag, "answer "); answers {
			r.passedAnswers[commandID]++
		}
		if durable && !r.without.syncing {
			r.synced = len(r.spool)
		}
		if r.mayDie(1); !r.over {
			r.agent.give(gjson.ParseBytes(line))
			err = nil
		}
	})
	return err
}

func (h *hold) Retire() { h.Kill() }

func (h *hold) Kill() {
	h.act(func() {
		if h.run.holder == h {
			h.run.endAgent()
		}
	})
}

func (h *hold) Sweep() {
	h.act(func() { h.run.agent.dead = h.run.agent.dead || !h.run.without.sweeping })
}

func (h *hold) Detach() {
	h.run.mu.Lock()
	defer h.run.mu.Unlock()
	if h.run.holder == h {
		h.run.letGo()
	}
}

func (h *hold) Remove() (err error) {
	h.Detach()
	h.act(func() {
		delete(h.run.runs, h.folder)
		h.run.removed = append(h.run.removed, h.run)
		err = os.RemoveAll(h.folder)
	})
	return err
}
