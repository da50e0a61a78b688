package captures

import (
	"context"
	"encoding/hex"
	"errors"
	"time"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/platform/blob"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/settings"
	"agentcontroller/shared/wire"
)

// UploadRequest announces a file.
type UploadRequest struct {
	ClientRequestID wire.String `json:"clientRequestId" doc:"The same id finds the same upload, for 24 hours past its expiry."`
	media.Label
	SizeBytes int64       `json:"sizeBytes"`
	SHA256    wire.String `json:"sha256" doc:"In hexadecimal."`
}

func uploadOf(ctx context.Context, from table.Reader, by audit.Actor, id string) (media.Upload, error) {
	u, err := media.Uploads.Owned(ctx, from, by.UserID, id)
	if err == nil && !mayUse(by, u.DeviceID) {
		return media.Upload{}, fault.Missing(media.Uploads.Noun)
	}
	return u, err
}

func changeUsage(ctx context.Context, tx *table.Tx, userID string, change func(*media.Usage) error) error {
	usage, _, err := table.Find[media.Usage](ctx, tx, media.Usage{UserID: userID}.Key())
	if err != nil {
		return err
	}
	usage.UserID = userID
	err = change(&usage)
	tx.Put(usage)
	return err
}

// OpenUpload reserves room for a file, and reports whether the upload is new.
func (f *Feature) OpenUpload(ctx context.Context, caller core.Caller, request UploadRequest) (u media.Upload, created bool, err error) {
	capture, err := request.Read(request.SizeBytes, string(request.SHA256), f.Settings.Media)
	if err != nil {
		return u, false, err
	}
	capture.CaptureSource = request.OwnerSource()
	if caller.Device != nil {
		capture.CaptureSource = media.FromController
	}
	if err := command.CheckRequestID(string(request.ClientRequestID)); err != nil {
		return u, false, err
	}
	return f.openUpload(ctx, caller, capture, string(request.ClientRequestID))
}

func (f *Feature) openUpload(ctx context.Context, caller core.Caller, capture media.Capture, clientRequestID string) (u media.Upload, created bool, err error) {
	capture.UserID = caller.UserID
	if caller.Device != nil {
		capture.DeviceID = caller.ID
		capture.HandoffID = ""
	}
	fresh := media.NewUpload(capture, clientRequestID, settings.Milliseconds(f.Settings.UploadLifeMS), f.Now())
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		var stands bool
		u, stands, err = f.earlierUpload(ctx, tx, fresh, now)
		if stands || err != nil {
			return err
		}
		u = fresh
		if u.HandoffID != "" {
			err = assignHandoff(ctx, tx, &u, now)
		}
		tx.Put(u, u.Request(), media.NewSweep(media.SweepUpload, u.UserID, u.ID, u.ExpiresAt))
		if err != nil {
			return err
		}
		return changeUsage(ctx, tx, u.UserID, func(usage *media.Usage) error { return usage.Reserve(u.SizeBytes, f.Settings.MaxOwnerMediaBytes) })
	})
	return u, u.ID == fresh.ID, err
}

// earlierUpload finds what the same clientRequestId opened. One that came to nothing does
// not stand in the way, since firmware derives the id from the bytes and has no other.
func (f *Feature) earlierUpload(ctx context.Context, tx *table.Tx, fresh media.Upload, now wire.Time) (u media.Upload, stands bool, err error) {
	request, _, err := table.Find[media.Request](ctx, tx, fresh.Request().Key())
	if err == nil {
		u, stands, err = media.Uploads.Find(ctx, tx, request.UploadID)
	}
	switch {
	case !stands:
	case !u.Same(fresh.Capture):
		err = fault.New(fault.Conflict, "idempotency_conflict", "This clientRequestId belongs to another file. Use a new id.")
	case u.Status == media.Finalized:
		_, stands, err = f.findMedia(ctx, tx, string(u.MediaID))
	default:
		stands = u.CheckOpen(now) == nil
	}
	return u, stands, err
}

// ShowUpload gives an upload its routes under base. A file too large for a Lambda goes straight to the blob store.
func (f *Feature) ShowUpload(ctx context.Context, u media.Upload, base string) (media.UploadView, error) {
	now := f.Now()
	view := u.View(base, now)
	if u.SizeBytes <= media.MaxProxiedBytes || u.CheckOpen(now) != nil {
		return view, nil //nolint:nilerr // an upload that has ended needs no link
	}
	sum, _ := hex.DecodeString(u.SHA256) // checked when it was opened
	put, err := f.Blobs.SignPut(ctx, u.BlobKey(), u.SizeBytes, sum, max(u.ExpiresAt.Since(now), time.Second))
	view.Upload.URL = put.URL
	view.Upload.Headers = put.Headers
	view.Upload.Direct = true
	return view, err
}

// Upload reads an upload. A device sees only its own.
func (f *Feature) Upload(ctx context.Context, by audit.Actor, id string) (media.Upload, error) {
	return uploadOf(ctx, f.Table, by, id)
}

// WriteUpload stores the whole file. It can be repeated.
func (f *Feature) WriteUpload(ctx context.Context, by audit.Actor, id string, data []byte) (media.Upload, error) {
	u, err := uploadOf(ctx, f.Table, by, id)
	if err != nil {
		return media.Upload{}, err
	}
	if err := u.CheckOpen(f.Now()); err != nil {
		return u, err
	}
	if err := u.Verify(data); err != nil {
		return u, err
	}
	if err := f.Blobs.Put(ctx, u.BlobKey(), data); err != nil {
		return u, err
	}
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		u, err = uploadOf(ctx, tx, by, id)
		if err != nil || u.Status == media.Finalized {
			return err
		}
		if err := u.CheckOpen(now); err != nil {
			return err // its sweep takes the bytes
		}
		u.Status = media.Uploaded
		u.UploadedAt = now
		tx.Put(u)
		return nil
	})
	return u, err
}

// AbortUpload gives up an upload and its bytes. It has no effect on one that has ended.
func (f *Feature) AbortUpload(ctx context.Context, by audit.Actor, id string) (media.Upload, error) {
	return f.abortUpload(ctx, by, id, nil)
}

func (f *Feature) abortUpload(ctx context.Context, by audit.Actor, id string, refusal *fault.Error) (u media.Upload, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		u, err = uploadOf(ctx, tx, by, id)
		if err != nil || !u.Reserves() {
			return err
		}
		u.Refusal = refusal
		f.discardBytes(tx, u.UserID, u.ID, now)
		return closeUpload(ctx, tx, &u, media.Aborted, now)
	})
	return u, err
}

func closeUpload(ctx context.Context, tx *table.Tx, u *media.Upload, status string, now wire.Time) error {
	u.End(status, now)
	tx.Put(u)
	return changeUsage(ctx, tx, u.UserID, func(usage *media.Usage) error {
		usage.Bytes -= u.SizeBytes
		usage.Uploads--
		return nil
	})
}

// FinalizeUpload checks the bytes and makes media of them. A repeat gives the same media.
func (f *Feature) FinalizeUpload(
	ctx context.Context, caller core.Caller, id string, target media.Target, inspect media.Inspector,
) (Stored, error) {
	u, err := uploadOf(ctx, f.Table, caller.Actor, id)
	if err != nil {
		return Stored{}, err
	}
	if err := target.Check(); err != nil {
		return Stored{}, err
	}
	if u.Status == media.Finalized {
		return f.showStored(ctx, caller.Actor, u)
	}
	if err := u.CheckOpen(f.Now()); err != nil {
		return Stored{}, err
	}
	data, err := f.Blobs.Get(ctx, u.BlobKey())
	if errors.Is(err, blob.ErrNotFound) {
		err = fault.New(fault.Conflict, "upload_incomplete", "The file has not arrived. PUT it to the upload's URL first.")
	}
	if err != nil {
		return Stored{}, err
	}
	var facts media.Facts
	err = u.Verify(data)
	if err == nil {
		facts, err = u.Inspect(inspect, data, f.Settings.Media)
	}
	if refusal, refused := fault.As(err); refused {
		_, err := f.abortUpload(ctx, caller.Actor, id, refusal)
		if err != nil {
			return Stored{}, err
		}
		return Stored{}, refusal
	}
	return f.store(ctx, caller, id, facts, target)
}

// UploadAtOnce is all three steps, for a file that came with its request.
func (f *Feature) UploadAtOnce(
	ctx context.Context, caller core.Caller, label media.Label, clientRequestID string, data []byte, inspect media.Inspector,
) (Stored, error) {
	capture, err := label.Read(int64(len(data)), media.Hash(data), f.Settings.Media)
	if err != nil {
		return Stored{}, err
	}
	if err := command.CheckRequestID(clientRequestID); err != nil {
		return Stored{}, err
	}
	if label.CaptureSource != "" && caller.Device == nil {
		capture.CaptureSource = label.OwnerSource()
	}
	facts, err := capture.Inspect(inspect, data, f.Settings.Media)
	if err != nil {
		return Stored{}, err
	}
	u, _, err := f.openUpload(ctx, caller, capture, clientRequestID)
	if err == nil && u.Reserves() {
		err = f.Blobs.Put(ctx, u.BlobKey(), data)
	}
	if err != nil {
		return Stored{}, err
	}
	return f.store(ctx, caller, u.ID, facts, media.Target{})
}
