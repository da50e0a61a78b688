package protocol

import "time"

const (
	// MethodJob asks after a job, and starts or cancels it. Its answer is a TypeJob frame.
	MethodJob = "job"
	// TypeJob carries a JobReport.
	TypeJob = "job"
	// MaxJobTailBytes bounds a report's output, as encoded.
	MaxJobTailBytes = 8 << 10
	// MaxFileBytes bounds a file that an agent sends.
	MaxFileBytes = 50 << 20
)

// The states of a job that a machine reports. All but the first are final.
const (
	JobRunning   = "running"
	JobSucceeded = "succeeded"
	JobFailed    = "failed"
	JobCancelled = "cancelled"
	JobTimedOut  = "timed_out"
	JobUnknown   = "unknown"
)

// JobOrder says what is wanted of a job. However often it comes, the job starts at most once.
type JobOrder struct {
	ID string `json:"id"`
	// Start is absent once the gateway knows that it has started.
	Start  *JobCommand `json:"start,omitempty"`
	Cancel bool        `json:"cancel,omitempty"`
}

// JobCommand is all that an owner approves.
type JobCommand struct {
	Command        string `json:"command"`
	Folder         string `json:"folder"`
	TimeoutMinutes int    `json:"timeoutMinutes"`
}

// JobReport is all that a machine knows of a job. Its times are by the machine's clock.
type JobReport struct {
	ID        string    `json:"id"`
	ThreadID  string    `json:"threadId"`
	State     string    `json:"state"`
	ExitCode  *int      `json:"exitCode,omitempty"`
	Detail    string    `json:"detail,omitempty"`
	Tail      string    `json:"tail,omitempty"`
	LogPath   string    `json:"logPath,omitempty"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
}

// Final reports whether no later report can follow.
func (r JobReport) Final() bool { return r.State != JobRunning }

// Folder is where a thread's agent works: its worktree, or else its project's root.
func (t Thread) Folder(projectRoot string) string {
	if t.WorktreePath != nil && *t.WorktreePath != "" {
		return *t.WorktreePath
	}
	return projectRoot
}
