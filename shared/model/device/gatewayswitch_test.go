package device

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/shared/wire"
)

func TestAskingForAMoveTwiceIsAskingOnce(t *testing.T) {
	for _, test := range []struct {
		asked    []wire.String
		revision int
		pending  wire.String
	}{
		{[]wire.String{"home"}, 0, ""},
		{[]wire.String{"away"}, 1, "away"},
		{[]wire.String{"away", "office"}, 2, "office"},
		{[]wire.String{"away", "home"}, 2, ""},
	} {
		s := GatewaySelection{State: switchStable, ActiveProfileID: "home"}
		for _, profile := range test.asked {
			s.Stage(profile, wire.Time{})
			s.Stage(profile, wire.Time{})
		}
		assert.Equal(t, []any{test.revision, test.pending, wire.String("home")}, []any{s.Revision, s.PendingProfileID, s.ActiveProfileID}, "%v", test.asked)
	}
}
