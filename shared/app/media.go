package app

import (
	"context"
	"errors"
	"time"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/billing"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/platform/blob"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

var (
	library = kind[media.Media]{prefix: "media", noun: "media upload", key: media.Key}

	errBadLink = fault.New(fault.Forbidden, "invalid_link", "This link is not valid, or has expired. Read the media again for a new one.")
)

// findMedia reads a file's record. Once expired it reads as gone, though no sweep has come yet.
func (a *App) findMedia(ctx context.Context, from table.Reader, id string) (media.Media, bool, error) {
	m, found, err := library.find(ctx, from, id)
	return m, found && !m.ExpiresAt.Reached(a.Now()), err
}

// mediaOf reads a file that the actor may use. Two devices are two rooms, so one cannot use the other's.
func (a *App) mediaOf(ctx context.Context, from table.Reader, by audit.Actor, id string) (media.Media, error) {
	m, found, err := a.findMedia(ctx, from, id)
	if err == nil && (!found || m.UserID != by.UserID || !mayUse(by, m.ForDevice)) {
		return media.Media{}, fault.Missing(library.noun)
	}
	return m, err
}

func mayUse[ID ~string](by audit.Actor, deviceID ID) bool {
	return by.Type != audit.Device || string(by.ID) == string(deviceID)
}

func (a *App) linkKey(ctx context.Context) ([]byte, error) {
	if key := a.Settings.MediaSigningKey; key != "" {
		return []byte(key), nil
	}
	return a.Seal.Key(ctx, "media links")
}

// nameMedia uses the names that its device and thread have now.
func (a *App) nameMedia(ctx context.Context, m media.Media) (media.View, error) {
	var label, title string
	maker, found, err := devices.find(ctx, a.Table, string(m.DeviceID))
	if found && maker.UserID == m.UserID {
		label = maker.Label
	}
	if m.ThreadID != "" && m.EnvironmentID != "" && err == nil {
		var shown *protocol.Thread
		shown, err = a.findThread(ctx, environment.Environment{ID: string(m.EnvironmentID), UserID: m.UserID}, protocol.Key(string(m.ThreadID)))
		if shown != nil {
			title = shown.Title
		}
	}
	return m.View(label, title, a.Now()), err
}

func (a *App) showMedia(ctx context.Context, to audit.Actor, m media.Media) (media.View, error) {
	view, err := a.nameMedia(ctx, m)
	if err != nil || to.Type == audit.Device {
		return view, err
	}
	key, err := a.linkKey(ctx)
	view.Sign(key, time.Duration(a.Settings.MediaLinkSeconds)*time.Second, a.Now())
	return view, err
}

// Library lists an account's media.
func (a *App) Library(ctx context.Context, by audit.Actor, page PageRequest) (Page[media.View], error) {
	return list(ctx, a, table.Query{Partition: library.listName(by.UserID)}, page, func(entry listEntry) (*media.View, error) {
		m, found, err := a.findMedia(ctx, a.Table, entry.ID)
		if !found {
			return nil, err
		}
		view, err := a.showMedia(ctx, by, m)
		return &view, err
	})
}

// Media reads a file's record.
func (a *App) Media(ctx context.Context, by audit.Actor, id string) (media.View, error) {
	m, err := a.mediaOf(ctx, a.Table, by, id)
	if err != nil {
		return media.View{}, err
	}
	return a.showMedia(ctx, by, m)
}

// Content is a file's bytes or, when they are too many for a Lambda, a signed URL.
type Content struct {
	media.Media
	Data []byte
	URL  string
}

// redirectLife lasts for a player that comes back for more of the file.
const redirectLife = 5 * time.Minute

// Content reads one of an account's files.
func (a *App) Content(ctx context.Context, userID, id string) (c Content, err error) {
	if c.Media, err = a.mediaOf(ctx, a.Table, audit.Gateway(userID), id); err != nil {
		return c, err
	}
	if c.SizeBytes > media.MaxProxiedBytes {
		c.URL, err = a.signBlob(ctx, c.Media, redirectLife)
	} else if c.Data, err = a.Blobs.Get(ctx, c.BlobKey()); errors.Is(err, blob.ErrNotFound) {
		err = fault.Missing(library.noun) // deleted between the two reads
	}
	return c, err
}

// signBlob makes a link that does not outlive its file.
func (a *App) signBlob(ctx context.Context, m media.Media, life time.Duration) (string, error) {
	if !m.ExpiresAt.IsZero() {
		life = min(life, m.ExpiresAt.Since(a.Now()))
	}
	return a.Blobs.SignGet(ctx, m.BlobKey(), m.ContentType, max(life, time.Second))
}

// LinkedContent reads the file that a signed link names.
func (a *App) LinkedContent(ctx context.Context, id, token string) (Content, error) {
	key, err := a.linkKey(ctx)
	if err != nil {
		return Content{}, err
	}
	link, valid := media.ReadLink(key, token, a.Now())
	if !valid || link.MediaID != id {
		return Content{}, errBadLink
	}
	return a.Content(ctx, link.UserID, id)
}

func (a *App) changeMedia(ctx context.Context, by audit.Actor, id string, change func(*table.Tx, *media.Media, wire.Time) error) (media.View, error) {
	var m media.Media
	err := a.update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		if m, err = a.mediaOf(ctx, tx, by, id); err != nil {
			return err
		}
		err = change(tx, &m, now)
		tx.Put(m)
		return err
	})
	if err != nil {
		return media.View{}, err
	}
	return a.showMedia(ctx, by, m)
}

func readTranscript(text wire.String) (string, error) {
	if err := wire.Limit("transcript", string(text), media.MaxText); err != nil {
		return "", err
	}
	return wire.String(media.Text(string(text))).Required("transcript", media.MaxText)
}

// SetTranscript writes a recording's text by hand. It sends nothing.
func (a *App) SetTranscript(ctx context.Context, by audit.Actor, id string, transcript wire.String) (media.View, error) {
	return a.changeMedia(ctx, by, id, func(tx *table.Tx, m *media.Media, now wire.Time) error {
		if m.Kind != media.Audio {
			return fault.Missing("recording")
		}
		text, err := readTranscript(transcript)
		if err != nil {
			return err
		}
		// Its job must not replace these words later, nor send others.
		job, found, err := jobs.find(ctx, tx, string(m.JobID))
		if found && !job.Finished() {
			job.UserEditedTranscript = wire.String(text)
			job.Finish(now)
			tx.Put(job)
		}
		m.Transcribed(text, media.SourceManual, now)
		tx.Put(audit.New(by, "media.transcript_updated", id, nil, now))
		return err
	})
}

// Described answers a request for a description.
type Described struct {
	Media       media.View `json:"media"`
	Description string     `json:"description"`
	Provider    string     `json:"provider"`
}

// Describe asks a model what a picture shows, and keeps the answer.
func (a *App) Describe(ctx context.Context, by audit.Actor, id string) (Described, error) {
	m, err := a.mediaOf(ctx, a.Table, by, id)
	if err == nil && m.Kind != media.Image {
		err = fault.New(fault.Invalid, "not_an_image", "Only a picture can be described. Transcribe a recording.")
	}
	if err != nil {
		return Described{}, err
	}
	if err := a.checkPlan(ctx, by.UserID, billing.Entitlements.CheckMediaPrompts); err != nil {
		return Described{}, err
	}
	picture, err := a.Blobs.Get(ctx, m.BlobKey())
	if err != nil {
		return Described{}, err
	}
	text, err := a.Describer.Describe(ctx, m.ContentType, picture, a.Clock.Now())
	failure, failed := errors.AsType[*media.Failure](err)
	if err != nil && !failed {
		return Described{}, err
	}
	view, err := a.changeMedia(ctx, by, id, func(tx *table.Tx, m *media.Media, now wire.Time) error {
		switch {
		case a.Describer.Name == "":
			m.Describing(media.Unavailable, failure.Reason, now)
		case failed:
			m.Describing(media.Failed, failure.Reason, now)
		default:
			m.Described(text, a.Describer.Name, now)
			tx.Put(audit.New(by, "media.described", id, nil, now))
		}
		return nil
	})
	switch {
	case err != nil || !failed:
		return Described{Media: view, Description: text, Provider: a.Describer.Name}, err
	case a.Describer.Name == "":
		return Described{}, fault.New(fault.Conflict, "vision_unavailable", "%s", failure.Reason).With("media", view)
	default:
		return Described{}, fault.New(fault.Upstream, "vision_failed", "%s", failure.Reason).With("media", view).With("cause", failure.Reason)
	}
}
