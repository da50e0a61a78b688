package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/platform/platformtest"
)

func TestLocalAWSServesAGatewayThroughItsEnvFile(t *testing.T) {
	if !platformtest.OnAWS() {
		t.Skip("it needs moto")
	}
	m, project := newMachine(t), t.TempDir()
	for _, name := range []string{"go.mod", "template.yaml", "shared"} {
		require.NoError(t, os.Symlink(filepath.Join(platformtest.Root(), name), filepath.Join(project, name)))
	}
	tool := &machine{t: t, binary: filepath.Join(m.home, "localaws"), dir: project, environ: []string{"HOME=" + m.home, "PATH=" + os.Getenv("PATH")}}
	out, err := exec.Command("go", "build", "-trimpath", "-o", tool.binary, "../infra/localaws").CombinedOutput()
	require.NoError(t, err, string(out))
	local := tool.start("-addr", "127.0.0.1:0")
	t.Cleanup(func() {
		_ = local.Cmd.Process.Signal(syscall.SIGTERM) // so that it ends its moto
		local.Exits(0)
	})
	port := local.Prints(`moto is at http://127\.0\.0\.1:(\d+)`)

	// The file alone names the stack.
	m.environ = slices.DeleteFunc(m.environ, regexp.MustCompile(`^(AWS_(ENDPOINT_URL|REGION)|TABLE_NAME|BUCKET_NAME|\w+_QUEUE_URL)=`).MatchString)
	m.installCommand("sourced", fmt.Sprintf(`. '%s/.aws-sam/local.env' && exec '%s' "$@"`, project, m.binary))
	m.binary = filepath.Join(m.home, "sourced")
	up, _ := m.startGateway("up", "--demo")
	up.Prints(`Ready\.`)
	assert.Equal(t, "ECHO local\n", m.start("send", "ECHO local").Exits(0).Stdout.String())

	forSAM := gjson.GetBytes(rig.Must(os.ReadFile(filepath.Join(project, ".aws-sam/local.json"))), "Parameters")
	assert.Equal(t, "http://host.docker.internal:"+port, forSAM.Get("AWS_ENDPOINT_URL").Str)
	assert.Equal(t, "agent-controller-local", forSAM.Get("TABLE_NAME").Str)
}
