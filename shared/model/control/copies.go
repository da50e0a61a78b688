package control

import (
	"slices"

	"agentcontroller/shared/protocol"
)

// maxCopiesBytes keeps a Library, once deflated, within one read unit.
const maxCopiesBytes = 7500

// Copies are the actions that were last put in layouts, as many as fit, so that a device's poll reads them as one record.
// Whoever finds no copy reads the action. No method changes its receiver.
type Copies []Action

// Find returns an action's copy.
func (c Copies) Find(id string) (Action, bool) {
	if i := slices.IndexFunc(c, func(copied Action) bool { return copied.ID == id }); i >= 0 {
		return c[i], true
	}
	return Action{}, false
}

// With adds actions, which take the place of earlier copies if there is no room for all.
func (c Copies) With(actions []Action) (kept Copies) {
	room := maxCopiesBytes
	for _, action := range slices.Concat(actions, c) {
		size := protocol.Size(action)
		if _, repeated := kept.Find(action.ID); !repeated && size <= room {
			kept = append(kept, action)
			room -= size
		}
	}
	return kept
}

// Without drops an action's copy.
func (c Copies) Without(id string) Copies {
	return slices.DeleteFunc(slices.Clone(c), func(copied Action) bool { return copied.ID == id })
}

// Following replaces an action's copy, if it has one.
func (c Copies) Following(changed Action) Copies {
	if _, copied := c.Find(changed.ID); !copied {
		return c
	}
	return c.Without(changed.ID).With([]Action{changed})
}
