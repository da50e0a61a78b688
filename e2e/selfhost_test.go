package e2e

import (
	"bufio"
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
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	bolt "go.etcd.io/bbolt"

	"agentcontroller/shared/platform/platformtest"
)

func TestALogLineOfEachPartNamesTheRequestThatMadeACommand(t *testing.T) {
	embeddedOnly(t)
	m := newMachine(t)
	m.environ = append(m.environ, "LOG_FORMAT= JSON ")
	up, owner := m.startDemo()
	thread := gjson.Get(m.start("threads", "--json").exits(0).stdout.String(), "threads.0")
	sent := owner.with("Prefer", "respond-async").
		post("/v1/intents", request(prompt("a private matter"), object{"environmentId": thread.Get("environmentId").String(), "threadId": thread.Get("id").String()})).is(202)
	id := sent.header.Get("X-Request-Id")
	up.prints(`"msg":"command"[^\n]*"completed"[^\n]*\n`)

	var steps []string
	for line := range strings.Lines(up.stderr.String()) {
		require.True(t, gjson.Valid(line), line)
		if gjson.Get(line, "requestId").String() == id {
			steps = append(steps, gjson.Get(line, "[function,msg,status]").Raw)
		}
	}
	assert.Subset(t, steps, []string{
		`["commands","request",202]`, `["commands","command","queued"]`, `["A command has arrived."]`,
		`["A command has an outcome.","completed"]`, `["relay","command","completed"]`,
	})
	assert.NotContains(t, up.stderr.String(), "a private matter")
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
	m.start("serve", "--addr", "127.0.0.1:0").exits(1).prints("another agentctl is serving")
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

	require.NoError(t, serve.cmd.Process.Signal(syscall.SIGTERM))
	serve.prints("Finishing what has begun")
	_, err := owner.try(http.MethodGet, "/health", nil)
	require.ErrorIs(t, err, syscall.ECONNREFUSED)
	assert.Contains(t, string(must(io.ReadAll(stream.Body))), "event:")
	assert.Empty(t, must(io.ReadAll(spare)))
	must(slow.WriteString(body))
	require.NoError(t, slow.Flush())
	made := must(io.ReadAll(must(http.ReadResponse(slow.Reader, nil)).Body))
	close(release)
	serve.exits(0)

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
	m.start("serve", "--tls-cert", certFile).exits(2)
	m.start(append([]string{"serve", "--addr", "127.0.0.1:0"}, flags...)...).exits(1).prints("cannot use --tls-cert and --tls-key: .*cert.pem")
	browser := writeCertificate(t, certFile, keyFile)
	up, local := m.startGateway("up", append(flags, "--demo")...)
	address := up.prints(`(https://localhost:\d+)/#/sign-in`)
	assert.Contains(t, m.start("send", "ECHO here").exits(0).stdout.String(), "here", "this machine's programs need not trust it")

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
		m.start("connect", "--server", address, "--code", code, "--state-dir", t.TempDir()).prints("Connected to the gateway")
	}

	require.NoError(t, os.WriteFile(keyFile, []byte("half written"), 0o600))
	assert.Equal(t, http.StatusOK, must(browser.Get(address+"/health")).StatusCode)
	up.prints("keeping the one before")
	assert.Equal(t, http.StatusOK, must(writeCertificate(t, certFile, keyFile).Get(address+"/health")).StatusCode)
}

func TestAServiceRefusesToStartWithUnsafeSettings(t *testing.T) {
	embeddedOnly(t)
	m := newMachine(t)
	m.environ = append(m.environ, "DEPLOYMENT_MODE=Cloud", "TRUSTED_PROXIES=*", "FACTORY_TOKEN=short", "ALLOWED_EMAILS=*", "ALLOW_PRIVATE_URLS=1")
	refusal := m.start("serve", "--addr", "127.0.0.1:0").exits(1).all()
	for _, setting := range []string{"ENABLE_DEV_TOKENS", "PUBLIC_BASE_URL", "REQUIRE_TLS", "TRUSTED_PROXIES", "FACTORY_TOKEN", "ALLOW_PRIVATE_URLS"} {
		assert.Contains(t, refusal, setting)
	}
	assert.NotContains(t, refusal, "short")

	m.environ = append(m.environ, "ENABLE_DEV_TOKENS=0", "REQUIRE_TLS=1", "TRUSTED_PROXIES=loopback", "FACTORY_TOKEN=", "ALLOW_PRIVATE_URLS=")
	_, address := m.startGateway("serve", "--public-url", "https://gateway.example")
	caller{t: t, url: address}.get("/health").is(200)
}

func TestAFullDiskRefusesWritesAndLosesNothing(t *testing.T) {
	embeddedOnly(t)
	m := newMachine(t)
	// The small disk exists only for the gateway, and goes with it.
	disk, mount := t.TempDir(), `mount -t tmpfs -o size=4m none "$0" && exec "$@"`
	if out, err := exec.Command("unshare", "-rm", "sh", "-c", mount, disk, "true").CombinedOutput(); err != nil {
		require.NotEqual(t, "1", os.Getenv("CI_TOOLS"), "%s", out)
		t.Skip("cannot mount a small disk:", err)
	}
	confined := machine{t: t, binary: platformtest.Program(t, "unshare"), environ: append(m.environ, "PATH="+os.Getenv("PATH"))}
	serve := confined.start("-rm", "sh", "-c", mount, disk, m.binary, "serve", "--addr", "127.0.0.1:0", "--data", disk)
	owner := caller{t: t, url: serve.prints(`The gateway is at (\S+)\n`)}.signUp("first")
	disk = fmt.Sprintf("/proc/%d/root%s", serve.cmd.Process.Pid, disk)
	picture := owner.addPicture("photo.jpg")
	require.ErrorIs(t, os.WriteFile(filepath.Join(disk, "filler"), make([]byte, 4<<20), 0o600), syscall.ENOSPC)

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
	serve.prints("no space left on device")

	require.NoError(t, os.Remove(filepath.Join(disk, "filler")))
	accepted = append(accepted, register().is(201).text("device.id"))
	file, restored := filepath.Join(m.home, "backup.zip"), t.TempDir()
	m.start("backup", "--data", disk, file).exits(0)
	m.start("restore", "--data", restored, file).exits(0)
	records := must(bolt.Open(filepath.Join(restored, "table.db"), 0, &bolt.Options{ReadOnly: true}))
	require.NoError(t, records.View(func(tx *bolt.Tx) error { return <-tx.Check() }))
	require.NoError(t, records.Close())
	_, owner.url = m.startGateway("serve", "--data", restored)
	assert.ElementsMatch(t, accepted, owner.get("/v1/devices").is(200).texts("devices.#.id"))
}
