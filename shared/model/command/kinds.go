package command

import (
	"agentcontroller/shared/model/owned"
)

// Records finds commands.
var Records = owned.Kind[Command]{Prefix: "cmd", Noun: "command", Key: Key}
