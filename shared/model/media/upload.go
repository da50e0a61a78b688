package media

import (
	"time"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// Statuses of an upload, after Pending.
const (
	Uploaded  = "uploaded"
	Finalized = "finalized"
	Aborted   = "aborted"
	Expired   = "expired"
)

// MaxOpenUploads bounds an account's unfinished uploads.
const MaxOpenUploads = 256

// Upload is a file on its way.
type Upload struct {
	ID string `json:"id"`
	Capture
	ClientRequestID string      `json:"clientRequestId"`
	Status          string      `json:"status"`
	MediaID         wire.String `json:"mediaId"`
	// Refusal is why its bytes did not become media, for a finalize that is repeated.
	Refusal     *fault.Error `json:"refusal,omitempty"`
	CreatedAt   wire.Time    `json:"createdAt"`
	ExpiresAt   wire.Time    `json:"expiresAt"`
	UploadedAt  wire.Time    `json:"uploadedAt"`
	FinalizedAt wire.Time    `json:"finalizedAt"`
	AbortedAt   wire.Time    `json:"abortedAt"`
}

// NewUpload opens an upload.
func NewUpload(c Capture, clientRequestID string, life time.Duration, now wire.Time) Upload {
	return Upload{ID: ident.New("mup"), Capture: c, ClientRequestID: clientRequestID, Status: Pending, CreatedAt: now, ExpiresAt: now.Plus(life)}
}

// Key implements table.Record.
func (u Upload) Key() table.Key { return Key(u.ID) }

// BlobKey locates the bytes.
func (u Upload) BlobKey() string { return BlobKey(u.UserID, u.ID) }

// Reserves reports whether the upload still counts against the quota.
func (u Upload) Reserves() bool { return u.Status == Pending || u.Status == Uploaded }

// StatusAt counts expiry, which a sweep stores later.
func (u Upload) StatusAt(now wire.Time) string {
	if u.Reserves() && u.ExpiresAt.Reached(now) {
		return Expired
	}
	return u.Status
}

// CheckOpen refuses an upload that has ended.
func (u Upload) CheckOpen(now wire.Time) error {
	switch status := u.StatusAt(now); {
	case u.Refusal != nil:
		refusal := *u.Refusal
		refusal.Kind = fault.Unprocessable
		return &refusal
	case status == Expired:
		return fault.New(fault.Gone, "upload_expired", "This upload was not finalized in time. Open a new one.")
	case !u.Reserves():
		return fault.New(fault.Conflict, "upload_finished", "This upload is already %s.", status)
	}
	return nil
}

// Same reports whether a repeated request is for the same file. Its label may differ, since the bytes decide.
func (u Upload) Same(c Capture) bool {
	return u.Kind == c.Kind && u.SizeBytes == c.SizeBytes && u.SHA256 == c.SHA256
}

// End closes the upload, and forgets what a person wrote in it.
func (u *Upload) End(status string, now wire.Time) {
	u.Status = status
	u.OriginalName = ""
	u.Transcript = ""
	if status == Aborted {
		u.AbortedAt = now
	}
}

// Finalize turns the upload into media.
func (u *Upload) Finalize(facts Facts, now wire.Time) Media {
	m := Media{
		Fields:   Fields{ID: ident.New("media"), Capture: u.Capture, CreatedAt: now, Processing: Progress{TranscriptionStatus: Pending, UpdatedAt: now}},
		UploadID: u.ID, ForDevice: string(u.DeviceID), Order: ident.Ordered(now.Time),
		Seconds: facts.Seconds, SampleRate: facts.SampleRate, Channels: facts.Channels,
	}
	m.ContentType = facts.ContentType
	if m.Kind == Image {
		m.Processing.TranscriptionStatus = notApplicable
		m.Processing.VisionStatus = Pending
	} else if m.Transcript != "" {
		m.Transcribed(string(m.Transcript), SourceUpload, now)
	}
	u.MediaID = wire.String(m.ID)
	u.FinalizedAt = now
	if u.UploadedAt.IsZero() {
		u.UploadedAt = now
	}
	u.End(Finalized, now)
	return m
}

// Request leads from a clientRequestId to its upload.
type Request struct {
	Holder          string `json:"holder"`
	ClientRequestID string `json:"clientRequestId"`
	UploadID        string `json:"uploadId"`
}

// Request is the upload's own.
func (u Upload) Request() Request {
	return Request{Holder: u.UserID + "#" + string(u.DeviceID), ClientRequestID: u.ClientRequestID, UploadID: u.ID}
}

// Key implements table.Record.
func (r Request) Key() table.Key {
	return table.Key{Partition: "uploads#" + r.Holder, Sort: r.ClientRequestID}
}

// Usage is an account's quota. Every change to it is conditional, so it holds when uploads race.
type Usage struct {
	UserID string `json:"userId"`
	// Bytes counts media and open uploads.
	Bytes   int64 `json:"bytes"`
	Files   int   `json:"files"`
	Uploads int   `json:"uploads"`
}

// Key implements table.Record.
func (u Usage) Key() table.Key { return table.Key{Partition: u.UserID, Sort: "media"} }

// Reserve makes room for an upload.
func (u *Usage) Reserve(size int64, quota uint64) error {
	switch {
	case uint64(u.Bytes+size) > quota:
		return fault.New(fault.TooLarge, "media_quota_exceeded", "This account holds %d bytes of media, and %d more would pass its limit of %d. Delete some first.", u.Bytes, size, quota).
			With("limit", quota).
			With("usedBytes", u.Bytes)
	case u.Uploads >= MaxOpenUploads:
		return fault.New(
			fault.RateLimited,
			"too_many_uploads",
			"This account has %d unfinished uploads, which is the limit. Finalize or abort some.",
			MaxOpenUploads,
		)
	}
	u.Bytes += size
	u.Uploads++
	return nil
}

// UploadView is an upload as the API shows it.
type UploadView struct {
	ID          string      `json:"id"`
	Kind        string      `json:"kind" enum:"audio,image"`
	ContentType string      `json:"contentType"`
	SizeBytes   int64       `json:"sizeBytes"`
	SHA256      string      `json:"sha256"`
	Status      string      `json:"status" enum:"pending,uploaded,finalized,aborted,expired"`
	MediaID     wire.String `json:"mediaId"`
	CreatedAt   wire.Time   `json:"createdAt"`
	ExpiresAt   wire.Time   `json:"expiresAt"`
	UploadedAt  wire.Time   `json:"uploadedAt" nullable:"true"`
	FinalizedAt wire.Time   `json:"finalizedAt" nullable:"true"`
	AbortedAt   wire.Time   `json:"abortedAt" nullable:"true"`
	Upload      Put         `json:"upload"`
	FinalizeURL string      `json:"finalizeUrl"`
	StatusURL   string      `json:"statusUrl"`
}

// Put says how to send an upload's bytes.
type Put struct {
	Method      string            `json:"method"`
	URL         string            `json:"url"`
	Headers     map[string]string `json:"headers" doc:"Send these with the bytes."`
	Direct      bool              `json:"direct" doc:"The URL is signed and leads to the blob store. Send it no credential."`
	ContentType string            `json:"contentType"`
	SizeBytes   int64             `json:"sizeBytes"`
}

// View shows the upload with its routes under base.
func (u Upload) View(base string, now wire.Time) UploadView {
	path := base + "/" + u.ID
	return UploadView{
		ID: u.ID, Kind: u.Kind, ContentType: u.ContentType, SizeBytes: u.SizeBytes, SHA256: u.SHA256, Status: u.StatusAt(now), MediaID: u.MediaID,
		CreatedAt: u.CreatedAt, ExpiresAt: u.ExpiresAt, UploadedAt: u.UploadedAt, FinalizedAt: u.FinalizedAt, AbortedAt: u.AbortedAt,
		Upload:      Put{Method: "PUT", URL: path + "/content", Headers: map[string]string{}, ContentType: u.ContentType, SizeBytes: u.SizeBytes},
		FinalizeURL: path + "/finalize", StatusURL: path,
	}
}
