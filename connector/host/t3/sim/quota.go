package sim

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"agentcontroller/shared/protocol/lazy"
)

// What T3 reports of quota: a conversation's size on both protocols, and on protocol 2 allowances and usage limits. It has no cost.

const (
	contextPerTurn = 24_000
	contextLimit   = 200_000
	usedPercent    = 42
	sessionWindow  = 5 * time.Hour
)

var limitSeconds = lazy.Regexp(`LIMIT(\d{1,6})`)

func (a *agent) hitLimit(prompt string) {
	wait := time.Hour
	if given := limitSeconds().FindStringSubmatch(prompt); given != nil {
		seconds, _ := strconv.Atoi(given[1]) // they are a few digits
		wait = time.Duration(seconds) * time.Second
	}
	turn := a.turn()
	turn.ResetsAt = a.Clock.Now().Add(wait).UTC().Format(time.RFC3339)
	turn.Error = "The scripted agent has hit its usage limit."
	a.finish(turn, failed, "")
	a.startNext(a.threads[a.threadID])
}

func contextWindow(t Turn) fields { return fields{"usedTokens": t.Context, "maxTokens": contextLimit} }

func failure2(t Turn) fields {
	if t.ResetsAt != "" {
		return fields{"class": "usage_limit", "message": t.Error, "resetAt": t.ResetsAt}
	}
	return fields{"class": "provider_error", "message": t.Error}
}

// withUsageLimits gives the scripted agent the allowance that its latest turn to speak of it has left.
func (s *Server) withUsageLimits(listed []fields) []fields {
	var last Turn
	for _, thread := range s.threads {
		for _, t := range thread.Turns {
			if (t.Context > 0 || t.ResetsAt != "") && t.StartedAt > last.StartedAt {
				last = t
			}
		}
	}
	if last.Number == 0 || s.Protocol == 1 {
		return listed
	}
	startedAt, _ := time.Parse(time.RFC3339, last.StartedAt) // it is our own stamp
	window := fields{"id": "primary", "kind": "session", "label": "Session", "usedPercent": usedPercent, "resetsAt": startedAt.Add(sessionWindow)}
	if last.ResetsAt != "" {
		window["usedPercent"] = 100
		window["resetsAt"] = last.ResetsAt
	}
	listed = slices.Clone(listed)
	scripted := maps.Clone(listed[len(listed)-1])
	scripted["usageLimits"] = fields{"checkedAt": last.StartedAt, "windows": []fields{window}}
	listed[len(listed)-1] = scripted
	return listed
}
