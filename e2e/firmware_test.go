package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/rig"
)

func TestPublishWorksWithAndWithoutARunningGateway(t *testing.T) {
	rig.EmbeddedOnly(t)
	m := newMachine(t)
	file := filepath.Join(m.home, "image.bin")
	require.NoError(t, os.WriteFile(file, []byte(strings.Repeat("\xe9firmware", 600_000)), 0o600))
	gateway, address := m.startGateway("serve")
	id := m.start("firmware", "publish", file, "--version", " 1.0.0").Exits(0).Prints(`Version 1.0.0 for e213-esp32-s3r8 is on the stable channel, as (\S+)\.`)
	m.start("firmware", "publish", file, "--version", "1.0.0", "--server", address, "--json").Exits(0).Prints(id)
	m.start("firmware", "publish", file, "--version", "1.0.1", "--channel", "nightly").Exits(2).Prints("stable or beta")
	m.start("firmware", "publish", file).Exits(2)
	gateway.Kill()
	m.start("firmware", "publish", file, "--version", "1.1.0").Exits(0)
	_, address = m.startGateway("serve")
	assert.JSONEq(
		t,
		`[["1.0.0",5400000],["1.1.0",5400000]]`,
		rig.CallerAt(t, address).Bearer(rig.FactoryToken).Get(rig.ReleasesPath).Get("releases.#.[version,sizeBytes]").Raw,
	)
}
