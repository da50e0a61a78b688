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
)

func (c caller) gatewayInfo() []string {
	return c.get("/v1/session").is(200).texts("gateway.[baseUrl,reach]")
}

func (c caller) socketURL() string { return c.post("/v1/events/ticket", nil).is(201).text("socketUrl") }

func TestLinksUseTheLANAddressWhileALocalBrowserKeepsItsOwn(t *testing.T) {
	const lan = "http://192.168.1.20:3996"
	w := prepareWorld(t)
	w.gateway.Settings.LANURL = lan
	w.serve()
	assert.Equal(t, []string{lan, "lan"}, w.owner.gatewayInfo())
	assert.Contains(t, w.owner.post("/v1/sign-in-links", nil).text("url"), lan+"/#/sign-in")
	assert.Contains(t, w.owner.post("/v1/t3/connect-sessions", nil).text("command"), "--server "+lan+" --allow-http --code")
	assert.Equal(t, "ws"+w.url[4:]+"/v1/events/socket", w.owner.socketURL())
	assert.Equal(t, "ws://192.168.1.20:3996/v1/events/socket", w.owner.with("Host", "192.168.1.20:3996").with("Origin", lan).socketURL())
}

func TestUpWorksBehindATunnelAndWithoutIt(t *testing.T) {
	m := newMachine(t)
	m.environ = append(m.environ, "REQUIRE_TLS=1", "PUBLIC_BASE_URL=https://other.invalid")
	up, address := m.startGateway("up", "--public-url", " HTTPS://Desk.Invalid:443/ ")
	code := up.Prints(`(?s)Ready\..*\nhttps://desk\.invalid/#/sign-in\?code=([A-Z2-9-]+)`)
	local := caller{t: t, url: address}
	local.post("/v1/users/dev", nil).fails(403, "dev_tokens_disabled")

	phone := local.with("Host", "desk.invalid").with("Origin", "https://desk.invalid").
		with("X-Forwarded-Proto", "https").with("X-Forwarded-For", "203.0.113.9").signIn(code)
	assert.Equal(t, []string{"https://desk.invalid", "public"}, phone.gatewayInfo())
	assert.Equal(t, "wss://desk.invalid/v1/events/socket", phone.socketURL())
	assert.Equal(t, "203.0.113.9", phone.post("/v1/logins", nil).is(201).text("login.requestedFrom"))
	assert.Equal(t, "ws"+address[4:]+"/v1/events/socket", local.with("Origin", address).signIn(phone.linkCode()).socketURL())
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
	phone := caller{t: t, url: first}.with("Host", "desk.tail1.ts.net").signIn(up.Prints(`\nhttps://desk\.tail1\.ts\.net/#/sign-in\?code=([A-Z2-9-]+)`))
	assert.Equal(t, []string{"https://desk.tail1.ts.net", "tailscale"}, phone.gatewayInfo())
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
	require.NoError(t, os.WriteFile(filepath.Join(m.home, "shared.json"), []byte(`{"Web":{"desk.tail1.ts.net:10000":{"Handlers":{"/":{"Proxy":"http://127.0.0.1:1"}}}}}`), 0o600))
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
	free := listen(t)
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
	step := func(got reply) string { return got.is(200).text("remoteAccess.tailscale.nextStep") }
	share := func(enabled any) reply { return operator.post(path+"/serve", object{"enabled": enabled}) }
	assert.Equal(t, "install", step(operator.get(path)))
	share(true).fails(409, "tailscale_failed")
	m.installTailscale(`{"BackendState":"NeedsLogin"}`, "{}", "")
	assert.Equal(t, "connect", step(operator.get(path+"?refresh=1")))

	m.installTailscale(tailnetReady, "null", "")
	assert.Equal(t, "enable", step(operator.get(path)))
	share("yes").fails(400, "invalid_request")
	share(nil).fails(400, "invalid_request")
	assert.Equal(t, []string{"restart", "restart"}, []string{step(share(true)), step(share(true))})
	serve.Interrupt()

	m.environ = append(m.environ, "PUBLIC_BASE_URL=https://desk.tail1.ts.net")
	m.startGateway("serve", "--addr", strings.TrimPrefix(operator.url, "http://"))
	assert.Equal(t, `[true,"serve","https://desk.tail1.ts.net"]`, operator.get(path).is(200).get("remoteAccess.tailscale.[ready,mode,httpsUrl]").Raw)
	assert.Equal(t, []string{"enable", "enable"}, []string{step(share(false)), step(share(false))})
	assert.Equal(t, []string{"serve --bg --https=443 " + operator.url, "serve --https=443 --set-path=/ off"}, m.tailscaleChanges())
}
