package local

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentcontroller/connector/host"
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/shared/protocol"
)

const goAhead = "The plan is approved. Implement it."

// answer passes on a decision, or the answers to a question.
func (k *task) answer(ctx context.Context, t *thread) (protocol.Outcome, error) {
	given := agent.Answer{Decision: k.Payload.Decision, Message: k.Payload.Message, Answers: map[string][]string{}}
	for id, value := range k.Payload.Answers {
		values, isList := value.([]any)
		if !isList {
			values = []any{value}
		}
		for _, one := range values {
			given.Answers[id] = append(given.Answers[id], fmt.Sprint(one))
		}
	}
	before, err := k.Journal()
	if err != nil {
		return protocol.Outcome{}, err
	}
	t.mu.Lock()
	asked := t.card(k.Payload.RequestID)
	inTerminal := (asked != nil && asked.Theirs) || slices.Contains(t.lostRequests, k.Payload.RequestID)
	t.mu.Unlock()
	if inTerminal || before.ToTerminal {
		return k.answerDialog(ctx, t, given, before.ToTerminal)
	}
	outcome := host.RequestClosed()
	err = k.locked(t, nil, func() (err error) {
		c := t.card(k.Payload.RequestID)
		passed := false
		given.Settings = t.Settings
		if c != nil && c.Left {
			passed = true
			err = k.answerByPrompt(t, *c, given)
		} else if c != nil {
			passed, err = k.answerAgent(t, given)
		}
		if passed {
			outcome = host.Completed()
		}
		return err
	})
	return outcome, err
}

// answerAgent reports whether the agent still waited. A note that its answer cannot carry follows as a prompt.
func (k *task) answerAgent(t *thread, given agent.Answer) (bool, error) {
	if t.process == nil || t.process.session == nil || t.process.lost || t.Run.Ending != "" {
		return false, nil
	}
	frame, carried := t.process.session.Answer(k.Payload.RequestID, given)
	if frame == nil {
		return false, nil
	}
	if err := k.passNote(t, given.Message, carried); err != nil {
		return false, err
	}
	if !t.send(answerTag+k.ID, frame) {
		return false, errors.New("the agent ended as it was answered")
	}
	return true, nil
}

// passNote shows a note that an answer has carried, and otherwise sends it as a prompt.
func (k *task) passNote(t *thread, text string, carried bool) error {
	switch note := k.note(text); {
	case text == "":
	case carried:
		t.entry(note.MessageID, "user", protocol.EntryMessage).SetText(text)
		t.stepChanges++
		t.touch()
	default:
		return t.enqueue(prompt{Steer: true}, note)
	}
	return nil
}

// note is a prompt that no command follows, so the end of its turn is news of its own.
func (k *task) note(text string) agent.Prompt {
	return agent.Prompt{MessageID: "note_" + k.ID, Text: text}
}

func (k *task) answerByPrompt(t *thread, c card, given agent.Answer) error {
	next := prompt{Steer: true}
	text := given.Message
	switch {
	case c.Kind == protocol.BlockerQuestion:
		for _, question := range c.Questions {
			text += fmt.Sprintf("%s\n%s\n\n", question.Question, strings.Join(given.Answers[question.ID], ", "))
		}
	case given.Decision == protocol.DecisionAccept || given.Decision == protocol.DecisionAcceptForSession:
		next = prompt{InteractionMode: protocol.InteractionDefault}
		text = goAhead
	}
	if text != "" {
		if err := t.enqueue(next, k.note(strings.TrimSpace(text))); err != nil {
			return err
		}
	}
	t.Close(c.RequestID, true)
	t.noteAnswer(k.ID)
	return t.save()
}
