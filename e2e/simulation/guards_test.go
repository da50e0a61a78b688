package simulation

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"agentcontroller/shared/platform/table"
)

// guard is one of the product's, which the wrappers defeat from outside. The zero value defeats none.
type guard struct {
	// condition names the rows, and conditionIn the requests, whose writes are unconditional.
	condition, conditionIn string
	// memory names the rows that are never found.
	memory string
	// commandID has T3 see a new one each time.
	commandID bool
	tick      bool
	// address has requests posted to another socket.
	address bool
}

func (g guard) waives(invocation string, key table.Key) bool {
	return g.hides(key) || (g.condition != "" && strings.HasPrefix(key.Partition, g.condition)) ||
		(g.conditionIn != "" && strings.Contains(invocation, g.conditionIn))
}

func (g guard) hides(key table.Key) bool {
	return g.memory != "" && strings.HasPrefix(key.Partition, g.memory)
}

func (g guard) alter(command []byte) []byte {
	if !g.commandID {
		return command
	}
	return bytes.Replace(command, []byte(`"commandId":"`), []byte(`"commandId":"`+rand.Text()), 1)
}

func TestTheCheckerCatchesEachMissingGuard(t *testing.T) {
	for _, test := range []struct {
		name    string
		without guard
		breaks  invariant
	}{
		{"the receipt's condition", guard{condition: "receipt#"}, trueEnd},
		{"the derived commandId", guard{commandID: true}, trueEnd},
		{"a hold's verdict's condition", guard{conditionIn: "verdict on gateway"}, oneVerdict},
		{"an approval's verdict's condition", guard{conditionIn: "verdict on provider"}, oneVerdict},
		{"a question's verdict's condition", guard{conditionIn: "verdict on question"}, oneVerdict},
		{"a tool's verdict's condition", guard{conditionIn: "verdict on tool"}, oneVerdict},
		{"the minute's tick", guard{tick: true}, oneTurn},
		{"a notification's cause", guard{memory: "causes#"}, oneNotification},
		{"a post's address", guard{address: true}, apart},
	} {
		t.Run(test.name, func(t *testing.T) {
			caught := false
			for seed := uint64(1); seed <= 200 && !caught; seed++ {
				t.Run(fmt.Sprint(seed), func(t *testing.T) {
					violations := play(t, seed, test.without).violations
					if at := slices.IndexFunc(violations, func(v violation) bool { return v.broken == test.breaks }); at >= 0 {
						caught = true
						t.Log(violations[at].how)
					}
				})
			}
			require.True(t, caught)
		})
	}
}
