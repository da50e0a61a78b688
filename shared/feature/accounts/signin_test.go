package accounts_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/platform/table"
)

func TestALinkSignsOneBrowserIn(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		made := w.Owner.Post("/v1/sign-in-links", nil).Is(201)
		code, link := made.Text("code"), "/v1/sign-in-links/"+made.Text("link.id")
		assert.Equal(t, w.URL+"/#/sign-in?code="+code, made.Text("url"))
		assert.Empty(t, w.Owner.Get(link).Is(200).Text("link.usedAt"))

		typed := " " + strings.ToLower(strings.ReplaceAll(code, "-", " ")) + "\r\n"
		attempt := func(code string, browser int) rig.Reply {
			return w.Nobody.Post("/v1/sessions", object{"code": code, "clientRequestId": fmt.Sprint("browser-", browser), "label": "Phone"})
		}
		winner := -1
		replies := rig.Together(4, func(i int) rig.Reply { return attempt(typed, i) })
		for i, got := range replies {
			if got.Status != http.StatusCreated {
				assert.Contains(t, got.Fails(410, "link_used").Text("error.message"), "agentctl token link")
				continue
			}
			require.Equal(t, -1, winner, "two browsers won")
			winner = i
		}
		session := replies[winner]
		assert.Equal(t, session.Body, attempt(code, winner).Is(201).Body, "a lost reply is given again")
		assert.NotEmpty(t, w.Owner.Get(link).Text("link.usedAt"))

		browser := w.Nobody.Bearer(session.Text("secret"))
		me := browser.Get("/v1/session").Is(200)
		assert.Equal(t, []string{w.Owner.ID, "Phone", w.URL, "loopback"}, me.Texts("[user.id,token.label,gateway.baseUrl,gateway.reach]"))
		assert.Equal(t, []string{"api", "session"}, browser.Get("/v1/tokens").Is(200).Texts("tokens.#.kind"))
		assert.Equal(t, []string{session.Text("token.id")}, browser.NewCredentials())
		log := browser.Get("/v1/audit")
		assert.Equal(t, []string{session.Text("token.id")}, log.Texts(`events.#(action=="session.created")#.targetId`))
		assert.NotContains(t, log.Body, code)

		w.Clock.Advance(15 * time.Minute)
		attempt(code, winner).Fails(410, "link_used")
	})
}

func TestALinkEndsWithTimeOrWithItsMaker(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		maker := w.Owner.Scoped("admin")
		orphan, late := maker.LinkCode(), w.Owner.LinkCode()
		w.Owner.Do(http.MethodDelete, "/v1/tokens/"+maker.ID, nil).Is(200)
		w.Nobody.OpenLink(orphan).Fails(410, "link_expired")
		w.Nobody.OpenLink("AAAAA-AAAAA-AAAAA-AAAAA").Fails(404, "link_not_found")
		w.Nobody.Post("/v1/sessions", object{"code": late}).Fails(400, "invalid_request")
		w.Clock.Advance(15 * time.Minute)
		w.Nobody.OpenLink(late).Fails(410, "link_expired")
	})
}

func TestASessionLapsesAfterNinetyDaysUnused(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		used, idle := w.Nobody.SignIn(w.Owner.LinkCode()), w.Nobody.SignIn(w.Owner.LinkCode())
		w.Clock.Advance(89 * rig.OneDay)
		used.Get("/v1/session").Is(200)
		w.Clock.Advance(rig.OneDay)
		idle.Get("/v1/session").Fails(401, "invalid_token")
		assert.WithinDuration(t, w.Clock.Now().Add(90*rig.OneDay), used.Get("/v1/session").Is(200).Get("token.expiresAt").Time(), 0)
		assert.Equal(t, "null", w.Owner.Get("/v1/session").Is(200).Get("token.expiresAt").Raw)
	})
}

func TestSigningOutRevokesOnlyASession(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		request := object{"code": w.Owner.LinkCode(), "clientRequestId": rand.Text()}
		browser, reader := w.Nobody.Bearer(w.Nobody.Post("/v1/sessions", request).Is(201).Text("secret")), w.Owner.Scoped("approve")
		browser.Do(http.MethodDelete, "/v1/session", nil).Is(200)
		browser.Get("/v1/session").Fails(401, "invalid_token")
		w.Nobody.Post("/v1/sessions", request).Fails(410, "link_used")
		reader.Do(http.MethodDelete, "/v1/session", nil).Fails(409, "not_a_session")
		reader.Get("/v1/session").Is(200)
	})
}

// kindlessToken is a token as it was stored before tokens had kinds.
type kindlessToken object

func (k kindlessToken) Key() table.Key { return account.TokenKey(k["id"].(string)) }

func TestATokenStoredWithoutAKindIsAnAPIToken(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		old := w.Owner.Scoped("read")
		require.NoError(t, table.Update(t.Context(), w.Gateway.Table, func(tx *table.Tx) error {
			stored, err := table.Read[kindlessToken](t.Context(), tx, account.TokenKey(old.ID))
			delete(stored, "kind")
			delete(stored, "expiresAt")
			tx.Put(stored)
			return err
		}))
		assert.Equal(t, []string{"api", "api"}, w.Owner.Get("/v1/tokens").Texts("tokens.#.kind"))
		w.Clock.Advance(100 * rig.OneDay)
		assert.Equal(t, "api", old.Get("/v1/session").Is(200).Text("token.kind"))
	})
}

func TestRevokingABrowserEndsItsPushesAndItsOwnDevice(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t, rig.PrivateURLs)
		lost, script := w.Owner.NewSession(), w.Owner.Scoped("read", "approve")
		register := func(endsWithToken bool) rig.Caller {
			made := lost.Post("/v1/devices", object{"label": "Desk", "endsWithToken": endsWithToken}).Is(201)
			return w.Nobody.With("x-device-id", made.Text("device.id")).With("x-device-secret", made.Text("secret"))
		}
		replaced, virtual, desk := register(true), register(true), register(false)
		replaced.Get("/v1/device/config").Is(401)
		virtual.Get("/v1/device/config").Is(200)
		lost.AddBrowser()
		script.AddBrowser()

		w.Owner.Do("DELETE", "/v1/tokens/"+lost.Get("/v1/session").Text("token.id"), nil).Is(200)
		w.Owner.Do("DELETE", "/v1/tokens/"+script.ID, nil).Is(200)

		virtual.Get("/v1/device/config").Is(401)
		desk.Get("/v1/device/config").Is(200)
		assert.Len(t, w.Owner.Get("/v1/push/subscriptions").Texts("subscriptions.#.id"), 1)
	})
}

func TestABusyBrowserStarvesNeitherItsInboxNorOthers(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t, "USER_READ_RATE_LIMIT=2")
		busy, other := w.Owner.NewSession(), w.Owner.NewSession()

		busy.Get("/v1/commands").Is(200)
		busy.Get("/v1/devices").Is(200)
		busy.Get("/v1/commands").Fails(429, "rate_limited")

		busy.Get("/v1/inbox").Is(200)
		other.Get("/v1/commands").Is(200)
		w.Owner.Get("/v1/commands").Is(200)
	})
}

func TestNoOtherCallerLocksTheOwnerOut(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t, "USER_WRITE_RATE_LIMIT=5", "USER_READ_RATE_LIMIT=5", "AUTH_RATE_LIMIT=5")
		script, code := w.Owner.Scoped("read", "send"), w.Owner.LinkCode()
		for range 5 {
			script.Post("/v1/intents", object{}).Is(400)
			script.Get("/v1/inbox").Is(200)
			w.Nobody.OpenLink("AAAAA-AAAAA-AAAAA-AAAAA")
		}
		script.Post("/v1/intents", object{}).Fails(429, "rate_limited")
		script.Get("/v1/inbox").Fails(429, "rate_limited")
		w.Nobody.OpenLink("AAAAA-AAAAA-AAAAA-AAAAA").Fails(429, "rate_limited")

		w.Owner.Get("/v1/inbox").Is(200)
		w.Owner.Do("DELETE", "/v1/tokens/"+script.ID, nil).Is(200)
		w.Nobody.SignIn(code).Get("/v1/inbox").Is(200)
	})
}
