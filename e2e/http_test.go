package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"agentcontroller/e2e/rig"
)

func TestRateLimitsSpareARepeatedRequest(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t, "DEVICE_WRITE_RATE_LIMIT=2", "DEVICE_READ_RATE_LIMIT=1").EnrolLaptop(2)
		same := object{"clientRequestId": "pressed-once"}
		first := l.Desk.Intend(rig.Prompt("one"), same).Is(202)
		assert.Equal(t, "2", first.Header.Get("x-ratelimit-limit"))
		assert.Equal(t, "1", first.Header.Get("x-ratelimit-remaining"))
		l.Desk.Submit(rig.Prompt("two"))

		l.Clock.Advance(20 * time.Second)
		limited := l.Desk.Intend(rig.Prompt("three")).Fails(429, "rate_limited")
		assert.Equal(t, "40", limited.Header.Get("retry-after"))
		assert.Equal(t, "device:write", limited.Text("error.details.scope"))
		assert.Equal(t, limited.Header.Get("x-ratelimit-reset"), limited.Text("error.details.resetAt"))
		assert.Equal(t, first.Text("command.id"), l.Desk.Intend(rig.Prompt("one"), same).Is(202).Text("command.id"))
		l.Desk.Get("/v1/device/config").Is(200)
		l.Desk.Get("/v1/device/config").Fails(429, "rate_limited")

		l.Clock.Advance(40 * time.Second)
		l.Desk.Submit(rig.Prompt("three"))
		l.Desk.Get("/v1/device/config").Is(200)
	})
}

func TestListsArePagedFromTheNewest(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		for i := range 5 {
			w.Owner.Post("/v1/devices", object{"label": fmt.Sprint(i)}).Is(201)
		}
		var pages [][]string
		for cursor, more := "", true; more; more = cursor != "" {
			page := w.Owner.Get("/v1/devices?limit=2&cursor=" + cursor).Is(200)
			pages, cursor = append(pages, page.Texts("devices.#.label")), page.Text("nextCursor")
		}
		assert.Equal(t, [][]string{{"3", "4"}, {"1", "2"}, {"0"}}, pages)
		for _, query := range []string{"limit=0", "limit=1001", "limit=many", "cursor=%21"} {
			w.Owner.Get("/v1/devices?"+query).Fails(400, "invalid_request")
		}
	})
}

func TestBadInputNamesItsCause(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).EnrolLaptop(2)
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
			assert.Contains(t, l.Desk.Post("/v1/device/intents", body).Is(400).Text("error.message"), cause)
		}
		assert.Empty(t, l.Owner.Get("/v1/commands").Texts("commands"))
		l.Nobody.Get("/v1/nothing").Fails(404, "route_not_found")
		l.Nobody.Post("/health", nil).Fails(404, "route_not_found")
		l.Nobody.With("X-Padding", strings.Repeat("x", 10_300)).Get("/health").Fails(413, "headers_too_large")
	})
}

func TestABodyAsPeopleSaveItIsRead(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).EnrolLaptop(2)
		text := strings.Repeat("[", 100) + ` "quoted" \`
		body := fmt.Sprintf("\uFEFF{\r\n \"intent\": {\"type\": \" AGENT_PROMPT \", \"text\": %q}\r\n}\r\n", text)
		sent := l.Desk.Post("/v1/device/intents", body).Is(202)
		assert.Equal(t, text, sent.Text("command.intent.text"))
		assert.Equal(t, "nosniff", sent.Header.Get("x-content-type-options"))
		assert.Equal(t, "no-store", sent.Header.Get("cache-control"))
	})
}
