package app

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"time"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/firmware"
	"agentcontroller/shared/platform/blob"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// maxSameImage bounds the releases of one board and hash that a download looks at.
const maxSameImage = 100

// ImageUpload is where to send an image.
type ImageUpload struct {
	firmware.Upload
	blob.Put
}

// OpenImageUpload prepares for an image. If that is published already, it returns the release instead.
func (a *App) OpenImageUpload(ctx context.Context, draft firmware.Draft) (*ImageUpload, firmware.Release, error) {
	upload, release, err := a.openImageUpload(ctx, draft)
	if upload == nil {
		return nil, release, err
	}
	sum, _ := hex.DecodeString(release.SHA256) // checked with the draft
	put, err := a.Blobs.SignPut(ctx, firmware.ImageKey(release.ID), release.SizeBytes, sum, firmware.UploadLife)
	return &ImageUpload{*upload, put}, release, err
}

func (a *App) openImageUpload(ctx context.Context, draft firmware.Draft) (upload *firmware.Upload, release firmware.Release, err error) {
	fresh, err := draft.Stored(a.Settings.DefaultModel, a.Settings.MaxFirmwareBytes)
	if err != nil {
		return nil, release, err
	}
	err = a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		upload = nil
		release = fresh
		_, published, err := findVersion(ctx, tx, fresh.HardwareModel, fresh.Channel, fresh.Version)
		if published {
			release, err = a.putRelease(ctx, tx, fresh, now)
			if err == nil && release.ID == fresh.ID {
				return table.ErrConflict // deleted between the two reads, so the image is needed after all
			}
		}
		if published || err != nil {
			return err
		}
		upload = &firmware.Upload{Release: fresh, ExpiresAt: now.Plus(firmware.UploadLife)}
		return replace(ctx, tx, *upload)
	})
	if err != nil {
		return nil, release, err
	}
	return upload, release, nil
}

// replace stores a record whether or not its key is taken.
func replace(ctx context.Context, tx *table.Tx, record table.Record) error {
	_, _, err := table.Find[struct{}](ctx, tx, record.Key())
	tx.Put(record)
	return err
}

// PublishImage publishes an image that came with its request.
func (a *App) PublishImage(ctx context.Context, draft firmware.Draft, image []byte) (firmware.Release, error) {
	sum := sha256.Sum256(image)
	draft.SHA256 = wire.String(hex.EncodeToString(sum[:]))
	draft.SizeBytes = int64(len(image))
	upload, release, err := a.openImageUpload(ctx, draft)
	if upload == nil {
		return release, err
	}
	if err := a.Blobs.Put(ctx, firmware.ImageKey(release.ID), image); err != nil {
		return release, err
	}
	return a.publishUpload(ctx, release.ID)
}

// FinalizeImageUpload checks the bytes and publishes them. A repeat gives the same release.
func (a *App) FinalizeImageUpload(ctx context.Context, id string) (firmware.Release, error) {
	if record, published, err := findRelease(ctx, a.Table, id); published || err != nil {
		return record.Release, err
	}
	upload, err := readImageUpload(ctx, a.Table, id, a.Now())
	if err == nil {
		err = a.verifyImage(ctx, upload.Release)
	}
	if err != nil {
		return upload.Release, err
	}
	return a.publishUpload(ctx, id)
}

func readImageUpload(ctx context.Context, from table.Reader, id string, now wire.Time) (upload firmware.Upload, err error) {
	found := false
	if ident.Valid("fw", id) {
		upload, found, err = table.Find[firmware.Upload](ctx, from, firmware.UploadKey(id))
	}
	if !found {
		if err != nil {
			return upload, err
		}
		return upload, fault.New(fault.NotFound, "not_found", "There is no such upload, or it ended long ago. Publish the image again.")
	}
	return upload, upload.CheckOpen(now)
}

func (a *App) verifyImage(ctx context.Context, release firmware.Release) error {
	image, err := a.Blobs.Open(ctx, firmware.ImageKey(release.ID), 0)
	if errors.Is(err, blob.ErrNotFound) {
		return fault.New(fault.Conflict, "upload_incomplete", "The image has not arrived. PUT it to the upload's URL first.")
	}
	if err != nil {
		return err
	}
	defer image.Close()
	sum := sha256.New()
	size, err := io.Copy(sum, io.LimitReader(image, release.SizeBytes+1))
	if err == nil && (size != release.SizeBytes || hex.EncodeToString(sum.Sum(nil)) != release.SHA256) {
		return fault.New(fault.Conflict, "upload_mismatch", "What arrived does not have the announced size and SHA-256. PUT the image again.")
	}
	return err
}

// publishUpload leaves the upload open when another has brought the same image first. Its sweep then takes the spare bytes.
func (a *App) publishUpload(ctx context.Context, id string) (release firmware.Release, err error) {
	err = a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		upload, err := readImageUpload(ctx, tx, id, now)
		if err != nil {
			return err
		}
		tx.Put(upload) // so that this and a sweep cannot both commit
		release, err = a.putRelease(ctx, tx, upload.Release, now)
		return err
	})
	return release, err
}

// discardImage removes a deleted release's bytes at once, and again when no link can bring them back.
func (a *App) discardImage(ctx context.Context, tx *table.Tx, release firmware.Release, now wire.Time) error {
	tx.After(func(ctx context.Context) {
		a.warn(ctx, "remove an image", a.Blobs.Delete(ctx, firmware.ImageKey(release.ID)))
	})
	return replace(ctx, tx, firmware.Upload{Release: release, ExpiresAt: now.Plus(firmware.UploadLife), Closed: true})
}

// sweepImage ends an upload, and removes its bytes unless they have become a release.
func (a *App) sweepImage(ctx context.Context, key table.Key) error {
	var unused string
	err := a.update(ctx, func(tx *table.Tx, _ wire.Time) error {
		unused = ""
		upload, found, err := table.Find[firmware.Upload](ctx, tx, key)
		if !found {
			return err
		}
		_, published, err := findRelease(ctx, tx, upload.Release.ID)
		upload.Closed = true
		if published {
			tx.Delete(ctx, key)
		} else {
			unused = firmware.ImageKey(upload.Release.ID)
			tx.Put(upload)
		}
		return err
	})
	if err != nil || unused == "" {
		return err
	}
	if err := a.Blobs.Delete(ctx, unused); err != nil {
		return err
	}
	return a.update(ctx, func(tx *table.Tx, _ wire.Time) error {
		tx.Delete(ctx, key)
		return nil
	})
}

// imageLinks does not fall back on OTA_SIGNING_KEY, which any device would give away.
func (a *App) imageLinks(ctx context.Context) (firmware.Links, error) {
	links := firmware.Links{Key: a.Settings.FirmwareLinkKey, Life: time.Duration(a.Settings.FirmwareLinkSeconds) * time.Second, Now: a.Clock.Now()}
	if links.Key != "" {
		return links, nil
	}
	key, err := a.Seal.Key(ctx, "firmware links")
	links.Key = string(key)
	return links, err
}

// LinkedImage finds the release that a download link was made for.
func (a *App) LinkedImage(ctx context.Context, sha256, model, expires, token string) (firmware.Release, error) {
	links, err := a.imageLinks(ctx)
	if err != nil {
		return firmware.Release{}, err
	}
	if !links.Admits(sha256, model, expires, token) {
		return firmware.Release{}, fault.New(fault.Forbidden, "invalid_link", "This link is not valid, or has expired. Read the manifest again.")
	}
	return a.findImage(ctx, model, sha256, func(firmware.Release) bool { return true })
}

// DeviceImage finds a release with this hash that the device's policy allows.
func (a *App) DeviceImage(ctx context.Context, caller Caller, sha256, model string) (firmware.Release, error) {
	policy := caller.Device.FirmwarePolicy
	return a.findImage(ctx, cmp.Or(model, a.modelOf(*caller.Device)), sha256, func(r firmware.Release) bool {
		return r.Channel == policy.Channel || r.Mandatory || firmware.Same(r.Version, policy.DesiredVersion)
	})
}

func (a *App) findImage(ctx context.Context, model, sha256 string, allowed func(firmware.Release) bool) (firmware.Release, error) {
	query := firmware.WithImage(model, sha256)
	query.Limit = maxSameImage
	releases, _, err := readPage[firmware.Release](ctx, a.Table, query)
	if err != nil {
		return firmware.Release{}, err
	}
	for _, release := range releases {
		if allowed(release) {
			return release, nil
		}
	}
	if len(releases) == 0 {
		return firmware.Release{}, fault.New(fault.NotFound, "not_found", "There is no such image for this board. Read the manifest again.")
	}
	return firmware.Release{}, fault.New(fault.Forbidden, "channel_not_allowed", "This image is on a channel that the device does not follow.")
}

// readPage decodes one page of a range, and says where the next begins.
func readPage[T any](ctx context.Context, from table.Reader, query table.Query) (records []T, next string, err error) {
	page, err := from.Query(ctx, query)
	for _, item := range page.Items {
		record, err := table.Decode[T](item)
		if err != nil {
			return nil, "", err
		}
		records = append(records, record)
	}
	return records, page.Next, err
}
