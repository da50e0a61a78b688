package thread_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/protocol"
)

func TestACardIsMarkedUnlessItShowsItsCommandExactly(t *testing.T) {
	for command, marked := range map[string]bool{
		`rm -rf "/srv/my data"`:    false,
		"npm test\n":               false,
		`rm -rf "/srv/my  data"`:   true,
		"rm -rf '/srv/my\tdata'":   true,
		"rm -rf /srv/my\u00a0data": true,
		"cd /srv\nrm -rf data":     true,
		`rm -rf /srv/data\ `:       true,
	} {
		row := thread.Row{Record: protocol.Record{Blocker: &protocol.Blocker{RequestKind: protocol.RequestCommand, Detail: command}}}
		assert.Equal(t, marked, row.ApprovalCard(false).Truncated, "%q", command)
	}
}
