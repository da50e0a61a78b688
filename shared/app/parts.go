package app

import (
	"cmp"
	"context"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/model/part"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

func threadOf(place tool.Place) part.Thread {
	return part.Thread{UserID: place.UserID, EnvironmentID: place.EnvironmentID, ThreadID: place.ThreadID}
}

func placeOf(p part.Part) tool.Place {
	return tool.Place{UserID: p.UserID, EnvironmentID: p.EnvironmentID, ThreadID: p.ThreadID}
}

// findPart reads a part at any stage.
func findPart(ctx context.Context, from table.Reader, on part.Thread, id string) (p part.Part, found bool, err error) {
	key, valid := on.Key(id)
	if !valid {
		return p, false, nil
	}
	return table.Find[part.Part](ctx, from, key)
}

// ownPart reads a part that its owner can see. With a type, any other reads as missing.
func (a *App) ownPart(ctx context.Context, from table.Reader, on part.Thread, id, partType string) (part.Part, environment.Environment, error) {
	env, err := a.ownedEnvironment(ctx, on.UserID, on.EnvironmentID)
	if err != nil {
		return part.Part{}, env, err
	}
	p, _, err := findPart(ctx, from, on, id)
	if err == nil && (!p.Visible(a.Now()) || cmp.Or(partType, p.Type) != p.Type) {
		err = fault.Missing(cmp.Or(map[string]string{part.JobType: "job", part.AppType: "app"}[partType], "part"))
	}
	return p, env, err
}

func (a *App) showPart(ctx context.Context, p part.Part, env environment.Environment) (part.View, error) {
	view := p.View(!env.Online(a.Now()))
	if p.Type != part.FileType {
		return view, nil
	}
	key, err := a.linkKey(ctx)
	view.ContentURL, view.ContentURLExpiresAt = p.Sign(key, a.Now())
	return view, err
}

// Parts lists a thread's files, apps and jobs. They outlast the thread, so that they can still be fetched or deleted.
func (a *App) Parts(ctx context.Context, on part.Thread, request PageRequest) (Page[part.View], error) {
	env, err := a.ownedEnvironment(ctx, on.UserID, on.EnvironmentID)
	if err != nil {
		return Page[part.View]{}, err
	}
	page, err := list(ctx, a, on.Parts(), request, func(p part.Part) (*part.View, error) {
		if !p.Visible(a.Now()) {
			return nil, nil
		}
		view, err := a.showPart(ctx, p, env)
		return &view, err
	})
	if err == nil && len(page.Items) == 0 && page.NextCursor == "" && request.Cursor == "" {
		_, err = a.environmentWithThread(ctx, on.UserID, on.EnvironmentID, on.ThreadID)
	}
	return page, err
}

// Part reads one, with a new link.
func (a *App) Part(ctx context.Context, on part.Thread, id string) (part.View, error) {
	p, env, err := a.ownPart(ctx, a.Table, on, id, "")
	if err != nil {
		return part.View{}, err
	}
	return a.showPart(ctx, p, env)
}

// DeletePart removes a file, an app, or a job that has ended.
func (a *App) DeletePart(ctx context.Context, by audit.Actor, on part.Thread, id string) (view part.View, err error) {
	err = a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		p, _, err := a.ownPart(ctx, tx, on, id, "")
		if err != nil {
			return err
		}
		if p.Job != nil && !p.Job.Ended() {
			return fault.New(fault.Conflict, "job_not_ended", "This job has not ended. Cancel it first.")
		}
		view = p.View(false)
		tx.Put(p.Audit("part.deleted", by, now))
		return a.removePart(ctx, tx, p, now)
	})
	return view, err
}

func changeTally(ctx context.Context, tx *table.Tx, environmentID string, change func(*part.Tally) error) error {
	tally, _, err := table.Find[part.Tally](ctx, tx, part.Tally{EnvironmentID: environmentID}.Key())
	if err != nil {
		return err
	}
	tally.EnvironmentID = environmentID
	err = change(&tally)
	tx.Put(tally)
	return err
}

// madeBy returns the id of what an earlier copy of a request made, if there was one.
func madeBy(ctx context.Context, tx *table.Tx, request part.Receipt, now wire.Time) (string, error) {
	receipt, _, err := table.Find[part.Receipt](ctx, tx, request.Key())
	if receipt.ExpiresAt.Reached(now) {
		return "", err
	}
	return receipt.MadeID, err
}

// retain applies the owner's retention, as it is set now.
func (a *App) retain(ctx context.Context, p *part.Part, now wire.Time) error {
	owner, err := readUser(ctx, a.Table, p.UserID)
	p.Retain(owner.Privacy.MediaRetentionDays, now)
	return err
}

// removePart ends a part in one commit. Its blob follows.
func (a *App) removePart(ctx context.Context, tx *table.Tx, p part.Part, now wire.Time) error {
	p.Remove(now)
	tx.Put(p)
	tx.After(func(ctx context.Context) { a.warn(ctx, "delete a part", a.tendPart(ctx, p)) })
	return changeTally(ctx, tx, p.EnvironmentID, func(tally *part.Tally) error {
		tally.Bytes -= p.SizeBytes
		return nil
	})
}

// tendPart does what is due.
func (a *App) tendPart(ctx context.Context, due part.Part) error {
	if due.Job != nil && !due.Job.Ended() {
		return a.tendProcess(ctx, due.Thread(), due.ID, false)
	}
	if due.Stage == part.Removed && due.Blob != "" {
		if err := a.Blobs.Delete(ctx, due.Blob); err != nil {
			return err
		}
	}
	return a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		switch p, _, err := findPart(ctx, tx, due.Thread(), due.ID); {
		case err != nil || p.Stage != due.Stage || !p.ExpiresAt.Reached(now):
			return err
		case p.Stage != part.Removed:
			return a.removePart(ctx, tx, p, now)
		case p.WritableUntil().Reached(now):
			tx.Delete(ctx, p.Key())
		default:
			p.ExpiresAt = p.WritableUntil()
			tx.Put(p)
		}
		return nil
	})
}

func (a *App) announceParts(_ context.Context, tx *table.Tx, _ wire.Time) error {
	for _, change := range table.Changes[part.Part](tx) {
		if p := change.After; p.Stage == part.Shown || change.Before().Stage == part.Shown {
			a.emit(tx, p.UserID, feed.New("parts.changed", map[string]any{"environmentId": p.EnvironmentID, "threadId": p.ThreadID, "partId": p.ID}))
		}
	}
	return nil
}
