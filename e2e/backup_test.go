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

	"agentcontroller/e2e/rig"
	"agentcontroller/infra/local"
	"agentcontroller/shared/app/wiring"
)

func TestABackupOfABusyGatewayComesBackWhole(t *testing.T) {
	rig.EmbeddedOnly(t)
	m := newMachine(t)
	m.startT3(2)
	m.installT3Command()
	up, address := m.startGateway("up")
	up.Prints(`Ready\.`)
	owner := rig.Caller{T: t, URL: address}.Bearer(m.operatorToken())
	m.start("send", "ECHO before").Exits(0)
	link := owner.Get("/v1/media/" + owner.AddPicture("photo.jpg") + "/record").Is(200).Text("media.url")
	pushKey := owner.Get("/v1/push/config").Is(200).Body
	owner.Post(local.BackupPath, nil).Is(401)

	file, restored := filepath.Join(t.TempDir(), "backup.zip"), filepath.Join(t.TempDir(), "new", "data")
	stopWriting := rig.Background(t, func(ctx context.Context) {
		for ctx.Err() == nil {
			owner.Scoped("read")
		}
	})
	m.start("backup", file).Exits(0).Prints("holds the gateway's keys")
	stopWriting()
	assert.Equal(t, os.FileMode(0o600), rig.Must(os.Stat(file)).Mode())
	m.start("restore", file).Exits(1).Prints("is not empty")
	m.start("backup", filepath.Join(m.home, "data", "table.db")).Exits(2)
	require.NoError(t, up.Cmd.Process.Signal(syscall.SIGTERM))
	up.Exits(0)

	m.start("restore", "--data", restored, file).Exits(0)
	assert.Equal(t, os.FileMode(0o600), rig.Must(os.Stat(filepath.Join(restored, "seal.key"))).Mode())
	up, owner.URL = m.startGateway("up", "--data", restored)
	up.Prints(`Ready\.`)
	assert.Equal(t, pushKey, owner.Get("/v1/push/config").Is(200).Body)
	assert.True(
		t,
		rig.MediaFixture(t, "photo.jpg") == owner.Stranger("/").Get(strings.TrimPrefix(link, address)).Is(200).Body,
		"a link signed before still opens",
	)
	assert.Len(t, owner.Get("/v1/t3/environments").Is(200).Texts("environments.#.id"), 1, "it is the same laptop")
	assert.Equal(t, "ECHO after\n", m.start("send", "ECHO after").Exits(0).Stdout.String())
	assert.Equal(t, []string{"ECHO before", "ECHO after"}, owner.Get("/v1/commands").Texts("commands.#.intent.text"))
	assert.Subset(t, gjson.Get(owner.Do(http.MethodGet, "/v1/audit", nil).Body, "events.#.action").Value(), []any{"backup.created", "backup.restored"})
}

func TestARestoredDemoIsTheSameWorkspace(t *testing.T) {
	rig.EmbeddedOnly(t)
	m := newMachine(t)
	up, owner := m.startDemo()
	before := owner.Get("/v1/t3/environments").Is(200).Texts("environments.#.id")
	file, restored := filepath.Join(t.TempDir(), "backup.zip"), t.TempDir()
	m.start("backup", file).Exits(0)
	require.NoError(t, up.Cmd.Process.Signal(syscall.SIGTERM))
	up.Exits(0)

	m.start("restore", "--data", restored, file).Exits(0)
	up, owner.URL = m.startGateway("up", "--demo", "--data", restored)
	up.Prints(`Ready\.`)
	assert.Equal(t, before, owner.Get("/v1/t3/environments").Is(200).Texts("environments.#.id"))
	assert.Equal(t, "ECHO after\n", m.start("send", "ECHO after").Exits(0).Stdout.String())
}

func TestABadBackupIsRefusedAndLeavesNothing(t *testing.T) {
	rig.EmbeddedOnly(t)
	m := newMachine(t)
	file := filepath.Join(t.TempDir(), "backup.zip")
	m.start("backup", file).Exits(1).Prints("there is no gateway's data at")
	m.operatorToken()
	m.start("backup", t.TempDir()).Exits(2).Prints("is a folder")
	assert.EqualValues(t, 4, gjson.Get(m.start("backup", "--json", file).Exits(0).Stdout.String(), "files").Int())
	whole := rig.Must(os.ReadFile(file))
	flipped := bytes.Clone(whole)
	flipped[len(whole)/2] ^= 1
	naming := func(names ...string) []byte {
		var out bytes.Buffer
		archive := zip.NewWriter(&out)
		for _, name := range names {
			rig.Must(archive.Create(name))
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
		assert.Empty(t, rig.Must(os.ReadDir(dir)), cause)
	}
}

func TestALostSealingKeyIsNotReplacedInSilence(t *testing.T) {
	rig.EmbeddedOnly(t)
	m := newMachine(t)
	token, path := m.operatorToken(), filepath.Join(m.home, "data", wiring.SealKeyFile)
	pushKey := func() string {
		serve, address := m.startGateway("serve")
		defer func() {
			require.NoError(t, serve.Cmd.Process.Signal(syscall.SIGTERM))
			serve.Exits(0)
		}()
		return rig.Caller{T: t, URL: address}.Bearer(token).Get("/v1/push/config").Is(200).Body
	}
	before, key := pushKey(), rig.Must(os.ReadFile(path))
	require.NoError(t, os.Remove(path))
	m.start("serve", "--addr", "127.0.0.1:0").Exits(1).Prints("seal.key cannot be trusted: it is missing")
	require.NoError(t, os.WriteFile(path, []byte("\uFEFF"+string(key)+"\r\n"), 0o600))
	assert.Equal(t, before, pushKey(), "pasted back with an editor")
	require.NoError(t, os.WriteFile(path, []byte("new\n"), 0o600))
	assert.NotEqual(t, before, pushKey())
}
