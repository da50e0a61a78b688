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
	l.start("agent", "add", "broken", "--", "broken").exits(0)
	l.start("doctor").exits(0).prints(`note +broken `)
	report := gjson.Parse(l.start("doctor", "--json").exits(0).stdout.String())
	assert.Equal(t, `[true,false,true]`, report.Get(`[healthy,checks.#(id=="broken").ok,checks.#(id=="broken").optional]`).Raw)

	l.start("agent", "remove", l.instanceID).exits(0)
	l.start("doctor").exits(1).prints(`FAIL +broken `)
}
