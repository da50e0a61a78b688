package simulation

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/jobs"
	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/protocol"
)

// jobRun is one start of a job's command line, under the real supervisor.
type jobRun struct {
	code int
	// stopped is true if its supervisor ended it, and unwatched if that was killed.
	stopped, unwatched bool
}

func (r *jobRun) ExitCode() int  { return r.code }
func (r *jobRun) String() string { return fmt.Sprint("exit status ", r.code) }

// runJob asks for one, sometimes twice at once, and may cancel it at any stage.
func (s story) runJob() {
	token := s.agent.send("POST /v1/connectors/agent-tokens", object{"threadId": agentThread}).Get("token").Str
	agent := s.agent.bearer("agent "+s.requestID, token)
	start := func() string {
		id := agent.send("POST /v1/agent/jobs/start", object{"command": "make " + s.marked, "clientRequestId": s.requestID}).Get("jobId").Str
		if id != "" {
			s.note(func() { s.jobIDs[id] = true })
		}
		return id
	}
	if s.luck.chance(.5) {
		s.after(s.luck.between(0, 10*time.Millisecond), func() { start() })
	}
	if id := start(); id != "" && s.luck.chance(.3) && s.sleep(s.luck.between(0, 30*time.Second)) {
		s.owner.send("POST "+s.jobsPath()+"/"+id+"/cancel", nil)
	}
}

func (a *account) jobsPath() string { return a.laptop.path("/threads/" + agentThread + "/parts") }

// superviseJob implements jobs.StandIn. A kill ends the supervisor's goroutine, which lets go of its lock.
func (l *laptop) superviseJob(supervise func(context.Context, jobs.Shell) error) (err error) {
	d := l.dice(l.name + "'s supervisor")
	if l.step(); l.dying.Load() || !l.sleep(d.between(0, 100*time.Millisecond)) || d.strikesAt(supervisorKilled, .3) {
		return errKilled
	}
	var process sync.WaitGroup
	process.Go(func() {
		err = supervise(l.life, func(folder string, _ protocol.JobCommand) (<-chan struct{}, func(bool) jobs.Exit, error) {
			return l.startJob(d, folder)
		})
	})
	process.Wait()
	return err
}

func (l *laptop) startJob(d *dice, folder string) (<-chan struct{}, func(bool) jobs.Exit, error) {
	run, exited := &jobRun{code: pick(d, 0, 0, 3)}, make(chan struct{})
	killed := d.strikes(supervisorKilled)
	l.note(func() { l.jobRuns = append(l.jobRuns, run) })
	l.after(d.between(0, pick(d, time.Second, 20*time.Second)), func() { close(exited) })
	return exited, func(early bool) jobs.Exit {
		if l.note(func() { run.stopped, run.unwatched = early, killed }); !killed {
			return run
		}
		if l.without.jobsMark {
			_ = os.Remove(folder + "/state.json") // if it is still there, the guard's test fails
		}
		runtime.Goexit()
		return nil
	}, nil
}

func (c *audit) checkJobs() {
	c.expect(
		len(c.jobIDs) <= 1 && len(c.parts) <= 1 && len(c.parts) >= len(c.jobIDs),
		trueEnd,
		"the job was accepted as %v, and %d are shown",
		c.jobIDs,
		len(c.parts),
	)
	c.expect(len(c.jobRuns) <= len(c.parts), trueEnd, "%d jobs ran %d times", len(c.parts), len(c.jobRuns))
	for _, part := range c.parts {
		job := part.Get("job")
		id, state, cardID := job.Get("jobId").Str, job.Get("state").Str, job.Get("approvalId").Str
		c.saw("job", state)
		c.expect(c.isTrueOfJob(job), trueEnd, "job %s is %s, and its runs %v", id, job.Get("[state,exitCode,detail]").Raw, c.jobRuns)
		yes, given := c.soleVerdict(cardID, "job approval")
		c.expect(!given || yes == (state != "rejected"), oneVerdict, "job %s was acknowledged as %v, and is %s", id, yes, state)
		c.expectNotified("inboxKey", cardID, notification.JobApprovalRequired, 1, 1)
		wakes := 0
		for _, t := range c.turns {
			if t.ThreadID == agentThread && (strings.Contains(t.Text, id) || strings.Contains(t.Text, cardID)) {
				wakes++
			}
		}
		c.expect(wakes == 1 || (wakes == 0 && c.laptop.lostJournal), oneTurn, "job %s has woken its agent %d times", id, wakes)
	}
}

func (c *audit) isTrueOfJob(job gjson.Result) bool {
	ran, run := len(c.jobRuns) > 0, append(c.jobRuns, new(jobRun))[0]
	exited := ran && !run.stopped && !run.unwatched && job.Get("exitCode").Raw == fmt.Sprint(run.code)
	switch job.Get("state").Str {
	case protocol.JobSucceeded:
		return exited && run.code == 0
	case protocol.JobFailed:
		return !ran || (exited && run.code != 0)
	case protocol.JobCancelled:
		return job.Get("cancelRequested").Bool() && (!ran || run.stopped)
	case protocol.JobUnknown:
		return run.unwatched || c.laptop.lostJournal
	case "rejected":
		return !ran
	default:
		return false
	}
}
