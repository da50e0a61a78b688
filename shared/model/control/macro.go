package control

import (
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// Macro is the older kind: one saved intent, which any of the account's devices may run.
type Macro struct {
	Entry
	Intent command.IntentInput `json:"intent"`
}

// SavedMacro is the stored record.
type SavedMacro struct {
	Macro
	// Order is its place in its owner's list.
	Order string `json:"order"`
}

// Key implements table.Record.
func (m SavedMacro) Key() table.Key { return Key(m.ID) }

// MacroInput makes a Macro.
type MacroInput struct {
	Label  wire.String         `json:"label"`
	Intent command.IntentInput `json:"intent"`
	Target
	Switch
}

// Macro checks the intent now, so that a mistake does not wait for the first run.
func (in MacroInput) Macro(id, userID string, now wire.Time) (Macro, error) {
	m := Macro{Intent: in.Intent, Entry: Entry{
		ID: id, UserID: userID, Label: string(in.Label), EnvironmentID: in.EnvironmentID, ThreadID: in.ThreadID, CreatedAt: now,
	}}
	if err := m.finish(in.Switch, wire.MaxLabel, now); err != nil {
		return m, err
	}
	if _, err := in.Intent.Normalize(""); err != nil {
		return m, err
	}
	return m, checkSize("intent", protocol.Size(in.Intent))
}
