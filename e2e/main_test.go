// Package e2e holds the stories that need real sockets or programs, and those that cross every feature.
// A feature's own tests are beside it, in shared/feature.
package e2e

import (
	"os"
	"testing"

	"agentcontroller/e2e/rig"
)

type object = rig.Object

func TestMain(m *testing.M) {
	code := rig.Main(m)
	_ = os.RemoveAll(binaryDir)
	os.Exit(code)
}
