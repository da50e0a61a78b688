package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/shared/model/account"
	"agentcontroller/shared/platform/table"
)

const (
	oneDay      = 24 * time.Hour
	printedCode = `(?m)^http\S+/#/sign-in\?code=([A-Z2-9-]{23})`
)

func (c caller) linkCode() string { return c.post("/v1/sign-in-links", nil).is(201).text("code") }

func (c caller) openLink(code string) reply {
	return c.post("/v1/sessions", object{"code": code, "clientRequestId": rand.Text()})
}

// signIn returns a browser with a new session.
func (c caller) signIn(code string) caller {
	made := c.openLink(code).is(201)
	c.id = made.text("token.id")
	return c.bearer(made.text("secret"))
}

func (c caller) newCredentials() []string {
	return c.get("/v1/notifications").is(200).texts(`notifications.#(kind=="credential.created")#.credentialId`)
}

func TestALinkSignsOneBrowserIn(t *testing.T) {
	w := newWorld(t)
	made := w.owner.post("/v1/sign-in-links", nil).is(201)
	code, link := made.text("code"), "/v1/sign-in-links/"+made.text("link.id")
	assert.Equal(t, w.url+"/#/sign-in?code="+code, made.text("url"))
	assert.Empty(t, w.owner.get(link).is(200).text("link.usedAt"))

	typed := " " + strings.ToLower(strings.ReplaceAll(code, "-", " ")) + "\r\n"
	attempt := func(code string, browser int) reply {
		return w.nobody.post("/v1/sessions", object{"code": code, "clientRequestId": fmt.Sprint("browser-", browser), "label": "Phone"})
	}
	winner := -1
	replies := together(4, func(i int) reply { return attempt(typed, i) })
	for i, got := range replies {
		if got.status != http.StatusCreated {
			assert.Contains(t, got.fails(410, "link_used").text("error.message"), "agentctl token link")
			continue
		}
		require.Equal(t, -1, winner, "two browsers won")
		winner = i
	}
	session := replies[winner]
	assert.Equal(t, session.body, attempt(code, winner).is(201).body, "a lost reply is given again")
	assert.NotEmpty(t, w.owner.get(link).text("link.usedAt"))

	browser := w.nobody.bearer(session.text("secret"))
	me := browser.get("/v1/session").is(200)
	assert.Equal(t, []string{w.owner.id, "Phone", w.url, "loopback"}, me.texts("[user.id,token.label,gateway.baseUrl,gateway.reach]"))
	assert.Equal(t, []string{"api", "session"}, browser.get("/v1/tokens").is(200).texts("tokens.#.kind"))
	assert.Equal(t, []string{session.text("token.id")}, browser.newCredentials())
	log := browser.get("/v1/audit")
	assert.Equal(t, []string{session.text("token.id")}, log.texts(`events.#(action=="session.created")#.targetId`))
	assert.NotContains(t, log.body, code)

	w.clock.Advance(15 * time.Minute)
	attempt(code, winner).fails(410, "link_used")
}

func TestALinkEndsWithTimeOrWithItsMaker(t *testing.T) {
	w := newWorld(t)
	maker := w.owner.scoped("admin")
	orphan, late := maker.linkCode(), w.owner.linkCode()
	w.owner.do(http.MethodDelete, "/v1/tokens/"+maker.id, nil).is(200)
	w.nobody.openLink(orphan).fails(410, "link_expired")
	w.nobody.openLink("AAAAA-AAAAA-AAAAA-AAAAA").fails(404, "link_not_found")
	w.nobody.post("/v1/sessions", object{"code": late}).fails(400, "invalid_request")
	w.clock.Advance(15 * time.Minute)
	w.nobody.openLink(late).fails(410, "link_expired")
}

func TestASessionLapsesAfterNinetyDaysUnused(t *testing.T) {
	w := newWorld(t)
	used, idle := w.nobody.signIn(w.owner.linkCode()), w.nobody.signIn(w.owner.linkCode())
	w.clock.Advance(89 * oneDay)
	used.get("/v1/session").is(200)
	w.clock.Advance(oneDay)
	idle.get("/v1/session").fails(401, "invalid_token")
	assert.WithinDuration(t, w.clock.Now().Add(90*oneDay), used.get("/v1/session").is(200).get("token.expiresAt").Time(), 0)
	assert.Equal(t, "null", w.owner.get("/v1/session").is(200).get("token.expiresAt").Raw)
}

func TestSigningOutRevokesOnlyASession(t *testing.T) {
	w := newWorld(t)
	request := object{"code": w.owner.linkCode(), "clientRequestId": rand.Text()}
	browser, reader := w.nobody.bearer(w.nobody.post("/v1/sessions", request).is(201).text("secret")), w.owner.scoped("approve")
	browser.do(http.MethodDelete, "/v1/session", nil).is(200)
	browser.get("/v1/session").fails(401, "invalid_token")
	w.nobody.post("/v1/sessions", request).fails(410, "link_used")
	reader.do(http.MethodDelete, "/v1/session", nil).fails(409, "not_a_session")
	reader.get("/v1/session").is(200)
}

// kindlessToken is a token as it was stored before tokens had kinds.
type kindlessToken object

func (k kindlessToken) Key() table.Key { return account.TokenKey(k["id"].(string)) }

func TestATokenStoredWithoutAKindIsAnAPIToken(t *testing.T) {
	w := newWorld(t)
	old := w.owner.scoped("read")
	require.NoError(t, table.Update(t.Context(), w.gateway.Table, func(tx *table.Tx) error {
		stored, err := table.Read[kindlessToken](t.Context(), tx, account.TokenKey(old.id))
		delete(stored, "kind")
		delete(stored, "expiresAt")
		tx.Put(stored)
		return err
	}))
	assert.Equal(t, []string{"api", "api"}, w.owner.get("/v1/tokens").texts("tokens.#.kind"))
	w.clock.Advance(100 * oneDay)
	assert.Equal(t, "api", old.get("/v1/session").is(200).text("token.kind"))
}

func TestUpEndsWithOneLinkWhoseSessionSurvivesARestart(t *testing.T) {
	m := newMachine(t)
	up, address := m.startGateway("up")
	code := up.Prints(printedCode + `&next=latest\n`)
	assert.Regexp(t, `(?s)Ready\..*█.*\n`+address+`/#/sign-in\S+\n$`, up.Stdout.String())
	assert.Equal(t, 1, strings.Count(up.All(), "sign-in?code="))
	assert.NotContains(t, up.All(), "VAPID")
	browser := caller{t: t, url: address}.signIn(code)
	assert.NotContains(t, browser.newCredentials(), browser.id, "the first sign-in is no news")

	second := browser.signIn(m.start(append([]string{"token", "link"}, m.platformFlags...)...).Exits(0).Prints(printedCode))
	assert.Contains(t, browser.newCredentials(), second.id)
	up.Kill()
	serve, address := m.startGateway("serve")
	browser.url = address
	browser.get("/v1/session").is(200)
	assert.NotContains(t, serve.All(), "sign-in", "someone is signed in")
}

func TestUpPrintsItsLinkWhileT3IsAway(t *testing.T) {
	m := newMachine(t)
	t3, _ := m.startT3(2)
	m.installT3Command()
	up, _ := m.startGateway("up")
	up.Prints(`Ready\.`)
	up.Kill()
	t3.Kill()

	up, address := m.startGateway("up")
	caller{t: t, url: address}.signIn(up.Prints(printedCode))
	assert.NotContains(t, up.All(), "Ready.")
	m.startT3(2)
	up.Prints(`Ready\.`)
	assert.Equal(t, 1, strings.Count(up.All(), "sign-in?code="))
}

func TestServePrintsALinkUntilSomeoneSignsIn(t *testing.T) {
	m := newMachine(t)
	serve, _ := m.startGateway("serve")
	serve.Prints(printedCode + `\n`)
	serve.Kill()
	made := m.start(append([]string{"token", "link", "--json"}, m.platformFlags...)...).Exits(0).Stdout.String()
	assert.Equal(t, "http://127.0.0.1:3996/#/sign-in?code="+gjson.Get(made, "code").String(), gjson.Get(made, "url").String())

	serve, address := m.startGateway("serve")
	serve.Prints(printedCode)
	caller{t: t, url: address}.signIn(gjson.Get(made, "code").String())
}

func (c caller) newSession() caller {
	return c.signIn(c.post("/v1/sign-in-links", nil).is(201).text("code"))
}

func TestRevokingABrowserEndsItsPushesAndItsOwnDevice(t *testing.T) {
	w := newWorld(t, allowLoopback)
	lost, script := w.owner.newSession(), w.owner.scoped("read", "approve")
	register := func(endsWithToken bool) caller {
		made := lost.post("/v1/devices", object{"label": "Desk", "endsWithToken": endsWithToken}).is(201)
		return w.nobody.with("x-device-id", made.text("device.id")).with("x-device-secret", made.text("secret"))
	}
	replaced, virtual, desk := register(true), register(true), register(false)
	replaced.get("/v1/device/config").is(401)
	virtual.get("/v1/device/config").is(200)
	lost.addBrowser()
	script.addBrowser()

	w.owner.do("DELETE", "/v1/tokens/"+lost.get("/v1/session").text("token.id"), nil).is(200)
	w.owner.do("DELETE", "/v1/tokens/"+script.id, nil).is(200)

	virtual.get("/v1/device/config").is(401)
	desk.get("/v1/device/config").is(200)
	assert.Len(t, w.owner.get("/v1/push/subscriptions").texts("subscriptions.#.id"), 1)
}

func TestABusyBrowserStarvesNeitherItsInboxNorOthers(t *testing.T) {
	w := newWorld(t, "USER_READ_RATE_LIMIT=2")
	busy, other := w.owner.newSession(), w.owner.newSession()

	busy.get("/v1/commands").is(200)
	busy.get("/v1/devices").is(200)
	busy.get("/v1/commands").fails(429, "rate_limited")

	busy.get("/v1/inbox").is(200)
	other.get("/v1/commands").is(200)
	w.owner.get("/v1/commands").is(200)
}

func TestNoOtherCallerLocksTheOwnerOut(t *testing.T) {
	w := newWorld(t, "USER_WRITE_RATE_LIMIT=5", "USER_READ_RATE_LIMIT=5", "AUTH_RATE_LIMIT=5")
	script, code := w.owner.scoped("read", "send"), w.owner.linkCode()
	for range 5 {
		script.post("/v1/intents", object{}).is(400)
		script.get("/v1/inbox").is(200)
		w.nobody.openLink("AAAAA-AAAAA-AAAAA-AAAAA")
	}
	script.post("/v1/intents", object{}).fails(429, "rate_limited")
	script.get("/v1/inbox").fails(429, "rate_limited")
	w.nobody.openLink("AAAAA-AAAAA-AAAAA-AAAAA").fails(429, "rate_limited")

	w.owner.get("/v1/inbox").is(200)
	w.owner.do("DELETE", "/v1/tokens/"+script.id, nil).is(200)
	w.nobody.signIn(code).get("/v1/inbox").is(200)
}
