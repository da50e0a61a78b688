package rig

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/platform/platformtest"
)

// go test passes in silence over a name that matches nothing, and over a test that skips.
func TestEachTestListedForMotoExistsAndRunsThere(t *testing.T) {
	test := regexp.MustCompile(`(?ms)^func (Test\w+)\(.*?^}`)
	runsOnAWS := map[string]bool{}
	for _, pattern := range []string{"e2e/*_test.go", "e2e/agents/*_test.go", "shared/feature/*/*_test.go"} {
		for _, file := range Must(filepath.Glob(filepath.Join(platformtest.Root(), pattern))) {
			for _, found := range test.FindAllStringSubmatch(string(Must(os.ReadFile(file))), -1) {
				runsOnAWS[found[1]] = !strings.Contains(found[0], "EmbeddedOnly(")
			}
		}
	}
	list := string(Must(os.ReadFile(filepath.Join(platformtest.Root(), ".ci", "tests-on-moto.txt"))))
	names := regexp.MustCompile(`(?m)^[^#\n].*`).FindAllString(list, -1)
	require.NotEmpty(t, names)
	for _, name := range names {
		assert.True(t, runsOnAWS[name], "%q in .ci/tests-on-moto.txt is no test, or is EmbeddedOnly", name)
	}
}
