package e2e

import (
	"context"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
)

const finishPath = "/v1/connection-authorizations"

var withOAuth = object{"auth": object{"type": "oauth"}}

func (n connected) authorize(body object) string {
	n.owner.t.Helper()
	return n.owner.post(n.path+"/authorize", body).is(200).text("authorizationUrl")
}

func (n connected) signIn(s *guardedServer) reply {
	n.owner.t.Helper()
	return n.owner.post(finishPath, s.agree(n.authorize(nil))).is(200)
}

func (n connected) test() reply { return n.owner.post(n.path+"/test", nil).is(200) }

func (n connected) tested() string { return n.test().text("connection.status") }

func signedIn(t *testing.T) (*world, *guardedServer, connected) {
	embeddedOnly(t)
	w, s := newWorld(t, privateURLs), newGuardedServer(t)
	notes := w.owner.connectTo(s.url+"/mcp", withOAuth)
	require.Equal(t, "ready", notes.signIn(s).text("connection.status"))
	return w, s, notes
}

// askingAgent is an agent, and its owner.
func askingAgent(w *world) (caller, agent) {
	h := w.addHousehold("household")
	h.showThread()
	return h.owner, h.connector.agentOf(h.ids["{threadId}"])
}

func TestASignInWorksOnceAndOneRequestRenewsIt(t *testing.T) {
	w, s := newWorld(t, privateURLs), newGuardedServer(t)
	notes := w.owner.connectTo(s.url+"/mcp", withOAuth)
	assert.Equal(t, "needs_sign_in", notes.tested())

	page := notes.authorize(object{"scopes": []string{" notes:admin "}})
	assert.Contains(t, page, url.Values{"redirect_uri": {w.url + "/v1/oauth/callback"}}.Encode())
	assert.Contains(t, page, url.Values{"scope": {"notes:admin notes:read notes:write"}}.Encode())
	answer := s.agree(page)
	w.nobody.signUp("second").post(finishPath, answer).fails(404, "not_found")
	for _, done := range together(3, func(int) reply { return w.owner.post(finishPath, answer) }) {
		assert.Equal(t, "ready", done.is(200).text("connection.status"))
		assert.Equal(t, []string{"notes:read"}, done.texts("connection.scopes"), "what was granted, not what was asked")
	}
	assert.Equal(t, 1, s.count("authorization_code"))

	for renewals := 1; renewals <= 2; renewals++ {
		w.clock.Advance(time.Hour)
		for _, tried := range together(4, func(int) reply { return notes.test() }) {
			assert.Equal(t, "ready", tried.text("connection.status"))
		}
		assert.Equal(t, renewals, s.count("refresh_token"))
	}
}

func TestTheCallbackOnlyHandsItsQueryToTheConsole(t *testing.T) {
	embeddedOnly(t)
	w := newWorld(t)
	request, err := http.NewRequest(http.MethodGet, w.url+"/v1/oauth/callback?state=s&code=a%2F..%2F%23b&next=elsewhere", nil)
	require.NoError(t, err)
	response, err := httpClient.Transport.RoundTrip(request)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusTemporaryRedirect, response.StatusCode)
	assert.Equal(t, "/#/connections/authorized?code=a%2F..%2F%23b&state=s", response.Header.Get("Location"))
}

func TestACardFollowsItsSignInAndNoTokenIsShown(t *testing.T) {
	embeddedOnly(t)
	w, s := newWorld(t, privateURLs), newGuardedServer(t)
	h := w.addHousehold("household")
	h.showThread()
	owner, asker := h.owner, func() agent { return h.connector.agentOf(h.ids["{threadId}"]) }
	intentID := asker().ask("notion").is(200).text("interactionId")
	card, forCard := "/v1/connection-intents/"+intentID, object{"intentId": intentID}
	notion := owner.connectTo(s.url+"/mcp", withOAuth, object{"service": "notion"})
	owner.post(owner.connectTo(s.url+"/mcp", withOAuth).path+"/authorize", forCard).fails(422, "connection_mismatch")

	for says, spoil := range map[string]func(object){
		"cancelled":      func(answer object) { answer["code"], answer["error"] = "", "access_denied" },
		"did not come":   func(answer object) { answer["iss"] = s.url + "/other" },
		"that was asked": func(answer object) { delete(answer, "iss") },
		"invalid_grant":  func(answer object) { answer["code"] = "wrong" },
		"15 minutes":     func(object) { w.clock.Advance(15 * time.Minute) },
		"was edited":     func(object) { owner.put(notion.path, withOAuth).is(200) },
	} {
		answer := s.agree(notion.authorize(forCard))
		assert.Equal(t, "authorizing", owner.get(card).text("intent.phase"))
		spoil(answer)
		for range 2 {
			assert.Contains(t, owner.post(finishPath, answer).fails(409, "authorization_failed").text("error.message"), says)
		}
		assert.Equal(t, "needs_retry", owner.get(card).text("intent.phase"))
		assert.Contains(t, owner.get(card).text("intent.problem"), says)
		assert.Equal(t, "needs_sign_in", notion.tested())
	}
	assert.Equal(t, 2, s.count("authorization_code"), "only the wrong code and the edited connection's were sent on")

	done := owner.post(finishPath, s.agree(notion.authorize(forCard))).is(200)
	assert.Equal(t, intentID, done.text("intentId"))
	assert.Equal(t, "requested", owner.get(card).text("intent.phase"))
	owner.post(card+"/complete", object{"connectionId": notion.id}).is(200)
	said := asker().execute(notion.ref("whoami"), nil).body
	assert.Contains(t, said, "you sent Bearer [credential]")

	stored, err := w.gateway.Table.Get(t.Context(), tool.IssuedKey(owner.id, notion.id))
	require.NoError(t, err)
	s.change(func() {
		for _, token := range s.issued {
			assert.NotContains(t, said+done.body+owner.get("/v1/audit").body+string(stored.Data), token)
		}
	})
	owner.do(http.MethodDelete, notion.path, nil).is(200)
	_, err = w.gateway.Table.Get(t.Context(), stored.Key)
	assert.ErrorIs(t, err, table.ErrNotFound)
}

func TestSigningInAgainLiftsNoDenial(t *testing.T) {
	embeddedOnly(t)
	w, s := newWorld(t, privateURLs), newGuardedServer(t)
	owner, asker := askingAgent(w)
	notes := owner.connectTo(s.url+"/mcp", withOAuth)
	notes.signIn(s)
	notes.grantAll()
	require.Equal(t, "success", asker.tries(notes.ref("whoami"), nil))
	notes.permit("whoami", "denied")
	owner.put(notes.path, withOAuth).is(200)
	assert.Equal(t, "ready", notes.signIn(s).text("connection.status"))
	assert.Equal(t, tool.ErrDenied.Code, asker.tries(notes.ref("whoami"), nil))
	assert.Equal(t, 1, s.count("whoami"))
}

func TestAnAccountNeedsTheScopesOfItsTool(t *testing.T) {
	embeddedOnly(t)
	w, s := newWorld(t, privateURLs), newGuardedServer(t)
	owner, asker := askingAgent(w)
	notes := owner.connectTo(s.url+"/mcp", withOAuth)
	notes.signIn(s)
	notes.grantAll()
	assert.Equal(t, "success", asker.tries(notes.ref("needs_read"), nil))
	refusal := asker.execute(notes.ref("needs_write"), nil)
	assert.Equal(t, `["refused","insufficient_scope"]`, refusal.get("[status,code]").Raw)
	assert.Contains(t, refusal.text("message"), "notes:write")
	assert.NotContains(t, refusal.text("message"), "notes:read")
	assert.Equal(t, []int{1, 0}, []int{s.count("needs_read"), s.count("needs_write")})
}

func TestOnlyADeadRefreshTokenEndsASignIn(t *testing.T) {
	w, s, notes := signedIn(t)
	s.change(func() { s.access = "" })
	assert.Equal(t, "ready", notes.tested(), "an access token that died early is renewed")

	s.change(func() {
		s.routes["/token"] = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	})
	w.clock.Advance(time.Hour - time.Second)
	assert.Equal(t, "ready", notes.tested(), "the old token serves to its end")
	w.clock.Advance(time.Second)
	assert.Equal(t, "error", notes.tested())
	s.change(func() { clear(s.routes) })
	assert.Equal(t, "ready", notes.tested())

	s.change(func() { s.access, s.refresh = "", "" })
	for range 2 {
		assert.Equal(t, "needs_sign_in", notes.tested())
	}
	assert.Equal(t, 3, s.count("refresh_token"), "a dead one is not tried again")
	assert.Equal(t, "ready", notes.signIn(s).text("connection.status"))
}

// mortalTable loses the first commit that gives up a lease on tokens, as a crash would.
type mortalTable struct {
	table.Table
	armed atomic.Bool
}

func (m *mortalTable) Commit(ctx context.Context, writes []table.Write) error {
	for _, write := range writes {
		if tokens, _ := table.Decode[tool.Tokens](write.Item); tokens.Serial > 0 && tokens.Lease.Holder == "" && m.armed.CompareAndSwap(true, false) {
			return nil
		}
	}
	return m.Table.Commit(ctx, writes)
}

func TestTheLeaseOfARefresherThatDiedLapses(t *testing.T) {
	embeddedOnly(t)
	w, s := prepareWorld(t, privateURLs), newGuardedServer(t)
	mortal := &mortalTable{Table: w.gateway.Table}
	w.gateway.Table = mortal
	w.serve()
	notes := w.owner.connectTo(s.url+"/mcp", withOAuth)
	notes.signIn(s)

	s.change(func() { s.routes["/token"] = http.NotFoundHandler() })
	mortal.armed.Store(true)
	w.clock.Advance(time.Hour - 30*time.Second)
	notes.test()
	s.change(func() { clear(s.routes) })
	assert.Equal(t, "ready", notes.tested())
	assert.Zero(t, s.count("refresh_token"), "the lease is still held")
	w.clock.Advance(30 * time.Second)
	assert.Equal(t, "ready", notes.tested())
	assert.Equal(t, 1, s.count("refresh_token"))
}

func TestTokensDoNotFollowAConnectionToAnotherAddress(t *testing.T) {
	w, _, notes := signedIn(t)
	other := newWiki(t)
	assert.Equal(t, "needs_sign_in", w.owner.put(notes.path, object{"url": other.url}).is(200).text("connection.status"))
	assert.Zero(t, other.contacts())
}

func TestAnOwnersClientServesOnlyTheAuthorityThatItWasUsedWith(t *testing.T) {
	embeddedOnly(t)
	w, s := newWorld(t, privateURLs), newGuardedServer(t)
	s.change(func() { s.metadata, s.clients["mine"] = object{"registration_endpoint": ""}, "its-secret" })
	notes := w.owner.connectTo(s.url+"/mcp", withOAuth)
	assert.Contains(t, w.owner.post(notes.path+"/authorize", nil).fails(409, "authorization_failed").text("error.message"), w.url+"/v1/oauth/callback")
	w.owner.put(notes.path, object{"auth": object{"type": "oauth", "clientId": "mine", "clientSecret": "its-secret"}}).is(200)
	assert.Equal(t, "ready", notes.signIn(s).text("connection.status"))

	s.change(func() { s.resource = object{"authorization_servers": []string{newGuardedServer(t).url + "/auth"}} })
	assert.Contains(t, w.owner.post(notes.path+"/authorize", nil).is(409).text("error.message"), "another authorization server")
}

func TestDiscoveryTakesWellKnownPathsAndRefusesWhatIsUnsafe(t *testing.T) {
	embeddedOnly(t)
	w := newWorld(t, privateURLs)
	s := newGuardedServer(t)
	s.change(func() {
		s.resource = object{"resource": s.url}
		s.routes["/about"] = http.NotFoundHandler()
		s.routes["/.well-known/oauth-protected-resource"] = http.RedirectHandler("/resource", http.StatusFound)
	})
	assert.Equal(t, "ready", w.owner.connectTo(s.url+"/mcp", withOAuth).signIn(s).text("connection.status"))

	for says, spoil := range map[string]func(*guardedServer){
		"PKCE":            func(s *guardedServer) { s.metadata = object{"code_challenge_methods_supported": []string{"plain"}} },
		"does not match":  func(s *guardedServer) { s.metadata = object{"issuer": s.url + "/other"} },
		"scheme":          func(s *guardedServer) { s.metadata = object{"authorization_endpoint": "javascript:void(0)"} },
		"another address": func(s *guardedServer) { s.resource = object{"resource": w.url + "/mcp"} },
		"offers no OAuth": func(s *guardedServer) { s.routes["/about"] = http.NotFoundHandler() },
	} {
		s := newGuardedServer(t)
		s.change(func() { spoil(s) })
		assert.Contains(t, w.owner.post(w.owner.connectTo(s.url+"/mcp", withOAuth).path+"/authorize", nil).is(409).text("error.message"), says)
		assert.Zero(t, s.count("register"))
	}
	w.owner.post(w.owner.connectTo(s.url+"/mcp").path+"/authorize", nil).fails(409, "not_oauth")
}

func TestAMetadataDocumentIsUsedWhereItCanBeRead(t *testing.T) {
	embeddedOnly(t)
	for name, c := range map[string]struct{ supported, public, guarded, want bool }{
		"public":                   {supported: true, public: true, want: true},
		"not supported":            {public: true},
		"at a private address":     {supported: true},
		"behind a proxy's sign-in": {supported: true, public: true, guarded: true},
	} {
		t.Run(name, func(t *testing.T) {
			front := prepareServer(t, nil)
			origin := "https://" + front.Listener.Addr().String()
			w, s := prepareWorld(t, privateURLs, "PUBLIC_BASE_URL="+origin), newGuardedServer(t)
			front.Config.Handler = http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
				if c.guarded {
					http.Error(out, "Sign in", http.StatusOK)
					return
				}
				httputil.NewSingleHostReverseProxy(must(url.Parse(w.url))).ServeHTTP(out, r)
			})
			front.StartTLS()
			if c.public {
				w.gateway.PublicOnly = front.Client()
			} else {
				w.gateway.PublicOnly.Transport.(*http.Transport).TLSClientConfig = front.Client().Transport.(*http.Transport).TLSClientConfig
			}
			w.serve()
			address := origin + "/v1/oauth/client.json"
			s.metadata, s.clients[address] = object{"client_id_metadata_document_supported": c.supported}, ""
			notes := w.owner.connectTo(s.url+"/mcp", withOAuth)
			notes.owner = notes.owner.with("Host", front.Listener.Addr().String())

			page := notes.authorize(nil)
			assert.Equal(t, "ready", w.owner.post(finishPath, s.agree(page)).is(200).text("connection.status"))
			asked := must(url.Parse(page)).Query()
			assert.Equal(t, c.want, asked.Get("client_id") == address)
			assert.Equal(t, c.want, s.count("register") == 0)
			document := w.nobody.with("Host", front.Listener.Addr().String()).get("/v1/oauth/client.json").is(200)
			assert.Equal(t, []string{address, asked.Get("redirect_uri"), "none"}, document.texts("[client_id,redirect_uris.0,token_endpoint_auth_method]"))
		})
	}
}
