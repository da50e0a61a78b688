package part

import (
	"slices"
	"time"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

const (
	maxThreadJobs  = 5
	maxMachineJobs = 20
	// A thread may send maxMessages in any messageWindow.
	maxMessages   = 10
	messageWindow = time.Hour
)

// Notes is the range of an environment's Tally, Receipt and Allowance rows.
func Notes(environmentID string) table.Query {
	return table.Query{Partition: "partnotes#" + environmentID}
}

// Tally is what an environment's parts take up.
type Tally struct {
	EnvironmentID string `json:"environmentId"`
	Bytes         int64  `json:"bytes"`
	// Jobs are those that have not ended.
	Jobs []OpenJob `json:"jobs,omitempty"`
}

// OpenJob leads to a part.
type OpenJob struct {
	ThreadID string `json:"threadId"`
	ID       string `json:"id"`
}

// Key implements table.Record.
func (t Tally) Key() table.Key {
	return table.Key{Partition: Notes(t.EnvironmentID).Partition, Sort: "tally"}
}

// Reserve makes room for a blob.
func (t *Tally) Reserve(size int64, quota uint64) error {
	t.Bytes += size
	if uint64(t.Bytes) > quota {
		return fault.New(fault.TooLarge, "file_quota_exceeded", "This machine's files and apps would pass their limit of %d bytes. The owner must delete some first.", quota).
			With("limit", quota)
	}
	return nil
}

// Open makes room for a job.
func (t *Tally) Open(p Part) error {
	own := 0
	for _, job := range t.Jobs {
		if job.ThreadID == p.ThreadID {
			own++
		}
	}
	t.Jobs = append(t.Jobs, OpenJob{p.ThreadID, p.ID})
	if own >= maxThreadJobs || len(t.Jobs) > maxMachineJobs {
		return fault.New(
			fault.Conflict,
			"too_many_jobs",
			"A thread has at most %d jobs that have not ended, and a machine %d. Wait for one, or cancel it.",
			maxThreadJobs,
			maxMachineJobs,
		)
	}
	return nil
}

// Close forgets a job that has ended.
func (t *Tally) Close(id string) {
	t.Jobs = slices.DeleteFunc(t.Jobs, func(job OpenJob) bool { return job.ID == id })
}

// Receipt leads from an agent's request to what it made.
type Receipt struct {
	EnvironmentID string    `json:"environmentId"`
	Name          string    `json:"name"`
	MadeID        string    `json:"madeId"`
	ExpiresAt     wire.Time `json:"expiresAt"`
}

// Receipt names one of the thread's requests.
func (t Thread) Receipt(request ...string) Receipt {
	return Receipt{EnvironmentID: t.EnvironmentID, Name: protocol.Key(t.ThreadID) + "#" + protocol.Key(request...)}
}

// Key implements table.Record.
func (r Receipt) Key() table.Key {
	return table.Key{Partition: Notes(r.EnvironmentID).Partition, Sort: "receipt#" + r.Name}
}

// Expiry implements table.Expiring.
func (r Receipt) Expiry() time.Time { return r.ExpiresAt.Time }

// Allowance holds the times of a thread's latest messages to its owner.
type Allowance struct {
	EnvironmentID string      `json:"environmentId"`
	ThreadKey     string      `json:"threadKey"`
	SentAt        []wire.Time `json:"sentAt"`
}

// Allowance is the thread's before its first message.
func (t Thread) Allowance() Allowance {
	return Allowance{EnvironmentID: t.EnvironmentID, ThreadKey: protocol.Key(t.ThreadID)}
}

// Key implements table.Record.
func (a Allowance) Key() table.Key {
	return table.Key{Partition: Notes(a.EnvironmentID).Partition, Sort: "messages#" + a.ThreadKey}
}

// Expiry implements table.Expiring. Only one that has been taken from is stored.
func (a Allowance) Expiry() time.Time { return a.SentAt[len(a.SentAt)-1].Add(messageWindow) }

// Take counts a message, or says how long it must wait.
func (a *Allowance) Take(now wire.Time) error {
	a.SentAt = slices.DeleteFunc(a.SentAt, func(at wire.Time) bool { return now.Since(at) >= messageWindow })
	a.SentAt = append(a.SentAt, now)
	if len(a.SentAt) > maxMessages {
		next := a.SentAt[0].Plus(messageWindow)
		return fault.New(fault.RateLimited, "rate_limited", "A thread may send %d messages in an hour. The next can go at %s. Put this one in your reply instead.", maxMessages, next).
			With("limit", maxMessages).
			With("resetAt", next.String())
	}
	return nil
}
