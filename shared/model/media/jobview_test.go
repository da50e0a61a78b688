package media

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/shared/model/command"
)

func TestARecordingThatItsHostHadQueuedIsSentOnlyIfItMayHaveRun(t *testing.T) {
	for _, test := range []struct {
		status       command.Status
		neverStarted bool
		want         string
	}{
		{command.Failed, false, Sent},
		{command.Failed, true, Failed},
		{command.Cancelled, true, Failed},
		{command.Unknown, false, Unknown},
	} {
		c := command.Command{NeverStarted: test.neverStarted}
		c.Status, c.Metrics.DispatchDurationMs = test.status, new(int64(5))
		assert.Equal(t, test.want, Outcome(c), "%+v", test)
	}
}
