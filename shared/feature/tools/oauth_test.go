package tools_test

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

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
)

func tested(n rig.Connection) string { return n.Test().Text("connection.status") }

func signedIn(t *testing.T) (*rig.World, *rig.GuardedServer, rig.Connection) {
	rig.EmbeddedOnly(t)
	w, s := rig.NewWorld(t, rig.PrivateURLs), rig.NewGuardedServer(t)
	notes := w.Owner.ConnectTo(s.URL+"/mcp", rig.WithOAuth)
	require.Equal(t, "ready", notes.SignIn(s).Text("connection.status"))
	return w, s, notes
}

func TestASignInWorksOnceAndOneRequestRenewsIt(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w, s := rig.NewWorld(t, rig.PrivateURLs), rig.NewGuardedServer(t)
		notes := w.Owner.ConnectTo(s.URL+"/mcp", rig.WithOAuth)
		assert.Equal(t, "needs_sign_in", tested(notes))

		page := notes.Authorize(object{"scopes": []string{" notes:admin "}})
		assert.Contains(t, page, url.Values{"redirect_uri": {w.URL + "/v1/oauth/callback"}}.Encode())
		assert.Contains(t, page, url.Values{"scope": {"notes:admin notes:read notes:write"}}.Encode())
		answer := s.Agree(page)
		w.Nobody.SignUp("second").Post(rig.FinishOAuthPath, answer).Fails(404, "not_found")
		for _, done := range rig.Together(3, func(int) rig.Reply { return w.Owner.Post(rig.FinishOAuthPath, answer) }) {
			assert.Equal(t, "ready", done.Is(200).Text("connection.status"))
			assert.Equal(t, []string{"notes:read"}, done.Texts("connection.scopes"), "what was granted, not what was asked")
		}
		assert.Equal(t, 1, count(s, "authorization_code"))

		for renewals := 1; renewals <= 2; renewals++ {
			w.Clock.Advance(time.Hour)
			for _, tried := range rig.Together(4, func(int) rig.Reply { return notes.Test() }) {
				assert.Equal(t, "ready", tried.Text("connection.status"))
			}
			assert.Equal(t, renewals, count(s, "refresh_token"))
		}
	})
}

func TestTheCallbackOnlyHandsItsQueryToTheConsole(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.NewWorld(t)
		request, err := http.NewRequest(http.MethodGet, w.URL+"/v1/oauth/callback?state=s&code=a%2F..%2F%23b&next=elsewhere", nil)
		require.NoError(t, err)
		response, err := rig.HTTPClient.Transport.RoundTrip(request)
		require.NoError(t, err)
		defer response.Body.Close()
		assert.Equal(t, http.StatusTemporaryRedirect, response.StatusCode)
		assert.Equal(t, "/#/connections/authorized?code=a%2F..%2F%23b&state=s", response.Header.Get("Location"))
	})
}

func TestACardFollowsItsSignInAndNoTokenIsShown(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w, s := rig.NewWorld(t, rig.PrivateURLs), rig.NewGuardedServer(t)
		h := w.AddHousehold("household")
		h.ShowThread()
		owner, asker := h.Owner, func() rig.Agent { return h.Connector.AgentOf(h.IDs["{threadId}"]) }
		intentID := asker().Ask("notion").Is(200).Text("interactionId")
		card, forCard := "/v1/connection-intents/"+intentID, object{"intentId": intentID}
		notion := owner.ConnectTo(s.URL+"/mcp", rig.WithOAuth, object{"service": "notion"})
		owner.Post(owner.ConnectTo(s.URL+"/mcp", rig.WithOAuth).Path+"/authorize", forCard).Fails(422, "connection_mismatch")

		for says, spoil := range map[string]func(object){
			"cancelled":      func(answer object) { answer["code"], answer["error"] = "", "access_denied" },
			"did not come":   func(answer object) { answer["iss"] = s.URL + "/other" },
			"that was asked": func(answer object) { delete(answer, "iss") },
			"invalid_grant":  func(answer object) { answer["code"] = "wrong" },
			"15 minutes":     func(object) { w.Clock.Advance(15 * time.Minute) },
			"was edited":     func(object) { owner.Put(notion.Path, rig.WithOAuth).Is(200) },
		} {
			answer := s.Agree(notion.Authorize(forCard))
			assert.Equal(t, "authorizing", owner.Get(card).Text("intent.phase"))
			spoil(answer)
			for range 2 {
				assert.Contains(t, owner.Post(rig.FinishOAuthPath, answer).Fails(409, "authorization_failed").Text("error.message"), says)
			}
			assert.Equal(t, "needs_retry", owner.Get(card).Text("intent.phase"))
			assert.Contains(t, owner.Get(card).Text("intent.problem"), says)
			assert.Equal(t, "needs_sign_in", tested(notion))
		}
		assert.Equal(t, 2, count(s, "authorization_code"), "only the wrong code and the edited connection's were sent on")

		done := owner.Post(rig.FinishOAuthPath, s.Agree(notion.Authorize(forCard))).Is(200)
		assert.Equal(t, intentID, done.Text("intentId"))
		assert.Equal(t, "requested", owner.Get(card).Text("intent.phase"))
		owner.Post(card+"/complete", object{"connectionId": notion.ID}).Is(200)
		said := asker().Execute(notion.Ref("whoami"), nil).Body
		assert.Contains(t, said, "you sent Bearer [credential]")

		stored, err := w.Gateway.Table.Get(t.Context(), tool.IssuedKey(owner.ID, notion.ID))
		require.NoError(t, err)
		s.Change(func() {
			for _, token := range s.Issued {
				assert.NotContains(t, said+done.Body+owner.Get("/v1/audit").Body+string(stored.Data), token)
			}
		})
		owner.Do(http.MethodDelete, notion.Path, nil).Is(200)
		_, err = w.Gateway.Table.Get(t.Context(), stored.Key)
		assert.ErrorIs(t, err, table.ErrNotFound)
	})
}

func TestSigningInAgainLiftsNoDenial(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w, s := rig.NewWorld(t, rig.PrivateURLs), rig.NewGuardedServer(t)
		owner, asker := rig.AskingAgent(w)
		notes := owner.ConnectTo(s.URL+"/mcp", rig.WithOAuth)
		notes.SignIn(s)
		notes.GrantAll()
		require.Equal(t, "success", asker.Tries(notes.Ref("whoami"), nil))
		notes.Permit("whoami", "denied")
		owner.Put(notes.Path, rig.WithOAuth).Is(200)
		assert.Equal(t, "ready", notes.SignIn(s).Text("connection.status"))
		assert.Equal(t, tool.ErrDenied.Code, asker.Tries(notes.Ref("whoami"), nil))
		assert.Equal(t, 1, count(s, "whoami"))
	})
}

func TestAnAccountNeedsTheScopesOfItsTool(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w, s := rig.NewWorld(t, rig.PrivateURLs), rig.NewGuardedServer(t)
		owner, asker := rig.AskingAgent(w)
		notes := owner.ConnectTo(s.URL+"/mcp", rig.WithOAuth)
		notes.SignIn(s)
		notes.GrantAll()
		assert.Equal(t, "success", asker.Tries(notes.Ref("needs_read"), nil))
		refusal := asker.Execute(notes.Ref("needs_write"), nil)
		assert.Equal(t, `["refused","insufficient_scope"]`, refusal.Get("[status,code]").Raw)
		assert.Contains(t, refusal.Text("message"), "notes:write")
		assert.NotContains(t, refusal.Text("message"), "notes:read")
		assert.Equal(t, []int{1, 0}, []int{count(s, "needs_read"), count(s, "needs_write")})
	})
}

func TestOnlyADeadRefreshTokenEndsASignIn(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w, s, notes := signedIn(t)
		s.Change(func() { s.Access = "" })
		assert.Equal(t, "ready", tested(notes), "an access token that died early is renewed")

		s.Change(func() {
			s.Routes["/token"] = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
		})
		w.Clock.Advance(time.Hour - time.Second)
		assert.Equal(t, "ready", tested(notes), "the old token serves to its end")
		w.Clock.Advance(time.Second)
		assert.Equal(t, "error", tested(notes))
		s.Change(func() { clear(s.Routes) })
		assert.Equal(t, "ready", tested(notes))

		s.Change(func() { s.Access, s.Refresh = "", "" })
		for range 2 {
			assert.Equal(t, "needs_sign_in", tested(notes))
		}
		assert.Equal(t, 3, count(s, "refresh_token"), "a dead one is not tried again")
		assert.Equal(t, "ready", notes.SignIn(s).Text("connection.status"))
	})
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
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w, s := rig.PrepareWorld(t, rig.PrivateURLs), rig.NewGuardedServer(t)
		mortal := &mortalTable{Table: w.Gateway.Table}
		w.Gateway.Table = mortal
		w.Serve()
		notes := w.Owner.ConnectTo(s.URL+"/mcp", rig.WithOAuth)
		notes.SignIn(s)

		s.Change(func() { s.Routes["/token"] = http.NotFoundHandler() })
		mortal.armed.Store(true)
		w.Clock.Advance(time.Hour - 30*time.Second)
		notes.Test()
		s.Change(func() { clear(s.Routes) })
		assert.Equal(t, "ready", tested(notes))
		assert.Zero(t, count(s, "refresh_token"), "the lease is still held")
		w.Clock.Advance(30 * time.Second)
		assert.Equal(t, "ready", tested(notes))
		assert.Equal(t, 1, count(s, "refresh_token"))
	})
}

func TestTokensDoNotFollowAConnectionToAnotherAddress(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w, _, notes := signedIn(t)
		other := rig.NewWiki(t)
		assert.Equal(t, "needs_sign_in", w.Owner.Put(notes.Path, object{"url": other.URL}).Is(200).Text("connection.status"))
		assert.Zero(t, other.Contacts())
	})
}

func TestAnOwnersClientServesOnlyTheAuthorityThatItWasUsedWith(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w, s := rig.NewWorld(t, rig.PrivateURLs), rig.NewGuardedServer(t)
		s.Change(func() { s.Metadata, s.Clients["mine"] = object{"registration_endpoint": ""}, "its-secret" })
		notes := w.Owner.ConnectTo(s.URL+"/mcp", rig.WithOAuth)
		assert.Contains(t, w.Owner.Post(notes.Path+"/authorize", nil).Fails(409, "authorization_failed").Text("error.message"), w.URL+"/v1/oauth/callback")
		w.Owner.Put(notes.Path, object{"auth": object{"type": "oauth", "clientId": "mine", "clientSecret": "its-secret"}}).Is(200)
		assert.Equal(t, "ready", notes.SignIn(s).Text("connection.status"))

		s.Change(func() { s.Resource = object{"authorization_servers": []string{rig.NewGuardedServer(t).URL + "/auth"}} })
		assert.Contains(t, w.Owner.Post(notes.Path+"/authorize", nil).Is(409).Text("error.message"), "another authorization server")
	})
}

func TestDiscoveryTakesWellKnownPathsAndRefusesWhatIsUnsafe(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.NewWorld(t, rig.PrivateURLs)
		s := rig.NewGuardedServer(t)
		s.Change(func() {
			s.Resource = object{"resource": s.URL}
			s.Routes["/about"] = http.NotFoundHandler()
			s.Routes["/.well-known/oauth-protected-resource"] = http.RedirectHandler("/resource", http.StatusFound)
		})
		assert.Equal(t, "ready", w.Owner.ConnectTo(s.URL+"/mcp", rig.WithOAuth).SignIn(s).Text("connection.status"))

		for says, spoil := range map[string]func(*rig.GuardedServer){
			"PKCE":            func(s *rig.GuardedServer) { s.Metadata = object{"code_challenge_methods_supported": []string{"plain"}} },
			"does not match":  func(s *rig.GuardedServer) { s.Metadata = object{"issuer": s.URL + "/other"} },
			"scheme":          func(s *rig.GuardedServer) { s.Metadata = object{"authorization_endpoint": "javascript:void(0)"} },
			"another address": func(s *rig.GuardedServer) { s.Resource = object{"resource": w.URL + "/mcp"} },
			"offers no OAuth": func(s *rig.GuardedServer) { s.Routes["/about"] = http.NotFoundHandler() },
		} {
			s := rig.NewGuardedServer(t)
			s.Change(func() { spoil(s) })
			assert.Contains(t, w.Owner.Post(w.Owner.ConnectTo(s.URL+"/mcp", rig.WithOAuth).Path+"/authorize", nil).Is(409).Text("error.message"), says)
			assert.Zero(t, count(s, "register"))
		}
		w.Owner.Post(w.Owner.ConnectTo(s.URL+"/mcp").Path+"/authorize", nil).Fails(409, "not_oauth")
	})
}

func TestAMetadataDocumentIsUsedWhereItCanBeRead(t *testing.T) {
	rig.EmbeddedOnly(t)
	for name, c := range map[string]struct{ supported, public, guarded, want bool }{
		"public":                   {supported: true, public: true, want: true},
		"not supported":            {public: true},
		"at a private address":     {supported: true},
		"behind a proxy's sign-in": {supported: true, public: true, guarded: true},
	} {
		t.Run(name, func(t *testing.T) {
			front := rig.PrepareServer(t, nil)
			origin := "https://" + front.Listener.Addr().String()
			w, s := rig.PrepareWorld(t, rig.PrivateURLs, "PUBLIC_BASE_URL="+origin), rig.NewGuardedServer(t)
			front.Config.Handler = http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
				if c.guarded {
					http.Error(out, "Sign in", http.StatusOK)
					return
				}
				httputil.NewSingleHostReverseProxy(rig.Must(url.Parse(w.URL))).ServeHTTP(out, r)
			})
			front.StartTLS()
			if c.public {
				w.Gateway.PublicOnly = front.Client()
			} else {
				w.Gateway.PublicOnly.Transport.(*http.Transport).TLSClientConfig = front.Client().Transport.(*http.Transport).TLSClientConfig
			}
			w.Serve()
			address := origin + "/v1/oauth/client.json"
			s.Metadata, s.Clients[address] = object{"client_id_metadata_document_supported": c.supported}, ""
			notes := w.Owner.ConnectTo(s.URL+"/mcp", rig.WithOAuth)
			notes.Owner = notes.Owner.With("Host", front.Listener.Addr().String())

			page := notes.Authorize(nil)
			assert.Equal(t, "ready", w.Owner.Post(rig.FinishOAuthPath, s.Agree(page)).Is(200).Text("connection.status"))
			asked := rig.Must(url.Parse(page)).Query()
			assert.Equal(t, c.want, asked.Get("client_id") == address)
			assert.Equal(t, c.want, count(s, "register") == 0)
			document := w.Nobody.With("Host", front.Listener.Addr().String()).Get("/v1/oauth/client.json").Is(200)
			assert.Equal(t, []string{address, asked.Get("redirect_uri"), "none"}, document.Texts("[client_id,redirect_uris.0,token_endpoint_auth_method]"))
		})
	}
}
