// Package media holds recordings and pictures, their uploads, and the transcriptions that turn speech into text.
package media

import (
	"time"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// Kinds of media.
const (
	Audio = "audio"
	Image = "image"
)

// How far a transcript or description has come.
const (
	Pending       = "pending"
	Processing    = "processing"
	Done          = "ready"
	Failed        = "failed"
	Unavailable   = "unavailable"
	notApplicable = "not_applicable"
)

// Sources of a transcript, beside a provider's name.
const (
	SourceUpload = "upload"
	SourceManual = "manual"
)

const (
	// MaxText is the longest transcript or description, in UTF-16 units.
	MaxText = 12_000
	// MaxProxiedBytes is the most that passes through a Lambda, whose 6 MB must hold it as base64.
	MaxProxiedBytes = 4 << 20
	// maxJobs is how many of a recording's transcriptions are kept, so that one commit can delete them all.
	maxJobs = 10
)

// Capture is what an upload says about its file and where that comes from.
type Capture struct {
	UserID        string      `json:"userId"`
	DeviceID      wire.String `json:"deviceId"`
	Kind          string      `json:"kind" enum:"audio,image"`
	ContentType   string      `json:"contentType"`
	SizeBytes     int64       `json:"sizeBytes"`
	SHA256        string      `json:"sha256"`
	OriginalName  wire.String `json:"originalName"`
	CaptureSource wire.String `json:"captureSource"`
	EnvironmentID wire.String `json:"environmentId"`
	ThreadID      wire.String `json:"threadId"`
	HandoffID     wire.String `json:"companionHandoffId"`
	Transcript    wire.String `json:"transcript"`
}

// Owner is the account that the file belongs to.
func (c Capture) Owner() string { return c.UserID }

// Fields is what is stored about a file and may be shown.
type Fields struct {
	ID string `json:"id"`
	Capture
	Description string      `json:"description,omitempty"`
	Processing  Progress    `json:"processing"`
	JobID       wire.String `json:"jobId" doc:"The recording's latest job."`
	CommandID   wire.String `json:"commandId" doc:"The last prompt that was made of the recording."`
	ExpiresAt   wire.Time   `json:"expiresAt" nullable:"true"`
	CreatedAt   wire.Time   `json:"createdAt"`
}

// Progress is how far a file has been turned into text.
type Progress struct {
	TranscriptionStatus string      `json:"transcriptionStatus" enum:"pending,processing,ready,failed,unavailable,not_applicable"`
	TranscriptSource    wire.String `json:"transcriptSource"`
	VisionStatus        string      `json:"visionStatus,omitempty" enum:"pending,ready,failed,unavailable"`
	DescriptionSource   wire.String `json:"descriptionSource"`
	LastError           wire.String `json:"lastError"`
	UpdatedAt           wire.Time   `json:"updatedAt"`
}

// Media is the stored record.
type Media struct {
	Fields
	UploadID string `json:"uploadId"`
	// ForDevice is the one device that may use it: the one that made it, or that asked a phone to.
	ForDevice  string  `json:"forDevice,omitempty"`
	Seconds    float64 `json:"seconds,omitempty"`
	SampleRate int     `json:"sampleRate,omitempty"`
	Channels   int     `json:"channels,omitempty"`
	// Order is its place in its owner's list.
	Order string             `json:"order"`
	Jobs  []TranscriptionRef `json:"jobs,omitempty"`
	// Sweep deletes it when it expires.
	Sweep *Sweep `json:"sweep,omitempty"`
}

// TranscriptionRef finds a transcription and its entry in its owner's list.
type TranscriptionRef struct {
	ID    string `json:"id"`
	Order string `json:"order"`
}

// Key locates a file's record.
func Key(id string) table.Key { return table.Key{Partition: id, Sort: "self"} }

// Key implements table.Record.
func (m Media) Key() table.Key { return Key(m.ID) }

// BlobKey locates an upload's bytes, which stay where they are once they are media.
func BlobKey(userID, uploadID string) string { return userID + "/media/" + uploadID }

// BlobKey locates the bytes.
func (m Media) BlobKey() string { return BlobKey(m.UserID, m.UploadID) }

// FileName has the ending of what the bytes are, by which providers choose a decoder.
func (m Media) FileName() string { return m.ID + "." + extensions[m.ContentType] }

// Name is what its owner calls it, or else FileName.
func (m Media) Name() string { return m.OriginalName.Or(m.FileName()) }

// KeepFor sets the expiry. With nil there is none.
func (m *Media) KeepFor(days *int) {
	if days != nil {
		m.ExpiresAt = m.CreatedAt.Plus(time.Duration(*days) * 24 * time.Hour)
		m.Sweep = new(NewSweep(SweepMedia, m.UserID, m.ID, m.ExpiresAt))
	}
}

// Transcribed gives a recording its text.
func (m *Media) Transcribed(text, source string, now wire.Time) {
	m.Transcript = wire.String(text)
	m.Processing = Progress{TranscriptionStatus: Done, TranscriptSource: wire.String(source), UpdatedAt: now}
}

func (m *Media) transcribing(status, reason string, now wire.Time) {
	m.Processing.TranscriptionStatus = status
	m.Processing.LastError = wire.String(reason)
	m.Processing.UpdatedAt = now
}

// Described gives a picture its text.
func (m *Media) Described(text, source string, now wire.Time) {
	m.Description = Text(text)
	m.Processing.DescriptionSource = wire.String(source)
	m.Describing(Done, "", now)
}

// Describing notes how an attempt at a description ended.
func (m *Media) Describing(status, reason string, now wire.Time) {
	m.Processing.VisionStatus = status
	m.Processing.LastError = wire.String(reason)
	m.Processing.UpdatedAt = now
}

// turnLife is how long a device's upload of the same bytes counts as the same recording.
const turnLife = 30 * 24 * time.Hour

// Turn remembers the prompt that was made of a device's recording, whichever upload of it that was.
type Turn struct {
	Fingerprint string    `json:"fingerprint"`
	CommandID   string    `json:"commandId"`
	CreatedAt   wire.Time `json:"createdAt"`
}

// Turn is the recording's, as yet with no command.
func (m Media) Turn() Turn {
	return Turn{Fingerprint: ident.Hash(m.UserID + "#" + m.DeviceID.Or(m.ID) + "#" + m.SHA256)}
}

// Key implements table.Record.
func (t Turn) Key() table.Key { return table.Key{Partition: "spoken#" + t.Fingerprint, Sort: "self"} }

// Expiry implements table.Expiring.
func (t Turn) Expiry() time.Time { return t.CreatedAt.Add(turnLife) }
