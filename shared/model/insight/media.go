package insight

import (
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/wire"
)

// soonDays is how near an expiry must be to count as soon.
const soonDays = 7

// FileFacts is all that is counted of a file. The zero value is no file.
type FileFacts struct{ kind, transcription, expiryDay string }

// FactsOf a file that does not exist are the zero value.
func FactsOf(m media.Media) FileFacts {
	facts := FileFacts{kind: m.Kind, transcription: m.Processing.TranscriptionStatus}
	if !m.ExpiresAt.IsZero() {
		facts.expiryDay = day(m.ExpiresAt.Time)
	}
	return facts
}

// MediaCounters sums up the files that an account has now.
type MediaCounters struct {
	ByKind        Counts `json:"byKind"`
	Transcription Counts `json:"transcription"`
	ByExpiryDay   Counts `json:"byExpiryDay"`
}

// Add counts a file in with 1, and out with -1.
func (c *MediaCounters) Add(file FileFacts, change int) {
	if file.kind != "" {
		c.ByKind.add(file.kind, change)
		c.Transcription.add(file.transcription, change)
	}
	if file.expiryDay != "" {
		c.ByExpiryDay.add(file.expiryDay, change)
	}
}

// MediaSummary covers an account's files.
type MediaSummary struct {
	Total             int    `json:"total"`
	FailedProcessing  int    `json:"failedProcessing" doc:"Recordings whose transcription failed."`
	PendingProcessing int    `json:"pendingProcessing"`
	ExpiringSoon      int    `json:"expiringSoon" doc:"By the end of the seventh day from now, in UTC."`
	ByKind            Counts `json:"byKind"`
	Transcription     Counts `json:"transcription"`
}

// Summary shows the counters.
func (c MediaCounters) Summary(now wire.Time) MediaSummary {
	out := MediaSummary{
		Total: c.ByKind.total(), ByKind: c.ByKind.shown(), Transcription: c.Transcription.shown(),
		FailedProcessing: c.Transcription[media.Failed], PendingProcessing: c.Transcription[media.Pending] + c.Transcription[media.Processing],
	}
	for date, count := range c.ByExpiryDay {
		if date <= day(now.AddDate(0, 0, soonDays)) {
			out.ExpiringSoon += count
		}
	}
	return out
}
