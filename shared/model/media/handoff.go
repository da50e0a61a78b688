package media

import (
	"maps"
	"strings"
	"time"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// Statuses of a handoff, beside Expired.
const (
	Waiting   = "waiting"
	Claimed   = "claimed"
	Completed = "completed"
	Cancelled = "cancelled"
)

const (
	claimWithin   = 5 * time.Minute
	captureWithin = 30 * time.Minute
	handoffLife   = 24 * time.Hour
	maxHandoffs   = 32
)

var handoffActions = map[string]struct {
	kind   string
	source wire.String
}{"record_audio": {Audio, "companion_recording"}, "capture_image": {Image, "companion_camera"}}

// HandoffView is a request that a phone record or photograph for something that cannot.
type HandoffView struct {
	ID            string      `json:"id"`
	DeviceID      wire.String `json:"deviceId"`
	EnvironmentID string      `json:"environmentId"`
	ThreadID      string      `json:"threadId"`
	Action        string      `json:"action" enum:"record_audio,capture_image"`
	Status        string      `json:"status" enum:"waiting,claimed,completed,cancelled,expired"`
	MediaID       wire.String `json:"mediaId"`
	JobID         wire.String `json:"jobId"`
	CreatedAt     wire.Time   `json:"createdAt"`
	ExpiresAt     wire.Time   `json:"expiresAt"`
	ClaimedAt     wire.Time   `json:"claimedAt" nullable:"true"`
	CompletedAt   wire.Time   `json:"completedAt" nullable:"true"`
	CancelledAt   wire.Time   `json:"cancelledAt" nullable:"true"`
}

// Handoff is the stored record.
type Handoff struct {
	HandoffView
	UserID   string `json:"userId"`
	UploadID string `json:"uploadId,omitempty"`
}

// HandoffRequest asks for a handoff.
type HandoffRequest struct {
	Target
	Action wire.String `json:"action" doc:"record_audio or capture_image"`
}

// NewHandoff waits for a phone.
func NewHandoff(userID string, deviceID wire.String, request HandoffRequest, now wire.Time) (h Handoff, err error) {
	h = Handoff{UserID: userID, HandoffView: HandoffView{
		ID: ident.New(
			"handoff",
		),
		DeviceID:  deviceID,
		Action:    strings.ToLower(string(request.Action)),
		Status:    Waiting,
		CreatedAt: now,
		ExpiresAt: now.Plus(claimWithin),
	}}
	if _, known := handoffActions[h.Action]; !known {
		return h, fault.Field("action", "must be record_audio or capture_image")
	}
	h.EnvironmentID, err = request.EnvironmentID.Required("environmentId", wire.MaxID)
	if err == nil {
		h.ThreadID, err = request.ThreadID.Required("threadId", wire.MaxID)
	}
	return h, err
}

// Key implements table.Record.
func (h Handoff) Key() table.Key { return Key(h.ID) }

// Expiry implements table.Expiring.
func (h Handoff) Expiry() time.Time { return h.CreatedAt.Add(handoffLife) }

// Owner is the account that the handoff belongs to.
func (h Handoff) Owner() string { return h.UserID }

// Open reports whether a capture may still come of it.
func (h Handoff) Open(now wire.Time) bool {
	return (h.Status == Waiting || h.Status == Claimed) && !h.ExpiresAt.Reached(now)
}

// View counts expiry, which is never stored.
func (h Handoff) View(now wire.Time) HandoffView {
	if (h.Status == Waiting || h.Status == Claimed) && !h.Open(now) {
		h.Status = Expired
	}
	return h.HandoffView
}

// Claim spends the code.
func (h *Handoff) Claim(now wire.Time) error {
	switch {
	case h.Status != Waiting:
		return ErrNoHandoff
	case !h.Open(now):
		return fault.New(fault.Gone, "handoff_expired", "This code has expired. Ask the controller for a new one.")
	}
	h.Status = Claimed
	h.ClaimedAt = now
	h.ExpiresAt = now.Plus(captureWithin)
	return nil
}

// ErrNoHandoff answers a code that is wrong, spent or another account's.
var ErrNoHandoff = fault.New(fault.NotFound, "not_found", "This code is not one of this account's, or has been used. Ask the controller for a new one.")

// CheckClaimed refuses a capture that nobody waits for.
func (h Handoff) CheckClaimed(now wire.Time) error {
	if status := h.View(now).Status; status != Claimed {
		return fault.New(fault.Conflict, "handoff_not_claimed", "This handoff is %s, so it takes no upload.", status)
	}
	return nil
}

// Assign makes an upload the handoff's capture.
func (h *Handoff) Assign(u *Upload, now wire.Time) error {
	action := handoffActions[h.Action]
	if u.Kind != action.kind {
		return fault.New(fault.Conflict, "handoff_kind_mismatch", "This handoff asks for %s, not %s.", action.kind, u.Kind)
	}
	h.UploadID = u.ID
	u.CaptureSource = action.source
	u.EnvironmentID = wire.String(h.EnvironmentID)
	u.ThreadID = wire.String(h.ThreadID)
	return h.CheckClaimed(now)
}

// HandoffCode leads from a code's hash to its handoff.
type HandoffCode struct {
	Hash      string    `json:"hash"`
	HandoffID string    `json:"handoffId"`
	CreatedAt wire.Time `json:"createdAt"`
}

// Key implements table.Record.
func (c HandoffCode) Key() table.Key { return Key("handoff-code#" + c.Hash) }

// Expiry implements table.Expiring.
func (c HandoffCode) Expiry() time.Time { return c.CreatedAt.Add(handoffLife) }

// OpenHandoffs bounds an account's open handoffs.
type OpenHandoffs struct {
	UserID string               `json:"userId"`
	Until  map[string]wire.Time `json:"until"`
}

// Key implements table.Record.
func (o OpenHandoffs) Key() table.Key { return table.Key{Partition: o.UserID, Sort: "handoffs"} }

// Note takes in a new or changed handoff.
func (o *OpenHandoffs) Note(h Handoff, now wire.Time) error {
	open := map[string]wire.Time{}
	maps.Copy(open, o.Until)
	maps.DeleteFunc(open, func(id string, until wire.Time) bool { return id == h.ID || until.Reached(now) })
	o.UserID = h.UserID
	o.Until = open
	if h.Open(now) {
		open[h.ID] = h.ExpiresAt
	}
	if len(open) > maxHandoffs {
		return fault.New(
			fault.RateLimited,
			"too_many_handoffs",
			"This account has %d open handoffs, which is the limit. Cancel one, or wait for one to expire.",
			maxHandoffs,
		)
	}
	return nil
}
