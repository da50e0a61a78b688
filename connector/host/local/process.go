package local

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/tidwall/gjson"

	"agentcontroller/connector/host"
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/keeper"
	"agentcontroller/connector/host/local/store"
	"agentcontroller/shared/protocol"
)

const (
	maxProcesses = 64
	// An agent has readyWithin to start or take new settings, and interruptWithin to end its turn when asked.
	readyWithin     = 2 * time.Minute
	interruptWithin = 5 * time.Second
	idleLife        = 10 * time.Minute
	// A session that has been in a terminal is let go of sooner, since Codex lets none open one that we have.
	sharedIdleLife = 30 * time.Second
	// writeWithin is how long after its last word an agent may still write its own file.
	writeWithin = 500 * time.Millisecond
	// firstSignWithin is long because an ACP agent acknowledges no prompt, and its model may think or retry in silence.
	firstSignWithin = 10 * time.Minute
	// lookWithin bounds the look for a doubtful prompt in the agent's own history.
	lookWithin = 3 * time.Second
	// An idle agent whose record has passed maxSpoolBytes is ended, which bounds the work of a restart.
	maxSpoolBytes = 64 << 20
	// maxUnsavedEntries bounds what a long turn keeps in memory.
	maxUnsavedEntries = 32
)

// Tags of the lines that we send. The first two are followed by an id.
const (
	promptTag    = "prompt "
	answerTag    = "answer "
	interruptTag = "interrupt"
)

// Why we end a process.
const (
	// retiring is for one that is idle, or must start anew.
	retiring = "retiring"
	stopping = "stopping"
	failing  = "failing"
)

// run is what is stored of an agent's process.
type run struct {
	Launch agent.Launch `json:"launch"`
	// For is the prompt that it was started for.
	For string `json:"for"`
	// Offset is how much of the keeper's record the thread has folded.
	Offset int64 `json:"offset"`
	// SessionID is the conversation as the agent last named it. Worked is true once it has taken a prompt.
	SessionID string `json:"sessionId,omitempty"`
	Worked    bool   `json:"worked,omitempty"`
	// Interrupted is true from an interrupt until the agent has obeyed.
	Interrupted bool `json:"interrupted,omitempty"`
	// Ending is set once we end it, and Cause says why it is failing.
	Ending string `json:"ending,omitempty"`
	Cause  string `json:"cause,omitempty"`
}

// process is our hold on a run.
type process struct {
	Kept
	driver  agent.Driver
	session agent.Session
	// hearer is the session's way to the thread. It is deaf to what the thread has folded before.
	hearer struct{ agent.Thread }
	ready  bool
	// seenAlive is false for one that ended while no connector ran, perhaps with the machine. lost is true once its keeper has.
	seenAlive, lost bool
	// served gives up each MCP message that tools has been given.
	served map[string]context.CancelFunc
	tools  ToolServer
	// timer runs while the process is in the state that timing names.
	timer  clockwork.Timer
	timing string
}

// start reports whether the queue can move on at once.
func (t *thread) start(first *prompt) bool {
	driver := t.host.agents.Driver(t.Agent)
	if driver == nil || t.host.life.Err() != nil {
		return false
	}
	if err := t.launch(driver, first); err != nil {
		t.Run = nil
		t.failPrompt(first, "agent_start_failed", fmt.Sprintf("%s could not start: %s.", driver.Name(), strings.TrimSuffix(err.Error(), ".")))
	}
	return true
}

func (t *thread) launch(driver agent.Driver, first *prompt) error {
	if t.host.processes.Load() >= maxProcesses {
		return fmt.Errorf("%d agents are running on this machine, which is the limit. Stop some threads", maxProcesses)
	}
	// What was shared is the folder, not whatever a link in its place now leads to.
	folder := t.workplace()
	if resolved, err := filepath.EvalSymlinks(folder); err != nil || resolved != folder || t.host.isOutside(folder) {
		return fmt.Errorf("the folder %s has been moved or deleted", folder)
	}
	launch := agent.Launch{RunID: rand.Text(), Folder: folder, SessionID: t.SessionID, ForkOf: t.ForkOf, ForkAt: t.ForkAt, Settings: t.Settings}
	if t.host.Tools != nil {
		launch.Tools = t.host.Tools(t.ID)
	}
	command, err := driver.Command(launch)
	if err != nil {
		return err
	}
	if command.Notice != "" {
		t.Step(agent.Step{ID: "notice_" + protocol.Key(command.Notice), Kind: protocol.EntryError, Text: command.Notice})
	}
	if command.Totals != nil {
		t.startFrom(*command.Totals)
	}
	t.Run = &run{Launch: launch, For: first.MessageID, SessionID: t.SessionID}
	t.touch()
	if err := t.save(); err != nil {
		return err
	}
	environment := slices.Concat(t.host.Environment, []string{"PWD=" + folder, keeper.Prose(command.Prose)}, command.Variables)
	held, err := t.host.Keepers.Start(t.runFolder(), folder, command.Words, environment)
	if err != nil {
		_ = os.RemoveAll(t.runFolder()) // or else the next start does
		return err
	}
	t.attach(held, driver)
	return nil
}

func (t *thread) runFolder() string { return filepath.Join(runsFolder(t.host.Dir), t.Run.Launch.RunID) }

// resume takes up the run that an earlier connector started.
func (t *thread) resume() {
	t.attach(t.host.Keepers.Attach(t.runFolder()), t.host.agents.Driver(t.Agent))
	if t.process.driver == nil {
		t.endProcess(failing, fmt.Sprintf("The agent %q has been removed from this machine.", t.Agent))
	} else if t.Run.Ending != "" {
		t.signalEnd()
	}
}

func (t *thread) attach(held Kept, driver agent.Driver) {
	p := &process{Kept: held, driver: driver, served: map[string]context.CancelFunc{}}
	_, gone := held.Signals()
	select {
	case <-gone:
		p.lost = true
	default:
		p.seenAlive = true
	}
	p.hearer.Thread = (deaf{})
	if driver != nil {
		p.session = driver.Session(t.Run.Launch, &p.hearer)
	}
	t.process = p
	t.host.processes.Add(1)
	t.catchUp()
	t.host.working.Go(func() { t.follow(p) })
}

// follow takes the lock whenever the agent has said more, until its keeper has gone.
func (t *thread) follow(p *process) {
	defer t.host.processes.Add(-1)
	for grown, gone := p.Signals(); ; {
		select {
		case <-grown:
			t.lock()
			t.catchUp()
			t.unlock()
		case <-gone:
			t.bury(p)
			return
		}
	}
}

// catchUp folds what is new in the keeper's record.
func (t *thread) catchUp() {
	p := t.process
	folded := t.Run.Offset
	now := t.now
	if t.gone {
		return
	}
	p.Read(func(line keeper.Line) {
		if line.End > folded {
			p.hearer.Thread = t
			t.now = line.At
			t.OwnUntil = line.At.Add(writeWithin)
			t.foldOwn(line)
		}
		if p.session == nil || !gjson.Valid(line.Text) {
			return
		}
		if frame := gjson.Parse(line.Text); line.Sent {
			p.session.Sent(frame)
		} else if frame.IsObject() {
			p.session.Heard(frame)
		}
	})
	t.now = now
	t.Run.Offset = max(p.ReadUpTo(), folded)
	if len(t.unsaved.Ends) > 0 || len(t.unsaved.Entries) > maxUnsavedEntries {
		t.saveOrWarn()
	}
}

// foldOwn notes what a line means whatever the agent.
func (t *thread) foldOwn(line keeper.Line) {
	messageID, isPrompt := strings.CutPrefix(line.Tag, promptTag)
	answerID, isAnswer := strings.CutPrefix(line.Tag, answerTag)
	switch {
	case line.TooLong:
		text := fmt.Sprintf("The agent sent a message of more than %d MiB, which was left out.", keeper.MaxLineBytes>>20)
		t.Step(agent.Step{ID: fmt.Sprint("long_", t.Run.Launch.RunID, line.End), Kind: protocol.EntryError, Text: text})
	case isPrompt && t.prompt(messageID) != nil:
		p := t.prompt(messageID)
		p.Stage = sent
		p.SentAsSteer = t.turnRuns()
		t.dirty = true
	case isAnswer:
		t.noteAnswer(answerID)
		t.restartSteps()
	case line.Tag == interruptTag:
		t.Run.Interrupted = t.turnRuns() || len(t.at(sent)) > 0
		t.dirty = true
	}
}

// send gives the agent a frame, and folds it. If that fails, the process is about to be buried.
func (t *thread) send(tag string, frame agent.Frame) bool {
	line, err := json.Marshal(frame)
	if err != nil {
		t.endProcess(failing, "A message for the agent could not be written: "+err.Error())
		return false
	}
	// Only the record says whether the agent has had these, even after a power cut.
	durable := strings.HasPrefix(tag, promptTag) || strings.HasPrefix(tag, answerTag)
	t.process.lost = t.process.Send(tag, append(line, '\n'), durable) != nil
	t.catchUp()
	return !t.process.lost
}

// endProcess ends the agent, if there is one. A stop outranks any other reason.
func (t *thread) endProcess(why, cause string) {
	if t.process == nil || (t.Run.Ending != "" && why != stopping) {
		return
	}
	t.Run.Ending = why
	t.Run.Cause = cause
	t.dirty = true
	t.saveOrWarn()
	t.signalEnd()
}

func (t *thread) signalEnd() {
	if t.Run.Ending == retiring {
		t.process.Retire()
	} else {
		t.process.Kill()
	}
}

// setTimer bounds the state that the process is in.
func (t *thread) setTimer() {
	p := t.process
	if p == nil {
		return
	}
	var timing, why, cause string
	var limit time.Duration
	switch {
	case t.Run.Ending != "" || p.lost:
	case t.Run.Interrupted:
		timing = "interrupted"
		limit = interruptWithin
		why = stopping
	case t.turnRuns():
	case len(t.at(sent)) > 0 && slices.ContainsFunc(t.Cards, card.waits):
	case len(t.at(sent)) > 0:
		timing = "sent " + t.at(sent)[0].MessageID
		limit = firstSignWithin
		why = failing
		cause = fmt.Sprintf("%s did not start on a prompt within %.0f minutes, and was ended.", p.driver.Name(), firstSignWithin.Minutes())
	case !p.ready:
		timing = "starting"
		limit = readyWithin
		why = failing
		cause = fmt.Sprintf("%s was not ready within %s.", p.driver.Name(), readyWithin)
	case t.idle() && p.ReadUpTo() > maxSpoolBytes:
		t.endProcess(retiring, "")
	case t.idle():
		timing = fmt.Sprint("idle since ", t.UpdatedAt)
		limit = idleLife
		if _, locks := p.driver.(agent.Joinable); locks && t.File != nil {
			limit = sharedIdleLife
		}
		why = retiring
	}
	if timing == p.timing {
		return
	}
	p.stopTimer()
	p.timing = timing
	if timing == "" {
		return
	}
	p.timer = t.host.Clock.AfterFunc(limit, func() {
		t.lock()
		defer t.unlock()
		if !t.gone && t.process == p && p.timing == timing {
			t.endProcess(why, cause)
		}
	})
}

func (p *process) stopTimer() {
	if p.timer != nil {
		p.timer.Stop()
	}
}

// bury takes the lock, and ends all that depended on a process whose keeper has gone.
func (t *thread) bury(p *process) {
	t.lock()
	p.lost = true
	t.catchUp()
	if t.gone {
		t.mu.Unlock()
		return
	}
	t.closeCards(card.waits)
	launch := t.Run.Launch
	doubtful := t.at(sent)
	launch.SessionID = t.Run.SessionID
	t.unlock()

	if p.Ended() == nil {
		p.Sweep()
	}
	landings := map[string]host.Landing{}
	laterLanded := false
	for _, waiting := range slices.Backward(doubtful) {
		landing := p.look(t.host.life, launch, waiting.MessageID)
		if landing == host.NotLanded && laterLanded {
			landing = host.CannotTell // Claude Code stores prompts that waited together under the last one's id
		}
		laterLanded = laterLanded || landing == host.Landed
		landings[waiting.MessageID] = landing
	}

	t.lock()
	defer t.unlock()
	if t.gone || t.host.life.Err() != nil {
		return // the next connector finds it as it is
	}
	t.settle(p, landings)
	if p.seenAlive {
		t.OwnUntil = t.now
	}
	p.stopTimer()
	t.process = nil
	t.Run = nil
	t.touch()
	t.host.Nudge()
	if err := t.save(); err != nil {
		t.host.Log.Warn("Cannot store a thread.", "thread", t.ID, "error", err)
		return // its record is still needed
	}
	if err := p.Remove(); err != nil {
		t.host.Log.Warn("Cannot delete an agent's record.", "error", err)
	}
}

// look asks the agent's own history. After a power cut, that may lack a prompt which ran.
func (p *process) look(ctx context.Context, launch agent.Launch, messageID string) host.Landing {
	if p.driver == nil {
		return host.CannotTell
	}
	ctx, cancel := context.WithTimeout(ctx, lookWithin)
	defer cancel()
	landing := p.driver.Has(ctx, launch, messageID)
	if landing == host.NotLanded && !p.seenAlive {
		return host.CannotTell
	}
	return landing
}

// settle gives the turn and the prompts of an ended process their fates.
func (t *thread) settle(p *process, landings map[string]host.Landing) {
	wanted := t.Run.Ending == stopping || t.Run.Interrupted
	cause := p.causeOfEnd(t.Run)
	waiting := len(t.Prompts)
	for _, doubtful := range t.at(sent) {
		switch landing := landings[doubtful.MessageID]; {
		case landing == host.Landed:
			t.Take(doubtful.MessageID)
		case wanted:
			t.endPrompt(doubtful, host.Interrupted())
		case landing == host.NotLanded:
			doubtful.Stage = queued
		default:
			t.endPrompt(doubtful, host.Fate{
				Status: protocol.StatusUnknown, Code: "outcome_unknown",
				Detail: host.Start("Nobody can say whether the agent had this prompt, so it is not sent again. "+cause, host.MaxErrorBytes),
			})
		}
	}
	switch {
	case t.turnRuns() && wanted:
		t.EndTurn(protocol.TurnInterrupted, "")
	case t.turnRuns():
		t.EndTurn(protocol.TurnError, cause+" The next prompt resumes the conversation.")
	case wanted || t.Run.Ending == retiring || len(t.Prompts) == 0 || (!p.seenAlive && p.Ended() == nil):
	case len(t.Prompts) < waiting: // one has ended with this process, and the next gets its own
	case t.Prompts[0].MessageID == t.Run.For || (t.Run.Ending == failing && !t.Run.Worked):
		// A new process would end the same way.
		t.failPrompt(t.Prompts[0], "agent_start_failed", cause)
	}
	t.endLeftovers()
}

// endLeftovers ends the steps and subtasks of an agent that has gone.
func (t *thread) endLeftovers() {
	t.finishEntries(func(*store.Entry) bool { return true })
	for i, task := range t.Subtasks {
		if task.Active() {
			t.Subtasks[i].Status = "stopped"
			t.dirty = true
			t.stale = true
		}
	}
}

func (p *process) causeOfEnd(r *run) string {
	switch {
	case r.Cause != "":
		return r.Cause
	case p.driver == nil:
		return "The agent has ended."
	case p.Ended() != nil:
		return strings.TrimSpace(fmt.Sprintf("%s ended unexpectedly (%s). %s", p.driver.Name(), p.Ended().How, host.End(p.Ended().Stderr, host.MaxNameBytes)))
	default:
		return p.driver.Name() + " has ended: the process that held it was killed, the disk is full, or the machine restarted."
	}
}
