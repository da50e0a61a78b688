package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector"
	"agentcontroller/connector/link"
	"agentcontroller/e2e/rig"
)

func TestRotateUnderARunningConnector(t *testing.T) {
	m := newMachine(t)
	owner, _ := m.enrol()
	running := m.start("connect")
	running.Prints("Connected to the gateway")
	folder := connector.Folder(m.home)
	before, err := folder.Load()
	require.NoError(t, err)
	saved, err := os.ReadFile(folder.StatePath())
	require.NoError(t, err)

	code := owner.RotationCode(before.ConnectorID)
	m.start("rotate").Exits(0).Prints("No rotation is under way")
	m.start("rotate", "--code", code).Exits(1).Prints("--yes")
	m.start("rotate", "--code", code, "--yes", "--server", rig.NewProxy(t, "").URL).Exits(1).Prints("leave out --server")
	m.start("rotate", "--code", owner.ConnectCode(""), "--yes").Exits(1).Prints("agentctl connect")
	unchanged, err := os.ReadFile(folder.StatePath())
	require.NoError(t, err)
	assert.Equal(t, string(saved), string(unchanged))

	m.start("rotate", "--server", owner.URL+"/", "--code", " "+strings.ToLower(code), "--yes").Exits(0)
	assert.ErrorIs(t, before.CheckCredential(t.Context()), link.ErrRevoked)
	running.Prints(`(?s)has been rotated.*Connected to the gateway`)
	rig.Until(t, "the laptop is live", func() bool { return owner.Environment(before.EnvironmentID).Get("freshness").String() == "live" })
	m.start("send", "ECHO still here").Exits(0).Prints("still here")

	m.start("disconnect", "--yes").Exits(0)
	running.Exits(1).Prints("revoked")
}
