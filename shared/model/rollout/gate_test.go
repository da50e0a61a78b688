package rollout

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/shared/model/firmware"
)

func TestAVersionIsTheLatestOnlyOnceItsRolloutHasCompleted(t *testing.T) {
	for _, test := range []struct {
		states              []State
		rolloutOnly, admits bool
	}{
		{nil, false, true},
		{nil, true, false},
		{[]State{Draft}, false, false},
		{[]State{Draft, Cancelled}, false, true},
		{[]State{Draft, Running, Cancelled}, false, false},
		{[]State{Draft, Running, Paused, Running, Completed}, true, true},
		{[]State{Draft, Running, Completed, RollingBack, RolledBack}, false, false},
	} {
		var gate Gate
		var from State
		for _, to := range test.states {
			gate, from = gate.Follow(from, to), to
		}
		var release firmware.Release
		release.RolloutOnly = test.rolloutOnly
		assert.Equal(t, test.admits, gate.Admits(release), "%+v", test)
	}
}
