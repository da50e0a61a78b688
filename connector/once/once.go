package once

import (
	"context"
	"time"

	"agentcontroller/connector/host"
	"agentcontroller/connector/journal"
	"agentcontroller/shared/protocol"
)

// A request is its task's host.Once.

// Begin implements host.Once.
func (r *request) Begin(note func(*host.Notes), step func() error) error {
	r.sending <- struct{}{}
	defer func() { <-r.sending }()
	var before journal.Entry
	over := false
	store := r.x.Journal.Update
	if r.Method == protocol.MethodStop || r.Method == protocol.MethodInterrupt {
		store = r.x.Journal.Note // a repeat does no harm, and the agent may be what fills the disk
	}
	err := store(func(e *journal.Entry) {
		before = *e
		e.ThreadID = r.ThreadID
		e.TraceID = r.TraceID
		_, over = r.neverToStart(*e)
		if over {
			return
		}
		e.Begun = true
		if r.host.Name() != protocol.HostT3 {
			e.Host = r.host.Name()
		}
		if note != nil {
			note(&e.Notes)
		}
	}, r.RequestID)
	switch {
	case err != nil:
		return err
	case over:
		return host.ErrAgain
	case r.late():
		// The write itself has outlasted the deadline, so it is taken back.
		if err := r.note(func(e *journal.Entry) {
			e.Begun = before.Begun
			e.Notes = before.Notes
		}); err != nil {
			return err
		}
		return host.ErrAgain
	default:
		return step()
	}
}

// Journal implements host.Once.
func (r *request) Journal() (host.Progress, error) {
	entry, err := r.x.Journal.Get(r.RequestID)
	dispatched := entry.Outcome != nil && !entry.Outcome.Final()
	ended := entry.Outcome != nil && entry.Outcome.Final() && !r.x.Journal.Holds(r.RequestID)
	return host.Progress{ID: r.RequestID, Begun: entry.Begun, Dispatched: dispatched, Ended: ended, Notes: entry.Notes, Done: r.done}, err
}

// Over implements host.Once.
func (r *request) Over() bool {
	entry, _ := r.x.Journal.Get(r.RequestID) // with no journal, Begin fails too
	_, over := r.neverToStart(entry)
	return over
}

// Wait implements host.Once.
func (r *request) Wait(ctx context.Context, obstacle string, until func(context.Context) error) error {
	r.obstacle = obstacle
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	// Timers stand still while the machine sleeps, so a long one is taken in parts.
	longest := time.Minute
	if left := r.DeadlineAt.Sub(r.x.Link.Now()); left > 0 {
		longest = min(longest, left)
	} else if !r.DeadlineAt.IsZero() {
		longest = retryAfter
	}
	defer r.x.Clock.AfterFunc(longest, cancel).Stop()
	go r.onNudge(waiting, cancel)
	if err := until(waiting); err != nil && waiting.Err() == nil {
		return err
	}
	return host.ErrAgain
}

func (r *request) onNudge(ctx context.Context, wake func()) {
	select {
	case <-r.nudged:
		wake()
	case <-ctx.Done():
	}
}

// Pictures implements host.Once.
func (r *request) Pictures(ctx context.Context) (pictures []host.Picture, _ error) {
	r.x.mu.Lock()
	files := r.Attachments
	r.x.mu.Unlock()
	for _, file := range files {
		data, err := r.x.Gateway.Attachment(ctx, file)
		if err != nil {
			return nil, err
		}
		pictures = append(pictures, host.Picture{Name: file.Name, ContentType: file.ContentType, Data: data})
	}
	return pictures, nil
}

// OtherPrompts implements host.Once.
func (r *request) OtherPrompts() (prompts []host.Progress, _ error) {
	for _, id := range r.x.cutOffOn(r.ThreadID) {
		prompts = append(prompts, host.Progress{ID: id, Begun: true})
	}
	for _, other := range r.x.promptsOn(r.ThreadID, r) {
		other.sending <- struct{}{}
		progress, err := other.Journal()
		<-other.sending
		if err != nil {
			return nil, err
		}
		prompts = append(prompts, progress)
	}
	return prompts, nil
}

// NoteOn implements host.Once.
func (r *request) NoteOn(note func(*host.Notes), others []host.Progress) error {
	ids := make([]string, len(others))
	for i, other := range others {
		ids[i] = other.ID
	}
	return r.x.Journal.Note(func(e *journal.Entry) {
		if e.Begun {
			note(&e.Notes)
		}
	}, ids...)
}
