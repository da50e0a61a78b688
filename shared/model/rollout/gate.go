package rollout

import (
	"agentcontroller/shared/model/firmware"
	"agentcontroller/shared/platform/table"
)

// Gate is what an account's rollouts have made of one version. Without it, a device
// outside a cohort would take the version as the latest, and one that was rolled back would take it again.
type Gate struct {
	UserID  string `json:"userId"`
	Model   string `json:"model"`
	Version string `json:"version"`
	// Undecided counts the rollouts that are drafts, running or paused.
	Undecided int `json:"undecided"`
	// Verdict is how the last one that ran came to an end.
	Verdict State `json:"verdict"`
}

// Key implements table.Record.
func (g Gate) Key() table.Key {
	return table.Key{Partition: "gates#" + g.UserID, Sort: firmware.ModelKey(g.Model) + "#" + firmware.Rank(g.Version)}
}

// Admits reports whether the release may be offered as the latest.
func (g Gate) Admits(release firmware.Release) bool {
	return g.Undecided == 0 && (g.Verdict == Completed || (g.Verdict == "" && !release.RolloutOnly))
}

// Follow notes a rollout's change of state. A new rollout comes from none.
func (g Gate) Follow(from, to State) Gate {
	undecided := map[State]int{Draft: 1, Running: 1, Paused: 1}
	g.Undecided += undecided[to] - undecided[from]
	if to == Completed || to == RollingBack || (to == Cancelled && from != Draft) {
		g.Verdict = to
	}
	return g
}
