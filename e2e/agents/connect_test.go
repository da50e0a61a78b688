//go:build linux

package agents

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestConnectSharesNothingWithTheSimulation(t *testing.T) {
	l := newLaptop(t, subject{})
	l.start("up", "--demo", "--addr", "127.0.0.1:0").prints(`Ready\.`)
	connect := l.start("connect", "--project", l.project)
	until(t, "it has exited", connect.ended)
	assert.NotContains(t, connect.all(), "Saved")
	assert.Contains(t, connect.all(), "--code")
}
