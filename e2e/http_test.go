package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRateLimitsSpareARepeatedRequest(t *testing.T) {
	l := newWorld(t, "DEVICE_WRITE_RATE_LIMIT=2", "DEVICE_READ_RATE_LIMIT=1").enrolLaptop(2)
	same := object{"clientRequestId": "pressed-once"}
	first := l.desk.intend(prompt("one"), same).is(202)
	assert.Equal(t, "2", first.header.Get("x-ratelimit-limit"))
	assert.Equal(t, "1", first.header.Get("x-ratelimit-remaining"))
	l.desk.submit(prompt("two"))

	l.clock.Advance(20 * time.Second)
	limited := l.desk.intend(prompt("three")).fails(429, "rate_limited")
	assert.Equal(t, "40", limited.header.Get("retry-after"))
	assert.Equal(t, "device:write", limited.text("error.details.scope"))
	assert.Equal(t, limited.header.Get("x-ratelimit-reset"), limited.text("error.details.resetAt"))
	assert.Equal(t, first.text("command.id"), l.desk.intend(prompt("one"), same).is(202).text("command.id"))
	l.desk.get("/v1/device/config").is(200)
	l.desk.get("/v1/device/config").fails(429, "rate_limited")

	l.clock.Advance(40 * time.Second)
	l.desk.submit(prompt("three"))
	l.desk.get("/v1/device/config").is(200)
}

func TestListsArePagedFromTheNewest(t *testing.T) {
	w := newWorld(t)
	for i := range 5 {
		w.owner.post("/v1/devices", object{"label": fmt.Sprint(i)}).is(201)
	}
	var pages [][]string
	for cursor, more := "", true; more; more = cursor != "" {
		page := w.owner.get("/v1/devices?limit=2&cursor=" + cursor).is(200)
		pages, cursor = append(pages, page.texts("devices.#.label")), page.text("nextCursor")
	}
	assert.Equal(t, [][]string{{"3", "4"}, {"1", "2"}, {"0"}}, pages)
	for _, query := range []string{"limit=0", "limit=1001", "limit=many", "cursor=%21"} {
		w.owner.get("/v1/devices?"+query).fails(400, "invalid_request")
	}
}

func TestBadInputNamesItsCause(t *testing.T) {
	l := newWorld(t).enrolLaptop(2)
	for body, cause := range map[string]string{
		`{"intent":`:                         "not JSON",
		`[]`:                                 "JSON object",
		"{\"intent\":\"\xff\"}":              "UTF-8",
		``:                                   "intent.type",
		`{"intent":"hello"}`:                 "intent must be an object",
		`{"intent":{"type":"agent_prompt"}}`: "text is required",
		`{"intent":{"type":"status"},"clientRequestId":"short"}`:     "clientRequestId",
		`{"intent":{"type":"status"},"deliverWithinSeconds":86401}`:  "86400",
		`{"intent":{"type":"status"},"deliverWithinSeconds":"soon"}`: "deliverWithinSeconds must be a whole number",
		`{"intent":{"type":"status"},"runtimeMode":"full-access"}`:   "runtimeMode",
		strings.Repeat(`{"a":`, 65) + "1" + strings.Repeat("}", 65):  "64",
	} {
		assert.Contains(t, l.desk.post("/v1/device/intents", body).is(400).text("error.message"), cause)
	}
	assert.Empty(t, l.owner.get("/v1/commands").texts("commands"))
	l.nobody.get("/v1/nothing").fails(404, "route_not_found")
	l.nobody.post("/health", nil).fails(404, "route_not_found")
	l.nobody.with("X-Padding", strings.Repeat("x", 10_300)).get("/health").fails(413, "headers_too_large")
}

func TestABodyAsPeopleSaveItIsRead(t *testing.T) {
	l := newWorld(t).enrolLaptop(2)
	text := strings.Repeat("[", 100) + ` "quoted" \`
	body := fmt.Sprintf("\uFEFF{\r\n \"intent\": {\"type\": \" AGENT_PROMPT \", \"text\": %q}\r\n}\r\n", text)
	sent := l.desk.post("/v1/device/intents", body).is(202)
	assert.Equal(t, text, sent.text("command.intent.text"))
	assert.Equal(t, "nosniff", sent.header.Get("x-content-type-options"))
	assert.Equal(t, "no-store", sent.header.Get("cache-control"))
}

func TestADevicesLife(t *testing.T) {
	w := newWorld(t)
	desk := w.owner.addDevice("Power-Controller", "", "")
	path := "/v1/devices/" + desk.id
	presence := func() string { return w.owner.get("/v1/devices").is(200).text("devices.0.presence.state") }
	assert.Equal(t, "offline", presence())

	beat := desk.post("/v1/device/heartbeat", object{"firmwareVersion": "1.2.0", "wifiRssi": "-60", "features": []string{"microphone"}}).is(200)
	assert.EqualValues(t, -60, beat.get("device.status.wifiRssi").Int())
	assert.Equal(t, "online", presence())
	w.clock.Advance(91 * time.Second)
	assert.Equal(t, "offline", presence())

	longest := strings.Repeat("é", 1500)
	w.owner.do(http.MethodPut, path+"/config", object{"defaultPrompt": longest + "x"}).fails(400, "invalid_request")
	w.owner.do(http.MethodPut, path+"/config", object{"defaultPrompt": longest, "menu": []string{"Stop", "bogus"}}).is(200)
	config := w.nobody.get("/v1/device/config?deviceId=" + desk.id + "&deviceSecret=" + desk.headers["x-device-secret"]).is(200)
	assert.Equal(t, longest, config.text("config.defaultPrompt"))
	assert.Equal(t, []string{"stop"}, w.owner.get(path+"/config").is(200).texts("config.menu"))

	w.owner.do(http.MethodDelete, path, nil).fails(409, "device_not_revoked")
	w.owner.post(path+"/revoke", nil).is(200)
	desk.post("/v1/device/heartbeat", nil).fails(401, "invalid_device_credentials")
	require.True(t, w.owner.do(http.MethodDelete, path, nil).is(200).get("deleted").Bool())
	assert.Empty(t, w.owner.get("/v1/devices").texts("devices"))
}

func TestManyCardsStillFitADevice(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	for i := range 12 {
		l.hold(l.desk, "sudo echo "+strings.Repeat("长", 2000))
		l.t3.AddThread(fmt.Sprint("thread-", i), "Busy", "approval-required")
		l.t3.Type(fmt.Sprint("thread-", i), "APPROVE")
	}
	var poll reply
	until(t, "all are counted", func() bool {
		poll = l.desk.get("/v1/device/approvals").is(200)
		return poll.get("waiting").Int() == 24
	})
	assert.True(t, poll.get("truncated").Bool())
	assert.True(t, poll.get("commands.0.truncated").Bool())
	assert.Equal(t, "npm test", poll.text("providerApprovals.0.detail"))
}
