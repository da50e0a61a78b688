package control

import (
	"cmp"
	"fmt"
	"strings"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/wire"
)

// Types of action.
const (
	TypePrompt = "prompt"
	TypeShell  = "shell"
	TypeMedia  = "media"
	TypeMacro  = "macro"
)

// Where an action runs.
const (
	TargetCurrent = "device-current"
	TargetFixed   = "fixed"
)

const (
	maxLabel = 80
	maxSteps = 32
	// maxTextBytes keeps a saved text in its record, which a poll of a layout may read.
	maxTextBytes = 8 << 10
)

// Action is a prompt, shell command, capture or macro that an owner has saved.
type Action struct {
	Entry
	Type       string  `json:"type" enum:"prompt,shell,media,macro"`
	Payload    Payload `json:"payload"`
	TargetMode string  `json:"targetMode" enum:"device-current,fixed"`
	Steps      []Step  `json:"steps" doc:"Empty unless it is a macro."`
}

// Payload is what an action sends. Each type has only its own keys.
type Payload struct {
	Text      string `json:"text,omitempty" doc:"prompt"`
	Command   string `json:"command,omitempty" doc:"shell"`
	MediaKind string `json:"mediaKind,omitempty" enum:"audio,image" doc:"media"`
	Prompt    string `json:"prompt,omitempty" doc:"media: goes with a picture, or with a recording that has no transcript"`
}

// Step is one action of a macro.
type Step struct {
	ActionID          string `json:"actionId"`
	ContinueOnFailure bool   `json:"continueOnFailure"`
}

// SavedAction is the stored record.
type SavedAction struct {
	Action
	// Order is its place in its owner's list.
	Order string `json:"order"`
}

// Key implements table.Record.
func (a SavedAction) Key() table.Key { return Key(a.ID) }

// ActionInput makes an action, or changes the keys that it holds.
type ActionInput struct {
	Type          string                  `json:"type,omitempty" enum:"prompt,shell,media,macro"`
	Label         wire.Patch[wire.String] `json:"label,omitzero" doc:"At most 80 characters."`
	Payload       Payload                 `json:"payload,omitzero" doc:"A text has at most 8,192 bytes."`
	Intent        command.IntentInput     `json:"intent,omitzero" doc:"An older way to give the type and payload."`
	TargetMode    string                  `json:"targetMode,omitempty" enum:"device-current,fixed" doc:"fixed needs environmentId."`
	EnvironmentID wire.Patch[wire.String] `json:"environmentId,omitzero"`
	ThreadID      wire.Patch[wire.String] `json:"threadId,omitzero"`
	Steps         []StepInput             `json:"steps,omitempty" doc:"A macro's 1 to 32 prompt or shell actions."`
	Switch
}

// StepInput is a Step as a caller sends it.
type StepInput struct {
	ActionID          string `json:"actionId"`
	ContinueOnFailure bool   `json:"continueOnFailure,omitempty"`
}

// Edit returns the action with the input applied.
func (a Action) Edit(in ActionInput, now wire.Time) (Action, error) {
	if in.Label.Set {
		a.Label = string(in.Label.Value)
	}
	a.Type = cmp.Or(word(in.Type), intentTypes[word(in.Intent.Type)], a.Type)
	if err := a.setPayload(in); err != nil {
		return a, err
	}
	if err := a.setSteps(in.Steps); err != nil {
		return a, err
	}
	if err := a.setTarget(in); err != nil {
		return a, err
	}
	err := a.finish(in.Switch, maxLabel, now)
	return a, err
}

var intentTypes = map[string]string{command.TypePrompt: TypePrompt, command.TypeShell: TypeShell, command.TypeAudio: TypeMedia, command.TypeCamera: TypeMedia}

func (a *Action) setPayload(in ActionInput) (err error) {
	was := a.Payload
	given := in.Payload
	older := in.Intent
	a.Payload = (Payload{})
	switch a.Type {
	case TypePrompt:
		a.Payload.Text, err = savedText("payload.text", given.Text, string(older.Text), was.Text)
	case TypeShell:
		a.Payload.Command, err = savedText("payload.command", given.Command, string(older.Command), was.Command)
	case TypeMedia:
		kind := cmp.Or(
			word(given.MediaKind),
			map[string]string{command.TypeAudio: media.Audio, command.TypeCamera: media.Image}[word(older.Type)],
			was.MediaKind,
		)
		a.Payload.MediaKind = kind
		if kind != media.Audio && kind != media.Image {
			return fault.Field("payload.mediaKind", "must be audio or image")
		}
		if kind != was.MediaKind {
			was.Prompt = ""
		}
		stock, _ := a.Intent("").Normalize("")
		a.Payload.Prompt, err = savedText("payload.prompt", given.Prompt, string(older.Prompt), was.Prompt, stock.Text)
	case TypeMacro:
	default:
		err = fault.Field("type", "must be prompt, shell, media or macro")
	}
	return err
}

// savedText is the first choice that is not blank.
func savedText(field string, choices ...string) (string, error) {
	for _, choice := range choices {
		if text := strings.TrimSpace(choice); text != "" {
			return text, checkSize(field, clip.JSONSize(text))
		}
	}
	return "", fault.Field(field, "is required and must be text")
}

func checkSize(field string, size int) error {
	if size > maxTextBytes {
		return fault.Field(field, "has %d bytes; the limit for what is saved is %d", size, maxTextBytes).With("limit", maxTextBytes)
	}
	return nil
}

func (a *Action) setSteps(given []StepInput) error {
	if a.Type != TypeMacro {
		a.Steps = []Step{}
		return nil
	}
	if given != nil {
		a.Steps = make([]Step, len(given))
	}
	if len(a.Steps) < 1 || len(a.Steps) > maxSteps {
		return fault.Field("steps", "must list 1 to %d actions", maxSteps).With("limit", maxSteps)
	}
	for i, step := range given {
		id, err := wire.String(word(step.ActionID)).Required(fmt.Sprintf("steps[%d].actionId", i), wire.MaxID)
		if err != nil {
			return err
		}
		a.Steps[i] = Step{ActionID: id, ContinueOnFailure: step.ContinueOnFailure}
	}
	return nil
}

func (a *Action) setTarget(in ActionInput) error {
	if in.EnvironmentID.Set && in.EnvironmentID.Value != a.EnvironmentID {
		a.EnvironmentID = in.EnvironmentID.Value
		a.ThreadID = ""
	}
	if in.ThreadID.Set {
		a.ThreadID = in.ThreadID.Value
	}
	a.TargetMode = cmp.Or(word(in.TargetMode), a.TargetMode, TargetCurrent)
	switch a.TargetMode {
	case TargetCurrent:
		a.EnvironmentID = ""
		a.ThreadID = ""
		return nil
	case TargetFixed:
		_, err := a.EnvironmentID.Required("environmentId", wire.MaxID)
		return err
	default:
		return fault.Field("targetMode", "must be device-current or fixed")
	}
}

// Target is a thread, or as much of one as has been chosen.
type Target struct {
	EnvironmentID wire.String `json:"environmentId,omitempty"`
	ThreadID      wire.String `json:"threadId,omitempty"`
}

// Aim is where the action runs for a caller who is at current.
func (a Action) Aim(current Target) Target {
	if a.TargetMode == TargetFixed {
		return Target{a.EnvironmentID, a.ThreadID}
	}
	return current
}

// Intent is what any action but a macro asks for.
func (a Action) Intent(mediaUploadID wire.String) command.IntentInput {
	switch a.Type {
	case TypeShell:
		return command.IntentInput{Type: command.TypeShell, Command: wire.String(a.Payload.Command)}
	case TypeMedia:
		kind := map[string]wire.String{media.Audio: command.TypeAudio, media.Image: command.TypeCamera}[a.Payload.MediaKind]
		return command.IntentInput{Type: kind, Prompt: wire.String(a.Payload.Prompt), Uploads: command.Uploads{MediaUploadID: mediaUploadID}}
	default:
		return command.IntentInput{Type: command.TypePrompt, Text: wire.String(a.Payload.Text), Source: "saved_action"}
	}
}

// CheckStep refuses what cannot be a step. No macro holds another, so there are no cycles.
func (a Action) CheckStep() error {
	if a.Type == TypeMacro || a.Type == TypeMedia {
		return fault.New(fault.Conflict, "unsupported_step", "%q is a %s action. Only prompt and shell actions can be steps.", a.Label, a.Type).
			With("actionId", a.ID)
	}
	return nil
}

// StepIDs lists the actions of a macro.
func (a Action) StepIDs() (ids []string) {
	for _, step := range a.Steps {
		ids = append(ids, step.ActionID)
	}
	return ids
}

// Refers lists the ids of what the action uses.
func (a Action) Refers() []string { return append(a.StepIDs(), string(a.EnvironmentID)) }
