package simulation

import (
	"strings"
	"time"

	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/schedule"
)

func (c *audit) checkRecordings() {
	for id := range c.mediaJobs {
		c.expect(len(where(c.jobs, "id", id)) == 1, oneTurn, "the recording's job %s is lost", id)
	}
	for _, job := range c.jobs {
		id, milestone := job.Get("id").Str, job.Get("milestone").Str
		turn, ran := c.turnOf[job.Get("commandId").Str]
		dequeued := turn.Status == "cancelled" && turn.StartedAt == ""
		// Its agent may or may not have read one that was interrupted as it was passed on.
		shown := c.command(job.Get("commandId").Str)
		ran = ran || (shown.Get("result.code").Str == "interrupted" && c.isOwn(shown) && c.wasPassedOn(shown))
		c.saw("recording", milestone)
		c.expect(milestone != "transcribing", oneTurn, "the recording's job %s is forgotten at %s", id, job.Get("stage"))
		c.expect(
			milestone == "review" || ran == (milestone == "sent") || (dequeued && milestone == "failed"),
			oneTurn,
			"the recording's job %s is %s, and ran: %v",
			id,
			milestone,
			ran,
		)
	}
	// A copy may follow one that left T3's queue without starting.
	turns := 0
	for _, t := range c.turns {
		if t.StartedAt != "" && strings.Contains(t.Text, c.name+"-recording-") {
			turns++
		}
	}
	c.expect(turns <= 1, oneTurn, "the recording started %d turns", turns)
}

func (c *audit) checkMacros() {
	for id := range c.macroRuns {
		c.expect(id == "" || len(where(c.runs, "runId", id)) == 1, oneTurn, "the macro's run %s is lost", id)
	}
	for step := range 3 {
		mark := c.mark("step", step)
		c.expect(c.turnsWith(mark) <= 1, oneTurn, "%s started %d turns", mark, c.turnsWith(mark))
	}
	for _, run := range c.runs {
		id, status, steps := run.Get("runId").Str, run.Get("status").Str, run.Get("executions").Array()
		c.saw("macro", status)
		last := steps[len(steps)-1]
		stopped := false
		for _, step := range steps {
			shown := c.command(step.Get("commandId").Str)
			c.expect(
				shown.Get("status").Str == step.Get("status").Str,
				oneTurn,
				"the macro's run %s has %s for a command that is %s",
				id,
				step.Get("status"),
				shown.Get("status"),
			)
			stopped = stopped || (step.Get("status").Str != string(command.Completed) && !step.Get("continued").Bool())
		}
		c.expect(
			command.Status(status).Final() && (stopped || len(steps) == 3),
			oneTurn,
			"the macro's run %s is %s after step %s",
			id,
			status,
			last.Get("index"),
		)
		c.expect(len(where(c.commands, "macroRunId", id)) == len(steps), oneTurn, "the macro's run %s has more commands than steps", id)
	}
}

func (c *audit) checkSchedule() {
	recorded, taken, commands := map[string]int{}, map[string]int{}, 0
	for _, run := range c.scheduleRuns {
		id, status, trigger := run.Get("id").Str, run.Get("status").Str, run.Get("trigger").Str
		c.saw("occurrence", trigger, status)
		at := run.Get("scheduledFor").Time().Format(time.TimeOnly)
		if recorded[trigger+at]++; trigger != schedule.ByHand && status != string(schedule.Missed) {
			taken[at]++
		}
		made := where(c.commands, "scheduleRunId", id)
		if commands += len(made); run.Get("commandId").Str == "" {
			c.expect(len(made) == 0 && status != string(command.Completed), oneTurn, "the run %s is %s, with %d commands", id, status, len(made))
		} else if _, ran := c.turnOf[run.Get("commandId").Str]; status == string(schedule.Missed) {
			c.expect(len(made) == 1 && !ran, oneTurn, "the run %s is missed, with the commands %v", id, made)
		} else {
			c.expect(len(made) == 1 && made[0].Get("status").Str == status, oneTurn, "the run %s is %s, with the commands %v", id, status, made)
		}
	}
	for at := c.firstOccurrence; at.Before(c.nextOccurrence); at = at.Add(occursEvery) {
		// A catch-up that is itself missed is made again.
		name := at.Format(time.TimeOnly)
		c.expect(
			recorded[schedule.ByClock+name] == 1 && taken[name] <= 1,
			oneTurn,
			"the occurrence at %s has %d records, and %d runs that were not missed",
			name,
			recorded[schedule.ByClock+name],
			taken[name],
		)
	}
	turns := c.turnsWith(c.mark("schedule", 0))
	c.expect(turns <= commands, oneTurn, "the schedule's %d runs started %d turns", commands, turns)
}
