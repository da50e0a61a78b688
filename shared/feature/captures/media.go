package captures

import (
	"context"
	"errors"
	"time"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/billing"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/model/owned"
	"agentcontroller/shared/platform/blob"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

var errBadLink = fault.New(fault.Forbidden, "invalid_link", "This link is not valid, or has expired. Read the media again for a new one.")

// findMedia reads a file's record. Once expired it reads as gone, though no sweep has come yet.
func (f *Feature) findMedia(ctx context.Context, from table.Reader, id string) (media.Media, bool, error) {
	m, found, err := media.Files.Find(ctx, from, id)
	return m, found && !m.ExpiresAt.Reached(f.Now()), err
}

// MediaOf reads a file that the actor may use. Two devices are two rooms, so one cannot use the other's.
func (f *Feature) MediaOf(ctx context.Context, from table.Reader, by audit.Actor, id string) (media.Media, error) {
	m, found, err := f.findMedia(ctx, from, id)
	if err == nil && (!found || m.UserID != by.UserID || !mayUse(by, m.ForDevice)) {
		return media.Media{}, fault.Missing(media.Files.Noun)
	}
	return m, err
}

func mayUse[ID ~string](by audit.Actor, deviceID ID) bool {
	return by.Type != audit.Device || string(by.ID) == string(deviceID)
}

// nameMedia uses the names that its device and thread have now.
func (f *Feature) nameMedia(ctx context.Context, m media.Media) (media.View, error) {
	var label, title string
	maker, found, err := device.Records.Find(ctx, f.Table, string(m.DeviceID))
	if found && maker.UserID == m.UserID {
		label = maker.Label
	}
	if m.ThreadID != "" && m.EnvironmentID != "" && err == nil {
		var shown *protocol.Thread
		shown, err = f.threads.Find(ctx, environment.Environment{ID: string(m.EnvironmentID), UserID: m.UserID}, protocol.Key(string(m.ThreadID)))
		if shown != nil {
			title = shown.Title
		}
	}
	return m.View(label, title, f.Now()), err
}

func (f *Feature) showMedia(ctx context.Context, to audit.Actor, m media.Media) (media.View, error) {
	view, err := f.nameMedia(ctx, m)
	if err != nil || to.Type == audit.Device {
		return view, err
	}
	key, err := f.LinkKey(ctx)
	view.Sign(key, time.Duration(f.Settings.MediaLinkSeconds)*time.Second, f.Now())
	return view, err
}

// Library lists an account's media.
func (f *Feature) Library(ctx context.Context, by audit.Actor, page core.PageRequest) (core.Page[media.View], error) {
	return core.List(ctx, f.Table, table.Query{Partition: media.Files.ListName(by.UserID)}, page, func(entry owned.Entry) (*media.View, error) {
		m, found, err := f.findMedia(ctx, f.Table, entry.ID)
		if !found {
			return nil, err
		}
		view, err := f.showMedia(ctx, by, m)
		return &view, err
	})
}

// Media reads a file's record.
func (f *Feature) Media(ctx context.Context, by audit.Actor, id string) (media.View, error) {
	m, err := f.MediaOf(ctx, f.Table, by, id)
	if err != nil {
		return media.View{}, err
	}
	return f.showMedia(ctx, by, m)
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
func (f *Feature) Content(ctx context.Context, userID, id string) (c Content, err error) {
	if c.Media, err = f.MediaOf(ctx, f.Table, audit.Gateway(userID), id); err != nil {
		return c, err
	}
	if c.SizeBytes > media.MaxProxiedBytes {
		c.URL, err = f.signBlob(ctx, c.Media, redirectLife)
	} else if c.Data, err = f.Blobs.Get(ctx, c.BlobKey()); errors.Is(err, blob.ErrNotFound) {
		err = fault.Missing(media.Files.Noun) // deleted between the two reads
	}
	return c, err
}

// signBlob makes a link that does not outlive its file.
func (f *Feature) signBlob(ctx context.Context, m media.Media, life time.Duration) (string, error) {
	if !m.ExpiresAt.IsZero() {
		life = min(life, m.ExpiresAt.Since(f.Now()))
	}
	return f.Blobs.SignGet(ctx, m.BlobKey(), m.ContentType, max(life, time.Second))
}

// LinkedContent reads the file that a signed link names.
func (f *Feature) LinkedContent(ctx context.Context, id, token string) (Content, error) {
	key, err := f.LinkKey(ctx)
	if err != nil {
		return Content{}, err
	}
	link, valid := media.ReadLink(key, token, f.Now())
	if !valid || link.MediaID != id {
		return Content{}, errBadLink
	}
	return f.Content(ctx, link.UserID, id)
}

func (f *Feature) changeMedia(ctx context.Context, by audit.Actor, id string, change func(*table.Tx, *media.Media, wire.Time) error) (media.View, error) {
	var m media.Media
	err := f.Update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		if m, err = f.MediaOf(ctx, tx, by, id); err != nil {
			return err
		}
		err = change(tx, &m, now)
		tx.Put(m)
		return err
	})
	if err != nil {
		return media.View{}, err
	}
	return f.showMedia(ctx, by, m)
}

func readTranscript(text wire.String) (string, error) {
	if err := wire.Limit("transcript", string(text), media.MaxText); err != nil {
		return "", err
	}
	return wire.String(media.Text(string(text))).Required("transcript", media.MaxText)
}

// SetTranscript writes a recording's text by hand. It sends nothing.
func (f *Feature) SetTranscript(ctx context.Context, by audit.Actor, id string, transcript wire.String) (media.View, error) {
	return f.changeMedia(ctx, by, id, func(tx *table.Tx, m *media.Media, now wire.Time) error {
		if m.Kind != media.Audio {
			return fault.Missing("recording")
		}
		text, err := readTranscript(transcript)
		if err != nil {
			return err
		}
		// Its transcription must not replace these words later, nor send others.
		transcription, found, err := media.Transcriptions.Find(ctx, tx, string(m.JobID))
		if found && !transcription.Finished() {
			transcription.UserEditedTranscript = wire.String(text)
			transcription.Finish(now)
			tx.Put(transcription)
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
func (f *Feature) Describe(ctx context.Context, by audit.Actor, id string) (Described, error) {
	m, err := f.MediaOf(ctx, f.Table, by, id)
	if err == nil && m.Kind != media.Image {
		err = fault.New(fault.Invalid, "not_an_image", "Only a picture can be described. Transcribe a recording.")
	}
	if err != nil {
		return Described{}, err
	}
	if err := f.accounts.CheckPlan(ctx, by.UserID, billing.Entitlements.CheckMediaPrompts); err != nil {
		return Described{}, err
	}
	picture, err := f.Blobs.Get(ctx, m.BlobKey())
	if err != nil {
		return Described{}, err
	}
	text, err := f.Describer.Describe(ctx, m.ContentType, picture, f.Clock.Now())
	failure, failed := errors.AsType[*media.Failure](err)
	if err != nil && !failed {
		return Described{}, err
	}
	view, err := f.changeMedia(ctx, by, id, func(tx *table.Tx, m *media.Media, now wire.Time) error {
		switch {
		case f.Describer.Name == "":
			m.Describing(media.Unavailable, failure.Reason, now)
		case failed:
			m.Describing(media.Failed, failure.Reason, now)
		default:
			m.Described(text, f.Describer.Name, now)
			tx.Put(audit.New(by, "media.described", id, nil, now))
		}
		return nil
	})
	switch {
	case err != nil || !failed:
		return Described{Media: view, Description: text, Provider: f.Describer.Name}, err
	case f.Describer.Name == "":
		return Described{}, fault.New(fault.Conflict, "vision_unavailable", "%s", failure.Reason).With("media", view)
	default:
		return Described{}, fault.New(fault.Upstream, "vision_failed", "%s", failure.Reason).With("media", view).With("cause", failure.Reason)
	}
}
