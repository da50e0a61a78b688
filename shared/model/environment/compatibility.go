package environment

import (
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// The two T3 releases that this release has been tried against.
const (
	oldestTried = "0.0.33"
	newestTried = "0.0.42"
)

// Versions places a T3 among those that are known.
type Versions struct {
	MinimumVersion       string      `json:"minimumVersion"`
	MaximumTestedVersion string      `json:"maximumTestedVersion"`
	RecommendedVersion   wire.String `json:"recommendedVersion" doc:"Null, since the latest version is unknown."`
	LatestVersion        wire.String `json:"latestVersion" doc:"Null: the gateway asks no outside host."`
}

var versions = Versions{MinimumVersion: oldestTried, MaximumTestedVersion: newestTried}

// Release says what this release of the gateway has been tried against.
type Release struct {
	Versions
	Protocols    []int    `json:"protocols" doc:"The T3 protocols that the connector speaks."`
	TriedAgainst []string `json:"triedAgainst"`
}

// ThisRelease is the same for every account.
func ThisRelease() Release {
	return Release{Versions: versions, Protocols: []int{1, 2}, TriedAgainst: []string{
		"T3 Code " + oldestTried + " (protocol 1), with a scripted agent",
		"T3 Code " + newestTried + " (protocol 1), with Codex and Claude Code on a scripted model",
		"One development build of protocol 2, older than T3 Code 0.1, with a scripted agent",
	}}
}

// Compatibility is how far one environment's T3 is known to work.
type Compatibility struct {
	EnvironmentID    string      `json:"environmentId"`
	EnvironmentLabel string      `json:"environmentLabel"`
	CheckedAt        wire.Time   `json:"checkedAt" nullable:"true"`
	InstalledVersion wire.String `json:"installedVersion"`
	Status           string      `json:"status" enum:"unchecked,compatible,review_required,incompatible"`
	Compatible       bool        `json:"compatible" doc:"True when the connector could sign in and read the threads."`
	BreakingRisk     bool        `json:"breakingRisk"`
	Stale            bool        `json:"stale" doc:"True while the machine or its T3 Code is away."`
	Checks           []Trial     `json:"checks"`
	Findings         []Finding   `json:"findings"`
	Recommendation   string      `json:"recommendation"`
	Versions
}

// Trial is one check that was really made.
type Trial struct {
	ID     string `json:"id"`
	Passed bool   `json:"passed"`
}

// Finding is something for a person to know.
type Finding struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Compatibility follows from what the connector last reported.
func (e Environment) Compatibility(now wire.Time) Compatibility {
	if !e.withoutT3() {
		e = e.On(protocol.HostT3)
	}
	c := Compatibility{
		EnvironmentID: e.ID, EnvironmentLabel: e.Label, Status: "unchecked", Stale: !e.Current(now), Checks: []Trial{}, Findings: []Finding{},
		Recommendation: "Connect the machine. If it uses T3 Code, start that, so that its version can be read.", Versions: versions,
	}
	if failure := e.Failure(now); failure != nil {
		c.Findings = append(c.Findings, Finding{failure.Reason, failure.Message})
	}
	switch e.t3Health() {
	case notApplicable:
		c.Status = "compatible"
		c.Compatible = true
		c.CheckedAt = e.ObservedAt
		c.Recommendation = "This machine does not use T3 Code."
	case protocol.HealthIncompatible:
		c.Status = "incompatible"
		c.BreakingRisk = true
		c.CheckedAt = e.Link.LastSeenAt
		c.Checks = []Trial{{"protocol", false}}
		c.Recommendation = "The connector cannot speak to this T3 Code. Update agentctl and T3 Code."
	case protocol.HealthReady:
		c.Compatible = true
		c.CheckedAt = e.ObservedAt
		c.InstalledVersion = wire.String(e.Workspace.T3Version)
		tried := (e.Workspace.T3Version == oldestTried || e.Workspace.T3Version == newestTried) && e.Workspace.T3Protocol == 1
		c.Checks = []Trial{{"protocol", true}, {"authentication", true}, {"snapshot", true}, {"tested_version", tried}}
		c.Status = "compatible"
		c.Recommendation = "Nothing needs doing."
		if !tried {
			c.Status = "review_required"
			c.Recommendation = "Try a prompt and an approval before you leave an agent alone."
			c.Findings = append(
				c.Findings,
				Finding{"untested_version", "This T3 Code answers as expected, but this release has not been tried against its version."},
			)
		}
	}
	return c
}

// CompatibilitySummary counts results.
type CompatibilitySummary struct {
	Total          int `json:"total"`
	Compatible     int `json:"compatible"`
	ReviewRequired int `json:"reviewRequired"`
	BreakingRisks  int `json:"breakingRisks"`
	Unchecked      int `json:"unchecked"`
}

// Summarize counts results by status.
func Summarize(results []Compatibility) CompatibilitySummary {
	count := map[string]int{}
	for _, result := range results {
		count[result.Status]++
	}
	return CompatibilitySummary{
		Total: len(results), Compatible: count["compatible"], ReviewRequired: count["review_required"],
		BreakingRisks: count["incompatible"], Unchecked: count["unchecked"],
	}
}
