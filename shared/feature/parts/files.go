package parts

import (
	"context"
	"encoding/hex"
	"time"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/part"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// partReceiptLife is that of any clientRequestId.
const partReceiptLife = 24 * time.Hour

var errPartDamaged = fault.New(
	fault.Conflict,
	"integrity_mismatch",
	"The stored content is missing, or does not have the size and hash that were announced. It must be sent again.",
)

// FileRequest begins send_file.
type FileRequest struct {
	ClientRequestID wire.String `json:"clientRequestId" doc:"With the same id and file, the same part, for 24 hours."`
	part.File
}

// SentFile says how far a file has come.
type SentFile struct {
	Status      string      `json:"status" enum:"upload_required,success"`
	PartID      string      `json:"partId"`
	Name        string      `json:"name"`
	SizeBytes   int64       `json:"sizeBytes"`
	Upload      *FileUpload `json:"upload,omitempty"`
	Instruction string      `json:"instruction"`
}

// FileUpload is a signed PUT.
type FileUpload struct {
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
}

// OpenFile makes room for an agent's file, which goes straight to the blob store.
func (f *Feature) OpenFile(ctx context.Context, caller core.Caller, request FileRequest) (SentFile, error) {
	file, err := request.Tidy()
	if err != nil {
		return SentFile{}, err
	}
	if err := command.CheckRequestID(string(request.ClientRequestID)); err != nil {
		return SentFile{}, err
	}
	var p part.Part
	on := ThreadOf(caller.Place)
	receipt := on.Receipt(part.FileType, string(request.ClientRequestID), string(file.Name), string(file.SHA256))
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		id, err := madeBy(ctx, tx, receipt, now)
		if err != nil {
			return err
		}
		earlier, found, err := findPart(ctx, tx, on, id)
		p = earlier
		if err != nil || (found && p.Stage != part.Removed && !p.ExpiresAt.Reached(now)) {
			return err
		}
		p = on.New(part.FileType, string(file.Name), now)
		p.Expect(file.SizeBytes, string(file.SHA256))
		receipt.MadeID = p.ID
		receipt.ExpiresAt = now.Plus(partReceiptLife)
		tx.Put(receipt)
		return f.Reserve(ctx, tx, p)
	})
	if err != nil || p.Stage == part.Shown {
		return sentFile(p), err
	}
	sum, _ := hex.DecodeString(p.SHA256) // Tidy has checked it
	put, err := f.Blobs.SignPut(ctx, p.Blob, p.SizeBytes, sum, max(p.ExpiresAt.Since(f.Now()), time.Second))
	out := sentFile(p)
	out.Status = "upload_required"
	out.Upload = &FileUpload{put.URL, put.Headers}
	out.Instruction = "PUT the bytes, and then finalize it."
	return out, err
}

func sentFile(p part.Part) SentFile {
	return SentFile{
		Status:      "success",
		PartID:      p.ID,
		Name:        p.Name,
		SizeBytes:   p.SizeBytes,
		Instruction: "The owner has it on this thread. There is no link for you to pass on.",
	}
}

// FinalizeFile checks the bytes, and puts the file on its thread. It can be repeated.
func (f *Feature) FinalizeFile(ctx context.Context, caller core.Caller, id string) (SentFile, error) {
	p, _, err := findPart(ctx, f.Table, ThreadOf(caller.Place), id)
	if err != nil {
		return SentFile{}, err
	}
	if p.Type != part.FileType || p.Stage == part.Removed {
		return SentFile{}, fault.Missing("file")
	}
	p.MediaType, err = f.Verify(ctx, p)
	if err == nil {
		err = f.Publish(ctx, p, caller.Actor)
	}
	return sentFile(p), err
}

// LinkedFile finds the file that a signed link names, and checks its bytes before any is sent.
func (f *Feature) LinkedFile(ctx context.Context, link part.Link) (part.Part, error) {
	key, err := f.LinkKey(ctx)
	if err != nil {
		return part.Part{}, err
	}
	if !link.Genuine(key) {
		return part.Part{}, part.ErrNoSuchLink
	}
	p, _, err := findPart(ctx, f.Table, part.Thread{EnvironmentID: link.EnvironmentID, ThreadID: link.ThreadID}, link.PartID)
	if err != nil {
		return part.Part{}, err
	}
	env, _, err := f.machines.Find(ctx, link.EnvironmentID)
	if err != nil {
		return p, err
	}
	switch now := f.Now(); {
	case p.Stage == part.Shown && !p.Visible(now):
		return p, part.ErrExpired
	case link.Expired(now):
		return p, part.ErrLinkExpired
	case p.Stage != part.Shown || env.Archived():
		return p, part.ErrNoSuchLink
	}
	_, err = f.Verify(ctx, p)
	return p, err
}
