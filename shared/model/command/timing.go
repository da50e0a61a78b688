package command

// Timing is what one change of status measures. Its audit row carries it, so that counting needs no other record.
type Timing struct {
	AcknowledgementMs *int64 `json:"acknowledgementMs,omitempty"`
	DispatchMs        *int64 `json:"dispatchMs,omitempty"`
	Spoken            bool   `json:"spoken,omitempty"`
}

// Timed reports whether a change of status can measure anything.
func Timed(from, to Status) bool { return to != Queued && (from == "" || from == Queued) }

// Timing is that of the command's move to a status, however far it has come since.
func (c Command) Timing(to Status) (timing Timing) {
	if to == c.Settlement.Status {
		timing.AcknowledgementMs = c.Metrics.AcknowledgementDurationMs
	}
	if to == Dispatched {
		timing.DispatchMs = c.Metrics.DispatchDurationMs
		timing.Spoken = c.spoken()
	}
	return timing
}

func (c Command) spoken() bool { return c.Intent.Source == sourceAudio || len(c.Recordings) > 0 }
