package parts

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net/http"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/accounts"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/model/part"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/blob"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// ThreadOf is the thread of an agent's place.
func ThreadOf(place tool.Place) part.Thread {
	return part.Thread{UserID: place.UserID, EnvironmentID: place.EnvironmentID, ThreadID: place.ThreadID}
}

// PlaceOf is the place of a part's agent.
func PlaceOf(p part.Part) tool.Place {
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

// Own reads a part that its owner can see. With a type, any other reads as missing.
func (f *Feature) Own(ctx context.Context, from table.Reader, on part.Thread, id, partType string) (part.Part, environment.Environment, error) {
	env, err := f.machines.Owned(ctx, on.UserID, on.EnvironmentID)
	if err != nil {
		return part.Part{}, env, err
	}
	p, _, err := findPart(ctx, from, on, id)
	if err == nil && (!p.Visible(f.Now()) || cmp.Or(partType, p.Type) != p.Type) {
		err = fault.Missing(cmp.Or(map[string]string{part.JobType: "job", part.AppType: "app"}[partType], "part"))
	}
	return p, env, err
}

func (f *Feature) showPart(ctx context.Context, p part.Part, env environment.Environment) (part.View, error) {
	view := p.View(!env.Online(f.Now()))
	if p.Type != part.FileType {
		return view, nil
	}
	key, err := f.LinkKey(ctx)
	view.ContentURL, view.ContentURLExpiresAt = p.Sign(key, f.Now())
	return view, err
}

// List lists a thread's files, apps and jobs. They outlast the thread, so that they can still be fetched or deleted.
func (f *Feature) List(ctx context.Context, on part.Thread, request core.PageRequest) (core.Page[part.View], error) {
	env, err := f.machines.Owned(ctx, on.UserID, on.EnvironmentID)
	if err != nil {
		return core.Page[part.View]{}, err
	}
	page, err := core.List(ctx, f.Table, on.Parts(), request, func(p part.Part) (*part.View, error) {
		if !p.Visible(f.Now()) {
			return nil, nil
		}
		view, err := f.showPart(ctx, p, env)
		return &view, err
	})
	if err == nil && len(page.Items) == 0 && page.NextCursor == "" && request.Cursor == "" {
		_, err = f.threads.EnvironmentWithThread(ctx, on.UserID, on.EnvironmentID, on.ThreadID)
	}
	return page, err
}

// Get reads one, with a new link.
func (f *Feature) Get(ctx context.Context, on part.Thread, id string) (part.View, error) {
	p, env, err := f.Own(ctx, f.Table, on, id, "")
	if err != nil {
		return part.View{}, err
	}
	return f.showPart(ctx, p, env)
}

// Delete removes a file, an app, or a job that has ended.
func (f *Feature) Delete(ctx context.Context, by audit.Actor, on part.Thread, id string) (view part.View, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		p, _, err := f.Own(ctx, tx, on, id, "")
		if err != nil {
			return err
		}
		if p.Job != nil && !p.Job.Ended() {
			return fault.New(fault.Conflict, "job_not_ended", "This job has not ended. Cancel it first.")
		}
		view = p.View(false)
		tx.Put(p.Audit("part.deleted", by, now))
		return f.removePart(ctx, tx, p, now)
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
func (f *Feature) retain(ctx context.Context, p *part.Part, now wire.Time) error {
	owner, err := accounts.ReadUser(ctx, f.Table, p.UserID)
	p.Retain(owner.Privacy.MediaRetentionDays, now)
	return err
}

// removePart ends a part in one commit. Its blob follows.
func (f *Feature) removePart(ctx context.Context, tx *table.Tx, p part.Part, now wire.Time) error {
	p.Remove(now)
	tx.Put(p)
	tx.After(func(ctx context.Context) { f.Warn(ctx, "delete a part", f.tendPart(ctx, p)) })
	return changeTally(ctx, tx, p.EnvironmentID, func(tally *part.Tally) error {
		tally.Bytes -= p.SizeBytes
		return nil
	})
}

// tendPart does what is due.
func (f *Feature) tendPart(ctx context.Context, due part.Part) error {
	if due.Job != nil && !due.Job.Ended() {
		return f.tendJob(ctx, due.Thread(), due.ID, false)
	}
	if due.Stage == part.Removed && due.Blob != "" {
		if err := f.Blobs.Delete(ctx, due.Blob); err != nil {
			return err
		}
	}
	return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		switch p, _, err := findPart(ctx, tx, due.Thread(), due.ID); {
		case err != nil || p.Stage != due.Stage || !p.ExpiresAt.Reached(now):
			return err
		case p.Stage != part.Removed:
			return f.removePart(ctx, tx, p, now)
		case p.WritableUntil().Reached(now):
			tx.Delete(ctx, p.Key())
		default:
			p.ExpiresAt = p.WritableUntil()
			tx.Put(p)
		}
		return nil
	})
}

func (f *Feature) announceParts(_ context.Context, tx *table.Tx, _ wire.Time) error {
	for _, change := range table.Changes[part.Part](tx) {
		if p := change.After; p.Stage == part.Shown || change.Before().Stage == part.Shown {
			f.feeds.Emit(tx, p.UserID, feed.New("parts.changed", map[string]any{"environmentId": p.EnvironmentID, "threadId": p.ThreadID, "partId": p.ID}))
		}
	}
	return nil
}

// Reserve stores a part whose blob is yet to arrive, if its machine has room.
func (f *Feature) Reserve(ctx context.Context, tx *table.Tx, p part.Part) error {
	tx.Put(p)
	return changeTally(ctx, tx, p.EnvironmentID, func(tally *part.Tally) error { return tally.Reserve(p.SizeBytes, f.Settings.MaxLaptopFileBytes) })
}

// Publish shows a part whose blob has arrived.
func (f *Feature) Publish(ctx context.Context, arrived part.Part, by audit.Actor) error {
	return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		p, _, err := findPart(ctx, tx, arrived.Thread(), arrived.ID)
		switch {
		case err != nil || p.Stage == part.Shown:
			return err
		case p.Stage != part.Arriving:
			return fault.Missing("file")
		}
		p.Stage = part.Shown
		p.MediaType = arrived.MediaType
		err = f.retain(ctx, &p, now)
		tx.Put(p, p.Audit("part.published", by, now))
		return err
	})
}

// Verify holds a blob to its hash, without holding it in memory, and tells its type.
func (f *Feature) Verify(ctx context.Context, p part.Part) (mediaType string, err error) {
	const sniffed = 512
	content, err := f.Blobs.Open(ctx, p.Blob, 0)
	if errors.Is(err, blob.ErrNotFound) {
		return "", errPartDamaged
	}
	if err != nil {
		return "", err
	}
	defer content.Close()
	reader := bufio.NewReader(io.LimitReader(content, p.SizeBytes+1))
	hash := sha256.New()
	start, _ := reader.Peek(sniffed) // a file may be shorter, and a failure fails the hash too
	mediaType = http.DetectContentType(start)
	size, err := io.Copy(hash, reader)
	if err == nil && (size != p.SizeBytes || hex.EncodeToString(hash.Sum(nil)) != p.SHA256) {
		err = errPartDamaged
	}
	return mediaType, err
}
