package commands

import (
	"context"
	"encoding/json"
	"strings"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/protocol"
)

var (
	errNoOriginal = fault.New(fault.NotFound, protocol.CodeNoThread, "This machine lists no such thread to fork. Check forkOf.")
	errCannotFork = fault.New(fault.Conflict, "cannot_fork", "This thread's agent cannot fork it. Start a new thread instead.")
)

// planFork gives a fork the project and model of its original. The catalogue has no say, since a terminal can run a model that it lacks.
func (f *Feature) planFork(ctx context.Context, s *Draft, asked *protocol.ModelSelection) error {
	original, err := f.threads.Find(ctx, s.Env, protocol.Key(s.NewThread.ForkOf))
	switch {
	case err != nil:
		return err
	case original == nil:
		return errNoOriginal
	case original.Host != protocol.HostLocal || original.Capabilities == nil || !original.Capabilities.Fork:
		return errCannotFork
	case s.NewThread.ProjectID != "" && s.NewThread.ProjectID != original.ProjectID:
		return fault.Field("projectId", "must be that of the thread in forkOf, or be left out")
	}
	var model protocol.ModelSelection
	if json.Unmarshal(original.ModelSelection, &model) != nil || model.InstanceID == "" {
		return errCannotFork
	}
	if asked != nil && !strings.EqualFold(strings.TrimSpace(asked.InstanceID), model.InstanceID) {
		return fault.Field("modelSelection", "must name %s, the agent of the thread in forkOf, or be left out", model.InstanceID)
	}
	s.NewThread.ProjectID = original.ProjectID
	s.NewThread.ModelSelection = model
	return nil
}
