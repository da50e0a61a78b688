package tool

import (
	"agentcontroller/shared/model/owned"
)

// Calls are tool calls.
var Calls = owned.Kind[Call]{Prefix: "call", Noun: "tool call", Key: CallKey}
