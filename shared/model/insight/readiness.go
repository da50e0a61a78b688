package insight

import "agentcontroller/shared/wire"

// BetaReadiness says whether an account's use so far meets the targets of a beta.
type BetaReadiness struct {
	GeneratedAt wire.Time   `json:"generatedAt"`
	Ready       bool        `json:"ready" doc:"True when every check passes, on counters that are complete."`
	Complete    bool        `json:"complete"`
	Blockers    []string    `json:"blockers" doc:"The ids of the checks that fail."`
	Unmeasured  []string    `json:"unmeasured"`
	Checks      []BetaCheck `json:"checks"`
}

// BetaCheck is one target.
type BetaCheck struct {
	ID     string   `json:"id"`
	Label  string   `json:"label"`
	Status string   `json:"status" enum:"pass,fail,unmeasured"`
	Value  *float64 `json:"value" doc:"Null while unmeasured."`
	Target float64  `json:"target"`
	Detail string   `json:"detail"`
}

func measured[T int | int64](known bool, value T) *float64 {
	if !known {
		return nil
	}
	return new(float64(value))
}

func median(l Latency) *float64 {
	if l.MedianMs == nil {
		return nil
	}
	return new(float64(*l.MedianMs))
}

// Readiness judges the summary.
func (s Summary) Readiness() BetaReadiness {
	out := BetaReadiness{GeneratedAt: s.GeneratedAt, Complete: s.Complete, Blockers: []string{}, Unmeasured: []string{}}
	const atLeast, atMost = 1, -1
	check := func(id, label, detail string, value *float64, direction, target float64) {
		status := "pass"
		if value == nil {
			status = "unmeasured"
			out.Unmeasured = append(out.Unmeasured, id)
		} else if (*value-target)*direction < 0 {
			status = "fail"
			out.Blockers = append(out.Blockers, id)
		}
		out.Checks = append(out.Checks, BetaCheck{ID: id, Label: label, Status: status, Value: value, Target: target, Detail: detail})
	}
	fleet := s.Devices
	commands := s.Commands
	check(
		"paired_device_days",
		"Days of paired controllers",
		"At least 50, summed over all controllers.",
		measured(fleet.Total > 0, fleet.PairedDays),
		atLeast,
		50,
	)
	check("command_acknowledgement", "Time to acknowledge", "A median of at most 2 s.", median(commands.Acknowledgement), atMost, 2000)
	check(
		"audio_to_prompt_dispatch",
		"Time to dispatch speech",
		"A median of at most 10 s, from its text being sent.",
		median(commands.SpokenDispatch),
		atMost,
		10_000,
	)
	check(
		"zero_unauthenticated_execution",
		"Commands without a sender",
		"The audit log names who sent each one.",
		measured(commands.Total > 0, commands.Anonymous),
		atMost,
		0,
	)
	check(
		"device_reconnect",
		"Controllers back online",
		"After a gap in heartbeats, at least one is online again.",
		measured(fleet.Reconnects > 0, fleet.Total-fleet.Revoked-fleet.Missing),
		atLeast,
		1,
	)
	check("command_failure_ratio", "Share of commands that fail", "At most 10% of those that completed or failed.", commands.FailureRatio, atMost, 0.1)
	check(
		"clear_revocation",
		"Controllers that can be revoked",
		"At least one has a credential of its own.",
		measured(fleet.Total > 0, fleet.Total),
		atLeast,
		1,
	)
	out.Ready = s.Complete && len(out.Blockers)+len(out.Unmeasured) == 0
	return out
}
