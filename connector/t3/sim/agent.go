package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"agentcontroller/shared/protocol/clip"
)

// Script tells people how to make the agent do each thing.
const Script = `The agent is scripted. A word in capitals in a prompt chooses what it does:
  APPROVE  asks to run a command (unless the thread has full access)
  ASK      asks a question
  STREAM   replies word by word
  SLOW     works until it is interrupted, or for ten minutes
  FAIL     fails
  ECHO     replies with the whole prompt`

const (
	wordEvery = 100 * time.Millisecond
	slowFor   = 10 * time.Minute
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
	turn.Status, turn.Mode, turn.StartedAt = running, thread.Mode, s.stamp()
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
	says := func(word string) bool { return strings.Contains(turn.Text, word) }
	start, _ := clip.Line(turn.Text, 80)
	reply := fmt.Sprintf("This is a simulated agent, in %s mode. You said: %s", turn.Mode, start)
	switch {
	case says("SLOW") && !a.wait(a.Clock.After(slowFor)):
		return
	case says("ECHO"):
		reply = turn.Text
	case says("FAIL"):
		a.end(failed, "The scripted agent failed, as the prompt asked.")
		return
	case says("ASK"), says("APPROVE") && turn.Mode != "full-access":
		if !a.ask(says("ASK")) {
			return
		}
		reply = "You answered: " + a.turn().Request.Answer
	}
	if says("STREAM") && !a.stream(reply) {
		return
	}
	a.update(func(t *Turn) { t.Reply, t.Streaming, t.RepliedAt = reply, false, a.stamp() })
	a.end(completed, "")
}

func (a *agent) ask(question bool) bool {
	a.update(func(t *Turn) {
		if t.Request = (Request{ID: "runtime-request:" + newID(), Status: "pending", CreatedAt: a.stamp()}); !question {
			t.Request.Command = "npm test"
		}
	})
	if !a.wait(nil) {
		return false
	}
	// An agent whose request was dismissed takes a moment to wind down, in which an interrupt can land.
	dismissed := slices.Contains([]string{"cancel", "{}"}, a.turn().Request.Answer)
	return !dismissed || a.wait(a.Clock.After(slowFor))
}

func (a *agent) stream(reply string) bool {
	for word := range strings.SplitAfterSeq(reply, " ") {
		a.update(func(t *Turn) { t.Reply, t.Streaming, t.RepliedAt = t.Reply+word, true, a.stamp() })
		if !a.wait(a.Clock.After(wordEvery)) {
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
	turn.Status, turn.CompletedAt, turn.Streaming = status, s.stamp(), false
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
	for _, thread := range s.threads {
		if s.Protocol == 1 {
			continue
		}
		if dead := thread.active(); dead.Number != 0 {
			s.finish(dead, cancelled, "")
		}
		s.startNext(thread)
	}
}
