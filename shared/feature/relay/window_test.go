package relay_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/settings"
)

func TestOnLambdaAConnectorLeavesFunctionsForOthers(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		onLambda, err := settings.Parse([]string{"AWS_LAMBDA_FUNCTION_NAME=relay"})
		require.NoError(t, err)
		w := rig.PrepareWorld(t)
		w.Gateway.Settings.RelayWindow = onLambda.RelayWindow
		w.Serve()
		l := w.EnrolLaptop(2)
		for i := range 40 {
			l.T3.AddThread(strconv.Itoa(i), "Thread", "approval-required")
		}
		inFlight, peak := map[int64]bool{}, 0
		l.Uplink.SetJudge(func(outbound bool, message string) rig.Fate {
			if sequence := gjson.Get(message, "sequence").Int(); outbound && sequence != 0 {
				inFlight[sequence] = true
			} else if strings.Contains(message, `"type":"ack"`) {
				delete(inFlight, gjson.Get(message, "body.sequence").Int())
			}
			peak = max(peak, len(inFlight))
			return rig.Pass
		})
		l.StartConnector()
		l.AwaitLive()
		l.Owner.AwaitStatus(l.Desk.Submit(rig.Prompt("hello")), "completed")
		l.Uplink.Locked(func() {
			assert.GreaterOrEqual(t, peak, 2)
			assert.LessOrEqual(t, peak, 4)
		})
	})
}
