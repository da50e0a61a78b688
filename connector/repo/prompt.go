package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"agentcontroller/connector/host"
	"agentcontroller/connector/repo/checkpoint"
	"agentcontroller/shared/protocol"
)

const heldFolder = "The thread's folder was being changed by a restore or a Git command."

// promptTask gives a prompt its worktree, its checkpoint, and word of a restore.
type promptTask struct {
	task
	// folder is empty where the machine does not share it.
	folder string
	// entered is true once the prompt occupies its folder, and guarded once its checkpoint has been tried.
	entered, guarded bool
}

// Do implements host.Task.
func (t *promptTask) Do(ctx context.Context) (protocol.Outcome, error) {
	p, err := t.place(ctx)
	if isBeyondUs(err) && t.Payload.Thread.Worktree == nil {
		return t.Task.Do(ctx)
	} else if err != nil {
		return host.Refused(err)
	}
	t.folder = p.Folder
	if holder := t.occupy(); holder != nil {
		return protocol.Outcome{}, t.Wait(ctx, heldFolder, host.Closing(holder))
	}
	restore, notice, err := t.s.noticeFor(ctx, p, t.Payload.Text)
	t.s.warn("Cannot tell whether a folder was restored.", err)
	t.Payload.Text = notice + t.Payload.Text
	t.BeforeTurn = t.guard
	outcome, err := t.Task.Do(ctx)
	if err == nil && notice != "" && outcome.Status == protocol.StatusDispatched {
		t.s.note(t.ThreadID, func(notes *threadNotes) { notes.Told = restore })
	}
	if err == nil && outcome.Final() {
		t.s.leave(t.ID)
	}
	return outcome, err
}

// place is that of the prompt's thread or, for a launch, that which the new thread gets.
func (t *promptTask) place(ctx context.Context) (place, error) {
	wanted := &t.Payload.Thread
	if wanted.ProjectID == "" {
		return t.s.placeOf(t.ThreadID)
	}
	original := wanted.ForkOf
	if wanted.FilesOnly {
		wanted.ForkOf = ""
	}
	p, err := t.originOf(original)
	if err == nil && wanted.Worktree != nil {
		p.Folder, wanted.Branch, err = t.makeWorktree(ctx, p)
	}
	if p.inWorktree() && (original != "" || wanted.Worktree != nil) {
		wanted.Folder = p.Folder
	}
	return place{Folder: p.Folder, Project: p.Project}, err
}

// originOf is the place of the thread that a launch forks, or else its project's, which has no thread.
func (t *promptTask) originOf(original string) (place, error) {
	if original != "" {
		return t.s.placeOf(original)
	}
	settings, err := t.s.Sharing.Read()
	if err != nil || len(settings.Projects) == 0 {
		return place{}, errNotShared
	}
	root, err := t.s.Hosts.Root(t.hostName, t.Payload.Thread.ProjectID)
	if err != nil {
		return place{}, err
	}
	return locate(settings, root)
}

// occupy keeps restores out of the folder until the prompt has ended, or returns what it must wait for.
func (t *promptTask) occupy() (holder <-chan struct{}) {
	if holder = t.s.enter(t.ID, t.folder); holder != nil || t.entered {
		return holder
	}
	t.entered = true
	progress, _ := t.Journal() // it has Done whatever the disk says
	t.s.working.Go(func() {
		_ = host.Closing(progress.Done)(t.s.life)
		t.s.leave(t.ID)
	})
	return nil
}

// guard implements Operation.BeforeTurn.
func (t *promptTask) guard(ctx context.Context) (waited bool) {
	if t.guarded {
		return false
	}
	t.guarded = true
	t.s.BeforeTurn(ctx, host.Turn{ThreadID: t.ThreadID, MessageID: t.MessageID(), Folder: t.folder, Text: t.Payload.Text})
	return true
}

// Follow implements host.Task.
func (t *promptTask) Follow(ctx context.Context, news func(host.Fate) bool) (host.Fate, error) {
	fate, err := t.Task.Follow(ctx, news)
	switch {
	case err != nil || fate.Queued:
	case fate.Status != "":
		t.s.endTurn(t.MessageID(), cmp.Or(fate.TurnID, t.MessageID()))
		t.s.leave(t.ID)
		t.s.noteShortTurn(t.ThreadID, cmp.Or(fate.TurnID, t.MessageID()), t.folder)
	case t.folder != "" && t.hostName == protocol.HostT3 && !fate.Steered:
		t.guard(ctx) // T3 begins a queued turn by itself, so this is the earliest that we can
	}
	return fate, err
}

// noticeFor returns nothing unless the folder was restored in the thread's lifetime, and its agent has not heard.
func (s *Service) noticeFor(ctx context.Context, p place, prompt string) (restoreID, notice string, _ error) {
	// A slash command must come first, and its agent would not read more.
	if p.LatestTurn == nil || strings.HasPrefix(prompt, "/") {
		return "", "", nil
	}
	before, err := s.checkpoints.LastRestore(ctx, p.Folder)
	if errors.Is(err, checkpoint.ErrNotFound) {
		return "", "", nil
	}
	notes, _ := s.notes.Get(p.ID)
	born, _ := time.Parse(time.RFC3339, p.CreatedAt) // if it cannot be read, the agent is told
	if err != nil || notes.Told == before.ID || born.After(before.Snapshot.TakenAt) {
		return "", "", err
	}
	counts := "It stopped halfway."
	if done := before.Restored; done != nil {
		counts = fmt.Sprintf("Files brought back: %d, reverted: %d, deleted: %d.", done.BroughtBack, done.Reverted, done.Deleted)
	}
	return before.ID, host.NoticeMark + "the user restored this folder to an earlier checkpoint. " + counts +
		" Commits were not changed. Read files again before you rely on what you know of them.]\n\n", nil
}
