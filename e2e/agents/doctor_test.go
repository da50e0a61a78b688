//go:build linux

package agents

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"
)

func TestDoctorPassesWhileAnyAgentCanRun(t *testing.T) {
	l := withOneAgent(t)
	l.connect()
	l.install("broken", "exit 1")
	l.start("agent", "add", "broken", "--", "broken").Exits(0)
	l.start("doctor").Exits(0).Prints(`note +broken `)
	report := gjson.Parse(l.start("doctor", "--json").Exits(0).Stdout.String())
	assert.Equal(t, `[true,false,true]`, report.Get(`[healthy,checks.#(id=="broken").ok,checks.#(id=="broken").optional]`).Raw)

	l.start("agent", "remove", l.instanceID).Exits(0)
	l.start("doctor").Exits(1).Prints(`FAIL +broken `)
}
