package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/e2e/processtest"
	"agentcontroller/e2e/rig"
)

// logIn runs agentctl login, and confirms it as the owner.
func (m *machine) logIn(owner rig.Caller, args ...string) *processtest.Process {
	login := m.start(append([]string{"login"}, args...)...)
	owner.Post("/v1/logins/"+login.Prints(`this code: (\S+)\n`)+"/confirm", nil).Is(200)
	return login.Exits(0)
}

func (m *machine) loginToken() string {
	saved, err := os.ReadFile(filepath.Join(m.home, "login.json"))
	require.NoError(m.t, err)
	return gjson.GetBytes(saved, "token").String()
}

func TestLoginLetsTheTerminalApproveUntilLogout(t *testing.T) {
	m := newMachine(t)
	up, address := m.startGateway("up")
	browser := rig.Caller{T: t, URL: address}.SignIn(up.Prints(rig.SignInLinkPattern))
	denied := m.start("login")
	browser.Post("/v1/logins/"+denied.Prints(`this code: (\S+)\n`)+"/deny", nil).Is(200)
	denied.Exits(1).Prints("denied")
	said := m.logIn(browser).All()
	assert.Contains(t, said, "An agent that runs as you can read")
	assert.NotContains(t, said, m.loginToken())
	file, err := os.Stat(filepath.Join(m.home, "login.json"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), file.Mode())

	up.Kill()
	m.start("logout").Exits(1).Prints("--force-local")
	up, browser.URL = m.startGateway("up")
	up.Prints(`Ready\.`)
	approve := func() *processtest.Process {
		m.start("send", "APPROVE").Prints("The agent is blocked")
		return m.start("approve", strings.Fields(m.start("inbox").Exits(0).Stdout.String())[0])
	}
	approve().Exits(0).Prints("Recorded")

	terminal := browser.Bearer(m.loginToken())
	m.start("logout").Exits(0).Prints("Logged out")
	terminal.Get("/v1/session").Fails(401, "invalid_token")
	m.start("logout").Exits(0).Prints("not logged in")
	approve().Exits(1).Prints("agentctl login")
}

func TestALoginToAnotherGatewayOutlastsALocalOne(t *testing.T) {
	m := newMachine(t)
	elsewhere := machine{t: t, binary: m.binary, environ: append([]string{"AGENT_CONTROLLER_CONFIG_DIR=" + t.TempDir()}, rig.TestSettings...)}
	serve, address := elsewhere.startGateway("serve")
	remote := rig.Caller{T: t, URL: address}.SignIn(serve.Prints(rig.SignInLinkPattern))
	m.start("login").Exits(1).Prints("agentctl login URL")
	m.logIn(remote, " "+strings.ToUpper(remote.URL)+"/ ", "--scopes", "send")
	first := remote.Bearer(m.loginToken())
	m.start("inbox").Exits(1).Prints("agentctl login --scopes read")
	m.logIn(remote)
	first.Get("/v1/session").Fails(401, "invalid_token")

	up, local := m.startGateway("up")
	up.Prints(`Ready\.`)
	threads := func(args ...string) int {
		return len(gjson.Get(m.start(append([]string{"threads", "--json"}, args...)...).Exits(0).Stdout.String(), "threads").Array())
	}
	assert.Equal(t, []int{0, 2}, []int{threads(), threads("--server", local)})
	remote.Do(http.MethodDelete, "/v1/tokens/"+remote.Bearer(m.loginToken()).Get("/v1/session").Text("token.id"), nil).Is(200)
	m.start("threads").Exits(1).Prints("agentctl logout")
	m.start("logout").Exits(0)
	assert.Equal(t, 2, threads())
}
