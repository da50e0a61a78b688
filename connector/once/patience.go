package once

import (
	"errors"
	"time"

	"agentcontroller/connector/disk"
	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

const (
	// These bound the wait for a host that answers with errors, and for one that is away.
	whileFailing = 5 * time.Minute
	whileAway    = 24 * time.Hour
	// An attempt that lasted longer than this was getting somewhere.
	longestFailure = time.Minute
)

// patience bounds a run of failed attempts, so that no request keeps its thread's later ones waiting for ever.
type patience struct{ troubledSince, failingSince time.Time }

// exhausted notes how an attempt went.
func (p *patience) exhausted(err error, began, ended time.Time) bool {
	if err == nil || errors.Is(err, host.ErrAgain) || ended.Sub(began) > longestFailure {
		*p = patience{}
		return false
	}
	if p.troubledSince.IsZero() {
		p.troubledSince = ended
	}
	if isAway(err) {
		p.failingSince = time.Time{}
		return ended.Sub(p.troubledSince) > whileAway
	}
	if p.failingSince.IsZero() {
		p.failingSince = ended
	}
	return ended.Sub(p.failingSince) > whileFailing
}

// isAway reports an error that waiting is likely to mend.
func isAway(err error) bool {
	_, away := errors.AsType[*host.Away](err)
	return away || errors.Is(err, disk.ErrFull)
}

// giveUp ends a request that has run out of patience, unless it will end by itself.
func (r *request) giveUp(cause error) (protocol.Outcome, error) {
	entry, err := r.x.Journal.Get(r.RequestID)
	switch {
	case err != nil:
		return protocol.Outcome{}, err
	case entry.Begun && entry.Outcome == nil:
		return host.Unknown("Its host never said whether it had arrived. Look at the thread before you send it again. " + host.Sentence(cause)), nil
	case isAway(cause): // a turn's end can be read later, and an answer lives as long as its request
		return protocol.Outcome{}, cause
	case entry.Begun:
		outcome := host.Dispatched(entry.Notes)
		outcome.Status = protocol.StatusUnknown
		outcome.Code = "outcome_unknown"
		outcome.Detail = "Its host has it, but does not say how its turn went. " + host.Sentence(cause)
		return outcome, nil
	case r.DeadlineAt.IsZero():
		return host.Failed("host_failing", "It was not passed on. "+host.Sentence(cause)), nil
	default:
		return protocol.Outcome{}, cause
	}
}
