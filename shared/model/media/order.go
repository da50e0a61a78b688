package media

import (
	"time"

	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// LastTranscription is a device's newest transcription that may be sent by itself.
type LastTranscription struct {
	DeviceID  string    `json:"deviceId"`
	JobID     string    `json:"jobId"`
	CreatedAt wire.Time `json:"createdAt"`
}

// Key implements table.Record.
func (l LastTranscription) Key() table.Key {
	return table.Key{Partition: "lastjob#" + l.DeviceID, Sort: "self"}
}

// Expiry implements table.Expiring.
func (l LastTranscription) Expiry() time.Time { return l.CreatedAt.Add(sendWithin) }

// MayYetSend reports a transcription that is on its way to being sent with nobody's help.
func (j Transcription) MayYetSend() bool { return j.MaySend && !j.Finished() && j.Stage != InReview }

// Wait puts a send off, until the transcription before it has had its turn.
func (j *Transcription) Wait(now wire.Time) { j.NextAttemptAt = now.Plus(time.Second) }
