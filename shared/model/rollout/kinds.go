package rollout

import (
	"agentcontroller/shared/model/owned"
)

// Records finds rollouts.
var Records = owned.Kind[Rollout]{Prefix: "rol", Noun: "rollout", Key: Key}
