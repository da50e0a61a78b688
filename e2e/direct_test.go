package e2e

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/access"
	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/processtest"
	"agentcontroller/e2e/rig"
	"agentcontroller/shared/model/account"
)

func accessToken(r rig.ReachableT3) string {
	token, err := access.Server{URL: r.URL}.Exchange(r.T.Context(), r.PairingToken())
	require.NoError(r.T, err)
	return token
}

func (m *machine) startAsOperator(command string) (*processtest.Process, rig.Caller) {
	gateway, url := m.startGateway(command)
	return gateway, rig.Caller{T: m.t, URL: url}.SignUp(account.DefaultSubject)
}

func promptMain(c rig.Caller, environmentID, text string) string {
	there := object{"environmentId": environmentID, "threadId": sim.MainThread}
	return c.Post("/v1/intents", rig.IntentRequest(rig.Prompt(text), there)).Is(200, 202).Text("command.id")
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
	rig.OnBothProtocols(t, func(t *testing.T, version int) {
		m, far := newMachine(t), rig.NewReachableT3(t, version)
		first, operator := m.startAsOperator("serve")
		token := accessToken(far)
		added := operator.Post(rig.EnvironmentsPath, object{"label": "Desktop", "baseUrl": far.URL, "accessToken": token}).Is(201)
		id := added.Text("environment.id")
		assert.Equal(t, []string{"direct", far.URL, ""}, added.Texts("environment.[transportMode,baseUrl,connectorId]"))
		assert.Empty(t, operator.Get("/v1/connectors").Texts("connectors"))
		blocked := promptMain(operator, id, "APPROVE")
		operator.AwaitStatus(blocked, "dispatched")

		first.Kill()
		second, operator := m.startAsOperator("up")
		again := operator.Post(rig.EnvironmentsPath, object{"baseUrl": " " + strings.ToUpper(far.URL) + "/\n", "pairingToken": far.URL + "/pair#token=" + far.PairingToken()}).
			Is(201)
		assert.Equal(t, []string{id, "Desktop"}, again.Texts("environment.[id,label]"))
		second.Kill()
		third, operator := m.startAsOperator("serve")
		rig.Until(t, "the approval is shown", func() bool { return operator.Command(blocked).Get("blockers.0").Exists() })
		answer := rig.Decision(operator.Command(blocked).Text("blockers.0.requestId"), "accept")
		operator.Post("/v1/intents", rig.IntentRequest(answer, object{"environmentId": id, "threadId": sim.MainThread})).Is(200, 202)
		operator.AwaitStatus(blocked, "completed")
		assert.Equal(t, []string{"APPROVE"}, rig.PromptsOf(rig.ReadTurns(t, far.BaseDir, sim.MainThread)))

		shown := added.Body + operator.Get(rig.EnvironmentsPath).Body + operator.Get("/v1/audit").Body + first.All() + second.All() + third.All()
		third.Kill()
		assert.False(t, strings.Contains(shown+filesUnder(t, m.home), token), "T3's token was shown, or stored in the clear")
	})
}

func TestADirectEnvironmentIsMovedArchivedAndPairedAgain(t *testing.T) {
	m, far, stranger := newMachine(t), rig.NewReachableT3(t, 2), rig.NewReachableT3(t, 2)
	_, operator := m.startAsOperator("serve")
	id := operator.Post(rig.EnvironmentsPath, far.Pairing()).Is(201).Text("environment.id")
	put := func(body object) rig.Reply { return operator.Do(http.MethodPut, rig.EnvironmentPath(id), body) }
	works := func() { operator.AwaitStatus(promptMain(operator, id, "hello"), "completed") }

	put(object{"baseUrl": stranger.URL}).Fails(409, "different_t3")
	put(object{"accessToken": "wrong"}).Fails(502, "t3_pairing_failed")
	taken := operator.Post(rig.EnvironmentsPath, stranger.Pairing()).Is(201).Text("environment.id")
	assert.Equal(t, taken, put(stranger.Pairing()).Fails(409, "base_url_in_use").Text("error.details.environmentId"))
	works()

	moved := rig.NewProxy(t, far.URL).URL
	assert.Equal(t, []string{"Moved", moved}, put(object{"label": "Moved", "baseUrl": moved}).Is(200).Texts("environment.[label,baseUrl]"))
	works()

	folders, err := filepath.Glob(filepath.Join(m.home, "*", "direct", id))
	require.NoError(t, err)
	require.Len(t, folders, 1)
	operator.Post(rig.EnvironmentPath(id)+"/archive", nil).Is(200)
	rig.Until(t, "its connector's folder is gone", func() bool {
		_, err := os.Stat(folders[0])
		return err != nil
	})
	assert.Equal(t, "needs_repair", operator.Post(rig.EnvironmentPath(id)+"/restore", nil).Is(200).Text("environment.status"))
	put(object{"baseUrl": far.URL}).Fails(400, "invalid_request")
	put(object{"pairingToken": far.PairingToken()}).Is(200)
	works()
	assert.Len(t, rig.ReadTurns(t, far.BaseDir, sim.MainThread), 3)
	assert.Empty(t, rig.ReadTurns(t, stranger.BaseDir, sim.MainThread))
}

func TestDirectPairingIsTheOperatorsAloneAndChecksItsInput(t *testing.T) {
	m, far := newMachine(t), rig.NewReachableT3(t, 2)
	_, operator := m.startAsOperator("serve")
	guest, unspent := operator.SignUp("guest"), far.Pairing()
	withCode := func(code string, pairing object) object {
		return object{"code": code, "baseUrl": pairing["baseUrl"], "pairingToken": pairing["pairingToken"]}
	}
	guest.Post(rig.EnvironmentsPath, unspent).Fails(403, "operator_only")
	guest.Do(http.MethodPut, rig.EnvironmentPath(guest.AddEnvironment("Theirs")), unspent).Fails(403, "operator_only")
	guest.Post(rig.RedeemPath, withCode(guest.ConnectCode(""), unspent)).Fails(403, "operator_only")
	for _, bad := range []object{{"baseUrl": far.URL}, {"baseUrl": "file:///t3", "accessToken": "x"}, {"baseUrl": far.URL, "accessToken": "two\nlines"}} {
		operator.Post(rig.EnvironmentsPath, bad).Fails(400, "invalid_request")
	}

	nobody, code := rig.Caller{T: t, URL: operator.URL}, operator.ConnectCode("")
	nobody.Post(rig.RedeemPath, withCode("AAAAA-AAAAA", unspent)).Fails(404, "connect_code_invalid")
	nobody.Post(rig.RedeemPath, object{"code": code}).Fails(400, "invalid_request")
	redeemed := nobody.Post(rig.RedeemPath, withCode(strings.ToLower(code), unspent)).Is(201)
	id := redeemed.Text("environment.id")
	assert.Equal(t, []string{"completed", id, far.URL}, redeemed.Texts("session.[status,environmentId,baseUrl]"))
	nobody.Post(rig.RedeemPath, withCode(code, far.Pairing())).Fails(404, "connect_code_invalid")

	invited := operator.Post("/v1/t3/connect-sessions", nil).Is(201)
	refusal := nobody.Post(rig.RedeemPath, withCode(invited.Text("code"), unspent)).Fails(502, "t3_pairing_failed")
	session := operator.Get("/v1/t3/connect-sessions/" + invited.Text("session.id")).Is(200)
	assert.Equal(t, []string{"failed", refusal.Text("error.message")}, session.Texts("session.[status,error]"))
	assert.Equal(t, []string{id}, operator.Get(rig.EnvironmentsPath).Texts("environments.#.id"))

	away := rig.NewProxy(t, "")
	later := operator.Post(rig.EnvironmentsPath, object{"baseUrl": away.URL, "accessToken": accessToken(far)}).Is(201).Text("environment.id")
	rig.Until(t, "it is unreachable", func() bool { return operator.Environment(later).Get("status").String() == "unreachable" })
	away.SetTarget(far.URL)
	rig.Until(t, "it is reachable", func() bool { return operator.Environment(later).Get("status").String() == "reachable" })
}
