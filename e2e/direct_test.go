package e2e

import (
	"context"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jonboulle/clockwork"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/access"
	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/processtest"
	"agentcontroller/shared/model/account"
)

const (
	environmentsPath = "/v1/t3/environments"
	redeemPath       = "/v1/t3/connect-sessions/redeem"
)

// reachableT3 is a simulated T3 that a gateway can call.
type reachableT3 struct {
	t            *testing.T
	url, baseDir string
	stop         func()
}

func newReachableT3(t *testing.T, version int) reachableT3 {
	listener, baseDir := listen(t), t.TempDir()
	server, err := sim.Open(sim.Config{BaseDir: baseDir, Protocol: version, Clock: clockwork.NewRealClock()})
	require.NoError(t, err)
	stop := background(t, func(ctx context.Context) { assert.NoError(t, server.Serve(ctx, listener)) })
	return reachableT3{t: t, url: "http://" + listener.Addr().String(), baseDir: baseDir, stop: stop}
}

func (r reachableT3) pairingToken() string {
	credential, err := sim.NewPairing(r.baseDir)
	require.NoError(r.t, err)
	return credential
}

func (r reachableT3) accessToken() string {
	token, err := access.Server{URL: r.url}.Exchange(r.t.Context(), r.pairingToken())
	require.NoError(r.t, err)
	return token
}

func (r reachableT3) pairing() object {
	return object{"baseUrl": r.url, "pairingToken": r.pairingToken()}
}

func (m *machine) startAsOperator(command string) (*processtest.Process, caller) {
	gateway, url := m.startGateway(command)
	return gateway, caller{t: m.t, url: url}.signUp(account.DefaultSubject)
}

func (c caller) promptMain(environmentID, text string) string {
	there := object{"environmentId": environmentID, "threadId": sim.MainThread}
	return c.post("/v1/intents", request(prompt(text), there)).is(200, 202).text("command.id")
}

func filesUnder(t *testing.T, dir string) (all string) {
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			data, _ := os.ReadFile(path)
			all += string(data)
		}
		return err
	}))
	return all
}

func TestADirectEnvironmentSurvivesARestartAndKeepsItsTokenSealed(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		m, far := newMachine(t), newReachableT3(t, version)
		first, operator := m.startAsOperator("serve")
		token := far.accessToken()
		added := operator.post(environmentsPath, object{"label": "Desktop", "baseUrl": far.url, "accessToken": token}).is(201)
		id := added.text("environment.id")
		assert.Equal(t, []string{"direct", far.url, ""}, added.texts("environment.[transportMode,baseUrl,connectorId]"))
		assert.Empty(t, operator.get("/v1/connectors").texts("connectors"))
		blocked := operator.promptMain(id, "APPROVE")
		operator.awaitStatus(blocked, "dispatched")

		first.Kill()
		second, operator := m.startAsOperator("up")
		again := operator.post(environmentsPath, object{"baseUrl": " " + strings.ToUpper(far.url) + "/\n", "pairingToken": far.url + "/pair#token=" + far.pairingToken()}).is(201)
		assert.Equal(t, []string{id, "Desktop"}, again.texts("environment.[id,label]"))
		second.Kill()
		third, operator := m.startAsOperator("serve")
		until(t, "the approval is shown", func() bool { return operator.command(blocked).get("blockers.0").Exists() })
		answer := decision(operator.command(blocked).text("blockers.0.requestId"), "accept")
		operator.post("/v1/intents", request(answer, object{"environmentId": id, "threadId": sim.MainThread})).is(200, 202)
		operator.awaitStatus(blocked, "completed")
		assert.Equal(t, []string{"APPROVE"}, promptsOf(readTurns(t, far.baseDir, sim.MainThread)))

		shown := added.body + operator.get(environmentsPath).body + operator.get("/v1/audit").body + first.All() + second.All() + third.All()
		third.Kill()
		assert.False(t, strings.Contains(shown+filesUnder(t, m.home), token), "T3's token was shown, or stored in the clear")
	})
}

func TestADirectEnvironmentIsMovedArchivedAndPairedAgain(t *testing.T) {
	m, far, stranger := newMachine(t), newReachableT3(t, 2), newReachableT3(t, 2)
	_, operator := m.startAsOperator("serve")
	id := operator.post(environmentsPath, far.pairing()).is(201).text("environment.id")
	put := func(body object) reply { return operator.do(http.MethodPut, environmentPath(id), body) }
	works := func() { operator.awaitStatus(operator.promptMain(id, "hello"), "completed") }

	put(object{"baseUrl": stranger.url}).fails(409, "different_t3")
	put(object{"accessToken": "wrong"}).fails(502, "t3_pairing_failed")
	taken := operator.post(environmentsPath, stranger.pairing()).is(201).text("environment.id")
	assert.Equal(t, taken, put(stranger.pairing()).fails(409, "base_url_in_use").text("error.details.environmentId"))
	works()

	moved := newProxy(t, far.url).url
	assert.Equal(t, []string{"Moved", moved}, put(object{"label": "Moved", "baseUrl": moved}).is(200).texts("environment.[label,baseUrl]"))
	works()

	folders, err := filepath.Glob(filepath.Join(m.home, "*", "direct", id))
	require.NoError(t, err)
	require.Len(t, folders, 1)
	operator.post(environmentPath(id)+"/archive", nil).is(200)
	until(t, "its connector's folder is gone", func() bool {
		_, err := os.Stat(folders[0])
		return err != nil
	})
	assert.Equal(t, "needs_repair", operator.post(environmentPath(id)+"/restore", nil).is(200).text("environment.status"))
	put(object{"baseUrl": far.url}).fails(400, "invalid_request")
	put(object{"pairingToken": far.pairingToken()}).is(200)
	works()
	assert.Len(t, readTurns(t, far.baseDir, sim.MainThread), 3)
	assert.Empty(t, readTurns(t, stranger.baseDir, sim.MainThread))
}

func TestDirectPairingIsTheOperatorsAloneAndChecksItsInput(t *testing.T) {
	m, far := newMachine(t), newReachableT3(t, 2)
	_, operator := m.startAsOperator("serve")
	guest, unspent := operator.signUp("guest"), far.pairing()
	withCode := func(code string, pairing object) object {
		return object{"code": code, "baseUrl": pairing["baseUrl"], "pairingToken": pairing["pairingToken"]}
	}
	guest.post(environmentsPath, unspent).fails(403, "operator_only")
	guest.do(http.MethodPut, environmentPath(guest.addEnvironment("Theirs")), unspent).fails(403, "operator_only")
	guest.post(redeemPath, withCode(guest.connectCode(""), unspent)).fails(403, "operator_only")
	for _, bad := range []object{{"baseUrl": far.url}, {"baseUrl": "file:///t3", "accessToken": "x"}, {"baseUrl": far.url, "accessToken": "two\nlines"}} {
		operator.post(environmentsPath, bad).fails(400, "invalid_request")
	}

	nobody, code := caller{t: t, url: operator.url}, operator.connectCode("")
	nobody.post(redeemPath, withCode("AAAAA-AAAAA", unspent)).fails(404, "connect_code_invalid")
	nobody.post(redeemPath, object{"code": code}).fails(400, "invalid_request")
	redeemed := nobody.post(redeemPath, withCode(strings.ToLower(code), unspent)).is(201)
	id := redeemed.text("environment.id")
	assert.Equal(t, []string{"completed", id, far.url}, redeemed.texts("session.[status,environmentId,baseUrl]"))
	nobody.post(redeemPath, withCode(code, far.pairing())).fails(404, "connect_code_invalid")

	invited := operator.post("/v1/t3/connect-sessions", nil).is(201)
	refusal := nobody.post(redeemPath, withCode(invited.text("code"), unspent)).fails(502, "t3_pairing_failed")
	session := operator.get("/v1/t3/connect-sessions/" + invited.text("session.id")).is(200)
	assert.Equal(t, []string{"failed", refusal.text("error.message")}, session.texts("session.[status,error]"))
	assert.Equal(t, []string{id}, operator.get(environmentsPath).texts("environments.#.id"))

	away := newProxy(t, "")
	later := operator.post(environmentsPath, object{"baseUrl": away.url, "accessToken": far.accessToken()}).is(201).text("environment.id")
	until(t, "it is unreachable", func() bool { return operator.environment(later).Get("status").String() == "unreachable" })
	away.setTarget(far.url)
	until(t, "it is reachable", func() bool { return operator.environment(later).Get("status").String() == "reachable" })
}

func TestLambdaRefusesDirectEnvironments(t *testing.T) {
	w := prepareWorld(t)
	w.gateway.Settings.Lambda = true
	w.serve()
	operator, pairing := w.nobody.signUp(account.DefaultSubject), newReachableT3(t, 2).pairing()
	assert.Equal(t, "connector_required", operator.post(environmentsPath, pairing).is(409).text("error.details.reason"))
	pairing["code"] = operator.connectCode("")
	assert.Equal(t, "direct_t3_disabled", w.nobody.post(redeemPath, pairing).is(404).text("error.details.reason"))

	path := environmentPath(w.nobody.post("/v1/connectors/enroll", object{"code": pairing["code"], "protocolVersion": 2}).is(201).text("environment.id"))
	refused := operator.do(http.MethodPut, path, pairing).fails(409, "connector_metadata_only")
	assert.Equal(t, []string{"baseUrl", "pairingToken"}, refused.texts("error.details.rejectedFields"))
	assert.Equal(t, "New name", operator.do(http.MethodPut, path, object{"label": "New name"}).is(200).text("environment.label"))
}
