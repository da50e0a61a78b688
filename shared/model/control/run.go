package control

import (
	"slices"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/policy"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/wire"
)

const maxErrorBytes = 300

// Run is one run of a macro. It changes in the same commit as its steps' commands,
// and is its own work row whenever the next step is due.
type Run struct {
	ID       string      `json:"id"`
	ActionID string      `json:"actionId"`
	Label    string      `json:"label"`
	Starter  audit.Actor `json:"starter"`
	// ClaimedAt tells a device that has been claimed anew from the one that started the run.
	ClaimedAt   wire.Time      `json:"claimedAt"`
	Network     policy.Network `json:"network,omitempty"`
	Target      Target         `json:"target"`
	KeepMode    bool           `json:"keepMode,omitempty"`
	WaitSeconds int            `json:"waitSeconds,omitempty"`
	// Offer goes with the last step.
	Offer      string      `json:"offer,omitempty"`
	Steps      []Step      `json:"steps"`
	Executions []Execution `json:"executions"`
	CreatedAt  wire.Time   `json:"createdAt"`
	UpdatedAt  wire.Time   `json:"updatedAt"`
}

// Execution is a step that has been tried.
type Execution struct {
	Index     int            `json:"index"`
	ActionID  string         `json:"actionId"`
	Status    command.Status `json:"status" enum:"approval_required,queued,dispatched,completed,failed,cancelled,rejected,blocked,unknown"`
	CommandID wire.String    `json:"commandId" doc:"Null for a step that could not become a command."`
	Code      string         `json:"code,omitempty"`
	Error     string         `json:"error,omitempty" doc:"Why it did not complete."`
	Continued bool           `json:"continued,omitempty" doc:"It did not complete, and continueOnFailure lets the macro go on."`
	CreatedAt wire.Time      `json:"createdAt"`
}

func (e Execution) fellShort() bool { return e.Status.Final() && e.Status != command.Completed }

// RunKey locates a run.
func RunKey(id string) table.Key { return table.Key{Partition: "run#" + id, Sort: "self"} }

// Key implements table.Record.
func (r Run) Key() table.Key { return RunKey(r.ID) }

// Owner is the account that the run belongs to.
func (r Run) Owner() string { return r.Starter.UserID }

// Due implements table.Work.
func (r Run) Due() table.Due {
	if !r.Ready() {
		return table.Due{}
	}
	return work.At(r.UpdatedAt)
}

// Next is the index of the first step that has not been tried.
func (r Run) Next() int { return len(r.Executions) }

// Ready reports that the next step is due: T3 has the one before, or that has failed and may.
func (r Run) Ready() bool {
	_, stopped := r.Stopper()
	return !stopped && r.Next() < len(r.Steps) && !r.has(command.Held) && !r.has(command.Queued)
}

// Stopper is the step after which no other is sent.
func (r Run) Stopper() (Execution, bool) {
	for _, e := range r.Executions {
		if e.fellShort() && !e.Continued {
			return e, true
		}
	}
	return Execution{}, false
}

func (r Run) has(status command.Status) bool {
	return slices.ContainsFunc(r.Executions, func(e Execution) bool { return e.Status == status })
}

// Status sums up the steps, in a command's words.
func (r Run) Status() command.Status {
	switch stopper, stopped := r.Stopper(); {
	case r.has(command.Held):
		return command.Held
	case r.has(command.Queued) || r.Ready():
		return command.Queued
	case stopped:
		return stopper.Status
	case r.has(command.Dispatched):
		return command.Dispatched
	case r.has(command.Unknown):
		return command.Unknown
	case slices.ContainsFunc(r.Executions, Execution.fellShort):
		return command.Failed
	default:
		return command.Completed
	}
}

// Note records where a step's command stands. A command that is new to the run is its next step.
func (r *Run) Note(c command.Command, now wire.Time) {
	e := Execution{Index: slices.IndexFunc(r.Executions, func(e Execution) bool { return string(e.CommandID) == c.ID }), Status: c.Status}
	e.CommandID = wire.String(c.ID)
	e.CreatedAt = c.CreatedAt
	if e.Index < 0 {
		e.Index = r.Next()
	}
	if e.fellShort() && c.Result != nil {
		e.Code = c.Result.Code
		e.Error = c.Result.Reason
	}
	r.record(e, now)
}

// Refuse records that the next step could not become a command.
func (r *Run) Refuse(status command.Status, why *fault.Error, now wire.Time) {
	r.record(Execution{Index: r.Next(), Status: status, Code: why.Code, Error: why.Message, CreatedAt: now}, now)
}

func (r *Run) record(e Execution, now wire.Time) {
	step := r.Steps[e.Index]
	e.Error, _ = clip.JSON(e.Error, maxErrorBytes)
	// Whoever stops or cancels a step means the whole macro.
	e.Continued = e.fellShort() && step.ContinueOnFailure && e.Status != command.Cancelled
	e.ActionID = step.ActionID
	r.Executions = slices.Clone(r.Executions)
	r.UpdatedAt = now
	if e.Index == r.Next() {
		r.Executions = append(r.Executions, e)
	}
	r.Executions[e.Index] = e
}

// RunView is a run as the API shows it.
type RunView struct {
	RunID              string          `json:"runId"`
	ActionID           string          `json:"actionId"`
	Label              string          `json:"label"`
	DeviceID           wire.String     `json:"deviceId" doc:"Null when the owner started it."`
	Status             command.Status  `json:"status" enum:"approval_required,queued,dispatched,completed,failed,cancelled,rejected,blocked,unknown" doc:"queued while steps are being sent, and dispatched once the host has the last."`
	StepCount          int             `json:"stepCount"`
	Executions         []ExecutionView `json:"executions" doc:"The steps tried so far. A device gets the last 8."`
	NextStepIndex      *int            `json:"nextStepIndex,omitempty" doc:"Absent once every step has been tried."`
	RemainingActionIDs []string        `json:"remainingActionIds,omitempty"`
	ApprovalCommandID  wire.String     `json:"approvalCommandId" doc:"The hold that it waits for."`
	ResumeSupported    bool            `json:"resumeSupported"`
	CreatedAt          wire.Time       `json:"createdAt"`
	UpdatedAt          wire.Time       `json:"updatedAt"`
}

// ExecutionView is an Execution and, for an owner, its command.
type ExecutionView struct {
	Execution
	Command *command.View `json:"command,omitempty" doc:"With only the start of a long text. Not sent to devices."`
}

// View shows the run without its commands.
func (r Run) View() RunView {
	view := RunView{
		RunID: r.ID, ActionID: r.ActionID, Label: r.Label, Status: r.Status(), StepCount: len(r.Steps),
		Executions: []ExecutionView{}, ResumeSupported: true, CreatedAt: r.CreatedAt, UpdatedAt: r.UpdatedAt,
	}
	if r.Starter.Type == audit.Device {
		view.DeviceID = r.Starter.ID
	}
	for _, e := range r.Executions {
		view.Executions = append(view.Executions, ExecutionView{Execution: e})
		if e.Status == command.Held {
			view.ApprovalCommandID = e.CommandID
		}
	}
	for _, step := range r.Steps[r.Next():] {
		view.NextStepIndex = new(r.Next())
		view.RemainingActionIDs = append(view.RemainingActionIDs, step.ActionID)
	}
	return view
}
