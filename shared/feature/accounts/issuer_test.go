package accounts_test

import (
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"agentcontroller/e2e/rig"
	"agentcontroller/infra/local"
	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/settings"
)

// codeFlow does the browser's part, and returns what it would post.
func codeFlow(i *rig.Issuer, w *rig.World, person mockoidc.MockUser) object {
	browser := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	verifier := oauth2.GenerateVerifier()
	next := w.Nobody.Post("/v1/auth/authorizations", object{"codeChallenge": oauth2.S256ChallengeFromVerifier(verifier), "state": "a b"}).
		Is(200).
		Text("authorizationUrl")
	i.QueueUser(&person)
	for range 2 {
		response := rig.Must(browser.Get(next))
		next = response.Header.Get("Location")
		require.NoError(w.T, response.Body.Close())
	}
	arrived := rig.Must(url.ParseQuery(strings.TrimPrefix(next, "/#/sign-in?")))
	require.Equal(w.T, "a b", arrived.Get("state"))
	return object{"code": arrived.Get("grant"), "codeVerifier": verifier, "clientRequestId": rand.Text()}
}

func TestAStrangerSignsUpThroughAnIssuer(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		i := rig.NewIssuer(t)
		w := rig.PrepareWorld(t, i.Settings("ALLOWED_EMAILS= Guest@Other.example, *@example.com", "OPERATOR_EMAIL=Host@Own.example")...)
		w.Gateway.Machines.Direct = unusedHost{}
		w.Serve()
		assert.Equal(t, []string{"oidc", i.ClientID}, w.Nobody.Get("/v1/auth/config").Texts("[authProvider,oidc.clientId]"))
		finish := func(body object) rig.Reply { return w.Nobody.Post("/v1/auth/sessions", body) }
		signIn := func(subject, email string) rig.Reply {
			return finish(codeFlow(i, w, mockoidc.MockUser{Subject: subject, Email: email, EmailVerified: true}))
		}

		proof := codeFlow(i, w, mockoidc.MockUser{Subject: "user_dev", Email: "GUEST@other.example", EmailVerified: true})
		secret := finish(proof).Is(201).Text("secret")
		assert.Equal(t, secret, finish(proof).Is(201).Text("secret"), "a lost reply costs no second sign-in")
		proof["clientRequestId"] = "another-browser"
		finish(proof).Fails(410, "link_used")
		guest := w.Nobody.Bearer(secret)
		assert.Equal(t, "guest@other.example", guest.Get("/v1/session").Is(200).Text("user.email"))
		assert.Equal(t, guest.AccountID(), signIn("user_dev", "moved@elsewhere.example").Is(201).Text("token.userId"), "the subject decides")
		assert.Equal(t, guest.AccountID(), i.Holder(w, "user_dev").AccountID())

		stolen := codeFlow(i, w, mockoidc.MockUser{Subject: "user_dev"})
		stolen["codeVerifier"] = oauth2.GenerateVerifier()
		finish(stolen).Fails(401, "sign_in_refused")
		signIn("outsider", "outsider@notexample.com").Fails(403, "sign_up_closed")
		signIn("lookalike", "hoſt@own.example").Fails(403, "sign_up_closed")
		finish(codeFlow(i, w, mockoidc.MockUser{Subject: "pretender", Email: "host@own.example"})).Fails(403, "email_unverified")

		// Whatever a stranger's subject is, the host stays the operator's.
		operator := w.Nobody.SignUp("user_dev")
		assert.NotEqual(t, operator.ID, guest.AccountID())
		guest.Get("/v1/settings/remote-access").Fails(403, "operator_only")
		guest.Post("/v1/settings/remote-access/serve", object{"enabled": true}).Fails(403, "operator_only")
		pairing := object{"baseUrl": w.URL, "accessToken": "unused"}
		guest.Post("/v1/t3/environments", pairing).Fails(403, "operator_only")
		pairing["code"] = guest.ConnectCode("")
		w.Nobody.Post("/v1/t3/connect-sessions/redeem", pairing).Fails(403, "operator_only")
		assert.Equal(t, operator.ID, signIn("host", "host@own.example").Is(201).Text("token.userId"))
		signIn("next-holder-of-the-address", "host@own.example").Fails(403, "sign_up_closed")

		var issuers []string
		for entry, err := range table.Range[account.IdentityEntry](t.Context(), w.Gateway.Table, account.Identities(operator.ID)) {
			require.NoError(t, err)
			issuers = append(issuers, rig.Must(table.Read[account.Identity](t.Context(), w.Gateway.Table, entry.Identity())).Issuer)
		}
		assert.ElementsMatch(t, []string{"local", "email", i.Issuer()}, issuers, "an account leads to each of its identities")
	})
}

// unusedHost makes the gateway one that could pair directly.
type unusedHost struct{ machines.DirectHost }

func TestOnlyTheIssuersOwnTokensForUsGetIn(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		i := rig.NewIssuer(t)
		w := rig.NewWorld(t, i.Settings("ALLOWED_EMAILS=*", "OIDC_AUDIENCES=our-api", "OIDC_AUTHORIZED_PARTIES=our-app")...)
		first := rig.Together(4, func(int) rig.Reply { return i.Holder(w, "ann").Get("/v1/session").Is(200) })
		for _, got := range first {
			assert.Equal(t, first[0].Text("[user.id,token.id]"), got.Text("[user.id,token.id]"))
		}
		i.Holder(w, "ann", object{"aud": []string{"other", "our-api"}, "azp": "our-app"}).Get("/v1/devices").Is(200)

		now, good := w.Clock.Now().Unix(), i.Claims(w, "ann")
		forged := map[string]rig.Caller{
			"expired":     i.Holder(w, "ann", object{"exp": now - 1}),
			"no expiry":   i.Holder(w, "ann", object{"exp": nil}),
			"not yet":     i.Holder(w, "ann", object{"nbf": now + 3600}),
			"audience":    i.Holder(w, "ann", object{"aud": "other"}),
			"no audience": i.Holder(w, "ann", object{"aud": nil}),
			"party":       i.Holder(w, "ann", object{"azp": "other"}),
			"issuer":      i.Holder(w, "ann", object{"iss": "https://other.example"}),
			"no subject":  i.Holder(w, ""),
			"alg none":    w.Nobody.Bearer(rig.Must(jwt.NewWithClaims(jwt.SigningMethodNone, good).SignedString(jwt.UnsafeAllowNoneSignatureType))),
			"public key": w.Nobody.Bearer(
				rig.Must(jwt.NewWithClaims(jwt.SigningMethodHS256, good).SignedString(rig.Must(x509.MarshalPKIXPublicKey(i.Keypair.PublicKey)))),
			),
			"nonsense": w.Nobody.Bearer("a.b.c"),
		}
		for name, forger := range forged {
			assert.Equal(t, "invalid_token", forger.Get("/v1/devices").Text("error.code"), name)
			token := strings.TrimPrefix(forger.Headers["Authorization"], "Bearer ")
			assert.Equal(t, 401, w.Nobody.Post("/v1/auth/sessions", object{"token": token, "clientRequestId": "forged-request"}).Status, name)
		}

		// A JWT acts under a session: its holds can be released, and signing out ends those issued so far.
		ann := i.Holder(w, "ann")
		laptop := w.Nobody.Post("/v1/connectors/enroll", object{"code": ann.ConnectCode(""), "protocolVersion": 2}).Is(201).Text("environment.id")
		held := ann.Post("/v1/intents", rig.IntentRequest(rig.Shell("sudo true"), rig.Patiently, object{"environmentId": laptop, "threadId": "thread"})).
			Is(200).
			Text("command.id")
		ann.With("Prefer", "respond-async").Post("/v1/commands/"+held+"/approve", nil).Is(200, 202)
		ann.Remove("/v1/session").Is(200)
		w.Clock.Advance(time.Second)
		assert.Equal(t, first[0].Text("user.id"), i.Holder(w, "ann").AccountID())
		ann.Get("/v1/devices").Fails(401, "invalid_token")
	})
}

func TestKeysRotateAndAnIssuerGoesDown(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		i := rig.NewIssuer(t)
		w := rig.NewWorld(t, i.Settings("ALLOWED_EMAILS=*")...)
		setDown := func(down bool) { i.Change(func() { i.Down = down }) }
		setDown(true)
		before := i.Holder(w, "ann")
		before.Get("/v1/devices").Fails(503, "provider_unavailable")
		w.Nobody.Post("/v1/auth/authorizations", object{"codeChallenge": oauth2.GenerateVerifier(), "state": "s"}).Fails(503, "provider_unavailable")
		w.Owner.Get("/v1/devices").Is(200)
		setDown(false)
		w.Clock.Advance(3 * time.Second)
		before.Get("/v1/devices").Is(200)

		i.Change(func() { i.Keypair = rig.Must(mockoidc.RandomKeypair(2048)) })
		after := i.Holder(w, "ann")
		after.Get("/v1/devices").Is(200)
		for range 5 {
			before.Get("/v1/devices").Fails(401, "invalid_token")
		}
		i.Change(func() {
			assert.Equal(t, 3, i.Fetches, "the first, the rotation, and one for all five with a key that is gone")
		})

		setDown(true)
		w.Clock.Advance(59 * time.Minute)
		after.Get("/v1/devices").Is(200)
		w.Clock.Advance(time.Minute)
		after.Get("/v1/devices").Fails(503, "provider_unavailable")
		setDown(false)
		w.Clock.Advance(3 * time.Second)
		after.Get("/v1/devices").Is(200)

		// A key that is withdrawn stops counting, though no token of the next one has come.
		i.Change(func() { i.Keypair = rig.Must(mockoidc.DefaultKeypair()) })
		w.Clock.Advance(5 * time.Minute)
		after.Get("/v1/devices").Fails(401, "invalid_token")
	})
}

func TestClerkTakesOverAnIssuersAccounts(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		i := rig.NewIssuer(t)
		w := rig.NewWorld(t, i.Settings("ALLOWED_EMAILS=ann@example.com")...)
		id := i.Holder(w, "ann").AccountID()

		// A stand-in for Clerk's backend API, with the same keys.
		backend := rig.NewServer(t, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			status := map[bool]string{true: "verified", false: "unverified"}[r.URL.Path == "/v1/users/user_ann"]
			if r.Header.Get("Authorization") != "Bearer sk_test_secret" {
				rw.WriteHeader(http.StatusUnauthorized)
			} else if r.URL.Path == "/v1/jwks" {
				i.Change(func() { i.JWKS(rw, r) })
			} else {
				_, _ = fmt.Fprintf(rw, `{"first_name":"Ann","last_name":null,"primary_email_address_id":"b","email_addresses":[
				{"id":"a","email_address":"old@example.com","verification":null},{"id":"b","email_address":"Ann@example.com","verification":{"status":%q}}]}`, status)
			}
		}))
		key := "pk_test_" + base64.StdEncoding.EncodeToString([]byte("clerk.desk.invalid$"))
		moved := w.Rewired(func(c *core.Core) {
			c.Settings.SignIn = rig.Must(
				settings.Load([]string{"CLERK_SECRET_KEY=sk_test_secret", "CLERK_PUBLISHABLE_KEY=" + key, "CLERK_API_URL=" + backend.URL}),
			).SignIn
		})
		w.Server = local.New(moved)
		w.Serve()
		assert.Equal(t, []string{"clerk", "true", key}, w.Nobody.Get("/v1/auth/config").Texts("[authProvider,clerk.enabled,clerk.publishableKey]"))
		assert.Contains(t, w.Nobody.Get("/v1/auth/clerk").Is(200).Header.Get("Content-Security-Policy"), "connect-src https://clerk.desk.invalid;")

		session := object{"iss": "https://clerk.desk.invalid", "aud": nil, "sid": "sess_1", "azp": w.URL}
		i.Holder(w, "user_pretender", session).Get("/v1/session").Fails(403, "email_unverified")
		ann := i.Holder(w, "user_ann", session)
		assert.Equal(t, []string{id, "Ann"}, ann.Get("/v1/session").Is(200).Texts("user.[id,name]"), "though sign-up is now closed")
		for _, wrong := range []object{{"azp": "https://other.example"}, {"sid": nil}, {"sts": "pending"}} {
			i.Holder(w, "user_ann", session, wrong).Get("/v1/session").Fails(401, "invalid_token")
		}
		token := strings.TrimPrefix(ann.Headers["Authorization"], "Bearer ")
		cookie := w.Nobody.With("Cookie", "other=1; __session="+token)
		cookie.Get("/v1/events").Is(200)
		cookie.Post("/v1/tokens", object{"scopes": []string{"admin"}}).Fails(401, "credential_required")
		assert.Equal(t, id, w.Nobody.Post("/v1/auth/sessions", object{"token": token, "clientRequestId": rand.Text()}).Is(201).Text("token.userId"))
	})
}

func TestAProfileThatCannotBeReadIsAnOutageOnlyForANewcomer(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		i := rig.NewIssuer(t)
		w := rig.NewWorld(t, i.Settings("ALLOWED_EMAILS=*")...)
		known, nameless := i.Holder(w, "known").AccountID(), object{"email": nil, "email_verified": nil}
		i.Change(func() { i.ProfileStatus = http.StatusServiceUnavailable })
		i.Holder(w, "new", nameless).Get("/v1/session").Fails(503, "provider_unavailable")
		proof := rig.Must(i.Keypair.SignJWT(i.Claims(w, "known", nameless)))
		session := w.Nobody.Post("/v1/auth/sessions", object{"token": proof, "clientRequestId": rand.Text()}).Is(201).Text("secret")
		assert.Equal(t, known, w.Nobody.Bearer(session).AccountID())
		i.Change(func() { i.ProfileStatus = http.StatusUnauthorized })
		i.Holder(w, "new", nameless).Get("/v1/session").Fails(403, "email_unverified")
	})
}
