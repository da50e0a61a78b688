package accounts_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/account"
)

func TestEveryRouteRefusesAMissingOrWrongCredential(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t, rig.PrivateURLs, rig.BillingSecret)
		h := w.AddHousehold("first")
		rightKind := map[httpapi.Caller]rig.Caller{httpapi.Owner: h.Owner, httpapi.Device: h.Device, httpapi.Connector: h.Connector, httpapi.Factory: w.Factory}
		wrongSecret := map[httpapi.Caller][]rig.Caller{
			httpapi.Owner:     {w.Nobody.Bearer("wrong"), w.Nobody.Bearer(h.Device.Headers["x-device-secret"])},
			httpapi.Device:    {h.Device.With("x-device-secret", "wrong"), h.Device.With("x-device-id", "dev_unknown")},
			httpapi.Connector: {w.Nobody.With("Authorization", "Connector "+h.IDs["{connectorId}"]+".wrong")},
			httpapi.Agent:     {w.Nobody.Bearer("wrong")},
			httpapi.Factory:   {w.Nobody.Bearer("wrong"), w.Nobody.With("Authorization", "Operator wrong")},
			httpapi.Signature: {w.Signing("another body")},
			httpapi.Operator:  {w.Nobody.With("Authorization", "Operator wrong")},
		}
		checked := 0
		h.EachRoute(t, func(route httpapi.Route, call func(rig.Caller) rig.Reply) {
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
			assert.Equal(t, missing, call(w.Nobody).Status, route.Pattern)
			for kind, other := range rightKind {
				if kind != route.Caller && (kind != httpapi.Device || !route.OrDevice) {
					assert.Equal(t, missing, call(other).Status, "%s as %s", route.Pattern, kind)
				}
			}
			for _, forger := range wrongSecret[route.Caller] {
				assert.Equal(t, http.StatusUnauthorized, call(forger).Status, route.Pattern)
			}
		})
		assert.GreaterOrEqual(t, checked, 32)
	})
}

func TestEveryOwnerRouteNeedsItsScope(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		h := rig.NewWorld(t, rig.PrivateURLs).AddHousehold("first")
		tokens := map[account.Scope]rig.Caller{
			account.Read:    h.Owner.Scoped("read"),
			account.Send:    h.Owner.Scoped(" SEND "),
			account.Approve: h.Owner.Scoped("approve"),
		}
		h.EachRoute(t, func(route httpapi.Route, call func(rig.Caller) rig.Reply) {
			for scope, token := range tokens {
				if route.Caller == httpapi.Owner {
					assert.Equal(
						t,
						!slices.Contains(route.Scopes, scope),
						call(token).Text("error.code") == "insufficient_scope",
						"%s with %s",
						route.Pattern,
						scope,
					)
				}
			}
		})
		// No credential but admin can make another.
		for _, path := range []string{"/v1/tokens", "/v1/sign-in-links", "/v1/devices", "/v1/t3/connect-sessions"} {
			h.Owner.Scoped("read", "send", "approve").Post(path, object{"label": "x", "scopes": []string{"read"}}).Fails(403, "insufficient_scope")
		}
	})
}

func TestASecondAccountGets404ForTheFirstOnesIDs(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t, rig.PrivateURLs)
		first, second := w.AddHousehold("first"), w.AddHousehold("second")
		first.ShowBlockedThread()
		second.ShowBlockedThread()
		second.AddControls()
		first.EachRoute(t, func(route httpapi.Route, call func(rig.Caller) rig.Reply) {
			stranger, applies := map[httpapi.Caller]rig.Caller{httpapi.Owner: second.Owner, httpapi.Device: second.Device}[route.Caller]
			switch {
			case applies && rig.PathParameter.MatchString(route.Pattern):
				assert.Contains(t, []string{"not_found", "request_not_found"}, call(stranger).Is(404).Text("error.code"), route.Pattern)
			case strings.Contains(route.Pattern, "/remote-access"):
				call(stranger).Is(400, 403)
			case applies && strings.HasPrefix(route.Pattern, "GET"):
				listed := call(stranger).Is(200).Body
				for _, id := range first.IDs {
					assert.NotContains(t, listed, id, route.Pattern)
				}
			}
		})
		// The ids were real: their owner can read them.
		first.EachRoute(t, func(route httpapi.Route, call func(rig.Caller) rig.Reply) {
			if route.Caller == httpapi.Owner && strings.HasPrefix(route.Pattern, "GET") {
				assert.NotEqual(t, http.StatusNotFound, call(first.Owner).Status, route.Pattern)
			}
		})
		theirs := object{"environmentId": first.IDs["{environmentId}"], "threadId": "thread"}
		second.Device.Intend(rig.Prompt("hello"), theirs).Fails(404, "not_found")
		second.Owner.Post("/v1/intents", rig.IntentRequest(rig.Prompt("hello"), theirs)).Fails(404, "not_found")
		second.Owner.Post("/v1/t3/connect-sessions", theirs).Fails(404, "not_found")
		second.Owner.Do(http.MethodPut, "/v1/devices/"+second.Device.ID+"/config", theirs).Fails(404, "not_found")
	})
}

func TestARevokedTokenStopsWorking(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		reader := w.Owner.Scoped("read")
		reader.Get("/v1/devices").Is(200)
		w.Owner.Do(http.MethodDelete, "/v1/tokens/"+reader.ID, nil).Is(200)
		reader.Get("/v1/devices").Fails(401, "invalid_token")
		assert.NotContains(
			t,
			w.Owner.Get("/v1/tokens").Is(200).Body+w.Owner.Get("/v1/audit").Body,
			strings.TrimPrefix(reader.Headers["Authorization"], "Bearer "),
		)
	})
}

func TestDevelopmentTokensAreOffByDefault(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t, "ENABLE_DEV_TOKENS=")
		w.Nobody.Post("/v1/users/dev", nil).Fails(403, "dev_tokens_disabled")
		assert.False(t, w.Nobody.Get("/v1/auth/config").Is(200).Get("developmentTokens.enabled").Bool())
	})
}

func TestTunnelsAndWebPagesAreKeptOut(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t, "PUBLIC_BASE_URL= https://desk.example:443/ ", "REQUIRE_TLS=Yes", "TRUSTED_PROXIES=loopback")
		tunnel := w.Nobody.With("Host", "desk.example")
		tunnel.Get("/health").Is(200)
		tunnel.Post("/v1/users/dev", nil).Fails(403, "dev_tokens_disabled")
		w.Nobody.With("X-Forwarded-For", "127.0.0.1").Post("/v1/users/dev", nil).Fails(403, "dev_tokens_disabled")
		w.Nobody.With("Host", "rebound.example").Get("/health").Fails(403, "unknown_host")
		w.Nobody.With("Origin", "https://other.example").Post("/v1/users/dev", nil).Fails(403, "foreign_origin")

		remote := w.Owner.With("Host", "desk.example").With("Origin", "https://desk.example")
		remote.Get("/v1/devices").Fails(403, "tls_required")
		invited := remote.With("X-Forwarded-Proto", "https").Post("/v1/t3/connect-sessions", nil).Is(201)
		assert.Equal(t, "agentctl connect --server https://desk.example --code "+invited.Text("code"), invited.Text("command"))
	})
}
