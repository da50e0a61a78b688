package part

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/policy"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/wire"
)

// The states of a job that only the gateway gives. The others are the machine's.
const (
	JobAwaitingApproval = "awaiting_approval"
	JobRejected         = "rejected"
	JobExpired          = "expired"
	JobQueued           = "queued"
)

const (
	// maxCommandBytes keeps an order within one frame, and is more than anyone reads before approving.
	maxCommandBytes       = 8 << 10
	maxDetail             = 500
	defaultTimeoutMinutes = 24 * 60
	maxTimeoutMinutes     = 7 * defaultTimeoutMinutes
	// startWithin is how long an approved job waits for its machine.
	startWithin = 24 * time.Hour
	// An order is posted again after firstRepost, and ever more slowly. A job that wants nothing is asked after every lookEvery.
	firstRepost = 3 * time.Second
	lookEvery   = 5 * time.Minute
)

// JobView is a job's card.
type JobView struct {
	JobID string `json:"jobId"`
	protocol.JobCommand
	State           string    `json:"state" enum:"awaiting_approval,rejected,expired,queued,running,succeeded,failed,cancelled,timed_out,unknown"`
	ExitCode        *int      `json:"exitCode"`
	Detail          string    `json:"detail,omitempty" doc:"Why it ended so."`
	Output          string    `json:"output" doc:"The last 8 KiB of its standard output and error."`
	LogPath         string    `json:"logPath,omitempty" doc:"Where the machine has more of that."`
	CancelRequested bool      `json:"cancelRequested,omitempty"`
	Stale           bool      `json:"stale,omitempty" doc:"Its machine is away, so it may have ended."`
	ApprovalID      string    `json:"approvalId"`
	StartedAt       wire.Time `json:"startedAt" nullable:"true"`
	EndedAt         wire.Time `json:"endedAt" nullable:"true"`
}

// Job is a process on a machine that outlasts its turn.
type Job struct {
	JobView
	// ConnectorID and Network are those of the request.
	ConnectorID string         `json:"connectorId"`
	Network     policy.Network `json:"network"`
	StartBy     wire.Time      `json:"startBy"`
	// PostedTo is the journal that may have started it. It is stored before the order is posted.
	PostedTo string         `json:"postedTo,omitempty"`
	Posts    int            `json:"posts,omitempty"`
	Reported thread.Version `json:"reported,omitzero"`
	CheckAt  wire.Time      `json:"checkAt"`
}

// JobRequest is job_start.
type JobRequest struct {
	ClientRequestID wire.String `json:"clientRequestId,omitempty" doc:"Makes a retry safe for 24 hours."`
	Command         wire.String `json:"command" doc:"For the shell, in the thread's folder. Up to 8 KiB."`
	Label           wire.String `json:"label,omitempty"`
	TimeoutMinutes  int         `json:"timeoutMinutes,omitempty" doc:"A day by default, and at most a week."`
}

// Read gives the job's name and what it runs.
func (r JobRequest) Read() (name string, run protocol.JobCommand, err error) {
	const nameLength = 80
	run.Command, err = r.Command.Required("command", maxCommandBytes)
	run.Command = strings.ReplaceAll(run.Command, "\r\n", "\n")
	run.TimeoutMinutes = cmp.Or(r.TimeoutMinutes, defaultTimeoutMinutes)
	name, _ = clip.Line(r.Label.Or(run.Command), nameLength)
	switch {
	case clip.JSONSize(run.Command) > maxCommandBytes:
		err = fault.Field("command", "is over the limit of %d bytes. Put it in a script", maxCommandBytes)
	case strings.ContainsRune(run.Command, 0):
		err = fault.Field("command", "must have no NUL character")
	case run.TimeoutMinutes < 1 || run.TimeoutMinutes > maxTimeoutMinutes:
		err = fault.Field("timeoutMinutes", "must be from 1 to %d", maxTimeoutMinutes)
	}
	if err != nil {
		return name, run, err
	}
	return name, run, wire.Limit("label", string(r.Label), wire.MaxLabel)
}

// WithMachine reports a job that has been approved, and has not ended.
func (j Job) WithMachine() bool { return j.State == JobQueued || j.State == protocol.JobRunning }

// Ended reports a final state.
func (j Job) Ended() bool { return !j.WithMachine() && j.State != JobAwaitingApproval }

// Approve queues it for its machine.
func (j *Job) Approve(now wire.Time) {
	j.State = JobQueued
	j.StartBy = now.Plus(startWithin)
	j.CheckAt = now
}

// Cancel asks its machine to stop it.
func (j *Job) Cancel(now wire.Time) {
	j.CancelRequested = true
	j.Posts = 0
	j.CheckAt = now
}

// End gives it a final state.
func (j *Job) End(state, detail string, now wire.Time) {
	j.State = state
	j.Detail = detail
	j.EndedAt = now
	j.CheckAt = wire.Time{}
}

// Machine is how a job's environment stands.
type Machine struct {
	ConnectorID, JournalID string
	Online                 bool
}

// Tend ends a job that its machine will never speak for, or else returns the order to post, if it can be posted.
// Once an order may have reached a connector, only that one's word says how the job ended.
func (j *Job) Tend(machine Machine, now wire.Time) *protocol.JobOrder {
	replaced := machine.ConnectorID != j.ConnectorID
	posted := j.PostedTo != ""
	j.CheckAt = now.Plus(lookEvery)
	switch {
	case posted && replaced:
		j.End(protocol.JobUnknown, "The connector that had it was revoked. The machine stops it as soon as it learns that, and cannot say how it ended.", now)
	case posted && machine.JournalID != j.PostedTo:
		j.End(protocol.JobUnknown, "The connector that had it has lost its journal. It may still be running.", now)
	case !posted && j.CancelRequested:
		j.End(protocol.JobCancelled, "It was cancelled before it started.", now)
	case !posted && (replaced || j.StartBy.Reached(now)):
		j.End(protocol.JobFailed, "It never started, since its machine did not come back in time.", now)
	case machine.Online:
		order := &protocol.JobOrder{ID: j.JobID, Cancel: j.CancelRequested}
		j.PostedTo = machine.JournalID
		if j.State == JobQueued {
			order.Start = &j.JobCommand
		}
		if order.Start != nil || order.Cancel {
			j.CheckAt = now.Plus(min(firstRepost<<min(j.Posts, 10), lookEvery))
			j.Posts++
		}
		return order
	}
	return nil
}

var reportable = []string{protocol.JobRunning, protocol.JobSucceeded, protocol.JobFailed, protocol.JobCancelled, protocol.JobTimedOut}

// Hear takes a machine's report, unless a newer one has come.
func (j *Job) Hear(report protocol.JobReport, version thread.Version, now wire.Time) (changed bool) {
	if !j.WithMachine() || j.PostedTo == "" || (!report.Final() && !version.After(j.Reported)) {
		return false
	}
	if j.State == JobQueued && !j.CancelRequested {
		j.CheckAt = now.Plus(lookEvery)
	}
	j.State = report.State
	j.Reported = version
	j.ExitCode = report.ExitCode
	if !slices.Contains(reportable, j.State) {
		j.State = protocol.JobUnknown
	}
	// A machine that has lost a job's files reports none of these.
	if !report.StartedAt.IsZero() {
		j.StartedAt = wire.At(report.StartedAt)
		j.Output, _ = clip.JSON(report.Tail, protocol.MaxJobTailBytes)
		j.LogPath, _ = clip.Bytes(report.LogPath, 2*maxDetail)
	}
	if report.Final() {
		detail, _ := clip.Line(report.Detail, maxDetail)
		j.End(j.State, detail, wire.At(cmp.Or(report.EndedAt, now.Time)))
	}
	return true
}

// News tells an agent that its job has ended. The agent takes it as the owner's own words, so it holds none of the job's.
func (j Job) News() string {
	how := map[string]string{
		protocol.JobSucceeded: "has succeeded", protocol.JobFailed: "has failed", protocol.JobCancelled: "was cancelled",
		protocol.JobTimedOut: "was stopped at its time limit", protocol.JobUnknown: "has been lost track of, and may still be running or have ended in any way",
	}[j.State]
	if j.ExitCode != nil {
		how += fmt.Sprintf(", with exit code %d", *j.ExitCode)
	}
	return fmt.Sprintf("Your job %s %s. Read its output with job_status, and carry on with the task.", j.JobID, how)
}
