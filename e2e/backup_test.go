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
)

func TestABackupOfABusyGatewayComesBackWhole(t *testing.T) {
	embeddedOnly(t)
	m := newMachine(t)
	m.startT3(2)
	m.installT3Command()
	up, address := m.startGateway("up")
	up.prints(`Ready\.`)
	owner := caller{t: t, url: address}.bearer(m.operatorToken())
	m.start("send", "ECHO before").exits(0)
	link := owner.get("/v1/media/" + owner.addPicture("photo.jpg") + "/record").is(200).text("media.url")
	pushKey := owner.get("/v1/push/config").is(200).body
	owner.post(local.BackupPath, nil).is(401)

	file, restored := filepath.Join(t.TempDir(), "backup.zip"), filepath.Join(t.TempDir(), "new", "data")
	stopWriting := background(t, func(ctx context.Context) {
		for ctx.Err() == nil {
			owner.scoped("read")
		}
	})
	m.start("backup", file).exits(0).prints("holds the gateway's keys")
	stopWriting()
	assert.Equal(t, os.FileMode(0o600), must(os.Stat(file)).Mode())
	m.start("restore", file).exits(1).prints("is not empty")
	m.start("backup", filepath.Join(m.home, "data", "table.db")).exits(2)
	require.NoError(t, up.cmd.Process.Signal(syscall.SIGTERM))
	up.exits(0)

	m.start("restore", "--data", restored, file).exits(0)
	assert.Equal(t, os.FileMode(0o600), must(os.Stat(filepath.Join(restored, "seal.key"))).Mode())
	up, owner.url = m.startGateway("up", "--data", restored)
	up.prints(`Ready\.`)
	assert.Equal(t, pushKey, owner.get("/v1/push/config").is(200).body)
	assert.True(t, fixture(t, "photo.jpg") == owner.stranger("/").get(strings.TrimPrefix(link, address)).is(200).body, "a link signed before still opens")
	assert.Len(t, owner.get("/v1/t3/environments").is(200).texts("environments.#.id"), 1, "it is the same laptop")
	assert.Equal(t, "ECHO after\n", m.start("send", "ECHO after").exits(0).stdout.String())
	assert.Equal(t, []string{"ECHO before", "ECHO after"}, owner.get("/v1/commands").texts("commands.#.intent.text"))
	assert.Subset(t, gjson.Get(owner.do(http.MethodGet, "/v1/audit", nil).body, "events.#.action").Value(), []any{"backup.created", "backup.restored"})
}

func TestABadBackupIsRefusedAndLeavesNothing(t *testing.T) {
	embeddedOnly(t)
	m := newMachine(t)
	file := filepath.Join(t.TempDir(), "backup.zip")
	m.start("backup", file).exits(1).prints("there is no gateway's data at")
	m.operatorToken()
	assert.EqualValues(t, 3, gjson.Get(m.start("backup", "--json", file).exits(0).stdout.String(), "files").Int())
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
		m.start("restore", "--data", dir, file).exits(1).prints(cause)
		assert.Empty(t, must(os.ReadDir(dir)), cause)
	}
}
