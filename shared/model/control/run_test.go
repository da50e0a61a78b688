package control

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/shared/model/command"
	"agentcontroller/shared/wire"
)

func TestWhereAMacroOfTwoStepsStands(t *testing.T) {
	type statuses = []command.Status
	for name, test := range map[string]struct {
		steps             statuses
		continueOnFailure bool
		want              command.Status
		nextIsDue         bool
	}{
		"the first is held":           {statuses{command.Held}, false, command.Held, false},
		"the first is on its way":     {statuses{command.Queued}, false, command.Queued, false},
		"the agent has the first":     {statuses{command.Dispatched}, false, command.Queued, true},
		"the first is rejected":       {statuses{command.Rejected}, false, command.Rejected, false},
		"the first fails, and may":    {statuses{command.Failed}, true, command.Queued, true},
		"a cancel ends the whole":     {statuses{command.Cancelled}, true, command.Cancelled, false},
		"the last runs":               {statuses{command.Completed, command.Dispatched}, false, command.Dispatched, false},
		"both complete":               {statuses{command.Completed, command.Completed}, false, command.Completed, false},
		"a failure is not forgotten":  {statuses{command.Failed, command.Completed}, true, command.Failed, false},
		"a doubt outweighs a failure": {statuses{command.Unknown, command.Failed}, true, command.Unknown, false},
	} {
		step := Step{ContinueOnFailure: test.continueOnFailure}
		run := Run{Steps: []Step{step, step}}
		for i, status := range test.steps {
			c := command.Command{Fields: command.Fields{ID: []string{"first", "second"}[i], Status: status}}
			run.Note(c, wire.Time{})
			run.Note(c, wire.Time{}) // a repeat is no further step
		}
		assert.Equal(t, []any{test.want, test.nextIsDue}, []any{run.Status(), run.Ready()}, name)
	}
}
