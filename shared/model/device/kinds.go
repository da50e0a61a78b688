package device

import (
	"agentcontroller/shared/model/owned"
)

// Records finds devices.
var Records = owned.Kind[Device]{Prefix: "dev", Noun: "device", Key: Key}
