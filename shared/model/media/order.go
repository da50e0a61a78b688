package media

import (
	"time"

	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// LastJob is a device's newest job that may be sent by itself.
type LastJob struct {
	DeviceID  string    `json:"deviceId"`
	JobID     string    `json:"jobId"`
	CreatedAt wire.Time `json:"createdAt"`
}

// Key implements table.Record.
func (l LastJob) Key() table.Key { return table.Key{Partition: "lastjob#" + l.DeviceID, Sort: "self"} }

// Expiry implements table.Expiring.
func (l LastJob) Expiry() time.Time { return l.CreatedAt.Add(sendWithin) }

// MayYetSend reports a job that is on its way to being sent with nobody's help.
func (j Job) MayYetSend() bool { return j.MaySend && !j.Finished() && j.Stage != InReview }

// Wait puts a send off, until the job before it has had its turn.
func (j *Job) Wait(now wire.Time) { j.NextAttemptAt = now.Plus(time.Second) }
