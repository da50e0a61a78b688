// Package part holds what an agent hands back besides text: files, apps and jobs.
package part

import (
	"net/url"
	"time"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// The types of part.
const (
	FileType = "attachment"
	AppType  = "mcp_app"
	JobType  = "process-job"
)

// Stages of a part. Its row comes before its blob and goes after it, so that no blob is ever lost track of.
const (
	Arriving = "arriving"
	Shown    = "shown"
	Removed  = "removed"
)

const (
	prefix = "part"
	// ArriveWithin lets the largest file climb a slow uplink.
	ArriveWithin = time.Hour
)

// Part is one thing on a thread.
type Part struct {
	ID            string `json:"id"`
	Type          string `json:"type"`
	Name          string `json:"name"`
	UserID        string `json:"userId"`
	EnvironmentID string `json:"environmentId"`
	ThreadID      string `json:"threadId"`
	Stage         string `json:"stage"`

	// Blob holds a file's bytes, or an app's AppContent.
	Blob      string `json:"blob,omitempty"`
	MediaType string `json:"mediaType,omitempty"`
	SizeBytes int64  `json:"sizeBytes,omitempty"`
	SHA256    string `json:"sha256,omitempty"`
	App       *App   `json:"app,omitempty"`
	Job       *Job   `json:"job,omitempty"`

	CreatedAt wire.Time `json:"createdAt"`
	// ExpiresAt is zero for one that is kept.
	ExpiresAt wire.Time `json:"expiresAt"`
}

// Thread says where parts are.
type Thread struct{ UserID, EnvironmentID, ThreadID string }

// New starts a part.
func (t Thread) New(partType, name string, now wire.Time) Part {
	return Part{
		ID:            ident.Rising(prefix),
		Type:          partType,
		Name:          name,
		UserID:        t.UserID,
		EnvironmentID: t.EnvironmentID,
		ThreadID:      t.ThreadID,
		Stage:         Shown,
		CreatedAt:     now,
	}
}

// Thread is where it is.
func (p Part) Thread() Thread { return Thread{p.UserID, p.EnvironmentID, p.ThreadID} }

// Expect has it wait for bytes.
func (p *Part) Expect(size int64, sha256 string) {
	p.Stage = Arriving
	p.Blob = p.UserID + "/parts/" + p.ID
	p.SizeBytes = size
	p.SHA256 = sha256
	p.ExpiresAt = p.CreatedAt.Plus(ArriveWithin)
}

// Retain keeps it for some days from now, or with nil for good.
func (p *Part) Retain(days *int, now wire.Time) {
	p.ExpiresAt = (wire.Time{})
	if days != nil {
		p.ExpiresAt = now.Plus(time.Duration(*days) * 24 * time.Hour)
	}
}

// Remove leaves only what is needed to delete its blob.
func (p *Part) Remove(now wire.Time) {
	p.Stage = Removed
	p.ExpiresAt = now
	p.Name = ""
	p.App = nil
	p.Job = nil
}

// WritableUntil is when a signed upload can no longer bring its blob back.
func (p Part) WritableUntil() wire.Time {
	if p.Type != FileType {
		return p.CreatedAt
	}
	return p.CreatedAt.Plus(2 * ArriveWithin)
}

// Visible reports whether its owner can see it.
func (p Part) Visible(now wire.Time) bool { return p.Stage == Shown && !p.ExpiresAt.Reached(now) }

// In is the range of an environment's parts.
func In(environmentID string) table.Query { return table.Query{Partition: "parts#" + environmentID} }

// Parts is the range of a thread's, oldest first.
func (t Thread) Parts() table.Query {
	return table.Query{Partition: In(t.EnvironmentID).Partition, Prefix: protocol.Key(t.ThreadID) + "#"}
}

// Key locates a part. It is false for an id that none can have.
func (t Thread) Key(id string) (table.Key, bool) {
	parts := t.Parts()
	return table.Key{Partition: parts.Partition, Sort: parts.Prefix + id}, ident.Valid(prefix, id)
}

// Key implements table.Record.
func (p Part) Key() table.Key {
	key, _ := p.Thread().Key(p.ID)
	return key
}

// Due implements table.Work.
func (p Part) Due() table.Due {
	switch {
	case p.Job != nil && !p.Job.CheckAt.IsZero():
		return work.At(p.Job.CheckAt)
	case !p.ExpiresAt.IsZero():
		return table.Due{Queue: work.RetentionQueue, At: p.ExpiresAt.Time}
	default:
		return table.Due{}
	}
}

// Audit records what happened to it, with neither its name nor its content.
func (p Part) Audit(action string, by audit.Actor, now wire.Time) audit.Row {
	return audit.New(by, action, p.ID, map[string]any{"type": p.Type, "environmentId": p.EnvironmentID, "threadId": p.ThreadID}, now)
}

// Path is its route.
func (p Part) Path() string {
	return "/v1/t3/environments/" + p.EnvironmentID + "/threads/" + url.PathEscape(p.ThreadID) + "/parts/" + p.ID
}

// View is a part as the API shows it.
type View struct {
	ID            string    `json:"id"`
	Type          string    `json:"type" doc:"attachment, mcp_app or process-job. Later releases may add types."`
	Name          string    `json:"name"`
	EnvironmentID string    `json:"environmentId"`
	ThreadID      string    `json:"threadId"`
	CreatedAt     wire.Time `json:"createdAt"`
	ExpiresAt     wire.Time `json:"expiresAt" nullable:"true" doc:"When retention deletes it."`

	MediaType   string `json:"mediaType,omitempty" doc:"Told from the bytes, not from the name."`
	SizeBytes   int64  `json:"sizeBytes"`
	IntegrityID string `json:"integrityId,omitempty" doc:"sha256: and the content's hash in hexadecimal."`
	Inline      bool   `json:"inline,omitempty" doc:"It is a picture that is served as one. Any other file is a download."`

	ContentURL          wire.String `json:"contentUrl" doc:"A file's signed link. Reading the part again gives a new one."`
	ContentURLExpiresAt wire.Time   `json:"contentUrlExpiresAt" nullable:"true"`
	ResourceURL         string      `json:"resourceUrl,omitempty" doc:"An app's content. It needs the owner's token."`
	BridgeURL           string      `json:"bridgeUrl,omitempty" doc:"Takes an app's requests. It needs the owner's token."`
	App                 *AppView    `json:"app,omitempty"`
	Job                 *JobView    `json:"job,omitempty"`
}

// View has no link yet.
func (p Part) View(machineAway bool) View {
	view := View{
		ID: p.ID, Type: p.Type, Name: p.Name, EnvironmentID: p.EnvironmentID, ThreadID: p.ThreadID, CreatedAt: p.CreatedAt, ExpiresAt: p.ExpiresAt,
		MediaType: p.MediaType, SizeBytes: p.SizeBytes, Inline: p.Inline(),
	}
	if p.SHA256 != "" {
		view.IntegrityID = "sha256:" + p.SHA256
	}
	if p.App != nil {
		view.App = &p.App.AppView
		view.ResourceURL = p.Path() + "/app"
		view.BridgeURL = p.Path() + "/requests"
	}
	if p.Job != nil {
		view.Job = new(p.Job.JobView)
		view.Job.Stale = machineAway && p.Job.WithMachine()
	}
	return view
}
