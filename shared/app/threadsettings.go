package app

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/catalogue"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// An agent may offer only some of these modes. The first is a new thread's default.
var (
	runtimeModes     = []string{protocol.ModeApprovalRequired, "auto-accept-edits", "auto", "full-access"}
	interactionModes = []string{"default", "plan"}
)

// ThreadSettingsRequest changes how a thread's turns run. What it leaves out stays as it is.
type ThreadSettingsRequest struct {
	ThreadRequest
	RuntimeMode     wire.String              `json:"runtimeMode,omitempty" doc:"approval-required, auto-accept-edits, auto or full-access. All but the first need the approve scope."`
	InteractionMode wire.String              `json:"interactionMode,omitempty" doc:"default or plan"`
	ModelSelection  *protocol.ModelSelection `json:"modelSelection,omitempty" doc:"One that can run. It replaces the thread's, options and all. Only a thread of T3 Code can change its provider."`
}

func checkSelection(selection *protocol.ModelSelection) error {
	if protocol.Size(selection) > command.MaxInlineBytes/2 {
		return fault.Field("modelSelection", "is over the limit of %d bytes", command.MaxInlineBytes/2)
	}
	if selection != nil && len(selection.Options) > 0 && json.Unmarshal(selection.Options, new([]any)) != nil {
		return fault.Field("modelSelection.options", "must be a list")
	}
	return nil
}

// readSelection tidies a choice of model. Nil is no choice.
func readSelection(given *protocol.ModelSelection) (*protocol.ModelSelection, error) {
	if err := checkSelection(given); err != nil {
		return nil, err
	}
	tidy := catalogue.Tidy(given)
	if given != nil && tidy == nil {
		return nil, fault.Field("modelSelection", "must have an instanceId and a model")
	}
	return tidy, nil
}

func (r ThreadSettingsRequest) read() (wanted protocol.Settings, err error) {
	if r.RuntimeMode != "" {
		wanted.RuntimeMode, err = oneOf("runtimeMode", r.RuntimeMode, runtimeModes...)
		if err != nil {
			return wanted, err
		}
	}
	if r.InteractionMode != "" {
		wanted.InteractionMode, err = oneOf("interactionMode", r.InteractionMode, interactionModes...)
		if err != nil {
			return wanted, err
		}
	}
	wanted.ModelSelection, err = readSelection(r.ModelSelection)
	if err != nil {
		return wanted, err
	}
	if wanted == (protocol.Settings{}) {
		return wanted, fault.Field("runtimeMode", "or interactionMode or modelSelection is required")
	}
	return wanted, nil
}

// ChangeSettings sets a thread's modes and model, for the prompts that follow it.
func (a *App) ChangeSettings(ctx context.Context, caller Caller, environmentID, threadID string, change ThreadSettingsRequest, how Delivery) (Submitted, error) {
	request := change.on(environmentID, threadID)
	s, err := newSubmission(caller, request, command.SubmitOperation)
	if err == nil {
		_, err = a.ownedEnvironment(ctx, caller.UserID, environmentID)
	}
	s.Intent.Type = command.TypeSettings
	if err == nil {
		s.Intent.Settings, err = change.read()
	}
	if err != nil {
		return Submitted{}, how.refuse(err)
	}
	s.receipt.Hash = s.Intent.Hash()
	s.plan = func(ctx context.Context, s *submission) error {
		if hello := s.env.Link.Hello; hello.JournalID != "" && !slices.Contains(hello.Capabilities, protocol.MethodSettings) {
			return fault.New(fault.Conflict, "unsupported_method", "This machine's connector is too old to change a thread's settings. Update agentctl there.")
		}
		if s.Intent.ModelSelection == nil {
			return nil
		}
		shown, err := a.findThread(ctx, s.env, protocol.Key(threadID))
		if err != nil {
			return err
		}
		s.Intent.ModelSelection, err = a.checkModel(ctx, s.env, *s.Intent.ModelSelection, forThread(shown))
		return err
	}
	return a.submit(ctx, caller, s, request, how)
}

func describeSettings(s protocol.Settings) string {
	parts := []string{s.RuntimeMode, s.InteractionMode, cmp.Or(s.ModelSelection, &protocol.ModelSelection{}).Model}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}
