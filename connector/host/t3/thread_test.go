package t3

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/dialect"
	"agentcontroller/shared/protocol"
)

func TestASubagentThatT3NoLongerCountsIsNotWorking(t *testing.T) {
	for listed, active := range map[string]int{`{"backgroundLiveness":null}`: 0, `{"backgroundLiveness":"working"}`: 1, `{}`: 1} {
		row, err := dialect.Protocol1{}.Row(json.RawMessage(listed))
		require.NoError(t, err)
		mirror := thread{row: row, view: dialect.View{Work: protocol.Work{Total: 1, Active: 1, Working: 1}}}
		work := mirror.records()[0].Thread.Work
		assert.Equal(t, [2]int{active, active}, [2]int{work.Active, work.Total}, listed)
	}
}
