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
	"agentcontroller/e2e/rig"
	"agentcontroller/shared/platform/platformtest"
)

func TestALogLineOfEachPartNamesTheRequestThatMadeACommand(t *testing.T) {
	rig.EmbeddedOnly(t)
	m := newMachine(t)
	m.environ = append(m.environ, "LOG_FORMAT= JSON ")
	up, owner := m.startDemo()
	thread := gjson.Get(m.start("threads", "--json").Exits(0).Stdout.String(), "threads.0")
	sent := owner.With("Prefer", "respond-async").
		Post("/v1/intents", rig.IntentRequest(rig.Prompt("a private matter"), object{"environmentId": thread.Get("environmentId").String(), "threadId": thread.Get("id").String()})).
		Is(202)
	id := sent.Header.Get("X-Request-Id")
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
	assert.NotEqual(t, id, owner.Get("/nowhere").Header.Get("X-Request-Id"))
}

func TestAStoppingGatewayFinishesWhatItHasBegun(t *testing.T) {
	rig.EmbeddedOnly(t)
	m := newMachine(t)
	release := make(chan struct{})
	transcriber := rig.NewModel(t, rig.Stalling(release, rig.Hearing("heard out")))
	m.environ = append(m.environ, transcriber.Setting())
	serve, address := m.startGateway("serve")
	owner := rig.Caller{T: t, URL: address}.Bearer(m.operatorToken())
	m.start("serve", "--addr", "127.0.0.1:0").Exits(1).Prints("another agentctl is serving")
	desk := owner.AddDevice("agent-controller", "", "").WithMicrophone()
	job := desk.Speak()
	rig.Until(t, "the transcriber is asked", func() bool { return len(transcriber.Asked()) == 1 })
	dial := func(head string) *bufio.ReadWriter {
		conn := rig.Must(net.Dial("tcp", strings.TrimPrefix(address, "http://")))
		t.Cleanup(func() { conn.Close() })
		if head != "" {
			fmt.Fprintf(conn, "%s\r\nHost: localhost\r\nAuthorization: %s\r\n\r\n", head, owner.Headers["Authorization"])
		}
		return bufio.NewReadWriter(bufio.NewReader(conn), bufio.NewWriter(conn))
	}
	body := `{"scopes":["read"]}`
	spare, stream := dial(""), rig.Must(http.ReadResponse(dial("GET /v1/events HTTP/1.1").Reader, nil))
	slow := dial(fmt.Sprintf("POST /v1/tokens HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: %d", len(body)))
	require.Equal(t, http.StatusContinue, rig.Must(http.ReadResponse(slow.Reader, nil)).StatusCode)

	require.NoError(t, serve.Cmd.Process.Signal(syscall.SIGTERM))
	serve.Prints("Finishing what has begun")
	_, err := owner.Try(http.MethodGet, "/health", nil)
	require.ErrorIs(t, err, syscall.ECONNREFUSED)
	assert.Contains(t, string(rig.Must(io.ReadAll(stream.Body))), "event:")
	assert.Empty(t, rig.Must(io.ReadAll(spare)))
	rig.Must(slow.WriteString(body))
	require.NoError(t, slow.Flush())
	made := rig.Must(io.ReadAll(rig.Must(http.ReadResponse(slow.Reader, nil)).Body))
	close(release)
	serve.Exits(0)

	_, owner.URL = m.startGateway("serve")
	reader := owner.Bearer(gjson.GetBytes(made, "secret").String())
	assert.Contains(t, reader.Job(job).Body, "heard out")
	assert.Len(t, transcriber.Asked(), 1)
}

// writeCertificate makes a self-signed one, and returns a client that trusts it alone.
func writeCertificate(t *testing.T, certFile, keyFile string) *http.Client {
	key := rig.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	draft := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: []string{"*.example", "localhost"}, NotAfter: time.Now().Add(time.Hour)}
	signed := rig.Must(x509.CreateCertificate(rand.Reader, draft, draft, key.Public(), key))
	require.NoError(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), 0o600))
	require.NoError(
		t,
		os.WriteFile(
			keyFile,
			append([]byte("\uFEFF"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: rig.Must(x509.MarshalPKCS8PrivateKey(key))})...),
			0o600,
		),
	)
	roots := x509.NewCertPool()
	roots.AddCert(rig.Must(x509.ParseCertificate(signed)))
	return &http.Client{Timeout: rig.Patience, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
}

func TestHTTPSWithOnesOwnCertificate(t *testing.T) {
	rig.EmbeddedOnly(t)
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
	ask := rig.Must(http.NewRequest(http.MethodGet, address+"/v1/session", nil))
	ask.Host, ask.Header = "192.0.2.7", http.Header{"Authorization": {"Bearer " + m.operatorToken()}, "Origin": {"https://192.0.2.7"}}
	assert.Equal(t, http.StatusOK, rig.Must(browser.Do(ask)).StatusCode)
	rig.Caller{T: t, URL: local}.With("Host", ask.Host).Bearer("any").Get("/v1/session").Fails(403, "tls_required")

	m.startT3(2)
	m.installT3Command()
	m.environ = append(m.environ, "SSL_CERT_FILE="+certFile)
	if runtime.GOOS == "linux" { // other systems ignore that variable
		code := rig.Caller{T: t, URL: local}.Bearer(m.operatorToken()).ConnectCode("")
		m.start("connect", "--server", address, "--code", code, "--state-dir", t.TempDir()).Prints("Connected to the gateway")
	}

	require.NoError(t, os.WriteFile(keyFile, []byte("half written"), 0o600))
	assert.Equal(t, http.StatusOK, rig.Must(browser.Get(address+"/health")).StatusCode)
	up.Prints("keeping the one before")
	assert.Equal(t, http.StatusOK, rig.Must(writeCertificate(t, certFile, keyFile).Get(address+"/health")).StatusCode)
}

func TestAServiceRefusesToStartWithUnsafeSettings(t *testing.T) {
	rig.EmbeddedOnly(t)
	m := newMachine(t)
	m.environ = append(m.environ, "DEPLOYMENT_MODE=Cloud", "TRUSTED_PROXIES=*", "FACTORY_TOKEN=short", "ALLOWED_EMAILS=*", "ALLOW_PRIVATE_URLS=1")
	refusal := m.start("serve", "--addr", "127.0.0.1:0").Exits(1).All()
	for _, setting := range []string{"ENABLE_DEV_TOKENS", "PUBLIC_BASE_URL", "REQUIRE_TLS", "TRUSTED_PROXIES", "FACTORY_TOKEN", "ALLOW_PRIVATE_URLS"} {
		assert.Contains(t, refusal, setting)
	}
	assert.NotContains(t, refusal, "short")

	m.environ = append(m.environ, "ENABLE_DEV_TOKENS=0", "REQUIRE_TLS=1", "TRUSTED_PROXIES=loopback", "FACTORY_TOKEN=", "ALLOW_PRIVATE_URLS=")
	_, address := m.startGateway("serve", "--public-url", "https://gateway.example")
	rig.Caller{T: t, URL: address}.Get("/health").Is(200)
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
	rig.EmbeddedOnly(t)
	m := newMachine(t)
	m.environ = append(m.environ, rig.PrivateURLs)
	_, address, disk := m.startOnSmallDisk("serve")
	owner, hook := rig.Caller{T: t, URL: address}.SignUp("first"), rig.NewReceiver(t)
	desk := owner.AddDevice("agent-controller", "", "")
	t3, listener := rig.Must(sim.Open(sim.Config{BaseDir: m.t3Home, Protocol: 2, Clock: clockwork.NewRealClock()})), rig.Listen(t)
	rig.Background(t, func(ctx context.Context) { assert.NoError(t, t3.Serve(ctx, listener)) })
	m.start("connect", "--server", address, "--code", owner.ConnectCode(""),
		"--t3-url", "http://"+listener.Addr().String(), "--t3-pairing-token", rig.Must(sim.NewPairing(m.t3Home)))
	machineIs := func(freshness string) func() bool {
		return func() bool { return owner.Get("/v1/t3/environments").Text("environments.0.freshness") == freshness }
	}
	rig.Until(t, "the machine is live", machineIs("live"))
	owner.Post("/v1/webhooks", object{"url": hook.URL}).Is(201)

	filler := fill(t, disk)
	rig.Until(t, "the table has no room left", func() bool {
		return owner.Post("/v1/devices", object{"label": strings.Repeat("x", 200)}).Is(201, 507).Status == 507
	})
	t3.Type(sim.MainThread, "APPROVE: echo "+strings.Repeat("long ", 400))
	rig.Until(t, "the owner is told", func() bool {
		return slices.ContainsFunc(hook.Received(), func(p rig.Post) bool { return strings.Contains(string(p.Body), "gateway.disk_full") })
	})
	owner.Get("/health").Fails(507, "storage_full")
	desk.Get("/v1/device/approvals").Fails(507, "storage_full")
	inbox := owner.Get("/v1/inbox").Is(200)
	assert.Equal(t, "true", inbox.Text("stale"))
	assert.Equal(t, "1", inbox.Header.Get("X-Gateway-Disk-Full"))
	assert.Equal(t, []string{"stale", "storage_full"}, owner.Get("/v1/t3/environments").Texts("environments.0.[freshness,health.failureReason]"))
	token := strings.TrimPrefix(owner.Headers["Authorization"], "Bearer ")
	m.start("inbox", "--server", address, "--token", token).Exits(0).Prints("gateway's disk is full")

	require.NoError(t, os.Remove(filler))
	rig.Until(t, "the machine is live", machineIs("live"))
	owner.Get("/health").Is(200)
	rig.Until(t, "the approval arrives", func() bool { return owner.Get("/v1/inbox").Text("items.0.kind") == "provider" })
}

func TestAFullDiskRefusesWritesAndLosesNothing(t *testing.T) {
	rig.EmbeddedOnly(t)
	m := newMachine(t)
	serve, address, disk := m.startOnSmallDisk("serve")
	owner := rig.Caller{T: t, URL: address}.SignUp("first")
	picture := owner.AddPicture("photo.jpg")
	filler := fill(t, disk)

	var accepted []string
	register := func() rig.Reply { return owner.Post("/v1/devices", object{"label": strings.Repeat("x", 200)}) }
	rig.Until(t, "the table has no room left", func() bool {
		got := register().Is(201, 507)
		if got.Status == 201 {
			accepted = append(accepted, got.Text("device.id"))
		}
		return got.Status == 507 && assert.Contains(t, got.Fails(507, "storage_full").Text("error.message"), "disk is full")
	})
	owner.UploadAtOnce("audio", rig.Recording(t, 100_000)).Fails(507, "storage_full")
	assert.ElementsMatch(t, accepted, owner.Get("/v1/devices").Is(200).Texts("devices.#.id"))
	assert.Equal(t, []string{picture}, owner.Get("/v1/media").Is(200).Texts("media.#.id"))
	serve.Prints("table.db: the disk is full")

	require.NoError(t, os.Remove(filler))
	accepted = append(accepted, register().Is(201).Text("device.id"))
	file, restored := filepath.Join(m.home, "backup.zip"), t.TempDir()
	m.start("backup", "--data", disk, file).Exits(0)
	m.start("restore", "--data", restored, file).Exits(0)
	_, owner.URL = m.startGateway("serve", "--data", restored)
	assert.ElementsMatch(t, accepted, owner.Get("/v1/devices").Is(200).Texts("devices.#.id"))
}

func TestOnAFullDiskAGatewayStartsReadsAndBacksUp(t *testing.T) {
	rig.EmbeddedOnly(t)
	m := newMachine(t)
	holder, _, outside := m.startOnSmallDisk("serve") // keeps the disk mounted
	pid := strconv.Itoa(holder.Cmd.Process.Pid)
	data := filepath.Join(strings.TrimPrefix(outside, "/proc/"+pid+"/root"), "second")
	inside := machine{t: t, binary: platformtest.Program(t, "nsenter"), environ: m.environ}
	run := func(command ...string) *processtest.Process {
		return inside.start(slices.Concat([]string{"-t", pid, "-U", "-m", "--preserve-credentials", m.binary}, command, []string{"--data", data})...)
	}
	serve := run("serve", "--addr", "127.0.0.1:0")
	owner := rig.Caller{T: t, URL: serve.Prints(`The gateway is at (\S+)\n`)}.SignUp("first")
	desk := owner.Post("/v1/devices", object{"label": "Desk"}).Is(201).Text("device.id")

	file := filepath.Join(m.home, "backup.zip")
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		require.NoError(t, serve.Cmd.Process.Signal(signal))
		rig.Until(t, "the gateway has ended", func() bool { return serve.Cmd.Process.Signal(syscall.Signal(0)) != nil })
		fill(t, outside)
		run("backup", file).Exits(0)
		fill(t, outside)
		serve = run("serve", "--addr", "127.0.0.1:0")
		owner.URL = serve.Prints(`The gateway is at (\S+)\n`)
		assert.Equal(t, []string{desk}, owner.Get("/v1/devices").Is(200).Texts("devices.#.id"))
		run("backup", file).Exits(0)
	}
	restored := t.TempDir()
	m.start("restore", "--data", restored, file).Exits(0)
	_, owner.URL = m.startGateway("serve", "--data", restored)
	assert.Equal(t, []string{desk}, owner.Get("/v1/devices").Is(200).Texts("devices.#.id"))
}
