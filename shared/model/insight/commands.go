package insight

import (
	"maps"
	"time"

	"agentcontroller/shared/model/command"
	"agentcontroller/shared/wire"
)

// keptDays is how many days are counted apart.
const keptDays = 30

// Move is one change of a command's status.
type Move struct {
	// From is empty for a new command.
	From, To command.Status
	At       wire.Time
	// Anonymous is true when no credential, nor the gateway itself, stands behind it.
	Anonymous bool
	command.Timing
}

// CommandCounters sums up moves. Their order does not matter.
type CommandCounters struct {
	ByStatus        Counts    `json:"byStatus"`
	Anonymous       int       `json:"anonymous"`
	Acknowledgement Durations `json:"acknowledgement"`
	Dispatch        Durations `json:"dispatch"`
	SpokenDispatch  Durations `json:"spokenDispatch"`
	// Ended counts final statuses by their day in UTC.
	Ended map[string]Counts `json:"ended"`
}

func day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// Add counts a move.
func (c *CommandCounters) Add(move Move) {
	c.ByStatus.add(string(move.To), 1)
	if move.From != "" {
		c.ByStatus.add(string(move.From), -1)
	} else if move.Anonymous {
		c.Anonymous++
	}
	c.Acknowledgement.add(move.AcknowledgementMs)
	c.Dispatch.add(move.DispatchMs)
	if move.Spoken {
		c.SpokenDispatch.add(move.DispatchMs)
	}
	if !move.To.Final() {
		return
	}
	if c.Ended == nil {
		c.Ended = map[string]Counts{}
	}
	ended := c.Ended[day(move.At.Time)]
	oldest := day(move.At.AddDate(0, 0, -keptDays))
	ended.add(string(move.To), 1)
	c.Ended[day(move.At.Time)] = ended
	maps.DeleteFunc(c.Ended, func(date string, _ Counts) bool { return date < oldest })
}

// CommandSummary covers all of an account's commands.
type CommandSummary struct {
	Total            int      `json:"total"`
	Dispatched       int      `json:"dispatched"`
	Completed        int      `json:"completed"`
	Failed           int      `json:"failed"`
	ApprovalRequired int      `json:"approvalRequired"`
	Blocked          int      `json:"blocked"`
	Rejected         int      `json:"rejected"`
	ByStatus         Counts   `json:"byStatus"`
	FailureRatio     *float64 `json:"failureRatio" doc:"The failed share of those that completed or failed."`
	Acknowledgement  Latency  `json:"acknowledgement" doc:"From acceptance to the first status other than queued."`
	Dispatch         Latency  `json:"dispatch" doc:"From queued until its host had it."`
	SpokenDispatch   Latency  `json:"spokenDispatch" doc:"The same, for prompts that were made of speech."`
	Anonymous        int      `json:"unauthenticated" doc:"Those for which the audit log names no sender."`
	Days             []Day    `json:"days" doc:"The last 30 days in UTC, oldest first."`
}

// Day counts the commands that ended on it.
type Day struct {
	Date      string `json:"date"`
	Completed int    `json:"completed"`
	Failed    int    `json:"failed"`
	Other     int    `json:"other" doc:"Cancelled, rejected, blocked or unknown."`
}

// Summary shows the counters.
func (c CommandCounters) Summary(now wire.Time) CommandSummary {
	of := func(status command.Status) int { return c.ByStatus[string(status)] }
	out := CommandSummary{
		Total: c.ByStatus.total(), Dispatched: of(command.Dispatched), Completed: of(command.Completed), Failed: of(command.Failed),
		ApprovalRequired: of(command.Held), Blocked: of(command.Blocked), Rejected: of(command.Rejected), ByStatus: c.ByStatus.shown(), Anonymous: c.Anonymous,
		Acknowledgement: c.Acknowledgement.Latency(), Dispatch: c.Dispatch.Latency(), SpokenDispatch: c.SpokenDispatch.Latency(),
	}
	if settled := out.Completed + out.Failed; settled > 0 {
		out.FailureRatio = new(float64(out.Failed) / float64(settled))
	}
	for back := keptDays - 1; back >= 0; back-- {
		date := day(now.AddDate(0, 0, -back))
		completed := c.Ended[date][string(command.Completed)]
		failed := c.Ended[date][string(command.Failed)]
		out.Days = append(out.Days, Day{Date: date, Completed: completed, Failed: failed, Other: c.Ended[date].total() - completed - failed})
	}
	return out
}
