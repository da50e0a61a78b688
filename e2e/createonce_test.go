package e2e

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/infra/catalog"
	"agentcontroller/shared/httpapi"
	"agentcontroller/shared/platform/table"
)

func TestEveryCreateOfAnOwnerOrDeviceCanBeRepeated(t *testing.T) {
	safeAnyway := map[string]string{
		"POST /v1/events/ticket":        "a spare ticket expires unused",
		"POST /v1/device/events/ticket": "a spare ticket expires unused",
		"POST /v1/device/setup-code":    "a unit has one code",
		"POST /v1/push/subscriptions":   "an endpoint has one subscription",
		"POST /v1/t3/environments":      "an address has one environment",
	}
	for _, function := range catalog.HTTP() {
		for _, route := range function.Routes {
			if !slices.Contains(route.Statuses, http.StatusCreated) || (route.Caller != httpapi.Owner && route.Caller != httpapi.Device) {
				continue
			}
			_, ownField := route.Handler.In.FieldByName("ClientRequestID")
			assert.True(t, route.Handler.Repeatable || ownField || safeAnyway[route.Pattern] != "", "%s takes no clientRequestId", route.Pattern)
		}
	}
}

func TestARepeatedCreateGetsItsFirstReply(t *testing.T) {
	w := newWorld(t, allowLoopback, "USER_WRITE_RATE_LIMIT=0")
	h := w.addHousehold("ada")
	h.addTheRest()
	place := object{"environmentId": h.ids["{environmentId}"], "threadId": "thread", "action": "record_audio"}
	bodies := map[string]object{
		"/v1/tokens":                    {"scopes": []string{"read"}},
		"/v1/sign-in-links":             {},
		"/v1/devices":                   {"label": "Desk"},
		"/v1/device-profiles":           {"id": "repeated", "label": "Repeated", "capabilities": []string{"status"}},
		"/v1/actions":                   {"type": "prompt", "label": "Go", "payload": object{"text": "Go on"}},
		"/v1/macros":                    {"label": "Go", "intent": prompt("Go on")},
		"/v1/webhooks":                  {"url": newReceiver(t).url},
		"/v1/gateway-profiles":          {"label": "Work", "mode": "custom", "url": "https://work.example"},
		"/v1/t3/connect-sessions":       {},
		"/v1/companion-handoffs":        place,
		"/v1/device/companion-handoffs": place,
		"/v1/release-rollouts":          {"name": "Next", "targetKind": "connector", "targetVersion": "9.0.0", "cohort": object{"type": "percentage", "percentage": 10}},

		"/v1/connectors/{connectorId}/rotation-sessions": {},
		"/v1/connections/{connectionId}/grants":          {"scope": "account"},
	}
	for _, function := range catalog.HTTP() {
		for _, route := range function.Routes {
			if !route.Handler.Repeatable || route.Caller == httpapi.Operator {
				continue
			}
			path := strings.TrimPrefix(route.Pattern, "POST ")
			body, by := maps.Clone(bodies[path]), h.owner
			require.NotNil(t, body, path)
			if route.Caller == httpapi.Device {
				by = h.device
			}
			path = pathParameter.ReplaceAllStringFunc(path, func(name string) string { return h.ids[name] })
			body["clientRequestId"] = "make-it-once"
			replies := together(4, func(int) reply { return by.post(path, body) })
			lastAudited := h.owner.get("/v1/audit?limit=1").is(200).body
			w.clock.Advance(time.Second)
			for _, again := range append(replies, by.post(path, body)) {
				assert.JSONEq(t, replies[0].body, again.is(201).body, path)
			}
			body["label"] = "Changed"
			by.post(path, body).fails(409, "idempotency_conflict")
			assert.Equal(t, lastAudited, h.owner.get("/v1/audit?limit=1").body, path)
		}
	}
	assert.Len(t, h.owner.get("/v1/webhooks").texts("webhooks"), 1)
}

func TestOnlyItsOwnCredentialGetsASecretAgain(t *testing.T) {
	w := newWorld(t)
	body := object{"label": "Desk", "clientRequestId": "make-it-once"}
	first := w.owner.post("/v1/devices", body).is(201)
	w.owner.scoped("admin").post("/v1/devices", body).fails(409, "idempotency_conflict")
	assert.NotEqual(t, first.text("secret"), w.nobody.signUp("other").post("/v1/devices", body).is(201).text("secret"))
	w.owner.post("/v1/devices", object{"label": "Desk", "clientRequestId": "short"}).fails(400, "invalid_request")
	receipts := must(w.gateway.Table.Query(t.Context(), table.Query{Partition: "receipt#" + first.text("device.userId")})).Items
	require.Len(t, receipts, 1)
	assert.NotContains(t, string(receipts[0].Data), first.text("secret"))

	w.clock.Advance(24*time.Hour - time.Minute)
	assert.Equal(t, first.text("secret"), w.owner.post("/v1/devices", body).is(201).text("secret"))
	w.clock.Advance(time.Minute)
	assert.NotEqual(t, first.text("secret"), w.owner.post("/v1/devices", body).is(201).text("secret"))
}
