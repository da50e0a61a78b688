package control

import (
	"agentcontroller/shared/model/owned"
)

// Actions are saved actions.
var Actions = owned.Kind[SavedAction]{Prefix: "action", Noun: "action", Key: Key}

// Macros are saved intents.
var Macros = owned.Kind[SavedMacro]{Prefix: "macro", Noun: "macro", Key: Key}

// Runs are the runs of actions that have steps.
var Runs = owned.Kind[Run]{Prefix: "macrorun", Noun: "macro run", Key: RunKey}
