package e2e

import (
	"archive/zip"
	"bytes"
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/infra/local"
	"agentcontroller/shared/app/wiring"
)

func TestABackupOfABusyGatewayComesBackWhole(t *testing.T) {
	embeddedOnly(t)
	m := newMachine(t)
	m.startT3(2)
	m.installT3Command()
	up, address := m.startGateway("up")
	up.Prints(`Ready\.`)
	owner := caller{t: t, url: address}.bearer(m.operatorToken())
	m.start("send", "ECHO before").Exits(0)
	link := owner.get("/v1/media/" + owner.addPicture("photo.jpg") + "/record").is(200).text("media.url")
	pushKey := owner.get("/v1/push/config").is(200).body
	owner.post(local.BackupPath, nil).is(401)

	file, restored := filepath.Join(t.TempDir(), "backup.zip"), filepath.Join(t.TempDir(), "new", "data")
	stopWriting := background(t, func(ctx context.Context) {
		for ctx.Err() == nil {
			owner.scoped("read")
		}
	})
	m.start("backup", file).Exits(0).Prints("holds the gateway's keys")
	stopWriting()
	assert.Equal(t, os.FileMode(0o600), must(os.Stat(file)).Mode())
	m.start("restore", file).Exits(1).Prints("is not empty")
	m.start("backup", filepath.Join(m.home, "data", "table.db")).Exits(2)
	require.NoError(t, up.Cmd.Process.Signal(syscall.SIGTERM))
	up.Exits(0)

	m.start("restore", "--data", restored, file).Exits(0)
	assert.Equal(t, os.FileMode(0o600), must(os.Stat(filepath.Join(restored, "seal.key"))).Mode())
	up, owner.url = m.startGateway("up", "--data", restored)
	up.Prints(`Ready\.`)
	assert.Equal(t, pushKey, owner.get("/v1/push/config").is(200).body)
	assert.True(t, fixture(t, "photo.jpg") == owner.stranger("/").get(strings.TrimPrefix(link, address)).is(200).body, "a link signed before still opens")
	assert.Len(t, owner.get("/v1/t3/environments").is(200).texts("environments.#.id"), 1, "it is the same laptop")
	assert.Equal(t, "ECHO after\n", m.start("send", "ECHO after").Exits(0).Stdout.String())
	assert.Equal(t, []string{"ECHO before", "ECHO after"}, owner.get("/v1/commands").texts("commands.#.intent.text"))
	assert.Subset(t, gjson.Get(owner.do(http.MethodGet, "/v1/audit", nil).body, "events.#.action").Value(), []any{"backup.created", "backup.restored"})
}

func TestARestoredDemoIsTheSameWorkspace(t *testing.T) {
	embeddedOnly(t)
	m := newMachine(t)
	up, owner := m.startDemo()
	before := owner.get("/v1/t3/environments").is(200).texts("environments.#.id")
	file, restored := filepath.Join(t.TempDir(), "backup.zip"), t.TempDir()
	m.start("backup", file).Exits(0)
	require.NoError(t, up.Cmd.Process.Signal(syscall.SIGTERM))
	up.Exits(0)

	m.start("restore", "--data", restored, file).Exits(0)
	up, owner.url = m.startGateway("up", "--demo", "--data", restored)
	up.Prints(`Ready\.`)
	assert.Equal(t, before, owner.get("/v1/t3/environments").is(200).texts("environments.#.id"))
	assert.Equal(t, "ECHO after\n", m.start("send", "ECHO after").Exits(0).Stdout.String())
}

func TestABadBackupIsRefusedAndLeavesNothing(t *testing.T) {
	embeddedOnly(t)
	m := newMachine(t)
	file := filepath.Join(t.TempDir(), "backup.zip")
	m.start("backup", file).Exits(1).Prints("there is no gateway's data at")
	m.operatorToken()
	m.start("backup", t.TempDir()).Exits(2).Prints("is a folder")
	assert.EqualValues(t, 4, gjson.Get(m.start("backup", "--json", file).Exits(0).Stdout.String(), "files").Int())
	whole := must(os.ReadFile(file))
	flipped := bytes.Clone(whole)
	flipped[len(whole)/2] ^= 1
	naming := func(names ...string) []byte {
		var out bytes.Buffer
		archive := zip.NewWriter(&out)
		for _, name := range names {
			must(archive.Create(name))
		}
		require.NoError(t, archive.Close())
		return out.Bytes()
	}
	for cause, content := range map[string][]byte{
		"cut short": whole[:len(whole)-100], "table.db: zip: checksum error": flipped, "lacks seal.key": naming("table.db", "signing.key"),
		"outside a data folder": naming("table.db", "signing.key", "seal.key", "../../escaped"),
	} {
		require.NoError(t, os.WriteFile(file, content, 0o600))
		dir := t.TempDir()
		m.start("restore", "--data", dir, file).Exits(1).Prints(cause)
		assert.Empty(t, must(os.ReadDir(dir)), cause)
	}
}

func TestALostSealingKeyIsNotReplacedInSilence(t *testing.T) {
	embeddedOnly(t)
	m := newMachine(t)
	token, path := m.operatorToken(), filepath.Join(m.home, "data", wiring.SealKeyFile)
	pushKey := func() string {
		serve, address := m.startGateway("serve")
		defer func() {
			require.NoError(t, serve.Cmd.Process.Signal(syscall.SIGTERM))
			serve.Exits(0)
		}()
		return caller{t: t, url: address}.bearer(token).get("/v1/push/config").is(200).body
	}
	before, key := pushKey(), must(os.ReadFile(path))
	require.NoError(t, os.Remove(path))
	m.start("serve", "--addr", "127.0.0.1:0").Exits(1).Prints("seal.key cannot be trusted: it is missing")
	require.NoError(t, os.WriteFile(path, []byte("\uFEFF"+string(key)+"\r\n"), 0o600))
	assert.Equal(t, before, pushKey(), "pasted back with an editor")
	require.NoError(t, os.WriteFile(path, []byte("new\n"), 0o600))
	assert.NotEqual(t, before, pushKey())
}
