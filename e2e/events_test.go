package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/functions/push"
	"agentcontroller/functions/relay"
	"agentcontroller/functions/retention"
	"agentcontroller/functions/tick"
	"agentcontroller/functions/tools"
	"agentcontroller/functions/transcribe"
	"agentcontroller/functions/work"
	"agentcontroller/infra/catalog"
	"agentcontroller/shared/httpapi"
)

// Each file in events/ is named for its function, and goes through Lambda's own decoding.
func TestSampleEventsReachTheirHandlers(t *testing.T) {
	w := newWorld(t)
	replaySamples(w, w.invokeInProcess)
}

func (w *world) invokeInProcess(function string, event []byte) []byte {
	handlers := map[string]any{"relay": relay.Handler(w.gateway), "work": work.Handler(w.gateway), "tick": tick.Handler(w.gateway)}
	handlers["push"], handlers["transcribe"], handlers["retention"] = push.Handler(w.gateway), transcribe.Handler(w.gateway), retention.Handler(w.gateway)
	handlers["tools"] = tools.Handler(w.gateway)
	for _, function := range catalog.HTTP() {
		handlers[function.Name] = httpapi.Serve(function.Routes)(w.gateway)
	}
	out, err := lambda.NewHandler(handlers[function]).Invoke(w.t.Context(), event)
	require.NoError(w.t, err, function)
	return out
}

func replaySamples(w *world, invoke func(function string, event []byte) []byte) {
	t, h := w.t, w.addHousehold("first")
	credentials := strings.NewReplacer(
		"DEVICE_ID", h.device.id, "DEVICE_SECRET", h.device.headers["x-device-secret"], "Bearer TOKEN", h.owner.headers["Authorization"],
		"TICKET", h.connector.post("/v1/connectors/ticket", nil).is(201).text("ticket"))
	connectorIs := func(want string) {
		assert.Equal(t, want, h.owner.get("/v1/connectors").text("connectors.0.status"))
	}
	answers := func(status int, path, want string) func(string) {
		return func(out string) {
			assert.EqualValues(t, status, gjson.Get(out, "statusCode").Int(), out)
			assert.Equal(t, want, gjson.Get(gjson.Get(out, "body").String(), path).String(), out)
		}
	}
	noFailures := func(out string) { assert.JSONEq(t, `{"batchItemFailures":null}`, out) }
	samples := []struct {
		name  string
		check func(out string)
	}{
		{"account-health", answers(200, "service", "agent-controller")},
		{"environments-list", answers(200, "environments.0.label", "Laptop")},
		{"devices-heartbeat", answers(200, "device.status.firmwareVersion", "1.0.0")},
		{"commands-prompt", answers(202, "command.intent.text", "Run the tests, then fix what fails")},
		{"relay-connect", answers(200, "", "")},
		{"relay-hello", func(string) { connectorIs("offline") }}, // greeted, then found gone: there is no real socket
		{"relay-disconnect", answers(200, "", "")},
		{"work-check", noFailures},
		{"inbox-notifications", answers(200, "notifications.0.kind", "gateway.approval_required")},
		{"push-delivery", noFailures},
		{"media-upload", answers(201, "session.status", "pending")},
		{"transcribe-job", noFailures},
		{"connections-list", answers(200, "connections", "[]")},
		{"schedules-list", answers(200, "schedules", "[]")},
		{"controls-actions", answers(200, "actions.#", "0")},
		{"fleet-rollouts", answers(200, "rollouts.#", "1")},
		{"threads-inbox", answers(200, "items.0.kind", "gateway")},
		{"tools-call", noFailures},
		{"retention-sweep", noFailures},
		{"tick-minute", func(out string) { assert.Equal(t, "null", strings.TrimSpace(out)) }},
	}
	connectorIs("enrolled")
	unreached := functionFolders()
	for _, sample := range samples {
		event, err := os.ReadFile(filepath.Join("..", "events", sample.name+".json"))
		require.NoError(t, err)
		function, _, _ := strings.Cut(sample.name, "-")
		sample.check(string(invoke(function, []byte(credentials.Replace(string(event))))))
		unreached = slices.DeleteFunc(unreached, func(name string) bool { return name == function })
		w.clock.Advance(time.Second)
	}
	files, err := filepath.Glob("../events/*.json")
	require.NoError(t, err)
	assert.Len(t, files, len(samples), "every sample is replayed")
	assert.Empty(t, unreached, "every function has a sample")
}

func functionFolders() (names []string) {
	for _, folder := range must(filepath.Glob("../functions/*/lambda")) {
		names = append(names, filepath.Base(filepath.Dir(folder)))
	}
	return names
}
