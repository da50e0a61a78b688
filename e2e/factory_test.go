package e2e

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/csv"
	"encoding/hex"
	"encoding/pem"
	"math/big"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/e2e/processtest"
	"agentcontroller/e2e/rig"
)

const hostileText = "=1+1 \"a\", </svg><script>]]> & */ ??/\n#error \\ é9\x01"

func rootCertificate(t *testing.T, serial int64) string {
	key, template := ed25519.NewKeyFromSeed(
		make([]byte, ed25519.SeedSize),
	), &x509.Certificate{
		SerialNumber:          big.NewInt(serial),
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(nil, template, template, key.Public(), key)
	require.NoError(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

// readSeed holds a seed to the rules of ESP-IDF's generator, and returns its keys in order.
func readSeed(t *testing.T, seed string) (keys []string, values map[string]string) {
	assert.NotRegexp(t, `(?m)^#|\r`, seed, "the generator drops such a line even inside quotes, and changes line ends")
	assert.True(t, strings.HasPrefix(seed, "key,type,encoding,value\nagentctl,namespace,,\n") && strings.HasSuffix(seed, "\n"), seed)
	rows, err := csv.NewReader(strings.NewReader(seed)).ReadAll()
	require.NoError(t, err)
	values = map[string]string{}
	for _, row := range rows[2:] {
		assert.Equal(t, []string{"data", "string"}, row[1:3])
		assert.LessOrEqual(t, len(row[0]), 15)
		keys, values[row[0]] = append(keys, row[0]), row[3]
	}
	return keys, values
}

// compileHeader returns what a C compiler, with trigraphs on, makes of these macros.
func compileHeader(t *testing.T, header string, macros ...string) []string {
	dir, source := t.TempDir(), header+"#include <stdio.h>\nint main(void) {\n"
	for _, macro := range macros {
		source += "fputs(" + macro + ", stdout); putchar(0);\n"
	}
	compile := exec.Command("cc", "-std=c11", "-x", "c", "-o", filepath.Join(dir, "macros"), "-")
	compile.Stdin = strings.NewReader(source + "return !ENABLE_OTA_APPLY || REQUIRE_OTA_SIGNATURE; }\n")
	complaints, err := compile.CombinedOutput()
	require.NoError(t, err, "%s", complaints)
	printed, err := exec.Command(filepath.Join(dir, "macros")).Output()
	require.NoError(t, err)
	return strings.Split(string(printed), "\x00")[:len(macros)]
}

func TestABatchKeepsTextAsTextInEveryFile(t *testing.T) {
	rig.EmbeddedOnly(t)
	root, next, signingSeed := rootCertificate(t, 1), rootCertificate(t, 2), strings.Repeat("07", 32)
	w := rig.NewWorld(t, "PUBLIC_BASE_URL=https://desk.example", "OTA_ED25519_KEY="+signingSeed,
		"GATEWAY_TLS_ROOT_CA_PEM="+root, "GATEWAY_TLS_NEXT_ROOT_CA_PEM="+strings.ReplaceAll(next, "\n", `\n`))
	batch := w.Factory.Post("/v1/factory/batches", object{
		"count": 100, "labelPrefix": hostileText, "defaultPrompt": hostileText, "hardwareModel": " IPS28-esp32-s3r8 ", "enableOtaApply": true,
	}).Is(201)
	assert.Equal(t, slices.Repeat([]string{"ips28-esp32-s3r8"}, 100), batch.Texts("devices.#.device.hardwareModel"))

	last := func(path string) string { return batch.Text("devices.99." + path) }
	keys, seed := readSeed(t, last("nvsSeed"))
	assert.Equal(t, []string{"dev_id", "dev_secret", "gw_url", "hw_model", "claim_code", "claim_exp", "fw_pubkey", "root_ca", "root_ca_next"}, keys)
	assert.Equal(t, map[string]string{
		"dev_id": last("device.id"), "dev_secret": last("secret"), "gw_url": "https://desk.example", "hw_model": "ips28-esp32-s3r8",
		"claim_code": last("claimCode"), "claim_exp": last("device.claimCodeExpiresAt"), "root_ca": root, "root_ca_next": next,
		"fw_pubkey": hex.EncodeToString(ed25519.NewKeyFromSeed(slices.Repeat([]byte{7}, 32)).Public().(ed25519.PublicKey)),
	}, seed)
	link, title := rig.ScanLabel(t, last("claimLabelSvg"))
	assert.Equal(t, "https://desk.example/claim?device="+seed["dev_id"]+"&code="+seed["claim_code"], link)
	assert.Equal(t, strings.Replace(hostileText, "\x01", "\uFFFD", 1)+" 100", title, "XML has no way to hold a control character")
	assert.Equal(t, []string{hostileText + " 100", hostileText, seed["dev_secret"], root},
		compileHeader(t, last("flashConfig"), "DEVICE_LABEL", "DEFAULT_AGENT_PROMPT", "DEVICE_SECRET", "GATEWAY_TLS_ROOT_CA_PEM"))
	w.UnitOf(batch.Get("devices.99")).Beat()
	w.Owner.ClaimUnit(seed["claim_code"]).Is(200)

	for field, values := range map[string][]any{
		"count": {0, 101}, "hardwareModel": {"=cmd()", "a\n#b"}, "profile": {"root"}, "labelPrefix": {strings.Repeat("x", 197)},
		"gatewayBaseUrl": {"desk.example", "https://desk.example/\"", "https://a@desk.example"}, "shellCommand": {strings.Repeat("x", 1001)},
		"rootCaPem": {"a key", strings.Repeat(root, 12)},
	} {
		for _, value := range values {
			assert.Equal(t, field, w.Factory.Post("/v1/factory/batches", object{field: value}).Fails(400, "invalid_request").Text("error.details.field"))
		}
	}
	own := w.Owner.Post("/v1/devices", object{"label": "Mine", "hardwareModel": "Vision-Master-T190"}).Is(201).Text("device.id")
	assert.Equal(t, "vision-master-t190", w.Owner.Get("/v1/devices/"+own).Is(200).Text("device.hardwareModel"))
}

func TestOneBoardIsProvisionedFromTheCommandLine(t *testing.T) {
	rig.EmbeddedOnly(t)
	m := newMachine(t)
	root, rootFile := rootCertificate(t, 1), filepath.Join(m.home, "root.pem")
	privateKey := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("not for a board")}))
	require.NoError(t, os.WriteFile(rootFile, []byte("\uFEFF"+strings.ReplaceAll(root+privateKey, "\n", "\r\n")), 0o600))
	provision := func(name string, flags ...string) *processtest.Process {
		return m.start(slices.Concat([]string{"firmware", "provision", "--board", "E213-esp32-s3r8", "--out", filepath.Join(m.home, name)}, flags)...)
	}
	seedIn := func(name string) map[string]string {
		saved, err := os.ReadFile(filepath.Join(m.home, name))
		require.NoError(t, err)
		_, seed := readSeed(t, string(saved))
		return seed
	}
	gateway, address := m.startGateway("serve")
	assert.Contains(t, provision("first.csv").Exits(1).All(), "up --lan")
	assert.Contains(t, provision("first.csv", "--board", "e213").Exits(2).All(), "vision-master-t190")
	printed := provision("first.csv", "--gateway-url", "HTTPS://Desk.local/", "--root-ca", rootFile).Exits(0).All()
	first := seedIn("first.csv")
	assert.Equal(t, root, first["root_ca"])
	assert.Regexp(t, `generate \S+first.csv \S+first.bin 0x6000\n.*--chip esp32s3 write_flash 0x9000 \S+first.bin\n`, printed)
	assert.True(t, strings.HasSuffix(printed, "\nhttps://desk.local/claim?device="+first["dev_id"]+"&code="+first["claim_code"]+"\n"), printed)
	assert.NotContains(t, printed, first["dev_secret"])
	info, err := os.Stat(filepath.Join(m.home, "first.csv"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
	provision("first.csv", "--gateway-url", "http://192.168.1.9:3996").Exits(1)
	assert.Equal(t, first, seedIn("first.csv"))

	provision("remote.csv", "--server", address, "--gateway-url", "http://192.168.1.9:3996", "--token", "wrong").Exits(1)
	remote := provision("remote.csv", "--server", address, "--gateway-url", "http://192.168.1.9:3996", "--json").Exits(0).Stdout.String()
	assert.Equal(t, seedIn("remote.csv")["claim_code"], gjson.Get(remote, "claimCode").String())

	gateway.Kill()
	assert.Contains(t, provision("it's off.csv", "--gateway-url", "http://192.168.1.9:3996").Exits(0).All(), `/it'\''s off.bin'`)
	off := seedIn("it's off.csv")
	assert.Equal(t, first["fw_pubkey"], off["fw_pubkey"])
	_, address = m.startGateway("serve")
	assert.Equal(t, off["dev_id"], rig.Caller{T: t, URL: address}.SignUp("first").ClaimUnit(off["claim_code"]).Is(200).Text("device.id"))
}

func TestABoardDiscoversTheGateway(t *testing.T) {
	rig.EmbeddedOnly(t)
	taken, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	address := taken.LocalAddr().(*net.UDPAddr)
	w := rig.NewWorld(t, "DISCOVERY_NAME=Study", "DISCOVERY_PORT="+strconv.Itoa(address.Port))
	answer := func(ctx context.Context) { w.Server.AnswerDiscovery(ctx, "127.0.0.1", "http://192.168.1.9:3996", 3996) }
	answer(t.Context()) // returns, and logs no error, since its port is taken

	board, err := net.DialUDP("udp4", nil, address)
	require.NoError(t, err)
	defer board.Close()
	require.NoError(t, taken.Close())
	rig.Background(t, answer)
	heard := make([]byte, 512)
	ask := func(probe string) string {
		_, _ = board.Write([]byte(probe)) // refused until the gateway listens
		require.NoError(t, board.SetReadDeadline(time.Now().Add(100*time.Millisecond)))
		size, _ := board.Read(heard)
		return string(heard[:max(size, 0)])
	}
	var beacon string
	rig.Until(t, "the gateway answers", func() bool { beacon = ask("AGENTCTL?\r\n"); return beacon != "" })
	assert.JSONEq(t, `{"service":"agent-controller","name":"Study","baseUrl":"http://192.168.1.9:3996","port":3996}`, beacon)
	board, err = net.DialUDP("udp4", nil, address) // no late answer can reach this one
	require.NoError(t, err)
	defer board.Close()
	assert.Empty(t, ask(beacon), "two gateways must not answer each other for ever")
}
