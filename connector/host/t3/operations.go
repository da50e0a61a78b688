package t3

import (
	"context"
	"errors"
	"fmt"

	"agentcontroller/connector/host/t3/dialect"
	"agentcontroller/connector/host/t3/rpc"

	"agentcontroller/shared/protocol"
)

// Step names a T3 command. T3 de-duplicates on CommandID, so a step may be repeated.
type Step struct{ CommandID, ThreadID string }

// then derives the name of a further step.
func (s Step) then(name string) Step {
	s.CommandID += "_" + name
	return s
}

// dispatch returns T3's sequence for the command. Only a *Refusal proves that it was not recorded.
func (s *Session) dispatch(ctx context.Context, step Step, command fields) (int64, error) {
	command["commandId"] = step.CommandID
	command["threadId"] = step.ThreadID
	result, err := s.socket.Call(ctx, "orchestration.dispatchCommand", command)
	if first, refused := errors.AsType[*rpc.Refusal](err); refused {
		// Some failures follow the commit. The same id again tells which kind this was.
		result, err = s.socket.Call(ctx, "orchestration.dispatchCommand", command)
		if _, refused := errors.AsType[*rpc.Refusal](err); refused {
			err = first
		}
	}
	if err != nil {
		return 0, err
	}
	var receipt struct {
		Sequence int64 `json:"sequence"`
	}
	err = dialect.Decode(result, &receipt)
	return receipt.Sequence, err
}

// Prompt starts or queues a turn, with the settings that a view showed.
func (s *Session) Prompt(ctx context.Context, step Step, seen dialect.View, message dialect.Message) (sequence int64, err error) {
	return s.dispatch(ctx, step, s.dialect.Prompt(seen, message, ""))
}

// Steer adds a message to the turn that a view showed running.
func (s *Session) Steer(ctx context.Context, step Step, seen dialect.View, message dialect.Message) (sequence int64, err error) {
	return s.dispatch(ctx, step.then("steer"), s.dialect.Prompt(seen, message, seen.ActiveRunID))
}

// Create makes a thread.
func (s *Session) Create(ctx context.Context, step Step, thread protocol.NewThread) error {
	_, err := s.dispatch(ctx, step.then("create"), s.dialect.Create(thread))
	return err
}

// Rename changes a thread's title.
func (s *Session) Rename(ctx context.Context, step Step, title string) error {
	_, err := s.dispatch(ctx, step, s.dialect.Rename(title))
	return err
}

// Archive puts a thread away.
func (s *Session) Archive(ctx context.Context, step Step) error {
	_, err := s.dispatch(ctx, step, fields{"type": "thread.archive"})
	return err
}

// Delete removes a thread.
func (s *Session) Delete(ctx context.Context, step Step) error {
	_, err := s.dispatch(ctx, step, fields{"type": "thread.delete"})
	return err
}

// SetMode changes the mode that a view showed. The view is part of the step's
// name, or T3 would ignore a second change after someone had changed it back.
func (s *Session) SetMode(ctx context.Context, step Step, seen dialect.View, mode string) error {
	_, err := s.dispatch(ctx, step.then(fmt.Sprint("mode_", seen.Sequence)), s.dialect.SetMode(mode))
	return err
}

// Respond gives a decision on an approval or, with none, answers to a question.
func (s *Session) Respond(ctx context.Context, step Step, requestID, decision string, answers map[string]any) error {
	_, err := s.dispatch(ctx, step, s.dialect.Respond(requestID, decision, answers))
	return err
}

// unlessRefused drops the refusal of a step that someone else has made needless.
func unlessRefused(err error) error {
	if _, refused := errors.AsType[*rpc.Refusal](err); refused {
		return nil
	}
	return err
}

// OpenTerminal opens a terminal, or reuses the one with this id.
func (s *Session) OpenTerminal(ctx context.Context, threadID, terminalID, cwd string) error {
	_, err := s.socket.Call(ctx, "terminal.open", fields{"threadId": threadID, "terminalId": terminalID, "cwd": cwd})
	return err
}

// WriteTerminal types into a terminal. T3 does not de-duplicate this, so it must never be repeated.
func (s *Session) WriteTerminal(ctx context.Context, threadID, terminalID, data string) error {
	_, err := s.socket.Call(ctx, "terminal.write", fields{"threadId": threadID, "terminalId": terminalID, "data": data})
	return err
}
