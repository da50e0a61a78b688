package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/e2e/rig"
)

// Each file in events/ is named for its function, and goes through Lambda's own decoding.
func TestSampleEventsReachTheirHandlers(t *testing.T) {
	w := rig.NewWorld(t)
	replaySamples(w, w.InvokeInProcess)
}

func replaySamples(w *rig.World, invoke func(function string, event []byte) []byte) {
	t, h := w.T, w.AddHousehold("first")
	credentials := strings.NewReplacer(
		"DEVICE_ID", h.Device.ID, "DEVICE_SECRET", h.Device.Headers["x-device-secret"], "Bearer TOKEN", h.Owner.Headers["Authorization"],
		"TICKET", h.Connector.Post("/v1/connectors/ticket", nil).Is(201).Text("ticket"))
	connectorIs := func(want string) {
		assert.Equal(t, want, h.Owner.Get("/v1/connectors").Text("connectors.0.status"))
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
		w.Clock.Advance(time.Second)
	}
	files, err := filepath.Glob("../events/*.json")
	require.NoError(t, err)
	assert.Len(t, files, len(samples), "every sample is replayed")
	assert.Empty(t, unreached, "every function has a sample")
}

func functionFolders() (names []string) {
	for _, folder := range rig.Must(filepath.Glob("../functions/*/lambda")) {
		names = append(names, filepath.Base(filepath.Dir(folder)))
	}
	return names
}
