package e2e

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/infra/catalog"
	"agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/protocol"
)

var pathParameter = regexp.MustCompile(`\{\w+\}`)

// household is an account with one of everything.
type household struct {
	owner, device, connector caller
	ids                      map[string]string
}

func (w *world) addHousehold(name string) household {
	h := household{owner: w.nobody.signUp(name)}
	enrolled := w.nobody.post("/v1/connectors/enroll", object{"code": h.owner.connectCode(""), "protocolVersion": 2}).is(201)
	h.connector = w.nobody.with("Authorization", "Connector "+enrolled.text("connector.id")+"."+enrolled.text("secret"))
	h.device = h.owner.addDevice("agent-controller", enrolled.text("environment.id"), "thread-of-"+name)
	receipt := object{"clientRequestId": "request-of-" + name, "environmentId": enrolled.text("environment.id"), "threadId": "thread"}
	h.owner.post("/v1/intents", request(shell("sudo true"), receipt)).is(200)
	h.ids = map[string]string{
		"{deviceId}": h.device.id, "{environmentId}": enrolled.text("environment.id"), "{connectorId}": enrolled.text("connector.id"),
		"{requestId}": "approval-of-" + name, "{turnId}": "turn-of-" + name, "{stepId}": "step-of-" + name,
		"{threadId}":  "thread-of-" + name,
		"{sessionId}": enrolled.text("session.id"), "{tokenId}": h.owner.scoped("read").id,
		"{commandId}": h.device.submit(shell("sudo true"), receipt), "{clientRequestId}": "request-of-" + name,
	}
	h.ids["{gatewayProfileId}"] = h.owner.post("/v1/gateway-profiles", object{"label": "Home", "mode": "custom", "url": "https://home.example"}).is(201).text("profile.id")
	h.ids["{outcomeId}"] = h.ids["{commandId}"]
	h.ids["{linkId}"] = h.owner.post("/v1/sign-in-links", nil).is(201).text("link.id")
	h.ids["{userCode}"] = w.nobody.post("/v1/logins", nil).is(201).text("login.userCode")
	h.owner.post("/v1/logins/"+h.ids["{userCode}"]+"/deny", nil).is(200)
	h.ids["{notificationId}"] = h.owner.get("/v1/notifications").is(200).text("notifications.0.id")
	h.ids["{subscriptionId}"], h.ids["{webhookId}"] = h.owner.addEndedTargets()
	h.addUpdates()
	return h
}

// addMedia is apart, since few of the household's tests need it.
func (h household) addMedia() {
	stored := h.device.uploadAtOnce("audio", recording(h.owner.t, 100)).is(201)
	h.ids["{uploadId}"], h.ids["{mediaId}"], h.ids["{jobId}"] = stored.text("session.id"), stored.text("media.id"), stored.text("job.jobId")
	h.ids["{handoffId}"] = h.device.post("/v1/device/companion-handoffs", object{"action": "record_audio"}).is(201).text("handoff.id")
}

func (h household) addTheRest() {
	h.addMedia()
	h.addControls()
	h.addConnections()
	h.addParts()
	h.addSchedule()
}

// eachRoute visits every declared route, with this household's ids in its path.
func (h household) eachRoute(t *testing.T, visit func(route httpapi.Route, call func(caller) reply)) {
	if h.ids["{mediaId}"] == "" {
		h.addTheRest()
	}
	for _, function := range catalog.HTTP() {
		for _, route := range function.Routes {
			method, path, _ := strings.Cut(route.Pattern, " ")
			path = strings.Replace(path, "uploads/{sessionId}", "uploads/{uploadId}", 1) // a connect session has that name too
			path = strings.NewReplacer("{partId}/app", "{appId}/app").Replace(path)
			path = pathParameter.ReplaceAllStringFunc(path, func(name string) string {
				require.Contains(t, h.ids, name, "the household needs one of these")
				return h.ids[name]
			})
			visit(route, func(c caller) reply { return c.do(method, path, nil) })
		}
	}
}

func TestEveryRouteRefusesAMissingOrWrongCredential(t *testing.T) {
	w := newWorld(t, privateURLs, billingSecret)
	h := w.addHousehold("first")
	rightKind := map[httpapi.Caller]caller{httpapi.Owner: h.owner, httpapi.Device: h.device, httpapi.Connector: h.connector, httpapi.Factory: w.factory}
	wrongSecret := map[httpapi.Caller][]caller{
		httpapi.Owner:     {w.nobody.bearer("wrong"), w.nobody.bearer(h.device.headers["x-device-secret"])},
		httpapi.Device:    {h.device.with("x-device-secret", "wrong"), h.device.with("x-device-id", "dev_unknown")},
		httpapi.Connector: {w.nobody.with("Authorization", "Connector "+h.ids["{connectorId}"]+".wrong")},
		httpapi.Agent:     {w.nobody.bearer("wrong")},
		httpapi.Factory:   {w.nobody.bearer("wrong"), w.nobody.with("Authorization", "Operator wrong")},
		httpapi.Signature: {w.signing("another body")},
		httpapi.Operator:  {w.nobody.with("Authorization", "Operator wrong")},
	}
	checked := 0
	h.eachRoute(t, func(route httpapi.Route, call func(caller) reply) {
		if route.Caller == httpapi.Public {
			return
		}
		checked++
		missing := http.StatusUnauthorized
		switch route.Caller {
		case httpapi.Device, httpapi.Code:
			missing = http.StatusBadRequest
		case httpapi.Link:
			missing = map[bool]int{false: http.StatusForbidden, true: http.StatusNotFound}[strings.Contains(route.Pattern, "/parts/")]
		}
		assert.Equal(t, missing, call(w.nobody).status, route.Pattern)
		for kind, other := range rightKind {
			if kind != route.Caller && (kind != httpapi.Device || !route.OrDevice) {
				assert.Equal(t, missing, call(other).status, "%s as %s", route.Pattern, kind)
			}
		}
		for _, forger := range wrongSecret[route.Caller] {
			assert.Equal(t, http.StatusUnauthorized, call(forger).status, route.Pattern)
		}
	})
	assert.GreaterOrEqual(t, checked, 32)
}

func TestEveryOwnerRouteNeedsItsScope(t *testing.T) {
	h := newWorld(t, privateURLs).addHousehold("first")
	tokens := map[account.Scope]caller{account.Read: h.owner.scoped("read"), account.Send: h.owner.scoped(" SEND "), account.Approve: h.owner.scoped("approve")}
	h.eachRoute(t, func(route httpapi.Route, call func(caller) reply) {
		for scope, token := range tokens {
			if route.Caller == httpapi.Owner {
				assert.Equal(t, !slices.Contains(route.Scopes, scope), call(token).text("error.code") == "insufficient_scope", "%s with %s", route.Pattern, scope)
			}
		}
	})
	// No credential but admin can make another.
	for _, path := range []string{"/v1/tokens", "/v1/sign-in-links", "/v1/devices", "/v1/t3/connect-sessions"} {
		h.owner.scoped("read", "send", "approve").post(path, object{"label": "x", "scopes": []string{"read"}}).fails(403, "insufficient_scope")
	}
}

func TestASecondAccountGets404ForTheFirstOnesIDs(t *testing.T) {
	w := newWorld(t, privateURLs)
	first, second := w.addHousehold("first"), w.addHousehold("second")
	first.showBlockedThread()
	second.showBlockedThread()
	second.addControls()
	first.eachRoute(t, func(route httpapi.Route, call func(caller) reply) {
		stranger, applies := map[httpapi.Caller]caller{httpapi.Owner: second.owner, httpapi.Device: second.device}[route.Caller]
		switch {
		case applies && pathParameter.MatchString(route.Pattern):
			assert.Contains(t, []string{"not_found", "request_not_found"}, call(stranger).is(404).text("error.code"), route.Pattern)
		case strings.Contains(route.Pattern, "/remote-access"):
			call(stranger).is(400, 403)
		case applies && strings.HasPrefix(route.Pattern, "GET"):
			listed := call(stranger).is(200).body
			for _, id := range first.ids {
				assert.NotContains(t, listed, id, route.Pattern)
			}
		}
	})
	// The ids were real: their owner can read them.
	first.eachRoute(t, func(route httpapi.Route, call func(caller) reply) {
		if route.Caller == httpapi.Owner && strings.HasPrefix(route.Pattern, "GET") {
			assert.NotEqual(t, http.StatusNotFound, call(first.owner).status, route.Pattern)
		}
	})
	theirs := object{"environmentId": first.ids["{environmentId}"], "threadId": "thread"}
	second.device.intend(prompt("hello"), theirs).fails(404, "not_found")
	second.owner.post("/v1/intents", request(prompt("hello"), theirs)).fails(404, "not_found")
	second.owner.post("/v1/t3/connect-sessions", theirs).fails(404, "not_found")
	second.owner.do(http.MethodPut, "/v1/devices/"+second.device.id+"/config", theirs).fails(404, "not_found")
}

func TestARevokedTokenStopsWorking(t *testing.T) {
	w := newWorld(t)
	reader := w.owner.scoped("read")
	reader.get("/v1/devices").is(200)
	w.owner.do(http.MethodDelete, "/v1/tokens/"+reader.id, nil).is(200)
	reader.get("/v1/devices").fails(401, "invalid_token")
	assert.NotContains(t, w.owner.get("/v1/tokens").is(200).body+w.owner.get("/v1/audit").body, strings.TrimPrefix(reader.headers["Authorization"], "Bearer "))
}

func TestDevelopmentTokensAreOffByDefault(t *testing.T) {
	w := newWorld(t, "ENABLE_DEV_TOKENS=")
	w.nobody.post("/v1/users/dev", nil).fails(403, "dev_tokens_disabled")
	assert.False(t, w.nobody.get("/v1/auth/config").is(200).get("developmentTokens.enabled").Bool())
}

func TestTunnelsAndWebPagesAreKeptOut(t *testing.T) {
	w := newWorld(t, "PUBLIC_BASE_URL= https://desk.example:443/ ", "REQUIRE_TLS=Yes", "TRUSTED_PROXIES=loopback")
	tunnel := w.nobody.with("Host", "desk.example")
	tunnel.get("/health").is(200)
	tunnel.post("/v1/users/dev", nil).fails(403, "dev_tokens_disabled")
	w.nobody.with("X-Forwarded-For", "127.0.0.1").post("/v1/users/dev", nil).fails(403, "dev_tokens_disabled")
	w.nobody.with("Host", "rebound.example").get("/health").fails(403, "unknown_host")
	w.nobody.with("Origin", "https://other.example").post("/v1/users/dev", nil).fails(403, "foreign_origin")

	remote := w.owner.with("Host", "desk.example").with("Origin", "https://desk.example")
	remote.get("/v1/devices").fails(403, "tls_required")
	invited := remote.with("X-Forwarded-Proto", "https").post("/v1/t3/connect-sessions", nil).is(201)
	assert.Equal(t, "agentctl connect --server https://desk.example --code "+invited.text("code"), invited.text("command"))
}

func TestAConnectCodeWorksOnceAsPeopleTypeIt(t *testing.T) {
	w := newWorld(t)
	enrol := func(code string, version int) reply {
		return w.nobody.post("/v1/connectors/enroll", object{"code": code, "protocolVersion": version})
	}
	code, stale := w.owner.connectCode(""), w.owner.connectCode("")
	assert.Contains(t, enrol(code, 1).fails(400, "protocol_incompatible").text("error.message"), "agentctl connect")

	typed := " " + strings.ToLower(strings.Replace(code, "-", " ", 1)) + "\r\n"
	replies := together(4, func(int) reply { return enrol(typed, 2) })
	assert.ElementsMatch(t, []int{201, 404, 404, 404}, []int{replies[0].status, replies[1].status, replies[2].status, replies[3].status})
	w.clock.Advance(15 * time.Minute)
	enrol(stale, 2).fails(410, "connect_code_expired")

	enrol(w.owner.connectCode(w.owner.get("/v1/t3/environments").text("environments.0.id")), 2).is(201)
	assert.Equal(t, []string{"revoked", "enrolled"}, w.owner.get("/v1/connectors").texts("connectors.#.status"), "an environment has one live connector")
}

func TestATicketOpensOneSocketWithAPIGatewaysLimits(t *testing.T) {
	w := newWorld(t)
	h := w.addHousehold("first")
	ticket := func() string {
		issued := h.connector.post("/v1/connectors/ticket", nil).is(201)
		return issued.text("socketUrl") + "?ticket=" + issued.text("ticket")
	}
	refused := func(address string) {
		_, response, err := websocket.Dial(t.Context(), address, nil)
		require.Error(t, err)
		assert.Equal(t, http.StatusUnauthorized, response.StatusCode)
	}
	for want, offend := range map[websocket.StatusCode]func(*websocket.Conn){
		websocket.StatusMessageTooBig:   func(c *websocket.Conn) { _ = c.Write(t.Context(), websocket.MessageText, make([]byte, 33<<10)) },
		websocket.StatusUnsupportedData: func(c *websocket.Conn) { _ = c.Write(t.Context(), websocket.MessageBinary, []byte("{}")) },
		websocket.StatusGoingAway:       func(*websocket.Conn) { w.clock.Advance(10 * time.Minute) },
	} {
		address := ticket()
		conn, _, err := websocket.Dial(t.Context(), address, nil)
		require.NoError(t, err)
		refused(address)
		offend(conn)
		_, _, err = conn.Read(t.Context())
		assert.Equal(t, want, websocket.CloseStatus(err))
		_ = conn.CloseNow()
	}
	late := ticket()
	w.clock.Advance(time.Minute)
	refused(late)
	refused(w.url + protocol.SocketPath)

	h.connector.post("/v1/connectors/self/revoke", nil).is(200)
	h.connector.post("/v1/connectors/self/revoke", nil).is(200)
	h.connector.post("/v1/connectors/ticket", nil).fails(401, "invalid_connector_credential")
}
