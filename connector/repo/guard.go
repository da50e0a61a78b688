package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jonboulle/clockwork"

	"agentcontroller/connector/host"
	"agentcontroller/connector/repo/checkpoint"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/shellrules"
)

const (
	// guardWithin is how long an agent waits for a checkpoint, and endWithin how long word of a turn's end does.
	guardWithin = 15 * time.Second
	endWithin   = 500 * time.Millisecond
	// longestSnapshot bounds one that nobody waits for any more. It goes on so that the next is quick.
	longestSnapshot = 10 * time.Minute
)

var errSlow = fmt.Errorf("it took more than %d seconds", guardWithin/time.Second)

// taken is a snapshot, or why there is none.
type taken struct {
	checkpoint.Snapshot
	listing checkpoint.Listing
	err     error
}

// startSnapshot runs whether or not anyone waits for it.
func (s *Service) startSnapshot(folder string) <-chan taken {
	result := make(chan taken, 1)
	s.working.Go(func() {
		ctx, cancel := context.WithTimeout(s.life, longestSnapshot)
		defer cancel()
		var t taken
		t.Snapshot, t.listing, t.err = s.checkpoints.Take(ctx, s.subject(ctx, folder))
		result <- t
		s.warn("Cannot delete old checkpoints.", s.checkpoints.Prune(ctx))
	})
	return result
}

// snapshot waits no longer than an agent should.
func (s *Service) snapshot(ctx context.Context, folder string) taken {
	limit := s.Clock.NewTimer(guardWithin)
	defer limit.Stop()
	select {
	case t := <-s.startSnapshot(folder):
		return t
	case <-limit.Chan():
		return taken{err: errSlow}
	case <-ctx.Done():
		return taken{err: ctx.Err()}
	}
}

// guard takes a checkpoint, unless its cause has one. If that fails it says so on the thread.
func (s *Service) guard(ctx context.Context, c checkpoint.Checkpoint) (saved bool) {
	_, err := s.checkpoints.Before(ctx, c.Cause)
	if errors.Is(err, checkpoint.ErrNotFound) {
		now := s.snapshot(ctx, c.Folder)
		c.Snapshot = now.Snapshot
		if err = now.err; err == nil {
			err = s.checkpoints.Add(ctx, &c)
		}
	}
	if ctx.Err() != nil {
		return false
	}
	s.warn("Cannot take a checkpoint, so undo will not be there.", err)
	if notes, _ := s.notes.Get(c.ThreadID); notes.UndoProblem != problemOf(err) {
		s.note(c.ThreadID, func(notes *threadNotes) { notes.UndoProblem = problemOf(err) })
	}
	return err == nil
}

func problemOf(err error) string {
	if err == nil {
		return ""
	}
	return host.Start(host.Sentence(fmt.Errorf("the last checkpoint failed: %w", err)), host.MaxNameBytes)
}

// BeforeTurn returns when a turn may begin: its folder has a checkpoint, or will get none.
func (s *Service) BeforeTurn(ctx context.Context, turn host.Turn) {
	_ = host.Closing(s.attached)(ctx) // the local host takes up its queues as it opens
	p, err := s.placeAt(turn.Folder)
	if err != nil || ctx.Err() != nil {
		return
	}
	s.noteTrust(ctx, turn.ThreadID, p)
	text, _, _ := protocol.CutFollowUpRequest(host.WithoutNotice(turn.Text))
	c := checkpoint.Checkpoint{Cause: turn.MessageID, Folder: p.Folder, ThreadID: turn.ThreadID, Reason: protocol.BeforeTurn, Label: text, TurnID: turn.ID}
	s.guard(ctx, c)
}

// endTurn keeps the state in which a turn left its folder, so that its changes can be told from later ones.
func (s *Service) endTurn(messageID, turnID string) {
	before, err := s.checkpoints.Before(s.life, messageID)
	if err != nil {
		return
	}
	done := make(chan struct{})
	s.working.Go(func() {
		defer close(done)
		var end taken
		if _, err := s.placeAt(before.Folder); err == nil && !before.TurnEnded() {
			end = <-s.startSnapshot(before.Folder)
		}
		s.warn("Cannot note what a turn changed.", errors.Join(end.err, s.checkpoints.EndTurn(s.life, before, turnID, end.Snapshot)))
	})
	waiting, cancel := clockwork.WithTimeout(s.life, s.Clock, endWithin)
	defer cancel()
	_ = host.Closing(done)(waiting)
}

// approvalTask takes a checkpoint before it allows what may do harm.
type approvalTask struct {
	task
	card *card
	// guarded is true once its checkpoint has been tried, and saved if that was taken.
	guarded, saved bool
}

// Do implements host.Task.
func (t *approvalTask) Do(ctx context.Context) (protocol.Outcome, error) {
	t.card = cmp.Or(t.card, t.s.cardOf(t.ThreadID, t.Payload.RequestID))
	allows := t.Payload.Decision == protocol.DecisionAccept || t.Payload.Decision == protocol.DecisionAcceptForSession
	if allows && !t.guarded {
		p, err := t.s.placeOf(t.ThreadID)
		if _, unlisted := errors.AsType[*host.Away](err); unlisted {
			return protocol.Outcome{}, err
		}
		if asked := t.s.Hosts.Blocker(t.ThreadID, t.Payload.RequestID); err == nil && asked != nil && mayHarm(*asked) {
			t.guarded = true
			t.saved = t.s.guard(ctx, beforeApproval(t.ID, p.Folder, *asked))
		}
	}
	outcome, err := t.Task.Do(ctx)
	if err == nil && outcome.Status == protocol.StatusCompleted && (t.saved || !allows) {
		t.s.changeCard(t.card, func() { t.card.superseded = true })
	}
	return outcome, err
}

func beforeApproval(cause, folder string, asked protocol.Blocker) checkpoint.Checkpoint {
	return checkpoint.Checkpoint{
		Cause: cause, Folder: folder, ThreadID: asked.ThreadID, Reason: protocol.BeforeApproval, Label: asked.Detail, TurnID: asked.TurnID,
	}
}

func mayHarm(asked protocol.Blocker) bool {
	return shellrules.CheckRequest(asked).Risk != shellrules.Low
}
