package insight

import (
	"time"

	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/wire"
)

// Summary is how an account is doing.
type Summary struct {
	GeneratedAt  wire.Time          `json:"generatedAt"`
	Complete     bool               `json:"complete" doc:"False while the counters catch up with a long history or a large fleet. Read again in a moment."`
	Devices      DeviceSummary      `json:"devices"`
	Environments EnvironmentSummary `json:"environments"`
	Commands     CommandSummary     `json:"commands"`
	Media        MediaSummary       `json:"media"`
}

// EnvironmentSummary covers those that are not archived.
type EnvironmentSummary struct {
	Total               int       `json:"total"`
	Reachable           int       `json:"reachable"`
	Unreachable         int       `json:"unreachable"`
	T3Down              int       `json:"t3Down" doc:"Reachable, but without the T3 Code that they use."`
	TokenExpired        int       `json:"tokenExpired"`
	TokenExpiringSoon   int       `json:"tokenExpiringSoon" doc:"Within 7 days."`
	BreakingRisks       int       `json:"compatibilityBreakingRisks"`
	ReviewRequired      int       `json:"compatibilityReviewRequired"`
	UpdatesRecommended  int       `json:"compatibilityUpdatesRecommended" doc:"Always 0: the gateway does not ask for T3's latest version."`
	LatestHealthCheckAt wire.Time `json:"latestHealthCheckAt" nullable:"true"`
	ByStatus            Counts    `json:"byStatus"`
}

// SumEnvironments counts them as they stand now.
func SumEnvironments(active []environment.Environment, now wire.Time) EnvironmentSummary {
	out := EnvironmentSummary{Total: len(active), ByStatus: Counts{}}
	compatibility := Counts{}
	for _, env := range active {
		view := env.View(now)
		out.ByStatus[view.Status]++
		compatibility[env.Compatibility(now).Status]++
		if env.Current(now) && env.T3Down(now) {
			out.T3Down++
		}
		if expiry := view.AccessTokenExpiresAt; expiry.Reached(now) {
			out.TokenExpired++
		} else if expiry.Reached(now.Plus(soonDays * 24 * time.Hour)) {
			out.TokenExpiringSoon++
		}
		for _, checked := range []wire.Time{view.Health.LastCheckedAt, view.Health.LastReachableAt} {
			if checked.After(out.LatestHealthCheckAt.Time) {
				out.LatestHealthCheckAt = checked
			}
		}
	}
	out.Reachable = out.ByStatus["reachable"]
	out.Unreachable = out.ByStatus["unreachable"]
	out.BreakingRisks = compatibility["incompatible"]
	out.ReviewRequired = compatibility["review_required"]
	return out
}
