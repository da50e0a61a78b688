package app

import (
	"cmp"
	"context"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/wire"
)

// maxHeldAnswers keeps the commit that closes a blocker small.
const maxHeldAnswers = 8

var errNoRequest = fault.New(fault.NotFound, "request_not_found", "This thread has no such approval or question. Check requestId and threadId.")

// claimBlocker makes s the one answer to an approval or question. When the
// same answer has already won, s comes to stand for that one.
func (a *App) claimBlocker(ctx context.Context, tx *table.Tx, s *submission, now wire.Time) error {
	row, found, err := findRow(ctx, tx, scopeOf(s.env), protocol.KindBlocker, blockerKey(s.Command))
	if err != nil {
		return err
	}
	if !found {
		return errNoRequest
	}
	if row.Open() && s.Submitter.Type == audit.Device && row.Record.Blocker.Kind == protocol.BlockerQuestion && !row.QuestionCard(false).Answerable {
		return fault.New(fault.Unprocessable, "needs_larger_screen", "A controller cannot show all of this question. Answer it on a larger screen.")
	}
	if !row.Record.Gone() {
		s.InReplyTo = gist(*row.Record.Blocker)
		if s.ResolvedAnswers, err = a.checkAnswer(ctx, row, s.Intent); err != nil {
			return err
		}
	} else if row.Last != nil {
		s.ResolvedAnswers, _ = thread.ResolveAnswers(row.Last.Questions, s.Intent.GivenAnswers()) // only to recognise a repeat
	}
	switch verdict := verdictOf(s.Command); {
	case row.Open() && s.decision.RequiresApproval && len(row.HeldAnswers) == maxHeldAnswers:
		return fault.New(fault.Conflict, "too_many_held_answers", "%d answers to this request have been held. Answer it from a trusted place.", maxHeldAnswers)
	case row.Open() && s.decision.RequiresApproval:
		row.HeldAnswers = append(row.HeldAnswers, s.ID)
		tx.Put(row)
		return nil
	case row.Open():
		return a.win(ctx, tx, row, s.Command, now)
	case row.Verdict == nil || row.Status() == thread.Stale:
		return fault.New(fault.Conflict, command.CodeRequestClosed, "The agent no longer waits for this answer.")
	default:
		winner, err := commands.owned(ctx, tx, s.UserID, row.Verdict.CommandID)
		if err == nil && row.Verdict.Hash != verdict.Hash && row.Verdict.Meaning != verdict.Meaning {
			return winner.Conflict("already_answered", "This request already has a different answer.")
		}
		s.Command = winner
		s.repeat = true
		return err
	}
}

// gist names a request in one line, which outlasts the request itself.
func gist(blocker protocol.Blocker) string {
	const maxLength = 120
	text := cmp.Or(blocker.Detail, thread.Title(blocker))
	if len(blocker.Questions) > 0 {
		text = blocker.Questions[0].Question
	}
	line, _ := clip.Line(text, maxLength)
	return line
}

func verdictOf(answer command.Command) *thread.Verdict {
	meaning := answer.Intent.VerdictWith(answer.ResolvedAnswers)
	return &thread.Verdict{CommandID: answer.ID, Hash: answer.Intent.VerdictHash(), Meaning: meaning}
}

func (a *App) win(ctx context.Context, tx *table.Tx, row thread.Row, answer command.Command, now wire.Time) error {
	row.Verdict = verdictOf(answer)
	err := a.rejectHeldAnswers(ctx, tx, &row, answer.ID, now)
	tx.Put(row)
	return err
}

// claimForHeldAnswer claims the blocker for an answer that is being released, or rejects one that comes too late.
func (a *App) claimForHeldAnswer(ctx context.Context, tx *table.Tx, answer *command.Command, env environment.Environment, now wire.Time) (bool, error) {
	row, _, err := findRow(ctx, tx, scopeOf(env), protocol.KindBlocker, blockerKey(*answer))
	if err != nil {
		return false, err
	}
	if !row.Open() {
		return false, a.end(ctx, tx, answer, command.Rejected, command.Because(command.CodeRequestClosed), gateway(*answer), now)
	}
	err = a.win(ctx, tx, row, *answer, now)
	return err == nil, err
}

// rejectHeldAnswers ends the holds of all answers to a blocker but one. The caller stores the row.
func (a *App) rejectHeldAnswers(ctx context.Context, tx *table.Tx, row *thread.Row, except string, now wire.Time) error {
	for _, id := range row.HeldAnswers {
		answer, _, err := commands.find(ctx, tx, id)
		if err == nil && id != except && answer.Status == command.Held {
			err = a.end(ctx, tx, &answer, command.Rejected, command.Because(command.CodeRequestClosed), gateway(answer), now)
		}
		if err != nil {
			return err
		}
	}
	row.HeldAnswers = nil
	return nil
}

func (a *App) checkAnswer(ctx context.Context, row thread.Row, intent command.Intent) (map[string]any, error) {
	blocker, err := a.wholeBlocker(ctx, row)
	switch {
	case err != nil:
		return nil, err
	case blocker.Kind == protocol.BlockerQuestion && intent.Type == command.TypeAnswer:
		return thread.ResolveAnswers(blocker.Questions, intent.GivenAnswers())
	case blocker.Kind == protocol.BlockerQuestion:
		return nil, fault.Field("intent.type", "must be user_input_response, since this request is a question")
	case intent.Type == command.TypeAnswer:
		return nil, fault.Field("intent.type", "must be approval_response, since this request is an approval")
	case intent.Message != "" && !blocker.TakesMessage:
		return nil, fault.Field("message", "cannot be passed on with this request. Decline without it, and send it as a prompt")
	default:
		return nil, thread.CheckDecision(blocker, intent.Decision)
	}
}

func blockerKey(c command.Command) string {
	return protocol.Key(string(c.ThreadID), c.Intent.RequestID)
}
