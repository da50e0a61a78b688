package accounts_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"agentcontroller/e2e/rig"
)

func TestALoginBecomesATokenWhenItsCodeIsConfirmed(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t, "AUTH_RATE_LIMIT=3")
		started := w.Nobody.Post("/v1/logins", object{"label": " Desk "}).Is(201)
		assert.Equal(t, w.URL+"/#/login", started.Text("url"))
		path, terminal := "/v1/logins/"+started.Text("login.userCode"), w.Nobody.Bearer(started.Text("secret"))
		poll := func() string {
			return w.Nobody.Post(path+"/poll", object{"secret": started.Text("secret")}).Is(200).Text("login.status")
		}
		for range 5 {
			assert.Equal(t, "pending", poll())
		}
		terminal.Get("/v1/session").Fails(401, "invalid_token")
		w.Nobody.Post(path+"/poll", object{"secret": "wrong"}).Fails(404, "not_found")
		assert.Empty(t, w.Owner.Get("/v1/notifications").Texts("notifications"), "nothing invites a tap")

		typed := "/v1/logins/" + strings.ToLower(strings.ReplaceAll(started.Text("login.userCode"), "-", "%20"))
		assert.JSONEq(t, `["Desk",["read","send","approve"],"127.0.0.1"]`, w.Owner.Get(typed).Is(200).Get("login.[label,scopes,requestedFrom]").Raw)
		for _, confirmed := range rig.Together(3, func(int) rig.Reply { return w.Owner.Post(typed+"/confirm", nil) }) {
			assert.Equal(t, "confirmed", confirmed.Is(200).Text("login.status"))
		}
		w.Owner.Post(path+"/deny", nil).Fails(409, "login_already_decided")
		w.Clock.Advance(11 * time.Minute)
		assert.Equal(t, []string{"confirmed", "confirmed"}, []string{poll(), poll()}, "a lost or late reply loses nothing")

		token := terminal.Get("/v1/session").Is(200)
		assert.Equal(t, []string{"read", "send", "approve"}, token.Texts("token.scopes"))
		assert.Equal(t, []string{token.Text("token.id")}, w.Owner.NewCredentials())
		assert.Equal(t, []string{token.Text("token.id")}, w.Owner.Get("/v1/audit").Texts(`events.#(action=="login.confirmed")#.targetId`))
		for range 2 {
			w.Nobody.Post("/v1/tokens/revoke", object{"secret": started.Text("secret")}).Is(200)
		}
		terminal.Get("/v1/session").Fails(401, "invalid_token")
		w.Nobody.Post("/v1/tokens/revoke", object{"secret": "wrong"}).Fails(404, "not_found")
	})
}

func TestADeniedOrLateLoginGetsNothing(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t, "REQUIRE_TLS=1")
		denied, late := w.Nobody.Post("/v1/logins", nil).Is(201), w.Nobody.Post("/v1/logins", nil).Is(201)
		path := func(login rig.Reply) string { return "/v1/logins/" + login.Text("login.userCode") }
		w.Owner.Post(path(denied)+"/deny", nil).Is(200)
		w.Owner.Post(path(denied)+"/deny", nil).Is(200)
		w.Owner.Post(path(denied)+"/confirm", nil).Fails(409, "login_already_decided")
		w.Clock.Advance(10 * time.Minute)
		w.Owner.Get(path(late)).Fails(410, "login_expired")
		w.Owner.Post(path(late)+"/confirm", nil).Fails(410, "login_expired")
		w.Nobody.Post(path(late)+"/poll", object{"secret": late.Text("secret")}).Fails(410, "login_expired")
		assert.Len(t, w.Owner.Get("/v1/tokens").Texts("tokens"), 1)

		w.Nobody.Post("/v1/logins", object{"scopes": []string{"root"}}).Fails(400, "invalid_request")
		w.Nobody.Post("/v1/logins", object{"label": strings.Repeat("x", 201)}).Fails(400, "invalid_request")
		w.Nobody.With("X-Forwarded-For", "192.0.2.1").Post("/v1/logins", nil).Fails(403, "tls_required")
	})
}
