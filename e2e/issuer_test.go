package e2e

import (
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/jonboulle/clockwork"
	"github.com/oauth2-proxy/mockoidc"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"agentcontroller/infra/local"
	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/settings"
)

// issuer is oauth2-proxy's OpenID Connect provider.
type issuer struct {
	*mockoidc.MockOIDC
	// mu covers the provider, which has no lock of its own.
	mu      sync.Mutex
	down    bool
	fetches int
	// profileStatus, if set, is all that its userinfo answers.
	profileStatus int
}

func newIssuer(t *testing.T) *issuer {
	i := &issuer{MockOIDC: must(mockoidc.NewServer(nil))}
	require.NoError(t, i.AddMiddleware(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			i.mu.Lock()
			defer i.mu.Unlock()
			if i.down {
				panic(http.ErrAbortHandler)
			}
			if r.URL.Path == mockoidc.UserinfoEndpoint && i.profileStatus != 0 {
				w.WriteHeader(i.profileStatus)
				return
			}
			if r.URL.Path == mockoidc.JWKSEndpoint {
				i.fetches++
			}
			next.ServeHTTP(w, r)
		})
	}))
	require.NoError(t, i.Start(listen(t), nil))
	t.Cleanup(func() { _ = i.Server.Close() })
	return i
}

func (i *issuer) change(do func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	do()
}

func (i *issuer) settings(more ...string) []string {
	return append([]string{"OIDC_ISSUER=" + i.Issuer() + "/", "OIDC_CLIENT_ID=" + i.ClientID, "OIDC_CLIENT_SECRET=" + i.ClientSecret}, more...)
}

func (i *issuer) claims(w *world, subject string, rest ...object) jwt.MapClaims {
	now := w.clock.Now().Unix()
	claims := jwt.MapClaims{"iss": i.Issuer(), "aud": i.ClientID, "sub": subject, "iat": now, "exp": now + 7200, "email": subject + "@example.com", "email_verified": true}
	for _, fields := range rest {
		maps.Copy(claims, fields)
	}
	return claims
}

// holder has a JWT that the issuer's present key has signed.
func (i *issuer) holder(w *world, subject string, rest ...object) (c caller) {
	i.change(func() { c = w.nobody.bearer(must(i.Keypair.SignJWT(i.claims(w, subject, rest...)))) })
	return c
}

func (c caller) accountID() string { return c.get("/v1/session").is(200).text("user.id") }

// codeFlow does the browser's part, and returns what it would post.
func (i *issuer) codeFlow(w *world, person mockoidc.MockUser) object {
	browser := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	verifier := oauth2.GenerateVerifier()
	next := w.nobody.post("/v1/auth/authorizations", object{"codeChallenge": oauth2.S256ChallengeFromVerifier(verifier), "state": "a b"}).is(200).text("authorizationUrl")
	i.QueueUser(&person)
	for range 2 {
		response := must(browser.Get(next))
		next = response.Header.Get("Location")
		require.NoError(w.t, response.Body.Close())
	}
	arrived := must(url.ParseQuery(strings.TrimPrefix(next, "/#/sign-in?")))
	require.Equal(w.t, "a b", arrived.Get("state"))
	return object{"code": arrived.Get("grant"), "codeVerifier": verifier, "clientRequestId": rand.Text()}
}

func TestAStrangerSignsUpThroughAnIssuer(t *testing.T) {
	i := newIssuer(t)
	w := prepareWorld(t, i.settings("ALLOWED_EMAILS= Guest@Other.example, *@example.com", "OPERATOR_EMAIL=Host@Own.example")...)
	w.gateway.Machines.Direct = unusedHost{}
	w.serve()
	assert.Equal(t, []string{"oidc", i.ClientID}, w.nobody.get("/v1/auth/config").texts("[authProvider,oidc.clientId]"))
	finish := func(body object) reply { return w.nobody.post("/v1/auth/sessions", body) }
	signIn := func(subject, email string) reply {
		return finish(i.codeFlow(w, mockoidc.MockUser{Subject: subject, Email: email, EmailVerified: true}))
	}

	proof := i.codeFlow(w, mockoidc.MockUser{Subject: "user_dev", Email: "GUEST@other.example", EmailVerified: true})
	secret := finish(proof).is(201).text("secret")
	assert.Equal(t, secret, finish(proof).is(201).text("secret"), "a lost reply costs no second sign-in")
	proof["clientRequestId"] = "another-browser"
	finish(proof).fails(410, "link_used")
	guest := w.nobody.bearer(secret)
	assert.Equal(t, "guest@other.example", guest.get("/v1/session").is(200).text("user.email"))
	assert.Equal(t, guest.accountID(), signIn("user_dev", "moved@elsewhere.example").is(201).text("token.userId"), "the subject decides")
	assert.Equal(t, guest.accountID(), i.holder(w, "user_dev").accountID())

	stolen := i.codeFlow(w, mockoidc.MockUser{Subject: "user_dev"})
	stolen["codeVerifier"] = oauth2.GenerateVerifier()
	finish(stolen).fails(401, "sign_in_refused")
	signIn("outsider", "outsider@notexample.com").fails(403, "sign_up_closed")
	signIn("lookalike", "hoſt@own.example").fails(403, "sign_up_closed")
	finish(i.codeFlow(w, mockoidc.MockUser{Subject: "pretender", Email: "host@own.example"})).fails(403, "email_unverified")

	// Whatever a stranger's subject is, the host stays the operator's.
	operator := w.nobody.signUp("user_dev")
	assert.NotEqual(t, operator.id, guest.accountID())
	guest.get("/v1/settings/remote-access").fails(403, "operator_only")
	guest.post("/v1/settings/remote-access/serve", object{"enabled": true}).fails(403, "operator_only")
	pairing := object{"baseUrl": w.url, "accessToken": "unused"}
	guest.post("/v1/t3/environments", pairing).fails(403, "operator_only")
	pairing["code"] = guest.connectCode("")
	w.nobody.post("/v1/t3/connect-sessions/redeem", pairing).fails(403, "operator_only")
	assert.Equal(t, operator.id, signIn("host", "host@own.example").is(201).text("token.userId"))
	signIn("next-holder-of-the-address", "host@own.example").fails(403, "sign_up_closed")

	var issuers []string
	for entry, err := range table.Range[account.IdentityEntry](t.Context(), w.gateway.Table, account.Identities(operator.id)) {
		require.NoError(t, err)
		issuers = append(issuers, must(table.Read[account.Identity](t.Context(), w.gateway.Table, entry.Identity())).Issuer)
	}
	assert.ElementsMatch(t, []string{"local", "email", i.Issuer()}, issuers, "an account leads to each of its identities")
}

// unusedHost makes the gateway one that could pair directly.
type unusedHost struct{ machines.DirectHost }

func TestOnlyTheIssuersOwnTokensForUsGetIn(t *testing.T) {
	i := newIssuer(t)
	w := newWorld(t, i.settings("ALLOWED_EMAILS=*", "OIDC_AUDIENCES=our-api", "OIDC_AUTHORIZED_PARTIES=our-app")...)
	first := together(4, func(int) reply { return i.holder(w, "ann").get("/v1/session").is(200) })
	for _, got := range first {
		assert.Equal(t, first[0].text("[user.id,token.id]"), got.text("[user.id,token.id]"))
	}
	i.holder(w, "ann", object{"aud": []string{"other", "our-api"}, "azp": "our-app"}).get("/v1/devices").is(200)

	now, good := w.clock.Now().Unix(), i.claims(w, "ann")
	forged := map[string]caller{
		"expired": i.holder(w, "ann", object{"exp": now - 1}), "no expiry": i.holder(w, "ann", object{"exp": nil}),
		"not yet": i.holder(w, "ann", object{"nbf": now + 3600}), "audience": i.holder(w, "ann", object{"aud": "other"}),
		"no audience": i.holder(w, "ann", object{"aud": nil}), "party": i.holder(w, "ann", object{"azp": "other"}),
		"issuer": i.holder(w, "ann", object{"iss": "https://other.example"}), "no subject": i.holder(w, ""),
		"alg none":   w.nobody.bearer(must(jwt.NewWithClaims(jwt.SigningMethodNone, good).SignedString(jwt.UnsafeAllowNoneSignatureType))),
		"public key": w.nobody.bearer(must(jwt.NewWithClaims(jwt.SigningMethodHS256, good).SignedString(must(x509.MarshalPKIXPublicKey(i.Keypair.PublicKey))))),
		"nonsense":   w.nobody.bearer("a.b.c"),
	}
	for name, forger := range forged {
		assert.Equal(t, "invalid_token", forger.get("/v1/devices").text("error.code"), name)
		token := strings.TrimPrefix(forger.headers["Authorization"], "Bearer ")
		assert.Equal(t, 401, w.nobody.post("/v1/auth/sessions", object{"token": token, "clientRequestId": "forged-request"}).status, name)
	}

	// A JWT acts under a session: its holds can be released, and signing out ends those issued so far.
	ann := i.holder(w, "ann")
	laptop := w.nobody.post("/v1/connectors/enroll", object{"code": ann.connectCode(""), "protocolVersion": 2}).is(201).text("environment.id")
	held := ann.post("/v1/intents", request(shell("sudo true"), patiently, object{"environmentId": laptop, "threadId": "thread"})).is(200).text("command.id")
	ann.with("Prefer", "respond-async").post("/v1/commands/"+held+"/approve", nil).is(200, 202)
	ann.remove("/v1/session").is(200)
	w.clock.Advance(time.Second)
	assert.Equal(t, first[0].text("user.id"), i.holder(w, "ann").accountID())
	ann.get("/v1/devices").fails(401, "invalid_token")
}

func TestKeysRotateAndAnIssuerGoesDown(t *testing.T) {
	i := newIssuer(t)
	w := newWorld(t, i.settings("ALLOWED_EMAILS=*")...)
	setDown := func(down bool) { i.change(func() { i.down = down }) }
	setDown(true)
	before := i.holder(w, "ann")
	before.get("/v1/devices").fails(503, "provider_unavailable")
	w.nobody.post("/v1/auth/authorizations", object{"codeChallenge": oauth2.GenerateVerifier(), "state": "s"}).fails(503, "provider_unavailable")
	w.owner.get("/v1/devices").is(200)
	setDown(false)
	w.clock.Advance(3 * time.Second)
	before.get("/v1/devices").is(200)

	i.change(func() { i.Keypair = must(mockoidc.RandomKeypair(2048)) })
	after := i.holder(w, "ann")
	after.get("/v1/devices").is(200)
	for range 5 {
		before.get("/v1/devices").fails(401, "invalid_token")
	}
	i.change(func() {
		assert.Equal(t, 3, i.fetches, "the first, the rotation, and one for all five with a key that is gone")
	})

	setDown(true)
	w.clock.Advance(59 * time.Minute)
	after.get("/v1/devices").is(200)
	w.clock.Advance(time.Minute)
	after.get("/v1/devices").fails(503, "provider_unavailable")
	setDown(false)
	w.clock.Advance(3 * time.Second)
	after.get("/v1/devices").is(200)

	// A key that is withdrawn stops counting, though no token of the next one has come.
	i.change(func() { i.Keypair = must(mockoidc.DefaultKeypair()) })
	w.clock.Advance(5 * time.Minute)
	after.get("/v1/devices").fails(401, "invalid_token")
}

func TestClerkTakesOverAnIssuersAccounts(t *testing.T) {
	i := newIssuer(t)
	w := newWorld(t, i.settings("ALLOWED_EMAILS=ann@example.com")...)
	id := i.holder(w, "ann").accountID()

	// A stand-in for Clerk's backend API, with the same keys.
	backend := newServer(t, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		status := map[bool]string{true: "verified", false: "unverified"}[r.URL.Path == "/v1/users/user_ann"]
		if r.Header.Get("Authorization") != "Bearer sk_test_secret" {
			rw.WriteHeader(http.StatusUnauthorized)
		} else if r.URL.Path == "/v1/jwks" {
			i.change(func() { i.JWKS(rw, r) })
		} else {
			_, _ = fmt.Fprintf(rw, `{"first_name":"Ann","last_name":null,"primary_email_address_id":"b","email_addresses":[
				{"id":"a","email_address":"old@example.com","verification":null},{"id":"b","email_address":"Ann@example.com","verification":{"status":%q}}]}`, status)
		}
	}))
	key := "pk_test_" + base64.StdEncoding.EncodeToString([]byte("clerk.desk.invalid$"))
	moved := w.rewired(func(c *core.Core) {
		c.Settings.SignIn = must(settings.Load([]string{"CLERK_SECRET_KEY=sk_test_secret", "CLERK_PUBLISHABLE_KEY=" + key, "CLERK_API_URL=" + backend.URL})).SignIn
	})
	w.server = local.New(moved)
	w.serve()
	assert.Equal(t, []string{"clerk", "true", key}, w.nobody.get("/v1/auth/config").texts("[authProvider,clerk.enabled,clerk.publishableKey]"))
	assert.Contains(t, w.nobody.get("/v1/auth/clerk").is(200).header.Get("Content-Security-Policy"), "connect-src https://clerk.desk.invalid;")

	session := object{"iss": "https://clerk.desk.invalid", "aud": nil, "sid": "sess_1", "azp": w.url}
	i.holder(w, "user_pretender", session).get("/v1/session").fails(403, "email_unverified")
	ann := i.holder(w, "user_ann", session)
	assert.Equal(t, []string{id, "Ann"}, ann.get("/v1/session").is(200).texts("user.[id,name]"), "though sign-up is now closed")
	for _, wrong := range []object{{"azp": "https://other.example"}, {"sid": nil}, {"sts": "pending"}} {
		i.holder(w, "user_ann", session, wrong).get("/v1/session").fails(401, "invalid_token")
	}
	token := strings.TrimPrefix(ann.headers["Authorization"], "Bearer ")
	cookie := w.nobody.with("Cookie", "other=1; __session="+token)
	cookie.get("/v1/events").is(200)
	cookie.post("/v1/tokens", object{"scopes": []string{"admin"}}).fails(401, "credential_required")
	assert.Equal(t, id, w.nobody.post("/v1/auth/sessions", object{"token": token, "clientRequestId": rand.Text()}).is(201).text("token.userId"))
}

func TestAnOperatorGetsInWithoutAProviderAndReachesAStrangersAccount(t *testing.T) {
	i, m := newIssuer(t), newMachine(t)
	m.environ = append(m.environ, "ENABLE_DEV_TOKENS=0")
	create := func(flags ...string) string {
		return strings.TrimSpace(m.start(slices.Concat([]string{"token", "create"}, m.platformFlags, flags)...).Exits(0).Stdout.String())
	}
	first := create()
	m.environ = append(m.environ, i.settings("ALLOWED_EMAILS=*")...)
	_, address := m.startGateway("serve")
	w := &world{t: t, nobody: caller{t: t, url: address}, clock: clockwork.NewFakeClockAt(time.Now())}
	id := i.holder(w, "ann").accountID()
	assert.NotEqual(t, id, w.nobody.bearer(first).accountID())
	assert.Equal(t, id, w.nobody.bearer(create("--user", "Ann@example.com")).accountID())
	assert.Equal(t, id, w.nobody.bearer(create("--user", id)).accountID())
}

func TestAProfileThatCannotBeReadIsAnOutageOnlyForANewcomer(t *testing.T) {
	i := newIssuer(t)
	w := newWorld(t, i.settings("ALLOWED_EMAILS=*")...)
	known, nameless := i.holder(w, "known").accountID(), object{"email": nil, "email_verified": nil}
	i.change(func() { i.profileStatus = http.StatusServiceUnavailable })
	i.holder(w, "new", nameless).get("/v1/session").fails(503, "provider_unavailable")
	proof := must(i.Keypair.SignJWT(i.claims(w, "known", nameless)))
	session := w.nobody.post("/v1/auth/sessions", object{"token": proof, "clientRequestId": rand.Text()}).is(201).text("secret")
	assert.Equal(t, known, w.nobody.bearer(session).accountID())
	i.change(func() { i.profileStatus = http.StatusUnauthorized })
	i.holder(w, "new", nameless).get("/v1/session").fails(403, "email_unverified")
}
