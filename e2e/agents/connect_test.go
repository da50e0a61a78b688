//go:build linux

package agents

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestConnectSharesNothingWithTheSimulation(t *testing.T) {
	l := newLaptop(t, subject{})
	l.start("up", "--demo", "--addr", "127.0.0.1:0").Prints(`Ready\.`)
	connect := l.start("connect", "--project", l.project)
	until(t, "it has exited", connect.Ended)
	assert.NotContains(t, connect.All(), "Saved")
	assert.Contains(t, connect.All(), "--code")
}
