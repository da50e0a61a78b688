package e2e

import (
	"bufio"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/processtest"
	"agentcontroller/shared/platform/platformtest"
)

func TestALogLineOfEachPartNamesTheRequestThatMadeACommand(t *testing.T) {
	embeddedOnly(t)
	m := newMachine(t)
	m.environ = append(m.environ, "LOG_FORMAT= JSON ")
	up, owner := m.startDemo()
	thread := gjson.Get(m.start("threads", "--json").Exits(0).Stdout.String(), "threads.0")
	sent := owner.with("Prefer", "respond-async").
		post("/v1/intents", request(prompt("a private matter"), object{"environmentId": thread.Get("environmentId").String(), "threadId": thread.Get("id").String()})).is(202)
	id := sent.header.Get("X-Request-Id")
	up.Prints(`"msg":"command"[^\n]*"completed"[^\n]*\n`)

	var steps []string
	for line := range strings.Lines(up.Stderr.String()) {
		require.True(t, gjson.Valid(line), line)
		if gjson.Get(line, "requestId").String() == id {
			steps = append(steps, gjson.Get(line, "[function,msg,status]").Raw)
		}
	}
	assert.Subset(t, steps, []string{
		`["commands","request",202]`, `["commands","command","queued"]`, `["A command has arrived."]`,
		`["A command has an outcome.","completed"]`, `["relay","command","completed"]`,
	})
	assert.NotContains(t, up.Stderr.String(), "a private matter")
	assert.NotEqual(t, id, owner.get("/nowhere").header.Get("X-Request-Id"))
}

func TestAStoppingGatewayFinishesWhatItHasBegun(t *testing.T) {
	embeddedOnly(t)
	m := newMachine(t)
	release := make(chan struct{})
	transcriber := newModel(t, stalling(release, hearing("heard out")))
	m.environ = append(m.environ, transcriber.setting())
	serve, address := m.startGateway("serve")
	owner := caller{t: t, url: address}.bearer(m.operatorToken())
	m.start("serve", "--addr", "127.0.0.1:0").Exits(1).Prints("another agentctl is serving")
	desk := owner.addDevice("agent-controller", "", "").withMicrophone()
	job := desk.speak()
	until(t, "the transcriber is asked", func() bool { return len(transcriber.asked()) == 1 })
	dial := func(head string) *bufio.ReadWriter {
		conn := must(net.Dial("tcp", strings.TrimPrefix(address, "http://")))
		t.Cleanup(func() { conn.Close() })
		if head != "" {
			fmt.Fprintf(conn, "%s\r\nHost: localhost\r\nAuthorization: %s\r\n\r\n", head, owner.headers["Authorization"])
		}
		return bufio.NewReadWriter(bufio.NewReader(conn), bufio.NewWriter(conn))
	}
	body := `{"scopes":["read"]}`
	spare, stream := dial(""), must(http.ReadResponse(dial("GET /v1/events HTTP/1.1").Reader, nil))
	slow := dial(fmt.Sprintf("POST /v1/tokens HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: %d", len(body)))
	require.Equal(t, http.StatusContinue, must(http.ReadResponse(slow.Reader, nil)).StatusCode)

	require.NoError(t, serve.Cmd.Process.Signal(syscall.SIGTERM))
	serve.Prints("Finishing what has begun")
	_, err := owner.try(http.MethodGet, "/health", nil)
	require.ErrorIs(t, err, syscall.ECONNREFUSED)
	assert.Contains(t, string(must(io.ReadAll(stream.Body))), "event:")
	assert.Empty(t, must(io.ReadAll(spare)))
	must(slow.WriteString(body))
	require.NoError(t, slow.Flush())
	made := must(io.ReadAll(must(http.ReadResponse(slow.Reader, nil)).Body))
	close(release)
	serve.Exits(0)

	_, owner.url = m.startGateway("serve")
	reader := owner.bearer(gjson.GetBytes(made, "secret").String())
	assert.Contains(t, reader.job(job).body, "heard out")
	assert.Len(t, transcriber.asked(), 1)
}

// writeCertificate makes a self-signed one, and returns a client that trusts it alone.
func writeCertificate(t *testing.T, certFile, keyFile string) *http.Client {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	draft := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: []string{"*.example", "localhost"}, NotAfter: time.Now().Add(time.Hour)}
	signed := must(x509.CreateCertificate(rand.Reader, draft, draft, key.Public(), key))
	require.NoError(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), 0o600))
	require.NoError(t, os.WriteFile(keyFile, append([]byte("\uFEFF"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})...), 0o600))
	roots := x509.NewCertPool()
	roots.AddCert(must(x509.ParseCertificate(signed)))
	return &http.Client{Timeout: patience, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
}

func TestHTTPSWithOnesOwnCertificate(t *testing.T) {
	embeddedOnly(t)
	m := newMachine(t)
	certFile, keyFile := filepath.Join(m.home, "cert.pem"), filepath.Join(m.home, "key.pem")
	flags := []string{"--tls-cert", certFile, "--tls-key", keyFile}
	m.start("serve", "--tls-cert", certFile).Exits(2)
	m.start(append([]string{"serve", "--addr", "127.0.0.1:0"}, flags...)...).Exits(1).Prints("cannot use --tls-cert and --tls-key: .*cert.pem")
	browser := writeCertificate(t, certFile, keyFile)
	up, local := m.startGateway("up", append(flags, "--demo")...)
	address := up.Prints(`(https://localhost:\d+)/#/sign-in`)
	assert.Contains(t, m.start("send", "ECHO here").Exits(0).Stdout.String(), "here", "this machine's programs need not trust it")

	// From another machine, a call has none of loopback's excuses.
	ask := must(http.NewRequest(http.MethodGet, address+"/v1/session", nil))
	ask.Host, ask.Header = "192.0.2.7", http.Header{"Authorization": {"Bearer " + m.operatorToken()}, "Origin": {"https://192.0.2.7"}}
	assert.Equal(t, http.StatusOK, must(browser.Do(ask)).StatusCode)
	caller{t: t, url: local}.with("Host", ask.Host).bearer("any").get("/v1/session").fails(403, "tls_required")

	m.startT3(2)
	m.installT3Command()
	m.environ = append(m.environ, "SSL_CERT_FILE="+certFile)
	if runtime.GOOS == "linux" { // other systems ignore that variable
		code := caller{t: t, url: local}.bearer(m.operatorToken()).connectCode("")
		m.start("connect", "--server", address, "--code", code, "--state-dir", t.TempDir()).Prints("Connected to the gateway")
	}

	require.NoError(t, os.WriteFile(keyFile, []byte("half written"), 0o600))
	assert.Equal(t, http.StatusOK, must(browser.Get(address+"/health")).StatusCode)
	up.Prints("keeping the one before")
	assert.Equal(t, http.StatusOK, must(writeCertificate(t, certFile, keyFile).Get(address+"/health")).StatusCode)
}

func TestAServiceRefusesToStartWithUnsafeSettings(t *testing.T) {
	embeddedOnly(t)
	m := newMachine(t)
	m.environ = append(m.environ, "DEPLOYMENT_MODE=Cloud", "TRUSTED_PROXIES=*", "FACTORY_TOKEN=short", "ALLOWED_EMAILS=*", "ALLOW_PRIVATE_URLS=1")
	refusal := m.start("serve", "--addr", "127.0.0.1:0").Exits(1).All()
	for _, setting := range []string{"ENABLE_DEV_TOKENS", "PUBLIC_BASE_URL", "REQUIRE_TLS", "TRUSTED_PROXIES", "FACTORY_TOKEN", "ALLOW_PRIVATE_URLS"} {
		assert.Contains(t, refusal, setting)
	}
	assert.NotContains(t, refusal, "short")

	m.environ = append(m.environ, "ENABLE_DEV_TOKENS=0", "REQUIRE_TLS=1", "TRUSTED_PROXIES=loopback", "FACTORY_TOKEN=", "ALLOW_PRIVATE_URLS=")
	_, address := m.startGateway("serve", "--public-url", "https://gateway.example")
	caller{t: t, url: address}.get("/health").is(200)
}

// startOnSmallDisk runs serve or up on a disk of 4 MiB, which exists only for it. It returns the disk's path as seen from outside.
func (m *machine) startOnSmallDisk(command ...string) (gateway *processtest.Process, address, disk string) {
	disk, mount := m.t.TempDir(), `mount -t tmpfs -o size=4m none "$0" && exec "$@"`
	if out, err := exec.Command("unshare", "-rm", "sh", "-c", mount, disk, "true").CombinedOutput(); err != nil {
		require.NotEqual(m.t, "1", os.Getenv("CI_TOOLS"), "%s", out)
		m.t.Skip("cannot mount a small disk:", err)
	}
	confined := machine{t: m.t, binary: platformtest.Program(m.t, "unshare"), environ: append(m.environ, "PATH="+os.Getenv("PATH"))}
	gateway = confined.start(slices.Concat([]string{"-rm", "sh", "-c", mount, disk, m.binary}, command, []string{"--addr", "127.0.0.1:0", "--data", disk})...)
	return gateway, gateway.Prints(`The gateway is at (\S+)\n`), fmt.Sprintf("/proc/%d/root%s", gateway.Cmd.Process.Pid, disk)
}

// fill leaves no room on a small disk, until the file that it returns is removed.
func fill(t *testing.T, disk string) (filler string) {
	filler = filepath.Join(disk, "filler")
	require.ErrorIs(t, os.WriteFile(filler, make([]byte, 4<<20), 0o600), syscall.ENOSPC)
	return filler
}

func TestAGatewayWhoseDiskIsFullSaysSoAndCatchesUp(t *testing.T) {
	embeddedOnly(t)
	m := newMachine(t)
	m.environ = append(m.environ, allowLoopback)
	_, address, disk := m.startOnSmallDisk("serve")
	owner, hook := caller{t: t, url: address}.signUp("first"), newReceiver(t)
	desk := owner.addDevice("agent-controller", "", "")
	t3, listener := must(sim.Open(sim.Config{BaseDir: m.t3Home, Protocol: 2, Clock: clockwork.NewRealClock()})), listen(t)
	background(t, func(ctx context.Context) { assert.NoError(t, t3.Serve(ctx, listener)) })
	m.start("connect", "--server", address, "--code", owner.connectCode(""),
		"--t3-url", "http://"+listener.Addr().String(), "--t3-pairing-token", must(sim.NewPairing(m.t3Home)))
	machineIs := func(freshness string) func() bool {
		return func() bool { return owner.get("/v1/t3/environments").text("environments.0.freshness") == freshness }
	}
	until(t, "the machine is live", machineIs("live"))
	owner.post("/v1/webhooks", object{"url": hook.url}).is(201)

	filler := fill(t, disk)
	until(t, "the table has no room left", func() bool {
		return owner.post("/v1/devices", object{"label": strings.Repeat("x", 200)}).is(201, 507).status == 507
	})
	t3.Type(sim.MainThread, "APPROVE: echo "+strings.Repeat("long ", 400))
	until(t, "the owner is told", func() bool {
		return slices.ContainsFunc(hook.received(), func(p post) bool { return strings.Contains(string(p.body), "gateway.disk_full") })
	})
	owner.get("/health").fails(507, "storage_full")
	desk.get("/v1/device/approvals").fails(507, "storage_full")
	inbox := owner.get("/v1/inbox").is(200)
	assert.Equal(t, "true", inbox.text("stale"))
	assert.Equal(t, "1", inbox.header.Get("X-Gateway-Disk-Full"))
	assert.Equal(t, []string{"stale", "storage_full"}, owner.get("/v1/t3/environments").texts("environments.0.[freshness,health.failureReason]"))
	token := strings.TrimPrefix(owner.headers["Authorization"], "Bearer ")
	m.start("inbox", "--server", address, "--token", token).Exits(0).Prints("gateway's disk is full")

	require.NoError(t, os.Remove(filler))
	until(t, "the machine is live", machineIs("live"))
	owner.get("/health").is(200)
	until(t, "the approval arrives", func() bool { return owner.get("/v1/inbox").text("items.0.kind") == "provider" })
}

func TestAFullDiskRefusesWritesAndLosesNothing(t *testing.T) {
	embeddedOnly(t)
	m := newMachine(t)
	serve, address, disk := m.startOnSmallDisk("serve")
	owner := caller{t: t, url: address}.signUp("first")
	picture := owner.addPicture("photo.jpg")
	filler := fill(t, disk)

	var accepted []string
	register := func() reply { return owner.post("/v1/devices", object{"label": strings.Repeat("x", 200)}) }
	until(t, "the table has no room left", func() bool {
		got := register().is(201, 507)
		if got.status == 201 {
			accepted = append(accepted, got.text("device.id"))
		}
		return got.status == 507 && assert.Contains(t, got.fails(507, "storage_full").text("error.message"), "disk is full")
	})
	owner.uploadAtOnce("audio", recording(t, 100_000)).fails(507, "storage_full")
	assert.ElementsMatch(t, accepted, owner.get("/v1/devices").is(200).texts("devices.#.id"))
	assert.Equal(t, []string{picture}, owner.get("/v1/media").is(200).texts("media.#.id"))
	serve.Prints("table.db: the disk is full")

	require.NoError(t, os.Remove(filler))
	accepted = append(accepted, register().is(201).text("device.id"))
	file, restored := filepath.Join(m.home, "backup.zip"), t.TempDir()
	m.start("backup", "--data", disk, file).Exits(0)
	m.start("restore", "--data", restored, file).Exits(0)
	_, owner.url = m.startGateway("serve", "--data", restored)
	assert.ElementsMatch(t, accepted, owner.get("/v1/devices").is(200).texts("devices.#.id"))
}

func TestOnAFullDiskAGatewayStartsReadsAndBacksUp(t *testing.T) {
	embeddedOnly(t)
	m := newMachine(t)
	holder, _, outside := m.startOnSmallDisk("serve") // keeps the disk mounted
	pid := strconv.Itoa(holder.Cmd.Process.Pid)
	data := filepath.Join(strings.TrimPrefix(outside, "/proc/"+pid+"/root"), "second")
	inside := machine{t: t, binary: platformtest.Program(t, "nsenter"), environ: m.environ}
	run := func(command ...string) *processtest.Process {
		return inside.start(slices.Concat([]string{"-t", pid, "-U", "-m", "--preserve-credentials", m.binary}, command, []string{"--data", data})...)
	}
	serve := run("serve", "--addr", "127.0.0.1:0")
	owner := caller{t: t, url: serve.Prints(`The gateway is at (\S+)\n`)}.signUp("first")
	desk := owner.post("/v1/devices", object{"label": "Desk"}).is(201).text("device.id")

	file := filepath.Join(m.home, "backup.zip")
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		require.NoError(t, serve.Cmd.Process.Signal(signal))
		until(t, "the gateway has ended", func() bool { return serve.Cmd.Process.Signal(syscall.Signal(0)) != nil })
		fill(t, outside)
		run("backup", file).Exits(0)
		fill(t, outside)
		serve = run("serve", "--addr", "127.0.0.1:0")
		owner.url = serve.Prints(`The gateway is at (\S+)\n`)
		assert.Equal(t, []string{desk}, owner.get("/v1/devices").is(200).texts("devices.#.id"))
		run("backup", file).Exits(0)
	}
	restored := t.TempDir()
	m.start("restore", "--data", restored, file).Exits(0)
	_, owner.url = m.startGateway("serve", "--data", restored)
	assert.Equal(t, []string{desk}, owner.get("/v1/devices").is(200).texts("devices.#.id"))
}
