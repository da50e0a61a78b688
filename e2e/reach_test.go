package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/rig"
)

func gatewayInfo(c rig.Caller) []string {
	return c.Get("/v1/session").Is(200).Texts("gateway.[baseUrl,reach]")
}

func socketURL(c rig.Caller) string {
	return c.Post("/v1/events/ticket", nil).Is(201).Text("socketUrl")
}

func TestLinksUseTheLANAddressWhileALocalBrowserKeepsItsOwn(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		const lan = "http://192.168.1.20:3996"
		w := rig.PrepareWorld(t)
		w.Gateway.Settings.LANURL = lan
		w.Serve()
		assert.Equal(t, []string{lan, "lan"}, gatewayInfo(w.Owner))
		assert.Contains(t, w.Owner.Post("/v1/sign-in-links", nil).Text("url"), lan+"/#/sign-in")
		assert.Contains(t, w.Owner.Post("/v1/t3/connect-sessions", nil).Text("command"), "--server "+lan+" --allow-http --code")
		assert.Equal(t, "ws"+w.URL[4:]+"/v1/events/socket", socketURL(w.Owner))
		assert.Equal(t, "ws://192.168.1.20:3996/v1/events/socket", socketURL(w.Owner.With("Host", "192.168.1.20:3996").With("Origin", lan)))
	})
}

func TestUpWorksBehindATunnelAndWithoutIt(t *testing.T) {
	m := newMachine(t)
	m.environ = append(m.environ, "REQUIRE_TLS=1", "PUBLIC_BASE_URL=https://other.invalid")
	up, address := m.startGateway("up", "--public-url", " HTTPS://Desk.Invalid:443/ ")
	code := up.Prints(`(?s)Ready\..*\nhttps://desk\.invalid/#/sign-in\?code=([A-Z2-9-]+)`)
	local := rig.Caller{T: t, URL: address}
	local.Post("/v1/users/dev", nil).Fails(403, "dev_tokens_disabled")

	phone := local.With("Host", "desk.invalid").With("Origin", "https://desk.invalid").
		With("X-Forwarded-Proto", "https").With("X-Forwarded-For", "203.0.113.9").SignIn(code)
	assert.Equal(t, []string{"https://desk.invalid", "public"}, gatewayInfo(phone))
	assert.Equal(t, "wss://desk.invalid/v1/events/socket", socketURL(phone))
	assert.Equal(t, "203.0.113.9", phone.Post("/v1/logins", nil).Is(201).Text("login.requestedFrom"))
	assert.Equal(t, "ws"+address[4:]+"/v1/events/socket", socketURL(local.With("Origin", address).SignIn(phone.LinkCode())))
	m.start("send", "hello").Exits(0)
}

const tailnetReady = `{"BackendState":"Running","CertDomains":["desk.tail1.ts.net"],"Self":{"DNSName":"desk.tail1.ts.net."}}`

// installTailscale puts a stand-in on PATH. It logs each change, and shows the config "others" while it serves nothing of ours.
func (m *machine) installTailscale(status, others, onServe string) {
	m.installCommand("tailscale", fmt.Sprintf(`PATH=/usr/bin:/bin; cd "$HOME"
case "$*" in
"status --json --peers=false") echo '%s' ;;
"serve status --json") cat shared.json 2>/dev/null || echo '%s' ;;
"serve --bg --https="*) %s
  echo "$*" >>changes; port=${3#*=}
  echo "{\"TCP\":{\"$port\":{\"HTTPS\":true}},\"Web\":{\"desk.tail1.ts.net:$port\":{\"Handlers\":{\"/\":{\"Proxy\":\"$4\"}}}}}" >shared.json ;;
*) echo "$*" >>changes; rm shared.json ;;
esac`, status, others, onServe))
}

func (m *machine) tailscaleChanges() []string {
	log, _ := os.ReadFile(filepath.Join(m.home, "changes"))
	return strings.FieldsFunc(string(log), func(r rune) bool { return r == '\n' })
}

func TestTailscaleIsSetUpAndUndoneEvenAfterACrash(t *testing.T) {
	m := newMachine(t)
	m.installTailscale(tailnetReady, "null", "")
	up, first := m.startGateway("up", "--tailscale")
	phone := rig.Caller{T: t, URL: first}.With("Host", "desk.tail1.ts.net").SignIn(up.Prints(`\nhttps://desk\.tail1\.ts\.net/#/sign-in\?code=([A-Z2-9-]+)`))
	assert.Equal(t, []string{"https://desk.tail1.ts.net", "tailscale"}, gatewayInfo(phone))
	assert.NotContains(t, up.All(), "VAPID")
	up.Kill()

	serve, second := m.startGateway("serve", "--tailscale")
	serve.Interrupt()
	const off = "serve --https=443 --set-path=/ off"
	assert.Equal(t, []string{"serve --bg --https=443 " + first, off, "serve --bg --https=443 " + second, off}, m.tailscaleChanges())
}

func TestTailscaleIsFoundInsideItsMacOSApp(t *testing.T) {
	m := newMachine(t)
	m.installTailscale(tailnetReady, "null", "")
	require.NoError(t, os.Rename(filepath.Join(m.home, "tailscale"), filepath.Join(m.home, "inner")))
	require.NoError(t, os.MkdirAll(filepath.Join(m.home, "Tailscale.app/Contents/MacOS"), 0o700))
	m.installCommand("Tailscale.app/Contents/MacOS/Tailscale", `[ "$TAILSCALE_BE_CLI" = 1 ] && exec inner "$@"; echo "The Tailscale GUI failed to start"`)
	serve, _ := m.startGateway("serve", "--tailscale")
	serve.Prints(`it is at https://desk\.tail1\.ts\.net\n`)
}

func TestTailscaleLeavesWhatOthersServeAlone(t *testing.T) {
	m := newMachine(t)
	m.installTailscale(tailnetReady, `{"TCP":{"443":{"HTTPS":true}},"Foreground":{"1":{"TCP":{"8443":{"HTTPS":true}}}}}`, "")
	serve, address := m.startGateway("serve", "--tailscale")
	serve.Prints(`it is at https://desk\.tail1\.ts\.net:10000\n`)
	// Someone points that port elsewhere.
	require.NoError(
		t,
		os.WriteFile(
			filepath.Join(m.home, "shared.json"),
			[]byte(`{"Web":{"desk.tail1.ts.net:10000":{"Handlers":{"/":{"Proxy":"http://127.0.0.1:1"}}}}}`),
			0o600,
		),
	)
	serve.Interrupt()
	assert.Equal(t, []string{"serve --bg --https=10000 " + address}, m.tailscaleChanges())
}

func TestTailscaleTroubleNamesTheNextStep(t *testing.T) {
	m := newMachine(t)
	refused := func(step string) {
		assert.Contains(t, m.start(slices.Concat([]string{"serve", "--tailscale", "--addr", "127.0.0.1:0"}, m.platformFlags)...).Exits(1).All(), step)
	}
	refused("tailscale.com/download")
	for step, fake := range map[string][3]string{
		"tailscale up":       {`{"BackendState":"NeedsLogin"}`, "{}"},
		"admin/machines":     {`{"BackendState":"NeedsMachineAuth"}`, "{}"},
		"MagicDNS and HTTPS": {`{"BackendState":"Running","CertDomains":null,"Self":{"DNSName":"desk.tail1.ts.net."}}`, "{}"},
		"--operator=$USER":   {tailnetReady, "{}", `echo "sending serve config: Access denied: serve config denied" >&2; exit 1`},
		"Ask your admin":     {tailnetReady, "{}", `echo "Ask your admin"; exit 0`},
		"Free one":           {tailnetReady, `{"TCP":{"443":{},"8443":{}},"AllowFunnel":{"desk.tail1.ts.net:10000":true}}`},
	} {
		m.installTailscale(fake[0], fake[1], fake[2])
		refused(step)
	}
	m.installCommand("tailscale", `echo "failed to connect to local tailscaled" >&2; exit 1`)
	refused("Start it")
	assert.Empty(t, m.tailscaleChanges())
}

func TestAShareOfYourOwnIsKeptUnlessItIsAFunnel(t *testing.T) {
	m := newMachine(t)
	free := rig.Listen(t)
	addr := free.Addr().String()
	require.NoError(t, free.Close())
	web := `"Web":{"desk.tail1.ts.net:8443":{"Handlers":{"/":{"Proxy":"http://` + addr + `"}}}}`
	m.installTailscale(tailnetReady, `{`+web+`}`, "")
	serve, _ := m.startGateway("serve", "--tailscale", "--addr", addr)
	serve.Prints(`it is at https://desk\.tail1\.ts\.net:8443\n`)
	serve.Interrupt()

	m.installTailscale(tailnetReady, `{`+web+`,"AllowFunnel":{"desk.tail1.ts.net:8443":true}}`, "")
	m.start(append([]string{"serve", "--tailscale", "--addr", addr}, m.platformFlags...)...).Exits(1).Prints("tailscale funnel --https=8443 off")
	assert.Empty(t, m.tailscaleChanges())
}

func TestTheOperatorTurnsRemoteAccessOnAndOff(t *testing.T) {
	m := newMachine(t)
	serve, operator := m.startAsOperator("serve")
	const path = "/v1/settings/remote-access"
	step := func(got rig.Reply) string { return got.Is(200).Text("remoteAccess.tailscale.nextStep") }
	share := func(enabled any) rig.Reply { return operator.Post(path+"/serve", object{"enabled": enabled}) }
	assert.Equal(t, "install", step(operator.Get(path)))
	share(true).Fails(409, "tailscale_failed")
	m.installTailscale(`{"BackendState":"NeedsLogin"}`, "{}", "")
	assert.Equal(t, "connect", step(operator.Get(path+"?refresh=1")))

	m.installTailscale(tailnetReady, "null", "")
	assert.Equal(t, "enable", step(operator.Get(path)))
	share("yes").Fails(400, "invalid_request")
	share(nil).Fails(400, "invalid_request")
	assert.Equal(t, []string{"restart", "restart"}, []string{step(share(true)), step(share(true))})
	serve.Interrupt()

	m.environ = append(m.environ, "PUBLIC_BASE_URL=https://desk.tail1.ts.net")
	m.startGateway("serve", "--addr", strings.TrimPrefix(operator.URL, "http://"))
	assert.Equal(t, `[true,"serve","https://desk.tail1.ts.net"]`, operator.Get(path).Is(200).Get("remoteAccess.tailscale.[ready,mode,httpsUrl]").Raw)
	assert.Equal(t, []string{"enable", "enable"}, []string{step(share(false)), step(share(false))})
	assert.Equal(t, []string{"serve --bg --https=443 " + operator.URL, "serve --https=443 --set-path=/ off"}, m.tailscaleChanges())
}
