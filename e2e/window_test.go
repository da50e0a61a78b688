package e2e

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/shared/settings"
)

func TestOnLambdaAConnectorLeavesFunctionsForOthers(t *testing.T) {
	onLambda, err := settings.Parse([]string{"AWS_LAMBDA_FUNCTION_NAME=relay"})
	require.NoError(t, err)
	w := prepareWorld(t)
	w.gateway.Settings.RelayWindow = onLambda.RelayWindow
	w.serve()
	l := w.enrolLaptop(2)
	for i := range 40 {
		l.t3.AddThread(strconv.Itoa(i), "Thread", "approval-required")
	}
	inFlight, peak := map[int64]bool{}, 0
	l.uplink.setJudge(func(outbound bool, message string) fate {
		if sequence := gjson.Get(message, "sequence").Int(); outbound && sequence != 0 {
			inFlight[sequence] = true
		} else if strings.Contains(message, `"type":"ack"`) {
			delete(inFlight, gjson.Get(message, "body.sequence").Int())
		}
		peak = max(peak, len(inFlight))
		return pass
	})
	l.startConnector()
	l.awaitLive()
	l.owner.awaitStatus(l.desk.submit(prompt("hello")), "completed")
	l.uplink.locked(func() {
		assert.GreaterOrEqual(t, peak, 2)
		assert.LessOrEqual(t, peak, 4)
	})
}
