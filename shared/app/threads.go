package app

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/wire"
)

// ThreadRequest is what every change to a thread may carry.
type ThreadRequest struct {
	ClientRequestID      *string `json:"clientRequestId,omitempty" doc:"Makes a retry safe for 24 hours."`
	DeliverWithinSeconds *int    `json:"deliverWithinSeconds,omitempty" doc:"Wait this long, up to 86400, for an absent machine."`
}

// TitledRequest also names the thread.
type TitledRequest struct {
	ThreadRequest
	Title wire.String `json:"title,omitempty"`
	Checkout
}

// Checkout is how T3's own API gives a thread a worktree. It is read only to be refused, so that nobody believes a thread isolated.
type Checkout struct {
	Branch       wire.String `json:"branch,omitempty" hidden:"true"`
	WorktreePath wire.String `json:"worktreePath,omitempty" hidden:"true"`
}

func (c Checkout) refuseCheckout() error {
	const cause = "cannot be set: a thread that is started here works in its project's folder. To isolate it, make a worktree on the machine and add that as a project"
	switch {
	case c.Branch != "":
		return fault.Field("branch", cause)
	case c.WorktreePath != "":
		return fault.Field("worktreePath", cause)
	default:
		return nil
	}
}

// LaunchRequest asks for a new thread and its first prompt.
type LaunchRequest struct {
	TitledRequest
	ProjectID       wire.String              `json:"projectId"`
	Text            wire.String              `json:"text,omitempty"`
	ModelSelection  *protocol.ModelSelection `json:"modelSelection,omitempty" doc:"By default the project's, or one that can run in it."`
	RuntimeMode     wire.String              `json:"runtimeMode,omitempty" doc:"approval-required (the default), auto-accept-edits, auto or full-access. All but the first need the approve scope."`
	InteractionMode wire.String              `json:"interactionMode,omitempty" doc:"default or plan"`
	command.Uploads
}

// NewThread is the reply about a thread that is being made.
type NewThread struct {
	Submitted
	EnvironmentID  string                  `json:"environmentId"`
	ProjectID      string                  `json:"projectId"`
	ThreadID       wire.String             `json:"threadId"`
	Title          string                  `json:"title"`
	ModelSelection protocol.ModelSelection `json:"modelSelection"`
	ModelRecovery  json.RawMessage         `json:"modelRecovery" doc:"Says why the model is not the one that was asked for."`
	Project        *protocol.Project       `json:"project,omitempty"`
}

func (r ThreadRequest) on(environmentID, threadID string) IntentRequest {
	return IntentRequest{
		ClientRequestID: r.ClientRequestID, DeliverWithinSeconds: r.DeliverWithinSeconds, EnvironmentID: wire.String(environmentID), ThreadID: wire.String(threadID),
	}
}

// title is the request's, on one line.
func (r TitledRequest) title() (string, error) {
	title := strings.Join(strings.FieldsFunc(string(r.Title), func(c rune) bool { return unicode.IsSpace(c) || unicode.IsControl(c) }), " ")
	if !strings.ContainsFunc(title, unicode.IsGraphic) {
		return "", nil
	}
	return title, wire.Limit("title", title, wire.MaxLabel)
}

func oneOf(field string, given wire.String, allowed ...string) (string, error) {
	value := strings.ToLower(given.Or(allowed[0]))
	if !slices.Contains(allowed, value) {
		return "", fault.Field(field, "must be one of %s", strings.Join(allowed, ", "))
	}
	return value, nil
}

func (r LaunchRequest) read() (wanted protocol.NewThread, intent command.Intent, err error) {
	if err := r.refuseCheckout(); err != nil {
		return wanted, intent, err
	}
	if err := checkSelection(r.ModelSelection); err != nil {
		return wanted, intent, err
	}
	wanted.ProjectID, err = r.ProjectID.Required("projectId", wire.MaxID)
	if err != nil {
		return wanted, intent, err
	}
	wanted.Title, err = r.title()
	if err != nil {
		return wanted, intent, err
	}
	wanted.RuntimeMode, err = oneOf("runtimeMode", r.RuntimeMode, runtimeModes...)
	if err != nil {
		return wanted, intent, err
	}
	wanted.InteractionMode, err = oneOf("interactionMode", r.InteractionMode, interactionModes...)
	if err != nil {
		return wanted, intent, err
	}
	text := wire.String(r.Text.Or("Look around this project, and say when you are ready."))
	intent, err = command.IntentInput{Type: command.TypePrompt, Text: text, Source: "launch", Uploads: r.Uploads}.Normalize("")
	if wanted.Title == "" {
		wanted.Title, _ = clip.Line(intent.Text, thread.TitleLength)
	}
	return wanted, intent, err
}

// Launch creates a thread and gives it its first prompt, as one command.
func (a *App) Launch(ctx context.Context, caller Caller, environmentID string, launch LaunchRequest, how Delivery) (NewThread, error) {
	request := launch.on(environmentID, "")
	s, err := newSubmission(caller, request, command.LaunchOperation)
	if err == nil {
		_, err = a.ownedEnvironment(ctx, caller.UserID, environmentID)
	}
	if err == nil {
		s.NewThread, s.Intent, err = launch.read()
	}
	if err != nil {
		return NewThread{}, how.refuse(err)
	}
	s.KeepMode = true
	s.receipt.Hash = command.Fingerprint([]any{s.Intent, s.NewThread, launch.ModelSelection})
	return a.createThread(ctx, caller, s, request, launch.ModelSelection, how)
}

// CreateThread creates an empty thread in a device's project. Once its host has it, the device is switched to it.
func (a *App) CreateThread(ctx context.Context, caller Caller, create TitledRequest, how Delivery) (NewThread, error) {
	request := create.on("", "")
	config := caller.Device.Config
	s, err := newSubmission(caller, request, command.CreateOperation)
	if err != nil {
		return NewThread{}, how.refuse(err)
	}
	title, err := create.title()
	if err != nil {
		return NewThread{}, how.refuse(err)
	}
	err = create.refuseCheckout()
	if err == nil && (config.EnvironmentID == "" || config.ProjectID == "") {
		err = fault.New(fault.Conflict, "no_project_selected", "This device has no project selected. Choose one first.")
	}
	if err != nil {
		return NewThread{}, how.refuse(err)
	}
	s.receipt.Hash = command.Fingerprint(title)
	title = cmp.Or(title, caller.Device.Label+", "+a.Now().Format("2 Jan 15:04 MST"))
	s.Intent = command.Intent{Type: command.TypeCreate, ProjectID: string(config.ProjectID), Title: title}
	s.NewThread = protocol.NewThread{ProjectID: s.Intent.ProjectID, Title: title, RuntimeMode: protocol.ModeApprovalRequired, InteractionMode: "default"}
	return a.createThread(ctx, caller, s, request, nil, how)
}

func (a *App) createThread(ctx context.Context, caller Caller, s submission, request IntentRequest, model *protocol.ModelSelection, how Delivery) (NewThread, error) {
	s.ThreadID = wire.String(ident.New("thread"))
	s.plan = func(ctx context.Context, s *submission) error {
		if caller.Device != nil && s.decision.RequiresApproval {
			return fault.New(fault.Forbidden, "policy_blocked", "Policy does not let this device create a thread now. %s", s.decision.Reason).
				With("policy", s.decision).With("requiresApproval", true)
		}
		return a.planNewThread(ctx, s, model)
	}
	submitted, err := a.submit(ctx, caller, s, request, how)
	if err != nil {
		return NewThread{}, err
	}
	c := submitted.record
	out := NewThread{
		Submitted: submitted, EnvironmentID: c.EnvironmentID, ProjectID: c.NewThread.ProjectID, ThreadID: c.ThreadID,
		Title: c.NewThread.Title, ModelSelection: c.NewThread.ModelSelection, ModelRecovery: c.ModelRecovery,
	}
	out.Project, _ = a.findProject(ctx, environment.Environment{ID: c.EnvironmentID}, out.ProjectID) // the command stands without it
	return out, nil
}

// planNewThread checks a new thread's project, and gives it a model.
func (a *App) planNewThread(ctx context.Context, s *submission, model *protocol.ModelSelection) error {
	project, err := a.findProject(ctx, s.env, s.NewThread.ProjectID)
	if err != nil {
		return err
	}
	chosen, recovery, err := a.chooseModel(ctx, s.env, model, *project)
	s.NewThread.ModelSelection = chosen
	if recovery != nil && err == nil {
		s.ModelRecovery, err = wire.Encode(recovery)
	}
	return err
}

func (a *App) findProject(ctx context.Context, env environment.Environment, projectID string) (*protocol.Project, error) {
	row, found, err := table.Find[thread.Row](ctx, a.Table, scopeOf(env).LiveKey(protocol.KindProject, protocol.Key(projectID)))
	if err == nil && !found {
		err = fault.Missing("project")
	}
	return row.Record.Project, err
}

// ChangeThread renames, archives or deletes a thread.
func (a *App) ChangeThread(ctx context.Context, caller Caller, environmentID, threadID, intentType string, change TitledRequest, how Delivery) (Submitted, error) {
	request := change.on(environmentID, threadID)
	s, err := newSubmission(caller, request, command.SubmitOperation)
	s.Intent.Type = intentType
	if err == nil && intentType == command.TypeRename {
		s.Intent.Title, err = change.title()
	}
	if err == nil {
		err = change.refuseCheckout()
	}
	if err != nil {
		return Submitted{}, how.refuse(err)
	}
	s.NewThread.Title = s.Intent.Title
	s.receipt.Hash = s.Intent.Hash()
	// Whether the thread exists is left to its host, since an archived one is not in the projection but can be deleted.
	s.plan = func(_ context.Context, s *submission) error {
		if intentType == command.TypeRename && s.Intent.Title == "" {
			return fault.Field("title", "must have visible text")
		}
		return nil
	}
	return a.submit(ctx, caller, s, request, how)
}
