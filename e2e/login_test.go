package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"agentcontroller/e2e/processtest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// logIn runs agentctl login, and confirms it as the owner.
func (m *machine) logIn(owner caller, args ...string) *processtest.Process {
	login := m.start(append([]string{"login"}, args...)...)
	owner.post("/v1/logins/"+login.Prints(`this code: (\S+)\n`)+"/confirm", nil).is(200)
	return login.Exits(0)
}

func (m *machine) loginToken() string {
	saved, err := os.ReadFile(filepath.Join(m.home, "login.json"))
	require.NoError(m.t, err)
	return gjson.GetBytes(saved, "token").String()
}

func TestALoginBecomesATokenWhenItsCodeIsConfirmed(t *testing.T) {
	w := newWorld(t, "AUTH_RATE_LIMIT=3")
	started := w.nobody.post("/v1/logins", object{"label": " Desk "}).is(201)
	assert.Equal(t, w.url+"/#/login", started.text("url"))
	path, terminal := "/v1/logins/"+started.text("login.userCode"), w.nobody.bearer(started.text("secret"))
	poll := func() string {
		return w.nobody.post(path+"/poll", object{"secret": started.text("secret")}).is(200).text("login.status")
	}
	for range 5 {
		assert.Equal(t, "pending", poll())
	}
	terminal.get("/v1/session").fails(401, "invalid_token")
	w.nobody.post(path+"/poll", object{"secret": "wrong"}).fails(404, "not_found")
	assert.Empty(t, w.owner.get("/v1/notifications").texts("notifications"), "nothing invites a tap")

	typed := "/v1/logins/" + strings.ToLower(strings.ReplaceAll(started.text("login.userCode"), "-", "%20"))
	assert.JSONEq(t, `["Desk",["read","send","approve"],"127.0.0.1"]`, w.owner.get(typed).is(200).get("login.[label,scopes,requestedFrom]").Raw)
	for _, confirmed := range together(3, func(int) reply { return w.owner.post(typed+"/confirm", nil) }) {
		assert.Equal(t, "confirmed", confirmed.is(200).text("login.status"))
	}
	w.owner.post(path+"/deny", nil).fails(409, "login_already_decided")
	w.clock.Advance(11 * time.Minute)
	assert.Equal(t, []string{"confirmed", "confirmed"}, []string{poll(), poll()}, "a lost or late reply loses nothing")

	token := terminal.get("/v1/session").is(200)
	assert.Equal(t, []string{"read", "send", "approve"}, token.texts("token.scopes"))
	assert.Equal(t, []string{token.text("token.id")}, w.owner.newCredentials())
	assert.Equal(t, []string{token.text("token.id")}, w.owner.get("/v1/audit").texts(`events.#(action=="login.confirmed")#.targetId`))
	for range 2 {
		w.nobody.post("/v1/tokens/revoke", object{"secret": started.text("secret")}).is(200)
	}
	terminal.get("/v1/session").fails(401, "invalid_token")
	w.nobody.post("/v1/tokens/revoke", object{"secret": "wrong"}).fails(404, "not_found")
}

func TestADeniedOrLateLoginGetsNothing(t *testing.T) {
	w := newWorld(t, "REQUIRE_TLS=1")
	denied, late := w.nobody.post("/v1/logins", nil).is(201), w.nobody.post("/v1/logins", nil).is(201)
	path := func(login reply) string { return "/v1/logins/" + login.text("login.userCode") }
	w.owner.post(path(denied)+"/deny", nil).is(200)
	w.owner.post(path(denied)+"/deny", nil).is(200)
	w.owner.post(path(denied)+"/confirm", nil).fails(409, "login_already_decided")
	w.clock.Advance(10 * time.Minute)
	w.owner.get(path(late)).fails(410, "login_expired")
	w.owner.post(path(late)+"/confirm", nil).fails(410, "login_expired")
	w.nobody.post(path(late)+"/poll", object{"secret": late.text("secret")}).fails(410, "login_expired")
	assert.Len(t, w.owner.get("/v1/tokens").texts("tokens"), 1)

	w.nobody.post("/v1/logins", object{"scopes": []string{"root"}}).fails(400, "invalid_request")
	w.nobody.post("/v1/logins", object{"label": strings.Repeat("x", 201)}).fails(400, "invalid_request")
	w.nobody.with("X-Forwarded-For", "192.0.2.1").post("/v1/logins", nil).fails(403, "tls_required")
}

func TestLoginLetsTheTerminalApproveUntilLogout(t *testing.T) {
	m := newMachine(t)
	up, address := m.startGateway("up")
	browser := caller{t: t, url: address}.signIn(up.Prints(printedCode))
	denied := m.start("login")
	browser.post("/v1/logins/"+denied.Prints(`this code: (\S+)\n`)+"/deny", nil).is(200)
	denied.Exits(1).Prints("denied")
	said := m.logIn(browser).All()
	assert.Contains(t, said, "An agent that runs as you can read")
	assert.NotContains(t, said, m.loginToken())
	file, err := os.Stat(filepath.Join(m.home, "login.json"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), file.Mode())

	up.Kill()
	m.start("logout").Exits(1).Prints("--force-local")
	up, browser.url = m.startGateway("up")
	up.Prints(`Ready\.`)
	approve := func() *processtest.Process {
		m.start("send", "APPROVE").Prints("The agent is blocked")
		return m.start("approve", strings.Fields(m.start("inbox").Exits(0).Stdout.String())[0])
	}
	approve().Exits(0).Prints("Recorded")

	terminal := browser.bearer(m.loginToken())
	m.start("logout").Exits(0).Prints("Logged out")
	terminal.get("/v1/session").fails(401, "invalid_token")
	m.start("logout").Exits(0).Prints("not logged in")
	approve().Exits(1).Prints("agentctl login")
}

func TestALoginToAnotherGatewayOutlastsALocalOne(t *testing.T) {
	m := newMachine(t)
	elsewhere := machine{t: t, binary: m.binary, environ: append([]string{"AGENT_CONTROLLER_CONFIG_DIR=" + t.TempDir()}, testSettings...)}
	serve, address := elsewhere.startGateway("serve")
	remote := caller{t: t, url: address}.signIn(serve.Prints(printedCode))
	m.start("login").Exits(1).Prints("agentctl login URL")
	m.logIn(remote, " "+strings.ToUpper(remote.url)+"/ ", "--scopes", "send")
	first := remote.bearer(m.loginToken())
	m.start("inbox").Exits(1).Prints("agentctl login --scopes read")
	m.logIn(remote)
	first.get("/v1/session").fails(401, "invalid_token")

	up, local := m.startGateway("up")
	up.Prints(`Ready\.`)
	threads := func(args ...string) int {
		return len(gjson.Get(m.start(append([]string{"threads", "--json"}, args...)...).Exits(0).Stdout.String(), "threads").Array())
	}
	assert.Equal(t, []int{0, 2}, []int{threads(), threads("--server", local)})
	remote.do(http.MethodDelete, "/v1/tokens/"+remote.bearer(m.loginToken()).get("/v1/session").text("token.id"), nil).is(200)
	m.start("threads").Exits(1).Prints("agentctl logout")
	m.start("logout").Exits(0)
	assert.Equal(t, 2, threads())
}
