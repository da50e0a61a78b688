package updates_test

import (
	"agentcontroller/e2e/rig"
)

func only(boards ...rig.Caller) object {
	var ids []string
	for _, board := range boards {
		ids = append(ids, board.ID)
	}
	return object{"type": "allowlist", "targetIds": ids}
}
