package tool

import (
	"fmt"
	"time"

	"agentcontroller/shared/model/policy"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// jobApprovalLife lasts through a night, as a hold does.
const jobApprovalLife = 24 * time.Hour

// AskedJob is a process that starts by itself once it is approved.
type AskedJob struct {
	JobID string `json:"jobId"`
	protocol.JobCommand
	Policy policy.Decision `json:"policy"`
}

// NewJobCard is an approval of job_start.
func NewJobCard(topic string, place Place, name string, job AskedJob, now wire.Time) Card {
	card := NewCard(ApprovalCard, topic, place, "job", "Start a job", now)
	arguments, _ := wire.Encode(job.JobCommand) // text and a number
	card.ExpiresAt = now.Plus(jobApprovalLife)
	card.Approval = Approval{ToolRef: "job/job_start", Title: name, Scope: Write, Arguments: arguments, Job: &job}
	return card
}

// Owe has a job's card tell the agent of the job's end. Approving it has told the agent nothing.
func (c *Card) Owe(text string, now wire.Time) {
	c.Wake = &Wake{Text: text, Network: c.Network, DueAt: now, OwedAt: now}
}

func (j AskedJob) rejection(why string) string {
	return fmt.Sprintf("I have rejected your job %s, and it did not run.%s Do not try it again, or another way to the same effect.", j.JobID, why)
}
