package firmware

import (
	"time"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

const (
	// UploadLife is the time in which an image must be sent and its upload finalized.
	UploadLife = time.Hour
	// sweepDelay outlasts a PUT that began just before its link expired.
	sweepDelay = time.Hour
)

// Upload answers for the bytes at the ImageKey of its release: it is stored before they are, and again when the
// release is deleted. When it falls due they are removed, unless that release exists.
type Upload struct {
	Release   Release   `json:"release"`
	ExpiresAt wire.Time `json:"expiresAt"`
	// Closed is stored before any bytes are removed, so that no release can come of them.
	Closed bool `json:"closed"`
}

// UploadKey locates an upload, which has the id of the release that it will become.
func UploadKey(id string) table.Key { return table.Key{Partition: "fwupload#" + id, Sort: "self"} }

// Key implements table.Record.
func (u Upload) Key() table.Key { return UploadKey(u.Release.ID) }

// Due implements table.Work.
func (u Upload) Due() table.Due { return work.At(u.ExpiresAt.Plus(sweepDelay)) }

// CheckOpen refuses an upload that can no longer become a release.
func (u Upload) CheckOpen(now wire.Time) error {
	if u.Closed || u.ExpiresAt.Reached(now) {
		return fault.New(fault.Gone, "upload_expired", "This upload has ended. Publish the image again.")
	}
	return nil
}

// Announcement tells every account that has a listener of a release, some accounts at a time.
type Announcement struct {
	ID      string    `json:"id"`
	Action  string    `json:"action"`
	Release Summary   `json:"release"`
	At      wire.Time `json:"at"`
	// After is the last account that has been told.
	After string `json:"after"`
}

// Key implements table.Record.
func (a Announcement) Key() table.Key { return table.Key{Partition: "fwnews#" + a.ID, Sort: "self"} }

// Due implements table.Work.
func (a Announcement) Due() table.Due { return work.At(a.At) }
