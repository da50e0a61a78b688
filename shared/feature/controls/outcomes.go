package controls

import (
	"cmp"
	"context"
	"slices"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/control"
	"agentcontroller/shared/wire"
)

// Outcome is what has become of a command or a macro's run, in as little as a controller needs.
type Outcome struct {
	ID     string         `json:"id"`
	Status command.Status `json:"status" enum:"approval_required,queued,dispatched,completed,failed,cancelled,rejected,blocked,unknown"`
	Ended  bool           `json:"ended"`
	Reason wire.String    `json:"reason" doc:"Why it did not complete."`
}

// DeviceOutcome reads a command or run that this device started. Any other reads as not found.
func (f *Feature) DeviceOutcome(ctx context.Context, caller core.Caller, id string) (Outcome, error) {
	if ident.Valid(control.Runs.Prefix, id) {
		run, err := f.freshRun(ctx, caller.UserID, id)
		if err != nil {
			return Outcome{}, err
		}
		if run.Starter.ID != caller.ID {
			return Outcome{}, fault.Missing(control.Runs.Noun)
		}
		out := Outcome{ID: id, Status: run.Status(), Ended: run.Status().Final()}
		for _, step := range slices.Backward(run.Executions) {
			out.Reason = cmp.Or(out.Reason, wire.String(step.Error))
		}
		return out, nil
	}
	c, err := f.commands.Fresh(ctx, caller.UserID, id)
	if err != nil {
		return Outcome{}, err
	}
	if c.DeviceID != caller.ID {
		return Outcome{}, fault.Missing(command.Records.Noun)
	}
	return Outcome{ID: id, Status: c.Status, Ended: c.Status.Final(), Reason: wire.String(cmp.Or(c.Result, &command.Result{}).Reason)}, nil
}
