// Package e2e tests the product through its public API, on the platform that TEST_PLATFORM names.
package e2e

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/jonboulle/clockwork"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/infra/local"
	"agentcontroller/shared/app"
	"agentcontroller/shared/app/wiring"
	"agentcontroller/shared/core"
	"agentcontroller/shared/platform/platformtest"
	"agentcontroller/shared/settings"
)

const factoryToken = "token-of-the-factory"

// testSettings turns development tokens on and rate limits off.
var testSettings = []string{
	"ENABLE_DEV_TOKENS=1", "USER_READ_RATE_LIMIT=0", "USER_WRITE_RATE_LIMIT=0", "DEVICE_READ_RATE_LIMIT=0", "DEVICE_WRITE_RATE_LIMIT=0",
	"DEVICE_HEARTBEAT_RATE_LIMIT=0", "CONNECTOR_WRITE_RATE_LIMIT=0", "AUTH_RATE_LIMIT=0", "CONNECT_REDEEM_RATE_LIMIT=0",
	"FACTORY_WRITE_RATE_LIMIT=0", "FACTORY_TOKEN=" + factoryToken,
}

func TestMain(m *testing.M) {
	code := runPackage(m)
	_ = os.RemoveAll(binaryDir)
	os.Exit(code)
}

// runPackage is the TestMain of a package that uses the rig.
func runPackage(m *testing.M) int {
	http.DefaultTransport = bothNetworks{http.DefaultTransport}
	return platformtest.Main(m)
}

// world is a gateway in this process, on a fake clock.
type world struct {
	t       *testing.T
	clock   *clockwork.FakeClock
	gateway *app.App
	server  *local.Server
	dataDir string
	url     string
	nobody  caller
	factory caller
	owner   caller
	// roles is there on the AWS side.
	roles    *roles
	awsCalls awsCalls
}

func newWorld(t *testing.T, environ ...string) *world {
	w := prepareWorld(t, environ...)
	w.serve()
	return w
}

// prepareWorld leaves room to wrap the server's parts before it serves.
func prepareWorld(t *testing.T, environ ...string) *world {
	parallel(t)
	return prepareWorldIn(t, t.TempDir(), time.Now().Truncate(time.Minute), environ...)
}

func prepareWorldIn(t *testing.T, dataDir string, now time.Time, environ ...string) *world {
	w := &world{t: t, clock: clockwork.NewFakeClockAt(now), dataDir: dataDir}
	if platformtest.OnAWS() {
		w.roles = newRoles(t)
		environ = append(environ, w.roles.data.Environ()...)
	}
	loaded, err := settings.Load(append(append([]string{}, testSettings...), environ...))
	require.NoError(t, err)
	base := wiring.Base{Settings: loaded, Clock: w.clock, Log: w.log("gateway")}
	if platformtest.OnAWS() {
		w.gateway, err = wiring.AWS(t.Context(), base, config.WithAPIOptions(append(slices.Clone(w.roles.check), w.awsCalls.count)))
	} else {
		var release func() error
		w.gateway, release, err = wiring.Embedded(t.Context(), base, dataDir)
		t.Cleanup(func() { assert.NoError(t, release()) })
	}
	require.NoError(t, err)
	if loaded.AllowPrivateURLs {
		reachMemory(w.gateway.Outbound)
	}
	if w.server = local.New(w.gateway); w.roles != nil {
		w.server.Isolate = w.isolate
	}
	return w
}

func (w *world) serve() {
	listener := listen(w.t)
	w.url = "http://" + listener.Addr().String()
	background(w.t, func(ctx context.Context) { assert.NoError(w.t, w.server.Serve(ctx, listener)) })
	w.nobody = caller{t: w.t, url: w.url}
	w.factory = w.nobody.bearer(factoryToken)
	if w.gateway.Settings.EnableDevTokens {
		w.owner = w.nobody.signUp("first")
	}
}

// log goes to the test's output. An error in it fails the test.
func (w *world) log(name string) *slog.Logger {
	return slog.New(slog.NewTextHandler(w.t.Output(), &slog.HandlerOptions{
		Level: slog.LevelDebug,
		ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
			if attr.Key == slog.LevelKey && attr.Value.Any() == slog.LevelError {
				w.t.Fail()
			}
			return attr
		},
	})).With("part", name)
}

// onBothProtocols runs a test against each generation of T3. Only the connector tells them apart, so the AWS side takes one.
func onBothProtocols(t *testing.T, test func(t *testing.T, version int)) {
	t.Parallel()
	t.Run("protocol 2", func(t *testing.T) { test(t, 2) })
	if !platformtest.OnAWS() {
		t.Run("protocol 1", func(t *testing.T) { test(t, 1) })
	}
}

// rewired is a second instance of the gateway, on a changed copy of its platform.
func (w *world) rewired(change func(*core.Core)) *app.App {
	platform := *w.gateway.Core
	change(&platform)
	other := app.New(platform)
	other.Machines.Direct = w.gateway.Machines.Direct
	other.Accounts.OperatorKeyHash = w.gateway.Accounts.OperatorKeyHash
	if reflect.DeepEqual(platform.Settings.Media, w.gateway.Settings.Media) {
		other.Captures.Transcriber = w.gateway.Captures.Transcriber
	}
	return other
}
