package wiring_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNoLambdaFunctionLinksTheEmbeddedStores(t *testing.T) {
	listed, err := exec.Command("go", "list", "-deps", "agentcontroller/functions/...").Output()
	require.NoError(t, err)
	packages := strings.Fields(string(listed))
	require.Contains(t, packages, "agentcontroller/shared/platform/table/dynamotable")
	assert.NotContains(t, packages, "modernc.org/sqlite")
	assert.NotContains(t, packages, "go.etcd.io/bbolt")
}
