package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/protocol/lazy"
)

// Script tells people how to make the agent do each thing.
const Script = `The agent is scripted. A word in capitals in a prompt chooses what it does:
  TOUR     shows a plan, commands, changed files and a streamed Markdown reply
  TOIL     runs 30 commands in two minutes, and streams a reply of 400 words
  APPROVE  asks to run npm test, or what follows "APPROVE:" (unless the thread has full access)
  EDIT     asks to change a file
  ASK      asks a question, whose options may follow as "ASK: one | two". Other forms: ASKMANY, ASKTEXT, ASKALL
  LATER    beside ASK, and DELEGATE beside APPROVE, end the turn and leave the request open, on protocol 1
  VANISH   dies just as it is answered
  STREAM   replies word by word
  CHATTY   sends 200 messages first, or as CHATTY5000 that many
  SLOW     works until it is interrupted, or for ten minutes
  BUSY:    as "BUSY: npm test", shows that command as running, until it is interrupted or for ten minutes
  USAGE    reports how full its context is, and on protocol 2 its allowance
  LIMIT    hits a usage limit, which resets in an hour, or as LIMIT30 in that many seconds. Protocol 1 shows only a failure
  FAIL     fails
  EXPIRED  fails as Codex does when its sign-in has expired
  NEED:    as "NEED: notion", asks for that service, and reads from it once it is connected
  WRITE:   as "WRITE: toolRef {json}", runs that tool, and again once the call is approved
  SEND:    as "SEND: chart.png", hands you that file from its folder
  NOTIFY:  sends you what follows as a notification
  JOB:     as "JOB: ls", asks to start that command, which really runs once you approve
  ECHO     replies with the whole prompt
  LONG50   replies with 50 KB, or as many as the number says`

var (
	longReply = lazy.Regexp(`LONG(\d{1,4})`)
	manyNotes = lazy.Regexp(`CHATTY(\d+)`)
	askForm   = lazy.Regexp(`ASK(MANY|TEXT|ALL)`)
)

const (
	wordEvery   = 100 * time.Millisecond
	slowFor     = 10 * time.Minute
	chattyNotes = 200
	maxNotes    = 20_000

	// stubborn, beside SLOW, has the agent ask for approval when it is interrupted, and obey only once it is answered.
	stubborn = "STUBBORN"

	signInExpired = "Your access token could not be refreshed. Please log out and sign in again."
)

// agent plays one turn. It holds the server's lock except while it waits.
type agent struct {
	*Server
	threadID string
	number   int
	signal   chan struct{}
}

// startNext starts the first waiting prompt of an idle thread.
func (s *Server) startNext(thread *Thread) {
	next := slices.IndexFunc(thread.Turns, func(t Turn) bool { return t.Status == queued && !t.Held })
	if next < 0 || thread.active().Number != 0 || s.life.Err() != nil {
		return
	}
	turn := thread.Turns[next]
	turn.Status = running
	turn.Mode = thread.Mode
	turn.Interaction = thread.interaction()
	turn.StartedAt = s.stamp()
	s.commit(change{Turn: &turn})
	a := &agent{Server: s, threadID: thread.ID, number: turn.Number, signal: make(chan struct{}, 1)}
	s.signals[thread.ID] = a.signal
	s.agents.Go(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if a.alive() {
			a.play()
		}
	})
}

func (a *agent) turn() Turn { return a.threads[a.threadID].turn(a.number) }

func (a *agent) alive() bool { return a.life.Err() == nil && a.turn().Status == running }

func (a *agent) update(edit func(*Turn)) {
	turn := a.turn()
	edit(&turn)
	a.commit(change{Turn: &turn})
}

// wait pauses until a time, an answer or an interrupt, and reports whether the turn goes on.
func (a *agent) wait(until <-chan time.Time) bool {
	a.mu.Unlock()
	select {
	case <-until:
	case <-a.signal:
	case <-a.life.Done():
	}
	a.mu.Lock()
	return a.alive()
}

func (a *agent) play() {
	turn := a.turn()
	var offered []protocol.FollowUp
	turn.Text, offered, _ = protocol.CutFollowUpRequest(turn.Text)
	says := func(word string) bool { return strings.Contains(turn.Text, word) }
	start, _ := clip.Line(turn.Text, 80)
	reply := fmt.Sprintf("This is a simulated agent, in %s mode. You said: %s", turn.Mode, start)
	if len(offered) > 0 {
		reply += fmt.Sprintf("\n\n<!--AC_FOLLOWUPS:[%q]-->", offered[0].ID)
	}
	a.chat(turn.Text)
	if says("USAGE") {
		a.update(func(t *Turn) { t.Context = min(t.Number*contextPerTurn, contextLimit) })
	}
	if turn.Interaction == "plan" {
		a.show(Step{Kind: proposedPlan, Text: tourProposal})
	}
	long := longReply().FindStringSubmatch(turn.Text)
	errand := a.errandFor(turn.Text)
	switch {
	case errand != Errand{}:
		reply = a.runErrand(errand)
		if !a.alive() {
			return
		}
	case says("BUSY:") && !a.busy(turn.Text):
		return
	case says("SLOW") && !a.wait(a.Clock.After(slowFor)):
		return
	case says(stubborn):
		a.update(func(t *Turn) { t.Request = a.opened(requestFor(turn.Text)) })
		if a.wait(nil) {
			a.end(interrupted, "")
		}
		return
	case says("ECHO"):
		reply = turn.Text
	case says("TOUR"):
		reply = tourReply
		if !a.tour() {
			return
		}
	case says("TOIL"):
		reply = toilReply
		if !a.toil() {
			return
		}
	case long != nil:
		kilobytes, _ := strconv.Atoi(long[1])
		reply = strings.Repeat("长回复 ", 100*kilobytes)
	case says("EXPIRED") && (a.number == 1 || a.threads[a.threadID].turn(a.number-1).Error != signInExpired): // a retry works
		a.end(failed, signInExpired)
		return
	case says("LIMIT"):
		a.hitLimit(turn.Text)
		return
	case says("FAIL"):
		a.end(failed, "The scripted agent failed, as the prompt asked.")
		return
	case (says("ASK") || says("APPROVE")) && a.leaveOpen(turn.Text):
	case says("ASK"), (says("APPROVE") || says("EDIT")) && turn.Mode != "full-access":
		if !a.ask(requestFor(turn.Text)) {
			return
		}
		if says("VANISH") {
			a.end(failed, "The agent's process has gone.")
			return
		}
		reply = "You answered: " + a.turn().Request.Answer
	}
	if says("STREAM") && !a.turn().Streaming && !a.stream(reply, wordEvery) {
		return
	}
	a.update(func(t *Turn) {
		t.Reply = reply
		t.Streaming = false
		t.RepliedAt = a.stamp()
	})
	a.end(completed, "")
}

func (a *agent) chat(prompt string) {
	if many := manyNotes().FindStringSubmatch(prompt); many != nil {
		count, _ := strconv.Atoi(many[1]) // too many digits give the largest number
		a.update(func(t *Turn) { t.Notes = min(count, maxNotes) })
		return
	}
	for i := 0; strings.Contains(prompt, "CHATTY") && i < chattyNotes; i++ {
		a.update(func(t *Turn) { t.Notes++ })
	}
}

func (a *agent) show(step Step) {
	step.At = a.stamp()
	a.update(func(t *Turn) { t.Steps = append(slices.Clone(t.Steps), step) })
}

func (a *agent) busy(prompt string) bool {
	_, command, _ := strings.Cut(prompt, "BUSY:")
	return a.take(Step{Kind: ranCommand, Text: strings.TrimSpace(command)}, slowFor)
}

func requestFor(prompt string) Request {
	after := func(word, usual string) string {
		_, rest, _ := strings.Cut(prompt, word+":")
		return cmp.Or(strings.TrimSpace(rest), usual)
	}
	switch {
	case strings.Contains(prompt, "ASK"):
		form := askForm().FindString(prompt)
		return Request{Kind: question, Form: form, Detail: after(cmp.Or(form, "ASK"), "")}
	case strings.Contains(prompt, "EDIT"):
		return Request{Kind: fileChange, Detail: after("EDIT", editedFile)}
	default:
		return Request{Kind: "command", Detail: after("APPROVE", "npm test")}
	}
}

func (a *agent) opened(request Request) Request {
	// T3's ids are long, and hold characters that a path must escape.
	request.ID = "runtime-request:turn%3A" + newID()
	request.Status = "pending"
	request.CreatedAt = a.stamp()
	return request
}

func (a *agent) ask(request Request) bool {
	a.update(func(t *Turn) { t.Request = a.opened(request) })
	if !a.wait(nil) {
		return false
	}
	// An agent whose request was dismissed takes a moment to wind down, in which an interrupt can land.
	dismissed := slices.Contains([]string{"cancel", "{}"}, a.turn().Request.Answer)
	return !dismissed || a.wait(a.Clock.After(slowFor))
}

func (a *agent) stream(reply string, every time.Duration) bool {
	for word := range strings.SplitAfterSeq(reply, " ") {
		a.update(func(t *Turn) {
			t.Reply += word
			t.Streaming = true
			t.RepliedAt = a.stamp()
		})
		if !a.wait(a.Clock.After(every)) {
			return false
		}
	}
	return true
}

func (a *agent) end(status, failure string) {
	turn := a.turn()
	turn.Error = failure
	a.finish(turn, status, "")
	a.startNext(a.threads[a.threadID])
}

// finish ends a turn, on behalf of a command if one is named.
func (s *Server) finish(turn Turn, status, commandID string) {
	if turn.Status == running {
		s.wake(turn.ThreadID)
	}
	turn.Status = status
	turn.CompletedAt = s.stamp()
	turn.Streaming = false
	if turn.Request.Status == "pending" && s.Protocol == 2 {
		turn.Request.Status = cancelled
	}
	s.commit(change{Turn: &turn, CommandID: commandID})
}

func (s *Server) wake(threadID string) {
	select {
	case s.signals[threadID] <- struct{}{}:
	default:
	}
}

// buryTurns deals with the turns that died with the last run. Protocol 1 does not.
func (s *Server) buryTurns() {
	for _, thread := range s.sortedThreads() {
		if s.Protocol == 1 {
			continue
		}
		if dead := thread.active(); dead.Number != 0 {
			s.finish(dead, cancelled, "")
		}
		s.startNext(thread)
	}
}
